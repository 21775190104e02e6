"""Uploads photos in a browser, and tells which of them a desk shows."""

from playwright.sync_api import expect

THUMBNAIL = """() => {
  const context = new OffscreenCanvas(32, 32).getContext("2d");
  context.imageSmoothingQuality = "high";
  context.drawImage(document.querySelector("#stage img"), 0, 0, 32, 32);
  return [...context.getImageData(0, 0, 32, 32).data];
}"""


def upload(page, label, files, added):
    page.get_by_label(label).set_input_files(files)
    expect(page.locator(".figures dd").first).to_have_text(str(added))


def levelled(pixels):
    """A small picture with its colour cast taken out, as a correction changes that."""
    return pixels / pixels.mean((-3, -2), keepdims=True)
