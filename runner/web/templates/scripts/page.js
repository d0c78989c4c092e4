// The server renders every page. This sends forms without leaving the page, so that what was typed and the reader's
// place outlive an action, a refusal and a lost server. It also keeps fresh each part that has an id and `data-live`.
// A page opens at `data-start`.
const dialog = document.getElementById("dialog");
const said = document.getElementById("said");
const parse = html => new DOMParser().parseFromString(html, "text/html");
const token = address => new URL(address).searchParams.get("token");
const renewOnce = form => { form.elements.once.value = crypto.randomUUID() };
let askingFor = null; // the form about which the dialog asks
let refreshes = 0;

// Returns nothing if the server or the token is lost, and then the page says so.
async function ask(address, options) {
  const answer = await fetch(address, options).catch(() => null);
  const isLost = !answer || answer.status == 401;
  document.body.classList.toggle("lost", isLost);
  document.getElementById("lost").hidden = !isLost;
  document.getElementById("no-server").hidden = Boolean(answer);
  document.getElementById("no-token").hidden = !answer;
  return isLost ? null : answer;
}

// A form that is being filled in goes on naming the version that its reader saw, and so does one with `data-decides`.
function isInUse(old, fresh) {
  if (!old.matches("form")) return isBeingRead(old, fresh);
  if (old.matches("[data-decides]") && String(namedBy(old)) != String(namedBy(fresh))) return true;
  return isTypedIn(old) || (old.contains(document.activeElement) && !document.activeElement.matches("button"));
}

// A box with `data-if-seen` that comes into an open page is not ticked: its reader may be past it already.
function tidyForms(fieldsBefore) {
  syncLineComments();
  for (const field of [...document.forms].flatMap(draftFields)) {
    const isUnseen = field.matches("[data-if-seen]") && !fieldsBefore.has(field.name);
    if (isUnseen) field.checked = false;
    if (isUnseen || isTyped(field)) keepDraft(field); // its form may name a new version
  }
  [...document.forms].forEach(restoreDrafts);
  countTicks();
}

async function refreshAll(address = location.href, isSpared = () => false, sent = null) {
  const turn = ++refreshes;
  const answer = await ask(address);
  if (!answer) return;
  const page = parse(await answer.text());
  const isLatest = turn == refreshes;
  refreshes += isLatest; // a live look that began meanwhile is older than this
  const fieldsBefore = new Set([...document.forms].flatMap(draftFields).map(field => field.name));
  keepingPlace(sent, () => {
    said.replaceChildren(...page.getElementById("said").children);
    if (!isLatest) return;
    for (const part of ["nav", "#notices", "main"]) update(document.querySelector(part), page.querySelector(part), isSpared);
    if (sent?.matches(".at-line")) sent.remove();
  });
  document.title = page.title;
  tidyForms(fieldsBefore);
}

// A thing's state is in the heading, and what is not there is in `data-state`.
function stateShown() {
  return `${document.querySelector("h1")?.textContent} ${document.querySelector("[data-state]")?.dataset.state}`;
}

// `data-live` may hold the address to ask, where the page's own is slow or could come to show another part of a list.
async function refreshLive() {
  const turn = refreshes;
  const answer = await ask(document.querySelector("[data-live]").dataset.live || location.href);
  if (!answer?.ok) return;
  const page = parse(await answer.text());
  if (turn != refreshes) return;
  const before = stateShown();
  for (const live of document.querySelectorAll("[data-live], #notices")) {
    const fresh = page.getElementById(live.id);
    if (fresh) update(live, fresh, isInUse);
  }
  // Once the thing has moved on, "It is in draft" is no longer true.
  if (stateShown() != before) said.querySelectorAll(".said:not(.warning)").forEach(message => message.remove());
}

async function watch() {
  const isLive = document.querySelector("[data-live]");
  try {
    if (!document.hidden) await (isLive ? refreshLive() : ask(`/alive?token=${token(location.href)}`));
  } finally {
    setTimeout(watch, isLive ? 1000 : 2000);
  }
}

