"""Summaries and tables as plain text."""

import unicodedata
from collections.abc import Mapping
from typing import Any

LEAD_NOT_VERDICT = (
    "A flag is a lead, not a verdict: an honest seller with many passing buyers looks the same."
)

#: The tables that a summary shows the first rows of, and their titles.
HIGHLIGHTS = {
    "top": "Top vertices, by core then degree",
    "core_links": "Links in the innermost core",
    "limits": "Limit degrees",
    "ranked": "Flagged vertices, highest score first",
    "cut": "Cut arcs",
}


def spell(value: Any) -> str:
    """A value for people. Control characters in users' text are shown, not sent to the terminal."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:,.15g}" if round(value, 6) == value else f"{value:,.7g}"
    if isinstance(value, list | tuple):
        return ", ".join(map(spell, value))
    return "".join(c if _is_writing(c) else repr(c)[1:-1] for c in str(value))


def _is_writing(character: str) -> bool:
    """Persian and Indic names need the two joiners, and Japanese ones a wide space."""
    return character.isprintable() or character in "\u200c\u200d" or unicodedata.category(character) == "Zs"


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def _width(text: str) -> int:
    """In a terminal's cells."""
    shown = (c for c in text if unicodedata.category(c) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in shown)


def value_lines(values: Mapping[str, Any]) -> list[str]:
    width = max(map(len, values), default=0)
    return [f"  {name.replace('_', ' '):{width}}  {spell(value)}" for name, value in values.items()]


def table_lines(columns: Mapping[str, list[Any]]) -> list[str]:
    """Ids and text to the left, with no thousands marks; numbers to the right."""
    padded = []
    for name, values in columns.items():
        words = name in ("id", "from", "to") or any(isinstance(value, str) for value in values)
        cells = [name, *(spell(str(value) if words else value) for value in values)]
        width = max(map(_width, cells))
        gaps = (" " * (width - _width(cell)) for cell in cells)
        padded.append([cell + gap if words else gap + cell for cell, gap in zip(cells, gaps, strict=True)])
    return ["  " + "  ".join(row).rstrip() for row in zip(*padded, strict=True)]
