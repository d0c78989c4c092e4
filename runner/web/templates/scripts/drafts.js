// What was typed or ticked outlives a reload and a visit to another page, until its form is sent or the tab is closed.
// A browser would put it back by position, into another card's box once a card has gone. So forms turn that off, and
// a draft is kept under its form's action and hidden fields, which name the thing and the version that was shown.
const NOT_OF_THE_THING = ["token", "once", "back", "page", "item"];
const isDraft = field => field.form?.getAttribute("method") == "post" && field.matches(
  "[name]:is(textarea:not([readonly]), select, input:not([type=hidden], [type=password], [type=radio]))"
);
const draftFields = form => [...form.elements].filter(isDraft);
const stateOf = field => field.type == "checkbox" ? "checked" : "value";

function namedBy(form) {
  const named = new URL(form.getAttribute("action"), location.href).searchParams;
  for (const field of form.querySelectorAll("input[type=hidden]")) named.append(field.name, field.value);
  for (const name of NOT_OF_THE_THING) named.delete(name);
  return named;
}

function draftKey(field) {
  return [field.form.getAttribute("action").split("?")[0], namedBy(field.form), field.name].join(" ");
}

function keepDraft(field) {
  try {
    sessionStorage.setItem(draftKey(field), JSON.stringify(field[stateOf(field)]));
  } catch {
    // The storage is full, or turned off. The text is still in its field.
  }
}

function restoreDrafts(form) {
  for (const field of draftFields(form)) {
    const draft = sessionStorage.getItem(draftKey(field));
    if (draft != null && draft != JSON.stringify(field[stateOf(field)])) field[stateOf(field)] = JSON.parse(draft);
  }
}

// A field with `data-stays` keeps what was chosen after its form is sent.
function clearForm(form) {
  for (const field of draftFields(form)) {
    if (!field.matches("[data-stays]")) sessionStorage.removeItem(draftKey(field));
  }
  form.reset();
  restoreDrafts(form);
}

addEventListener("input", event => { if (isDraft(event.target)) keepDraft(event.target) });
