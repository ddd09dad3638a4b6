"""A result as a notebook shows it: its summary, its tables, and the first rows of the main one."""

from collections.abc import Iterable, Mapping
from html import escape
from typing import Any

SHOWN_ROWS = 5
#: A result's main table is the first of these that has rows.
_LEADING = (
    "rings",
    "components",
    "ranked",
    "pairs",
    "tree",
    "matching",
    "cut/vertices",
    "cut",
    "top",
    "vertices",
)
_LONGEST_CELL = 80


def main_table(rows: Mapping[str, int]) -> str:
    return next((name for name in _LEADING if rows.get(name)), "vertices")


def as_html(
    kind: str,
    summary: Mapping[str, Any],
    run: Mapping[str, Any],
    rows: Mapping[str, int],
    first_rows: Mapping[str, list[Any]],
    where: str = "",
) -> str:
    """`rows` counts each table's, `where` says whose they are, and `first_rows` are the `main_table`'s."""
    values = [
        (name.replace("_", " "), f"{value:,}" if type(value) is int else value)
        for name, value in summary.items()
        if not name.endswith("_exact") and (value or not name.startswith("rows_"))
    ]
    values += [("read as", run["reading"])] if "reading" in run else []
    tables = ", ".join(f"{name} ({count:,})" for name, count in rows.items() if not name.startswith("run/"))
    cells = "".join(_row("td", row) for row in zip(*first_rows.values(), strict=True))
    # Without these classes, Jupyter would typeset what stands between two dollar signs.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"<p><b>{_text(kind)}</b> of {_text(run.get('graph', 'a graph'))}</p>"
        f"<table>{''.join(_row('td', pair) for pair in values)}</table>"
        f"<p>The first rows of <b>{main_table(rows)}</b>{where}:</p>"
        f"<table>{_row('th', first_rows)}{cells}</table>"
        f"<p>Tables for <code>to_pandas(table)</code>, with their rows{where}: {escape(tables)}</p></div>"
    )


def _row(tag: str, values: Iterable[Any]) -> str:
    return f"<tr>{''.join(f'<{tag}>{_text(value)}</{tag}>' for value in values)}</tr>"


def _text(value: Any) -> str:
    """A file's name need not be UTF-8, and a notebook must be."""
    text = f"{value:.12g}" if isinstance(value, float) else str(value)
    text = text if len(text) <= 2 * _LONGEST_CELL else f"{text[:_LONGEST_CELL]}…{text[-_LONGEST_CELL:]}"
    return escape(text.encode(errors="backslashreplace").decode())
