"""Paragraphs that are written a sentence at a time, with the works that they cite."""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path


@cache
def _references() -> dict[str, tuple[str, str]]:
    """By key: how a sentence cites a work, and its BibTeX entry."""
    text = Path(__file__).with_name("references.bib").read_text(encoding="utf-8")
    found = re.findall(r"^% (.+?)\n(@\w+\{(\w+),.+?^\}\n)", text, re.M | re.S)
    return {key: (citation, entry) for citation, entry, key in found}


class Prose:
    def __init__(self) -> None:
        self._sentences: dict[str, list[str]] = {}
        self._open: list[str] = []
        self._cited: set[str] = set()
        self.departures: list[str] = []  # from the original method

    def begin(self, heading: str) -> None:
        self._open = self._sentences.setdefault(heading, [])

    def say(self, text: str, when: object = True) -> None:
        if when:
            self._open.append(text)

    def departs(self, text: str, when: object = True) -> None:
        if when and text not in self.departures:
            self.departures.append(text)

    def cite(self, key: str) -> str:
        self._cited.add(key)
        return f"({_references()[key][0]})"

    @property
    def paragraphs(self) -> list[tuple[str, str]]:
        """Each one's heading and text."""
        return [(heading, " ".join(some)) for heading, some in self._sentences.items() if some]

    @property
    def text(self) -> str:
        return "\n\n".join(f"{heading}. {text}" for heading, text in self.paragraphs) + "\n"

    @property
    def bibtex(self) -> str:
        return "\n".join(_references()[key][1] for key in sorted(self._cited))


def was(count: int) -> str:
    return "was" if count == 1 else "were"
