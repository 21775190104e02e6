// Keys, clicks and taps. A key that is held or bounces must never rate a face unseen.

import { toggleZoom } from "./zoom.js";

const KEY_GUARD = 120; // ms on screen before a key can be meant for this face
const DOUBLE_CLICK_GUARD = 400;

export function listen({ rate, undo, help, proceed, shownFor }) {
  const choices = [...document.querySelectorAll("[data-value]")];
  const held = new Set();

  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    // Remote desktops repeat a held key without saying so.
    const isRepeat = event.repeat || held.has(event.code);
    held.add(event.code);
    const key = event.key.toLowerCase();
    if (isRepeat && key !== "tab" && !document.querySelector("dialog[open]")) event.preventDefault();
    if (isRepeat || document.querySelector("dialog[open]")) return;
    // By position too: the digit row needs Shift on some layouts.
    const digit = event.code.match(/^(?:Digit|Numpad)(\d)$/)?.[1];
    const choice = choices.find(({ dataset }) => dataset.key === key || dataset.key === digit);
    if (key === "?" || key === "h") help();
    else if (choice) shownFor() >= KEY_GUARD && rate(+choice.dataset.value);
    else if (key === "u" || key === "backspace") undo();
    else if (key === "z") toggleZoom();
    else if (!((key === " " || key === "enter") && proceed())) return;
    event.preventDefault();
  });
  addEventListener("keyup", (event) => held.delete(event.code));
  addEventListener("blur", () => held.clear());

  for (const choice of choices) {
    choice.addEventListener("click", (event) => {
      const guard = event.detail > 1 ? DOUBLE_CLICK_GUARD : KEY_GUARD;
      if (shownFor() >= guard) rate(+choice.dataset.value);
      // After a click, Space must not press this button again.
      if (event.detail) choice.blur();
    });
  }
  document.getElementById("undo").addEventListener("click", undo);
  document.getElementById("show-help").addEventListener("click", help);
  document.getElementById("proceed")?.addEventListener("click", proceed);
}
