"""Says why a file is no photo to measure, even where a decoder would make something of it."""

import struct
from io import BytesIO

from PIL import ExifTags, TiffImagePlugin

FORMAT_NAMES = "JPEG, PNG, TIFF, WebP, AVIF, BMP, PPM and JPEG 2000"

_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")  # the last two are BigTIFF
_RAW_STARTS = (b"FUJIFILMCCD-RAW", b"IIRO", b"IIRS", b"MMOR", b"IIU\0", b"FOVb", b"\0MRM")
_RAW_PHOTOMETRICS = (32803, 34892)  # a colour filter array, and linear raw
_RAW = (
    "This is a camera raw file, of which only a small preview can be decoded. Develop it, and save"
    " it as JPEG or TIFF."
)


def why_unknown(data: bytes) -> str:
    """For a file that no decoder knows."""
    start = data[:200].lstrip(b"\xef\xbb\xbf \t\r\n").lower()
    if not data:
        return "The file is empty."
    if start.startswith((b"<!doctype html", b"<html", b"<head", b"<body")):
        return "The file is a web page, not a photo. Its download probably failed."
    if start.startswith(b"gif8"):
        return "A GIF holds only 256 colours, too few to measure skin tone. Use the original photo."
    if start.startswith(b"version https://git-lfs"):
        return "The file is a Git LFS pointer, not the photo. Run git lfs pull."
    if start.startswith(b"%pdf"):
        return "The file is a PDF, not a photo."
    if data.startswith((b"\xff\xd8\xff", b"\x89PNG", *_TIFF_STARTS)):
        return "The file's header is damaged, or of a variant that cannot be read."
    return f"The file is not a photo in a known format ({FORMAT_NAMES})."


def why_misleading(data: bytes) -> str | None:
    """For a file whose decoded pixels would not be its photo's."""
    if data.startswith(_RAW_STARTS) or data[4:12] == b"ftypcrx ":
        return _RAW
    if not data.startswith(_TIFF_STARTS):
        return None
    tags, tag = _tiff_tags(data), ExifTags.Base
    # NEF and ARW start with a preview, and keep the sensor's data in a directory below it.
    is_preview = tags.get(tag.NewSubfileType) == 1
    if (
        data[8:11] == b"CR\x02"
        or tag.DNGVersion in tags
        or tags.get(tag.PhotometricInterpretation) in _RAW_PHOTOMETRICS
        or (is_preview and tag.SubIFDs in tags)
    ):
        return _RAW
    if is_preview:
        return "The TIFF starts with a preview, not with the photo. Save it as one picture."
    bits = tags.get(tag.BitsPerSample)
    is_deep = isinstance(bits, tuple) and bits[:1] == (16,)
    if is_deep and tags.get(tag.PlanarConfiguration) == 2 and tags.get(tag.Compression, 1) == 1:
        return (
            "This 16-bit TIFF is planar (stored a channel at a time) and uncompressed, which"
            " cannot be decoded. Save it interleaved, or compressed."
        )
    return None


def _tiff_tags(data: bytes) -> dict[int, object]:
    """Those of the first directory, which can be read even where the pixels cannot."""
    try:
        directory = TiffImagePlugin.ImageFileDirectory_v2(data[: 16 if b"+" in data[:4] else 8])
        file = BytesIO(data)
        file.seek(directory.next)
        directory.load(file)
        return dict(directory)
    except (SyntaxError, ValueError, OSError, TypeError, OverflowError, struct.error):
        return {}  # the decoder will say that it is damaged
