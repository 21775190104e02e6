// A round's form: a purpose or a scale fills in the fields that follow from it, and the desk is previewed.

const form = document.getElementById("round-form");
const preview = document.getElementById("desk-preview");
const defaults = JSON.parse(document.getElementById("defaults").textContent);
const SEEN = ["purpose", "scale", "direction", "reference", "panel", "colours", "crop_to_face", "cover_eyes"];
let latest = 0;

async function showDesk() {
  const data = new FormData(form);
  const query = new URLSearchParams([...data].filter(([name]) => SEEN.includes(name)));
  query.set("picked", (data.get("picked") ?? "").split(",", 1)[0]);
  const mine = ++latest;
  const response = await fetch(`${preview.dataset.url}?${query}`).catch(() => null);
  const html = response?.ok && !response.redirected ? await response.text() : null;
  if (mine !== latest) return;
  if (html === null) preview.textContent = "The preview could not be fetched.";
  else preview.innerHTML = html;
}

/** Asking again and quotas mean nothing while every rater rates every photo. Ties need an even number. */
function showPooled() {
  const part = form.querySelector(".pooled");
  if (part) part.hidden = !["ratings_per_photo", "most_ratings", "quota"].some((name) => form.elements[name].value);
  const ties = form.querySelector(".even");
  const each = Number(form.elements.ratings_per_photo.value);
  if (ties) ties.hidden = !each || each % 2 !== 0;
}

form.addEventListener("change", ({ target }) => {
  for (const [name, value] of Object.entries(defaults[target.name]?.[target.value] ?? {})) form.elements[name].value = value;
  showPooled();
  if (preview && SEEN.includes(target.name)) showDesk();
});
form.addEventListener("input", showPooled);
// A browser cannot point at a field that is folded away.
form.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);
addEventListener("pageshow", () => {
  showPooled();
  if (preview) showDesk();
});
