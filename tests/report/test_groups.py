"""The order of a split's groups, and what cannot be split."""

import pytest

from ratings.errors import GreycardError
from tests.support import build
from tests.support.reports import report_of


def test_numbers_sort_as_numbers_and_subject_ids_have_no_quarters(study):
    photos = build.bulk_set(study, 30)
    rows = "".join(f"{n}.png,{n},{['10', '9', '-2', 'n/k'][n % 4]}\n" for n in range(30))
    build.describe(photos, f"image,subject,age\n{rows}")
    round = build.opened(photos)
    assert list(report_of(round, "column:age").groups) == ["-2", "9", "10", "n/k"]
    with pytest.raises(GreycardError, match="30 values"):
        report_of(round, "column:subject").page("summary")


def test_an_import_with_gaps_is_not_said_to_lack_ratings(study):
    round = build.imported(study, {"a.jpg": {"Ana": 1, "Bo": 2}, "b.jpg": {"Ana": 3}})
    assert report_of(round).caveats() == []
