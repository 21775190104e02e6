from typing import Any

from rest_framework import parsers

from ratings.reading import json_text


class JSONParser(parsers.JSONParser):
    """Holds a request's body to the limit on nesting."""

    def parse(self, *args: Any, **options: Any) -> dict[str, Any]:
        try:
            value = super().parse(*args, **options)
        except RecursionError:
            raise json_text.too_deep() from None
        json_text.check_depth(value)
        return value
