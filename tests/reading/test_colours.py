"""Photos whose pixels, taken as they decode, would give a wrong skin tone."""

import io
import struct
import threading

import numpy as np
import pytest
from PIL import Image, ImageOps, PngImagePlugin

from ratings.reading import srgb, tint
from ratings.reading.images import ImageError, read_image
from ratings.reading.pixel_budget import PixelBudget
from tests.support.build import FACES, encoded, face, pixels_of

PHOTO = Image.fromarray(pixels_of(face())).resize((60, 75))
SRGB_POINTS = (31270, 32900, 64000, 33000, 30000, 60000, 15000, 6000)
WIDE_POINTS = (31270, 32900, 70800, 29200, 17000, 79700, 13100, 4600)


def is_flagged(data):
    return "colour_space_ignored" in read_image(data).flags


@pytest.mark.parametrize(
    ("chunk", "content", "expected"),
    [
        (b"cICP", bytes([1, 13, 0, 1]), False),
        (b"cICP", bytes([12, 13, 0, 1]), True),
        (b"cICP", bytes([1, 8, 0, 1]), True),
        (b"cICP", bytes([9, 16, 0, 1]), True),
        (b"cHRM", struct.pack(">8I", *SRGB_POINTS), False),
        (b"cHRM", struct.pack(">8I", *WIDE_POINTS), True),
    ],
)
def test_a_png_that_names_its_colour_space(chunk, content, expected):
    info = PngImagePlugin.PngInfo()
    info.add(chunk, content)
    assert is_flagged(encoded(PHOTO, pnginfo=info)) == expected


@pytest.mark.parametrize(("transfer", "expected"), [(13, False), (8, True), (5, True), (18, True)])
def test_heics_transfer_function(transfer, expected):
    pytest.importorskip("pillow_heif").register_heif_opener()
    data = encoded(PHOTO, "HEIF", color_primaries=1, transfer_characteristics=transfer)
    assert is_flagged(data) == expected


def test_a_tiff_with_other_primaries():
    primaries = tuple(point / 100_000 for point in WIDE_POINTS[2:])
    assert is_flagged(encoded(PHOTO, "TIFF", tiffinfo={319: primaries}))


def test_jpeg_2000s_profile_is_applied_and_its_other_spaces_are_flagged(shared):
    def with_colour_box(content):
        data = encoded(PHOTO, "JPEG2000")
        header, box = data.index(b"jp2h") - 4, data.index(b"colr") - 4
        size = int.from_bytes(data[header : header + 4]) + len(content) - 7
        new_box = (len(content) + 8).to_bytes(4) + b"colr" + content
        return (
            data[:header] + size.to_bytes(4) + data[header + 4 : box] + new_box + data[box + 15 :]
        )

    profile = (shared / "formats/icc-profiles/ProPhoto-v4.icc").read_bytes()
    tagged = read_image(with_colour_box(b"\2\0\0" + profile))
    assert tagged.image == read_image(encoded(PHOTO, icc_profile=profile)).image
    assert tagged.image.tobytes() != PHOTO.tobytes()
    assert is_flagged(with_colour_box(b"\1\0\0" + (21).to_bytes(4)))  # ROMM RGB


@pytest.mark.parametrize("tags", [{50706: b"\1\4\0\0"}, {254: 1, 330: 8}], ids=["DNG", "NEF"])
@pytest.mark.parametrize("is_big", [False, True])
def test_camera_raw_is_not_rated_from_its_preview(tags, is_big):
    with pytest.raises(ImageError, match="camera raw"):
        read_image(encoded(PHOTO, "TIFF", tiffinfo=tags, big_tiff=is_big))


def test_the_shared_photos_that_mislead(shared):
    folder = shared / "misread"
    assert [is_flagged(path.read_bytes()) for path in folder.glob("12-*")] == [True] * 3
    for name, cause in (("13-raw-preview.dng", "camera raw"), ("14-planar-16-bit.tif", "planar")):
        with pytest.raises(ImageError, match=cause):
            read_image((folder / name).read_bytes())


@pytest.mark.parametrize("path", FACES[::6], ids=lambda path: path.name)
def test_a_toned_face_is_told_from_a_dim_one(path):
    photo = Image.open(path)
    middle = [round(share * side) for share in (0.3, 0.7) for side in photo.size]
    assert tint.own_colour(photo.point(lambda level: level / 3).crop(middle)) > tint.NEARLY_TONED
    for dark, light in (("#2b1a0a", "#ffe8c0"), ("#101008", "#f8f4e4"), ("#04143c", "#f0f8ff")):
        print_ = encoded(ImageOps.colorize(photo.convert("L"), dark, light), "JPEG", quality=90)
        assert tint.own_colour(Image.open(io.BytesIO(print_)).crop(middle)) < tint.TONED


@pytest.mark.parametrize("enough", [None, 20])
def test_strips_give_the_same_picture_as_the_whole(monkeypatch, enough):
    pixels = np.random.default_rng(0).integers(0, 256, (67, 41, 4))
    pixels[:30, :, 3] = 255
    whole = read_image(encoded(pixels), enough)
    monkeypatch.setattr(srgb, "_STRIP_PIXELS", 200)
    assert read_image(encoded(pixels), enough) == whole


def test_large_photos_take_turns_and_small_ones_do_not_wait(monkeypatch):
    monkeypatch.setenv("GREYCARD_MAX_PHOTO_PIXELS", "100")
    budget, entered = PixelBudget(), threading.Event()

    def second_large():
        with budget.reserve(60):
            entered.set()

    with budget.reserve(60), budget.reserve(40):
        threading.Thread(target=second_large).start()
        assert not entered.wait(0.2)
    assert entered.wait(10)
