"""Summaries and tables as plain text."""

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
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))


def value_lines(values: Mapping[str, Any]) -> list[str]:
    width = max(map(len, values), default=0)
    return [f"  {name.replace('_', ' '):{width}}  {spell(value)}" for name, value in values.items()]


def table_lines(columns: Mapping[str, list[Any]]) -> list[str]:
    """Ids and text to the left, with no thousands marks; numbers to the right."""
    padded = []
    for name, values in columns.items():
        words = name in ("id", "from", "to") or any(isinstance(value, str) for value in values)
        cells = [name, *(spell(str(value) if words else value) for value in values)]
        width = max(map(len, cells))
        padded.append([cell.ljust(width) if words else cell.rjust(width) for cell in cells])
    return ["  " + "  ".join(row).rstrip() for row in zip(*padded, strict=True)]
