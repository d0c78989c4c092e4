// A form with `data-ticked` says there how many of its boxes are ticked. `data-tick` ticks all of them, or none.
const boxesOf = form => [...form.elements].filter(field => field.type == "checkbox");

function countTicks() {
  for (const output of document.querySelectorAll("output[data-ticked]")) {
    const boxes = boxesOf(output.form);
    output.textContent = `${boxes.filter(box => box.checked).length} of ${boxes.length} ticked`;
  }
}

addEventListener("change", countTicks);
addEventListener("click", event => {
  if (!event.target.matches("[data-tick]")) return;
  for (const box of boxesOf(event.target.form)) {
    box.checked = event.target.dataset.tick == "all";
    keepDraft(box);
  }
  countTicks();
});
