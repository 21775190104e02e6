// Shows what a table was taken for, and imports it without leaving the page until that has worked.

import { SIGNED_OUT } from "./api.js";

const FAILED = "The table could not be sent. Reload the page and choose it again.";

for (const form of document.querySelectorAll("form[data-preview]")) {
  const preview = document.getElementById(form.dataset.preview);
  let latest = 0;
  let isImporting = false;

  async function send(purpose) {
    const data = new FormData(form);
    data.set(purpose, "1");
    const mine = ++latest;
    const response = await fetch(location.href, { method: "POST", body: data }).catch(() => null);
    if (response?.status === 204) {
      location.href = response.headers.get("Location");
      return true;
    }
    const html = response?.ok && !response.redirected ? await response.text() : null;
    if (mine !== latest) return false;
    if (html === null) preview.textContent = response?.redirected ? SIGNED_OUT : FAILED;
    else preview.innerHTML = html;
    return false;
  }

  form.addEventListener("change", async ({ target }) => {
    // A text field changes as the pointer goes down on Import. A new preview would replace that
    // button before the click is over.
    if ("unpreviewed" in target.dataset || isImporting || !form.elements.file.files.length) return;
    if ("resets" in target.dataset) {
      if (!preview.contains(target)) preview.replaceChildren();
      for (const other of preview.querySelectorAll("input, select")) other.disabled = other !== target;
    }
    if (!preview.children.length) preview.textContent = "Reading the table…";
    await send("preview");
    if (document.activeElement === document.body) document.getElementById(target.id)?.focus();
  });

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (isImporting) return;
    isImporting = true;
    if (event.submitter) event.submitter.textContent = "Importing…";
    isImporting = await send("in_place");
  });
}
