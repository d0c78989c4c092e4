// Brings part of the page up to date, and changes as little as it can: scroll, selection, focus and typed text belong
// to the nodes that stay.
// - Give an id to whatever can change places, such as the rows of a list.
// - A <details> stays as the reader left it, but opens when it gains `data-opens`.
// - A part with `data-fixed` is left alone for as long as that value stays.
// - A part that is gone stays if text was typed in it, and gets `data-gone`.
const isAtEnd = log => log.scrollHeight - log.scrollTop - log.clientHeight < 8;
const logs = () => [...document.querySelectorAll("pre.log:not(.from-start)")];
const toEnd = log => { log.scrollTop = log.scrollHeight };

const TEXT_FIELDS = "textarea, input:not([type=hidden], [type=checkbox], [type=radio])";
const isTyped = field => field.matches(TEXT_FIELDS) && field.value != field.defaultValue;
const isTypedIn = element => [...element.querySelectorAll(TEXT_FIELDS)].some(isTyped);

// A log that is being read may grow, but not lose its start.
function isBeingRead(old, fresh) {
  if (!old.matches("pre.log") || fresh.textContent.startsWith(old.textContent)) return false;
  return !isAtEnd(old) || (!getSelection().isCollapsed && getSelection().containsNode(old, true));
}

// Text never passes to another form, or to another field.
function kindOf(node) {
  const marks = ["id", "name", "data-fixed"].map(name => node.getAttribute?.(name));
  return [node.nodeName, ...marks, node.getAttribute?.("action")?.split("?")[0]].join(" ");
}

function markGone(part) {
  part.dataset.gone = "";
  for (const field of part.querySelectorAll("[form]")) field.remove(); // it would still be sent, with another form
}

function morph(old, fresh, isSpared) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType != Node.ELEMENT_NODE) {
    let same = 0;
    while (same < old.length && old.data[same] == fresh.data[same]) same++;
    old.replaceData(same, old.length - same, fresh.data.slice(same));
    return;
  }
  if (old.matches("input[name=once], [data-fixed]:not([data-gone])") || isSpared(old, fresh)) return;
  if (fresh.matches("details[data-opens]") && !old.matches("[data-opens]")) old.open = true;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name == "open" || value == old.getAttribute(name)) continue;
    if (value == null) old.removeAttribute(name); else old.setAttribute(name, value);
  }
  morphChildren(old, fresh, isSpared);
}

function morphChildren(old, fresh, isSpared) {
  const unused = new Map();
  for (const child of old.childNodes) {
    if (!unused.has(kindOf(child))) unused.set(kindOf(child), []);
    unused.get(kindOf(child)).push(child);
  }
  const pairs = [...fresh.childNodes].map(child => [unused.get(kindOf(child))?.shift(), child]);
  for (const child of [...unused.values()].flat()) {
    if (child.nodeType == Node.ELEMENT_NODE && isTypedIn(child)) markGone(child); else child.remove();
  }
  const kept = new Set(pairs.map(([match]) => match));
  let next = old.firstChild;
  for (const [match, child] of pairs) {
    while (next && !kept.has(next)) next = next.nextSibling;
    if (match && match == next) next = next.nextSibling; else old.insertBefore(match ?? child, next);
    if (match) morph(match, child, isSpared);
  }
}

// `isSpared(old, fresh)` says which elements are to stay as they are.
function update(old, fresh, isSpared) {
  const scrolledUp = new Set(logs().filter(log => !isAtEnd(log)));
  morph(old, fresh, isSpared);
  logs().filter(log => !scrolledUp.has(log)).forEach(toEnd);
}

// The reader's place is the form that they sent, or else the first part in or below the window that stays.
// Where that follows a card that has gone, it takes the card's place.
function keepingPlace(form, change) {
  const top = part => part.getBoundingClientRect().top;
  const parts = [...document.querySelectorAll("main [id]")].filter(part => part.offsetHeight && top(part) >= 0);
  const card = form?.closest("main [id]:not(form)");
  const places = [form, card, ...parts].filter(part => part?.isConnected).map(part => [part, top(part)]);
  const cardTop = card ? Math.max(top(card), 0) : Infinity;
  const wasAtTop = scrollY == 0;
  change();
  const [part, was] = places.find(([part]) => part.isConnected && part.offsetHeight) ?? [];
  if (!part || wasAtTop) return;
  const belowMessages = document.getElementById("said").offsetHeight + 8;
  const wanted = !card || card.isConnected ? was : Math.min(was, Math.max(cardTop, belowMessages));
  scrollBy(0, top(part) - wanted);
}
