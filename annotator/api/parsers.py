from collections.abc import Mapping
from typing import IO, Any

from rest_framework import parsers

from ratings.reading import json_text


class JSONParser(parsers.JSONParser):
    """Holds a request's body to the limit on nesting."""

    def parse(
        self,
        stream: IO[Any],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> dict[str, Any]:
        try:
            value = super().parse(stream, media_type, parser_context)
        except RecursionError:
            raise json_text.too_deep() from None
        json_text.check_depth(value)
        return value
