import csv
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageCms

from ratings.reading import images, recipes
from ratings.reading.images import ImageError, read_image
from tests.support.build import encoded, face, pixels_of

SMALL = Image.fromarray(pixels_of(face())).resize((40, 50))
LOSSLESS = {"PNG": {}, "TIFF": {}, "BMP": {}, "PPM": {}, "JPEG2000": {}, "WEBP": {"lossless": True}}
SAMPLES = [encoded(SMALL, name, **LOSSLESS.get(name, {})) for name in images.FORMATS]


def load(path):
    return np.asarray(read_image(path.read_bytes()).image).astype(int)


def test_every_format_sample_loads_or_is_refused_with_its_reason(shared):
    pytest.importorskip("pillow_heif")
    refused = {}
    with (shared / "formats/manifest.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["width"]]
    for row in rows:
        try:
            picture = read_image((shared / "formats" / row["file"]).read_bytes())
        except ImageError as error:
            refused[row["file"]] = str(error)
            continue
        assert picture.image.mode == "RGB"
        assert sorted(picture.size) == sorted([int(row["width"]), int(row["height"])]), row
    assert len(rows) > 150
    assert list(refused) == ["pillow-samples/hopper.gif"]
    assert "256 colours" in refused["pillow-samples/hopper.gif"]


@pytest.mark.parametrize("orientation", range(2, 9))
def test_exif_orientation(shared, orientation):
    upright, turned = (
        load(shared / f"formats/exif-orientation/Landscape_{n}.jpg") for n in (1, orientation)
    )
    assert turned.shape == (1200, 1800, 3)
    assert np.median(np.abs(turned - upright)) <= 2


@pytest.mark.parametrize("format", ["TIFF", "WEBP", "PNG", "AVIF"])
def test_orientation_in_other_formats(format):
    exif = Image.Exif()
    exif[0x112] = 6
    picture = read_image(encoded(SMALL.rotate(90, expand=True), format, exif=exif, quality=100))
    assert picture.size == SMALL.size
    assert np.abs(np.asarray(picture.image, int) - np.asarray(SMALL)).mean() < 3


@pytest.mark.parametrize(
    ("name", "reference", "tolerance"),
    [
        *(
            (f"hopper.{kind}", "hopper.png", 6)
            for kind in ("ppm", "bmp", "tif", "jpg", "avif", "heif")
        ),
        ("hopper.Lab.tif", "hopper.png", 8),
        ("hopper_orientation_6.webp", "hopper.webp", 8),
        ("hopper_16bit.pgm", "hopper_gray.jpg", 6),
        ("test-card-lossless.jp2", "test-card.png", 1),
        ("tiff_16bit_RGB.tiff", "tiff_16bit_RGB_target.png", 1),
    ],
)
def test_one_picture_in_many_formats(shared, name, reference, tolerance):
    pytest.importorskip("pillow_heif")
    folder = shared / "formats/pillow-samples"
    assert np.abs(load(folder / name) - load(folder / reference)).mean() < tolerance


def test_pngsuite_variants_of_one_picture_agree(shared):
    folder = shared / "formats/pngsuite"
    for interlaced in folder.glob("basi*.png"):
        assert (load(interlaced) == load(folder / interlaced.name.replace("basi", "basn"))).all()
    assert len(np.unique(load(folder / "basn0g16.png"))) > 100
    for name in ("tbbn0g04", "tbbn2c16", "tbbn3p08", "tbwn0g16", "tbrn2c08"):
        picture = read_image((folder / f"{name}.png").read_bytes())
        assert picture.opaque.getpixel((0, 0)) == 0, name
        assert picture.opaque.getpixel((16, 16)) == 255, name


def test_a_profile_is_applied(shared):
    path = shared / "formats/icc-images/rgb-to-gbr-test.png"
    stored, shown = pixels_of(path).astype(int), load(path)
    assert (
        min(np.abs(np.roll(stored, s, 2) - shown).mean() for s in (1, 2))
        < np.abs(stored - shown).mean() / 3
    )


def test_cmyk_goes_through_its_profile(shared):
    profile = shared / "formats/icc-profiles/CGATS001Compat-v2-micro.icc"
    ink = Image.new("CMYK", (16, 16), (20, 90, 110, 10))
    expected = ImageCms.profileToProfile(
        ink, str(profile), ImageCms.createProfile("sRGB"), 1, "RGB"
    )
    tagged = read_image(encoded(ink, "JPEG", quality=100, icc_profile=profile.read_bytes()))
    assert np.abs(np.subtract(tagged.image.getpixel((8, 8)), expected.getpixel((8, 8)))).max() <= 2
    assert "cmyk_without_profile" in read_image(encoded(ink, "JPEG")).flags


def test_the_colour_under_transparent_pixels_is_never_shown():
    pixels = np.full((8, 8, 4), (200, 20, 20, 255))
    pixels[:4, :, 3] = 0
    picture = read_image(encoded(pixels))
    shown = np.asarray(recipes.render(picture, {"gains": (0.5, 0.5, 0.5)}))
    assert (shown[:4] == 119).all()
    assert (shown[4:] == (100, 10, 10)).all()


def test_a_phone_jpeg_with_a_second_picture():
    picture = read_image(encoded(SMALL, "MPO", save_all=True, append_images=[SMALL.rotate(180)]))
    assert (picture.format, picture.flags) == ("JPEG", ())


def test_half_a_jpeg_is_refused_however_it_ends():
    half = face()[: len(face()) // 2]
    for data in (half, half + bytes(len(half))):
        with pytest.raises(ImageError, match="cut short"):
            read_image(data)
    assert "grey_foot" in read_image(half + b"\xff\xd9").flags
    assert read_image(face() + b"a motion photo's video").flags == ()


def test_heic_without_the_extra_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    monkeypatch.setattr(images, "_heic_support", images._heic_support.__wrapped__)
    with pytest.raises(ImageError, match=r"\.\[heic\]"):
        read_image(b"\0\0\0\x18ftypheic" + bytes(100))


@pytest.mark.parametrize("variable", ["GREYCARD_MAX_PHOTO_BYTES", "GREYCARD_MAX_PHOTO_PIXELS"])
def test_limits_name_their_setting(monkeypatch, variable):
    monkeypatch.setenv(variable, "1000")
    with pytest.raises(ImageError, match=variable) as refusal:
        read_image(face())
    assert refusal.value.status == "too_large"


def test_a_rendition_carries_nothing_but_pixels_and_srgb(shared):
    data = (shared / "cases/phone-rotated.jpg").read_bytes()
    hidden = Image.open(shared / "cases/phone-rotated.jpg").info["comment"]
    jpeg = recipes.encode(recipes.render(read_image(data), {}))
    assert hidden in data
    assert hidden not in jpeg
    shown = images._open(jpeg)
    assert shown.size == (450, 560)
    assert [name for name, _ in shown.applist] == ["APP0", "APP2"]
    assert b"sRGB" in shown.info["icc_profile"].replace(b"\0", b"")


@given(st.sampled_from(list(LOSSLESS)), st.integers(1, 20), st.integers(1, 20), st.integers(0, 999))
def test_lossless_formats_give_their_pixels_back(format, width, height, seed):
    pixels = np.random.default_rng(seed).integers(0, 256, (height, width, 3))
    assert (
        np.asarray(read_image(encoded(pixels, format, **LOSSLESS[format])).image) == pixels
    ).all()


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=400)
@given(st.sampled_from(SAMPLES), st.floats(0, 1))
def test_a_cut_file_is_refused_or_whole(data, share):
    try:
        picture = read_image(data[: int(len(data) * share)])
    except ImageError:
        return
    assert picture.image.tobytes() == read_image(data).image.tobytes()


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=600)
@given(
    st.sampled_from(SAMPLES),
    st.lists(st.tuples(st.integers(0, 400), st.integers(0, 255)), max_size=4),
)
def test_damage_gives_a_picture_or_a_reason(data, changes):
    damaged = bytearray(data)
    for position, value in changes:
        damaged[position % len(data)] = value
    try:
        assert read_image(bytes(damaged)).image.mode == "RGB"
    except ImageError as error:
        assert str(error).endswith(".")
