"""What a command prints when it is done."""

from itertools import groupby
from typing import TYPE_CHECKING, Any

from mpiapp.views import text

if TYPE_CHECKING:
    from mpiapp.results.result import Result

#: The most rows of a table in the JSON summary; the result file has them all.
_JSON_ROWS = {"shells": 10_000} | dict.fromkeys(text.HIGHLIGHTS, 20)
_JSON_ROWS |= dict.fromkeys(("top", "core_links", "limits"), 1000)
_SHOWN_ROWS = 10


def for_programs(result: "Result") -> dict[str, Any]:
    """The summary values, the first rows of the small tables, and the run. Collective."""
    tables = {}
    for name, limit in _JSON_ROWS.items():
        if name == "paths" and name in result.tables:
            limit = result.world.total((result.tables[name]["path"] <= limit).sum())
        if name in result.tables and (columns := result.gather(name, limit)):
            tables[name] = text.as_routes(columns) if name == "paths" else text.as_records(columns)
    return {"kind": result.kind, **result.summary, "tables": tables, "run": result.run}


def for_people(command: str, facts: dict[str, Any], output: str | None) -> str:
    run, tables = facts["run"], facts.get("tables", {})
    if command == "verify":
        return _verdict(facts)
    hidden = ("kind", "run", "tables", "notes", "files")
    lines = text.summary_lines({name: value for name, value in facts.items() if name not in hidden})
    lines += text.reading_lines(run)
    for name, title in text.HIGHLIGHTS.items():
        if (rows := tables.get(name)) and (name != "top" or command == "kcore"):
            shown = _first_of_each_type(rows) if name == "top" else rows[:_SHOWN_ROWS]
            lines += ["", f"{title}{f' (the first {len(shown)})' if len(shown) < len(rows) else ''}:"]
            lines += text.table_lines(shown)
    if command == "screen":
        lines += ["", text.LEAD_NOT_VERDICT]
    lines += [f"note: {note}" for note in facts.get("notes") or run.get("notes", ())]
    if facts.get("flow_value") == 0 and "directed" in run.get("reading", "").split("; "):
        lines.append("note: nothing flows in the arcs' direction; if links run both ways, give --undirected")
    if "kind" in facts and output and output.lower().endswith((".csv", ".tsv", ".txt", ".parquet", ".json")):
        lines.append(f"note: {output} is HDF5, whatever its name; `mpiapp export` turns it into a table")
    ranks = text.counted(run["ranks"], "rank")
    written = text.spell(facts.get("files") or [output, *run.get("also_wrote", ())])
    return "\n".join(
        [f"{command}:", *lines, "", f"wrote {written} in {run['seconds']['total']:.2f} s on {ranks}"]
    )


def _verdict(facts: dict[str, Any]) -> str:
    lines = [f"verified: this {facts['kind']} result is right for the graph"]
    lines += text.summary_lines({name: value for name, value in facts.items() if name.startswith("rows_")})
    lines += text.reading_lines(facts["run"])
    if "recomputed" in facts:
        lines.append(f"recomputed by the same method, and not proved: {facts['recomputed']}")
    if facts["unproved"]:
        lines.append(
            f"not proved, since only the run's own input could show them: {text.spell(facts['unproved'])}"
        )
    return "\n".join(lines)


def _first_of_each_type(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """/top is sorted by type."""
    types = [list(same) for _, same in groupby(rows, lambda row: row.get("type"))]
    return [row for same in types[:_SHOWN_ROWS] for row in same[: 3 if len(types) > 1 else 5]]
