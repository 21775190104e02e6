// Selecting photos in the browser: a count, ranges with Shift, and actions once there is a selection.

const ticksOf = (form) => [...form.querySelectorAll("[name=photo]")];
let last = null;

function show(form) {
  const { all } = form.elements;
  const count = all.checked ? +all.value : ticksOf(form).filter((tick) => tick.checked).length;
  form.querySelector("[data-picked]").textContent = count ? `${count.toLocaleString("en-GB")} selected` : "";
}

// On the document, as a live page replaces its forms.
document.addEventListener("click", ({ target, shiftKey }) => {
  const form = target.closest?.("form.picking");
  if (!form || target.type !== "checkbox") return;
  const ticks = ticksOf(form);
  if (target.name === "all") {
    for (const tick of ticks) tick.checked = target.checked;
  } else {
    const ends = [ticks.indexOf(last), ticks.indexOf(target)].sort((a, b) => a - b);
    if (shiftKey && ends[0] >= 0) for (const tick of ticks.slice(ends[0], ends[1] + 1)) tick.checked = target.checked;
    form.elements.all.checked = false;
    last = target;
  }
  show(form);
});

// Going back restores the ticks.
addEventListener("pageshow", () => document.querySelectorAll("form.picking").forEach(show));
