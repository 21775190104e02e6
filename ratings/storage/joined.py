"""Reads a long column of integers as one text. Fetching each row takes longer than finding it."""

from __future__ import annotations

from typing import Any

import numpy as np
from django.db.models import Aggregate, QuerySet, TextField
from django.db.models.expressions import Combinable
from numpy.typing import NDArray


class _Joined(Aggregate):
    function, output_field = "GROUP_CONCAT", TextField()

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        return self.as_sql(
            compiler, connection, template="STRING_AGG((%(expressions)s)::text, ',')"
        )


def integers(rows: QuerySet[Any], expression: Combinable | str) -> NDArray[np.int64]:
    """In no particular order."""
    text = rows.aggregate(joined=_Joined(expression))["joined"]
    return np.fromstring(text or "", np.int64, sep=",")
