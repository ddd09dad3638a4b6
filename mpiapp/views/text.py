"""Summaries and tables as plain text."""

import math
import unicodedata
from collections.abc import Mapping
from itertools import groupby
from typing import Any

LEAD_NOT_VERDICT = (
    "A flag is a lead, not a verdict: an honest seller with many passing buyers looks the same."
)

#: The columns of /ranked that are no evidence under the neighbours rule.
LIMIT_COLUMNS = ("limit_degree", "anomaly_score")
#: Columns of which only the first digits mean anything.
_ESTIMATES = ("score", "expected", "excess", "density", "lift")
#: The tables that a summary shows the first rows of, and their titles.
HIGHLIGHTS = {
    "top": "Top vertices, by core then degree",
    "core_links": "Links in the innermost core",
    "limits": "Limit degrees",
    "ranked": "Leads, highest score first",
    "rings": "Rings, best first",
    "members": "Members",
    "matching": "Matched pairs",
    "components": "Components, largest first",
    "trusses": "Trusses, deepest first",
    "cut": "Cut arcs",
    "cut/vertices": "Cut vertices",
    "pairs": "Pairs",
    "bottlenecks": "Bottlenecks, most pairs first",
    "bottleneck_vertices": "Bottleneck vertices, most pairs first",
    "critical": "Arcs in some minimum cut, and whether in every one",
    "critical_vertices": "Vertices in some minimum cut, and whether in every one",
    "paths": "Paths, shortest first",
}
#: Of a longer path, a summary names half so many vertices at each end.
_ROUTE_NAMES = 10
_LEFT_OUT = ("rows_filtered", "rows_skipped")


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


def text_width(text: str) -> int:
    """In a terminal's cells."""
    shown = (c for c in text if unicodedata.category(c) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in shown)


def worth_saying(summary: Mapping[str, Any]) -> dict[str, Any]:
    """The values but for counts of rows left out, where none were."""
    return {name: value for name, value in summary.items() if value or name not in _LEFT_OUT}


def exact_value(summary: dict[str, Any], name: str = "flow_value") -> str:
    """A value for people, with every digit."""
    integer, point, rest = summary[f"{name}_exact"].partition(".")
    return (f"{int(integer):,}" if integer.isdecimal() else integer) + point + rest


def summary_lines(summary: Mapping[str, Any]) -> list[str]:
    values = worth_saying(summary)
    for name in ("flow_value", "cut_value", "tree_weight"):
        if f"{name}_exact" in values:
            values[name] = exact_value(values, name)
            del values[f"{name}_exact"]
    return value_lines(values)


def reading_lines(run: Mapping[str, Any]) -> list[str]:
    """How the input was read. A generated graph has no input, and release 0.1.0 did not say."""
    return [f"read as: {spell(run['reading'])}"] if "reading" in run else []


def with_reading(facts: dict[str, Any]) -> dict[str, Any]:
    """For programs, how the input was read stands beside the summary values too."""
    return facts | {name: value for name, value in facts["run"].items() if name == "reading"}


def for_json(value: Any) -> Any:
    """JSON has no infinite numbers, so those become text."""
    if isinstance(value, dict):
        return {name: for_json(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(for_json, value))
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def as_records(columns: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The rows of NumPy columns, with Python's own values."""
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def as_routes(columns: Mapping[str, Any]) -> list[dict[str, Any]]:
    """A record for each path, from all the rows of /paths that some paths have."""
    routes, half = [], _ROUTE_NAMES // 2
    for number, group in groupby(as_records(columns), lambda row: row["path"]):
        rows = list(group)
        names = [str(row["vertex"]) for row in rows]
        if len(names) > _ROUTE_NAMES + 1:
            names[half:-half] = [f"({len(names) - _ROUTE_NAMES:,} more)"]
        routes.append(
            {"path": number, "flow": rows[0]["flow"], "hops": len(rows) - 1, "route": " -> ".join(names)}
        )
    return routes


def value_lines(values: Mapping[str, Any]) -> list[str]:
    width = max(map(len, values), default=0)
    return [f"  {name.replace('_', ' '):{width}}  {spell(value)}" for name, value in values.items()]


def table_lines(rows: list[dict[str, Any]]) -> list[str]:
    """Ids and text to the left, with no thousands marks; numbers to the right."""
    padded, hidden = [], LIMIT_COLUMNS if "excess" in rows[0] else ()
    for name in (name for name in rows[0] if name not in hidden):
        values = [round(row[name], 2) if name in _ESTIMATES else row[name] for row in rows]
        words = name in ("id", "from", "to", "source", "sink") or any(
            isinstance(value, str) for value in values
        )
        cells = [name, *(spell(str(value) if words else value) for value in values)]
        width = max(map(text_width, cells))
        gaps = (" " * (width - text_width(cell)) for cell in cells)
        padded.append([cell + gap if words else gap + cell for cell, gap in zip(cells, gaps, strict=True)])
    return ["  " + "  ".join(row).rstrip() for row in zip(*padded, strict=True)]
