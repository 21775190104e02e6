// A closer look at the photo: by a click or tap on it, by Z, or by the button. The choices stay in view.

const stage = document.getElementById("stage");
const button = document.getElementById("zoom");

function aim({ clientX, clientY }) {
  const { left, top, width, height } = stage.getBoundingClientRect();
  const share = (part, whole) => `${100 * Math.min(1, Math.max(0, part / whole))}%`;
  stage.style.setProperty("--aim", `${share(clientX - left, width)} ${share(clientY - top, height)}`);
}

function setZoomed(isZoomed) {
  stage.classList.toggle("zoomed", isZoomed);
  button.setAttribute("aria-pressed", isZoomed);
}

export const zoomOut = () => setZoomed(false);

export function toggleZoom() {
  stage.style.removeProperty("--aim");
  setZoomed(!stage.classList.contains("zoomed"));
}

stage.addEventListener("click", (event) => {
  toggleZoom();
  aim(event);
});
stage.addEventListener("pointermove", (event) => stage.classList.contains("zoomed") && aim(event));
button.addEventListener("click", (event) => {
  toggleZoom();
  if (event.detail) button.blur();
});
