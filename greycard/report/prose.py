"""Paragraphs that are written a sentence at a time, with the works that they cite."""

from __future__ import annotations

from greycard.report.sources import Source


class Prose:
    def __init__(self) -> None:
        self._sentences: dict[str, list[str]] = {}
        self._open: list[str] = []
        self._cited: dict[str, Source] = {}
        self.departures: list[str] = []  # from the original method

    def begin(self, heading: str) -> None:
        self._open = self._sentences.setdefault(heading, [])

    def say(self, text: str, when: object = True) -> None:
        if when:
            self._open.append(text)

    def departs(self, text: str, when: object = True) -> None:
        if when:
            self.departures.append(text)

    def cite(self, source: Source) -> str:
        self._cited[source.key] = source
        return f"({source.citation})"

    @property
    def paragraphs(self) -> list[tuple[str, str]]:
        """Each one's heading and text."""
        return [(heading, " ".join(some)) for heading, some in self._sentences.items() if some]

    @property
    def text(self) -> str:
        return "\n\n".join(f"{heading}. {text}" for heading, text in self.paragraphs) + "\n"

    @property
    def bibtex(self) -> str:
        return "\n".join(source.bibtex for _, source in sorted(self._cited.items()))


def was(count: int) -> str:
    return "was" if count == 1 else "were"