function plainAnswer(text) {
  const answer = parse('<div><p></p><div class="actions"><button data-close>Close</button></div></div>').body.firstChild;
  answer.firstChild.textContent = `The server answered: ${text}`;
  return answer;
}

function pageOf(address) {
  const { pathname, searchParams } = new URL(address);
  const given = [...searchParams].filter(([name, value]) => value && !["said", "task"].includes(name) && `${name}=${value}` != "page=1");
  return `${pathname} ${given.sort()}`;
}

// Other forms that named the same version as the one that was sent move on with it: one's own edit counts as seen.
async function finish(form, target) {
  const shown = namedBy(form).get("shown");
  const isSpared = (old, fresh) => isInUse(old, fresh) && !(shown && old.matches("form[method=post]") && namedBy(old).get("shown") == shown);
  clearForm(form);
  if (pageOf(target) != pageOf(location.href)) {
    location.assign(target);
    return true;
  }
  if (form.contains(document.activeElement)) document.activeElement.blur();
  if (form.parentElement?.matches("details")) form.parentElement.open = false;
  const address = new URL(location.href);
  address.searchParams.set("said", target.searchParams.get("said") ?? "");
  await refreshAll(address, isSpared, form);
  renewOnce(form);
  return false;
}

// Returns whether the browser is leaving the page.
async function send(form, button) {
  const origin = dialog.contains(form) ? askingFor : form;
  const body = new URLSearchParams(new FormData(form, button));
  const answer = await ask(form.getAttribute("action"), { method: "POST", body, headers: { "ua-page": "1" } });
  if (dialog.open) dialog.close();
  if (!answer) return false;
  if (answer.status == 204) return finish(origin, new URL(answer.headers.get("location"), location.href));
  const text = await answer.text();
  askingFor = origin;
  dialog.replaceChildren(parse(text).getElementById("answer") ?? plainAnswer(text));
  dialog.showModal();
  return false;
}

function reconnect(address) {
  const here = new URL(location.href);
  here.searchParams.set("token", address.trim().split("token=").pop());
  history.replaceState(null, "", here);
  refreshAll();
}

addEventListener("submit", async event => {
  const form = event.target;
  if (form.getAttribute("id") == "no-token") {
    event.preventDefault();
    reconnect(form.elements.address.value);
  }
  if (form.getAttribute("method") != "post") return;
  event.preventDefault();
  if (form.isSending || !await settleUnsaved(form)) return;
  form.isSending = true;
  event.submitter?.classList.add("busy");
  const isLeaving = await send(form, event.submitter).catch(() => false);
  form.isSending = isLeaving;
  event.submitter?.classList.toggle("busy", isLeaving);
});

addEventListener("click", event => {
  // The second half of a double click would press whatever has taken the button's place.
  if (event.detail > 1 && event.target.matches("button")) return event.preventDefault();
  if (event.target.matches("[data-close]")) dialog.close();
  if (event.target.matches("[data-refresh]")) refreshAll();
  if (event.target.matches("[data-dismiss]")) said.replaceChildren();
});

// A page that the Back button restores may show what has been decided since.
addEventListener("pageshow", event => {
  if (!event.persisted) return;
  for (const form of document.forms) form.isSending = false;
  for (const form of document.querySelectorAll("form[method=post]")) renewOnce(form);
  refreshAll(location.href, isInUse);
});
// A log in a closed <details> has no height to scroll by.
addEventListener("toggle", event => logs().filter(log => event.target.contains(log) && !log.scrollTop).forEach(toEnd), true);
logs().forEach(toEnd);
if (performance.getEntriesByType("navigation")[0]?.type == "navigate" && !location.hash) {
  document.querySelector("[data-start]")?.scrollIntoView({ block: "nearest" });
}
setTimeout(watch, 500);
[...document.forms].forEach(restoreDrafts);
countTicks();
