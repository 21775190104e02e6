import numpy as np
import pytest
from PIL import Image
from skimage.color import rgb2lab

from automation.vision import colour
from automation.vision.ranges import NAMED, PAPER, parse_ranges
from ratings.errors import GreycardError
from ratings.reading.recipes import apply_gains
from ratings.scales import FITZPATRICK, MONK

LATTICE = np.mgrid[0:256:5, 0:256:5, 0:256:5].reshape(3, -1).T.astype(np.uint8)


def rgb(swatch):
    return np.frombuffer(bytes.fromhex(swatch[1:]), np.uint8)


def test_lab_agrees_with_scikit_image():
    assert np.abs(colour.to_lab(LATTICE) - rgb2lab(LATTICE)).max() < 0.05
    means = np.random.default_rng(0).uniform(0, 255, (1000, 3))
    assert np.abs(colour.to_lab(means) - rgb2lab(means / 255)).max() < 0.05


def test_angles():
    assert colour.ita((60, 5, 10)) == pytest.approx(45)
    assert colour.ita((50, 5, 10)) == 0
    assert colour.ita((40, 5, -10)) == pytest.approx(-135)
    assert colour.hue((50, 10, 10)) == pytest.approx(45)


def test_the_gate_is_rounded_full_range_ycbcr():
    red, green, blue = LATTICE.T.astype(float)
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    cb, cr = 128 + (blue - luma) / 1.772, 128 + (red - luma) / 1.402
    expected = (cb >= 76.5) & (cb < 127.5) & (cr >= 135.5) & (cr < 173.5)
    clear = (np.abs(cb % 1 - 0.5) > 1e-3) & (np.abs(cr % 1 - 0.5) > 1e-3)
    assert (colour.passes_gate(LATTICE) == expected)[clear].all()
    rejected = [
        n for n, swatch in enumerate(MONK.swatches, 1) if not colour.passes_gate(rgb(swatch))
    ]
    assert rejected == [1, 2, 9, 10]


def test_gains_multiply_8_bit_values_and_clip():
    image = apply_gains(Image.new("RGB", (1, 1), (100, 200, 50)), (1.19, 1.5, 0.5))
    assert image.getpixel((0, 0)) == (119, 255, 25)


@pytest.mark.parametrize(
    ("name", "cuts", "on_cut"),
    [
        ("paper", (50, 25, 0, -25, -50), 0),
        ("del-bino", (55, 41, 28, 10, -30), 1),
        ("kinyanjui", (55, 41, 28, 19, 10), 1),
    ],
)
def test_every_cut_from_both_sides(name, cuts, on_cut):
    for lighter, cut in enumerate(cuts, 1):
        types = [NAMED[name].type_of(cut + step) for step in (0.001, 0, -0.001)]
        assert types == [lighter, lighter + on_cut, lighter + 1]


def test_custom_ranges():
    assert parse_ranges(str(parse_ranges("80 60 40 20 0 -20 -40 -60 -80"))).scale == MONK
    for text in ("fitz", "1,2,3,4,5", "50,25", "50,25,nan,-25,-50"):
        with pytest.raises(GreycardError):
            parse_ranges(text)


def test_the_swatches_lie_mid_range():
    for value, swatch in enumerate(FITZPATRICK.swatches, 1):
        angle = colour.ita(colour.to_lab(rgb(swatch)))
        assert PAPER.type_of(angle - 8) == PAPER.type_of(angle + 8) == value
