"""What a file says of its colours, in each of the places where a format can say it."""

import struct

import numpy as np
from PIL import ExifTags, Image

# White, red, green and blue, as x and y.
_SRGB_CHROMATICITIES = (0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06)
_ADOBE_PRIMARIES = (0.64, 0.33, 0.21, 0.71, 0.15, 0.06)
# The code points of ITU-T H.273, which PNG, HEIC and AVIF share. 2 is "unspecified".
_SRGB_PRIMARIES = (1, 2)
_SRGB_TRANSFERS = (13, 2, 4)  # 4 is gamma 2.2
_HDR_TRANSFERS = (16, 18)  # PQ and HLG
_JP2_PLAIN_SPACES = (12, 16, 17, 18)  # CMYK, sRGB, grey and sYCC
_JP2_SIGNATURE = b"\0\0\0\x0cjP  "
_BMP_SRGB = (b"BGRs", b" niW")  # "sRGB" and "Win ", as little-endian numbers


def _adobe_rgb_profile() -> bytes:
    """The least ICC profile that holds Adobe RGB (1998): its primaries under D50, and its gamma."""

    def xyz(*values: float) -> bytes:
        return struct.pack(">4s4x3i", b"XYZ ", *(round(value * 65536) for value in values))

    tags = {
        b"wtpt": xyz(0.9642, 1, 0.82491),
        b"rXYZ": xyz(0.60974, 0.31111, 0.01947),
        b"gXYZ": xyz(0.20528, 0.62567, 0.06087),
        b"bXYZ": xyz(0.14919, 0.06322, 0.74457),
    } | dict.fromkeys((b"rTRC", b"gTRC", b"bTRC"), struct.pack(">4s4xIH6x", b"curv", 1, 563))
    start = 132 + 12 * len(tags)  # and each tag takes 20 bytes
    fields = (start + 20 * len(tags), 0x02100000, b"mntrRGB XYZ ", b"acsp", tags[b"wtpt"][8:])
    header = struct.pack(">I4xI12s12x4s28x12s48xI", *fields, len(tags))
    table = (struct.pack(">4sII", tag, start + 20 * n, 20) for n, tag in enumerate(tags))
    return b"".join([header, *table, *tags.values()])


_ADOBE_RGB = _adobe_rgb_profile()


def profile_of(image: Image.Image, data: bytes) -> bytes | None:
    """The ICC profile. Pillow passes over those of JPEG 2000 and BMP; cameras only name one."""
    if profile := image.info.get("icc_profile"):
        return bytes(profile) if isinstance(profile, bytes) else b"?"  # a damaged tag
    if (colour := _jp2_colour_box(data)) and colour[0] in (2, 3):
        return colour[3:]
    if _bmp_space(data) == b"DEBM":
        start, size = (int.from_bytes(data[at : at + 4], "little") for at in (126, 130))
        return data[14 + start : 14 + start + size]
    has_exif = image.format in ("JPEG", "MPO", "TIFF", "WEBP") and image.mode in ("RGB", "RGBA")
    return _ADOBE_RGB if has_exif and _exif_names_adobe_rgb(image.getexif()) else None


def is_other_space(image: Image.Image, data: bytes, *, has_profile: bool) -> bool:
    """Whether a file says that it is not sRGB, in a way that no profile puts right."""
    if code_points := _code_points(image, data):
        primaries, transfer = code_points
        if transfer in _HDR_TRANSFERS:
            return True
        is_srgb = primaries in _SRGB_PRIMARIES and transfer in _SRGB_TRANSFERS
        return not is_srgb and not has_profile
    if has_profile:
        return False
    if image.format == "PNG":
        has_other_gamma = abs(image.info.get("gamma", 0.455) - 0.455) > 0.02
        is_other = has_other_gamma or _differ_from_srgb(image.info.get("chromaticity", ()))
        return is_other and "srgb" not in image.info
    if colour := _jp2_colour_box(data):
        return int.from_bytes(colour[3:7]) not in _JP2_PLAIN_SPACES
    if space := _bmp_space(data):
        return space not in _BMP_SRGB and any(data[70:110])
    return _exif_names_other_space(image.getexif())


def _code_points(image: Image.Image, data: bytes) -> tuple[int, int] | None:
    """The primaries and the transfer function."""
    if image.format == "PNG":
        start = data.find(b"\0\0\0\x04cICP", 0, data.find(b"IDAT"))
        return (data[start + 8], data[start + 9]) if start >= 0 else None
    if image.format in ("AVIF", "HEIF"):
        start = data.find(b"colrnclx", 0, 65536)
        return (data[start + 9], data[start + 11]) if start >= 0 else None
    return None


def _jp2_colour_box(data: bytes) -> bytes:
    if not data.startswith(_JP2_SIGNATURE):
        return b""
    start = data.find(b"colr", data.find(b"jp2h"), data.find(b"jp2c"))
    if start < 0:
        return b""
    return data[start + 4 : start - 4 + int.from_bytes(data[start - 4 : start])]


def _bmp_space(data: bytes) -> bytes:
    has_long_header = data.startswith(b"BM") and int.from_bytes(data[14:18], "little") >= 108
    return data[70:74] if has_long_header else b""


def _exif_names_adobe_rgb(exif: Image.Exif) -> bool:
    """An editor that converts to sRGB says so, but may leave the camera's other marks behind."""
    space = exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.ColorSpace)
    primaries = exif.get(ExifTags.Base.PrimaryChromaticities)
    has_primaries = (
        isinstance(primaries, tuple)
        and len(primaries) == len(_ADOBE_PRIMARIES)
        and np.allclose(np.array(primaries, float), _ADOBE_PRIMARIES, atol=0.005)
    )
    return (
        space == 2 or (space != 1 and _is_option_file(exif)) or (space == 0xFFFF and has_primaries)
    )


def _is_option_file(exif: Image.Exif) -> bool:
    """The cameras' standard, DCF, calls a photo in Adobe RGB so."""
    has_index = ExifTags.IFD.Interop in exif.get_ifd(ExifTags.IFD.Exif)
    return has_index and exif.get_ifd(ExifTags.IFD.Interop).get(1) == "R03"


def _exif_names_other_space(exif: Image.Exif) -> bool:
    """Scanners give a TIFF's primaries."""
    primaries = exif.get(ExifTags.Base.PrimaryChromaticities)
    if isinstance(primaries, tuple) and _differ_from_srgb((*_SRGB_CHROMATICITIES[:2], *primaries)):
        return True
    return _is_option_file(exif)


def _differ_from_srgb(chromaticities: tuple[float, ...]) -> bool:
    if len(chromaticities) != len(_SRGB_CHROMATICITIES):
        return False
    return not np.allclose(np.array(chromaticities, float), _SRGB_CHROMATICITIES, atol=0.01)
