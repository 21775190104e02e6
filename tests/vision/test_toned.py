import pytest

import greycard


@pytest.mark.parametrize("name", ["sepia", "grey-print-scanned", "infrared-pink"])
def test_a_print_with_one_tint_gets_no_type(shared, name):
    result = greycard.rate(shared / f"misread/11-{name}.jpg")
    assert (result.status, result.type) == ("no_colour", None)
