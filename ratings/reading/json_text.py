"""Parses JSON that comes from outside, within the limit on nesting."""

import json
from typing import Any

from ratings import limits
from ratings.errors import GreycardError


def parse_json(text: str) -> Any:
    try:
        value = json.loads(text)
    except RecursionError:
        raise too_deep() from None
    except ValueError as error:
        raise GreycardError(f"The JSON is damaged or cut short ({error}).") from error
    check_depth(value)
    return value


def too_deep() -> GreycardError:
    return GreycardError(limits.JSON_DEPTH.refusal("The JSON"))


def check_depth(value: object) -> None:
    level = [value]
    for _ in range(limits.JSON_DEPTH.value):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            return
    raise too_deep()
