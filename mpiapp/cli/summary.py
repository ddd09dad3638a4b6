"""What a command prints when it is done."""

import math
from typing import TYPE_CHECKING, Any

from mpiapp.views.text import HIGHLIGHTS, LEAD_NOT_VERDICT, reading_lines, spell, summary_lines, table_lines

if TYPE_CHECKING:
    from mpiapp.results.result import Result

#: The most rows of a table in the JSON summary; the result file has them all.
_JSON_ROWS = {
    "shells": 10_000,
    "top": 1000,
    "core_links": 1000,
    "limits": 1000,
    "ranked": 20,
    "cut": 20,
    "cut/vertices": 20,
}
_SHOWN_ROWS = 10


def for_programs(result: "Result") -> dict[str, Any]:
    """The summary values, the first rows of the small tables, and the run. Collective."""
    tables = {}
    for name, limit in _JSON_ROWS.items():
        if name in result.tables and (columns := result.gather(name, limit)):
            rows = zip(*(column.tolist() for column in columns.values()), strict=True)
            tables[name] = [dict(zip(columns, map(_finite, row), strict=True)) for row in rows]
    return {"kind": result.kind, **result.summary, "tables": tables, "run": result.run}


def _finite(value: Any) -> Any:
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def for_people(command: str, facts: dict[str, Any], output: str | None) -> str:
    run, tables = facts["run"], facts.get("tables", {})
    if command == "verify":
        return _verdict(facts)
    hidden = ("kind", "run", "tables", "notes", "files")
    lines = summary_lines({name: value for name, value in facts.items() if name not in hidden})
    lines += reading_lines(run)
    for name, title in HIGHLIGHTS.items():
        if (rows := tables.get(name)) and (name != "top" or command == "kcore"):
            shown = _first_of_each_type(rows) if name == "top" else rows[:_SHOWN_ROWS]
            lines += ["", f"{title}{f' (the first {len(shown)})' if len(shown) < len(rows) else ''}:"]
            lines += table_lines({column: [row[column] for row in shown] for column in rows[0]})
    if command == "screen":
        lines += ["", LEAD_NOT_VERDICT]
    lines += [f"note: {note}" for note in facts.get("notes") or run.get("notes", ())]
    if "kind" in facts and output and output.lower().endswith((".csv", ".tsv", ".txt", ".parquet", ".json")):
        lines.append(f"note: {output} is HDF5, whatever its name; `mpiapp export` turns it into a table")
    ranks = f"{run['ranks']} rank{'s' * (run['ranks'] > 1)}"
    written = spell(facts.get("files") or [output, *run.get("also_wrote", ())])
    return "\n".join(
        [f"{command}:", *lines, "", f"wrote {written} in {run['seconds']['total']:.2f} s on {ranks}"]
    )


def _verdict(facts: dict[str, Any]) -> str:
    lines = [f"verified: this {facts['kind']} result is right for the graph"]
    lines += summary_lines({name: value for name, value in facts.items() if name.startswith("rows_")})
    lines += reading_lines(facts["run"])
    if facts["unproved"]:
        lines.append(
            f"not proved, since only the run's own input could show them: {spell(facts['unproved'])}"
        )
    return "\n".join(lines)


def _first_of_each_type(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    by_type: dict[Any, list[dict[str, Any]]] = {}
    for row in rows:
        by_type.setdefault(row.get("type"), []).append(row)
    return [
        row for same in list(by_type.values())[:_SHOWN_ROWS] for row in same[: 3 if len(by_type) > 1 else 5]
    ]
