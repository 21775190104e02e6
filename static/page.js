// Small comforts for every page: copying, confirming and live progress.

import { pause } from "./api.js";
import "./picking.js";

document.addEventListener("click", async ({ target }) => {
  if (!target.matches("[data-copy]")) return;
  const input = target.previousElementSibling;
  input.select();
  // The clipboard API is missing on plain HTTP, which is how a lab's laptop is reached.
  if (navigator.clipboard) await navigator.clipboard.writeText(input.value);
  else document.execCommand("copy");
  target.textContent = "Copied";
});

const submitted = new WeakMap();
document.addEventListener("submit", (event) => {
  const form = event.target;
  const [button, at] = submitted.get(form) ?? [];
  const isDoubleClick = form.method === "post" && button === event.submitter && Date.now() - at < 3000;
  if (isDoubleClick || (form.dataset.confirm && !confirm(form.dataset.confirm))) event.preventDefault();
  else submitted.set(form, [event.submitter, Date.now()]);
});

/** Refresh each `data-live` part while any of them gives a number of seconds. */
async function keepLive() {
  const seconds = (page) => Math.max(0, ...[...page.querySelectorAll("[data-live]")].map((part) => +part.dataset.live));
  for (let wait = seconds(document) * 1000; wait; ) {
    await pause(wait);
    if (document.hidden) continue;
    const started = performance.now();
    const response = await fetch(location.href).catch(() => null);
    if (!response?.ok) continue;
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    const again = seconds(fresh) * 1000;
    for (const part of document.querySelectorAll("[data-live]")) {
      const next = fresh.getElementById(part.id);
      // A part full of pictures changes only when the work is done.
      const isEarly = "settles" in part.dataset && again;
      const isInUse = (part.contains(document.activeElement) && again) || part.querySelector(".picking :checked");
      if (next && !isEarly && !isInUse) part.replaceWith(next);
    }
    // A slow page is asked for less often.
    wait = again && Math.max(again, 10 * (performance.now() - started));
  }
}
keepLive();
