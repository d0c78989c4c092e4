// A form with `data-decides` acts on what is stored. So it is not sent while one with `data-edits` has typed text,
// which its reader would take for part of what they decide on.
const unsavedForms = () => [...document.querySelectorAll("form[data-edits]")].filter(
  form => isTypedIn(form) && !form.closest("[data-gone]")
);

// Returns whether the form may be sent.
async function settleUnsaved(form) {
  const unsaved = form.matches("[data-decides]") ? unsavedForms() : [];
  if (!unsaved.length) return true;
  const question = document.getElementById("unsaved");
  question.querySelector("span").textContent = unsaved.map(one => one.dataset.edits).join(" and ");
  question.returnValue = "";
  question.showModal();
  await new Promise(resolve => question.addEventListener("close", resolve, { once: true }));
  if (question.returnValue == "discard") {
    unsaved.forEach(clearForm);
    return true;
  }
  unsaved[0].closest("details")?.setAttribute("open", "");
  draftFields(unsaved[0]).find(isTyped).focus();
  return false;
}
