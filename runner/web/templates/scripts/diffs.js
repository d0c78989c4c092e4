// Reading on in a long diff, and commenting on one of its lines.
async function readOn(link) {
  const answer = await ask(link.href);
  if (!answer?.ok) return location.assign(link.href);
  const file = link.closest(".file");
  const more = parse(await answer.text()).querySelector(".file");
  if (!link.isConnected) return; // it was pressed twice
  file.querySelector(".lines").append(...more.querySelector(".lines").children);
  link.closest(".left-out").replaceWith(more.querySelector(".left-out") ?? "");
}

// The box under a line is a copy of its card's own comment form.
const commentFormOf = element => element.closest(".card")?.querySelector("form.comment:not(.at-line)");

function commentAt(line) {
  const place = `${line.closest(".file").dataset.path}:${line.dataset.new}`;
  for (const other of document.querySelectorAll("form.at-line")) if (!isTypedIn(other)) other.remove();
  if (!line.nextElementSibling?.matches("form")) {
    const form = commentFormOf(line).cloneNode(true);
    form.classList.add("at-line");
    form.reset();
    form.elements.at.value = place;
    form.elements.text.placeholder = `What should change at line ${line.dataset.new}?`;
    renewOnce(form);
    restoreDrafts(form);
    line.after(form);
  }
  line.nextElementSibling.elements.text.focus();
}

// A diff is `data-fixed`, so the copies in it learn of a new version from their original.
function syncLineComments() {
  for (const form of document.querySelectorAll("form.at-line")) {
    const original = commentFormOf(form);
    if (!original || form.closest("[data-gone]")) continue;
    form.setAttribute("action", original.getAttribute("action"));
    form.elements.shown.value = original.elements.shown.value;
  }
}

addEventListener("click", event => {
  const link = event.target.closest("a[data-read-on]");
  if (link) {
    event.preventDefault();
    readOn(link);
  }
  if (event.target.matches("[data-cancel]")) {
    const form = event.target.form;
    clearForm(form);
    form.remove();
  }
  // A mouse selects text with its clicks, so it has to hit the line's number. A finger may hit the line anywhere.
  const line = event.target.closest(".lines > [data-new]");
  const isMeant = event.target == line || matchMedia("(pointer: coarse)").matches;
  if (line && isMeant && commentFormOf(line)) commentAt(line);
});
