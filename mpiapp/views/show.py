"""What `show` says: a result's summary and leading rows, or one vertex."""

from typing import Any

from mpiapp.errors import InputError
from mpiapp.results.stored import StoredResult
from mpiapp.views import groups, queries, questions
from mpiapp.views.queries import Record, records
from mpiapp.views.text import (
    HIGHLIGHTS,
    LEAD_NOT_VERDICT,
    counted,
    reading_lines,
    spell,
    summary_lines,
    table_lines,
    value_lines,
    with_reading,
)

DEFAULT_ROWS = 10

_TITLES = HIGHLIGHTS | {
    "cut": "Cut arcs, widest first",
    "tree": "Edges of the tree",
    "smaller_side": "The smaller side",
    "deepest": "Top vertices, by truss number then degree",
    "busiest": "Vertices of highest degree",
    "edges": "Edges, deepest first",
    "component": "Its component",
}
#: The tables that are searched for a vertex, and their columns of ids.
_ENDS = {
    "pairs": ("source", "sink"),
    **dict.fromkeys(("cut", "bottlenecks", "tree", "critical"), ("from", "to")),
    **dict.fromkeys(("critical_vertices", "bottleneck_vertices"), ("id",)),
    "paths": ("vertex",),
}
#: The summary values that count a list, where its table's rows do not.
_COUNTED_BY = {"members": ("densest_size", "side_size"), "paths": ("paths",)}


def overview(stored: StoredResult, top: int | None, kind: str | None) -> dict[str, Any]:
    """The summary values, the leading rows of the tables that people read, and the run."""
    count = top or DEFAULT_ROWS
    tables: dict[str, list[Record]] = {}
    if kind is not None and stored.kind in ("mincut", "match", *questions.KINDS):
        raise InputError(f"--type chooses among listed vertices, and a {stored.kind} result lists pairs")
    if stored.kind in ("kcore", "screen"):
        by_type = top is None and kind is None and "type" in stored.tables["top"]
        tables["top"] = (
            queries.best_of_each_type(stored, count) if by_type else queries.top_vertices(stored, count, kind)
        )
    if stored.kind == "densest":
        tables["members"] = queries.marked_vertices(stored, "member", count, kind=kind)
        if not tables["members"]:
            raise InputError(f"{stored.path} has no member of type {kind!r}")
    if stored.kind == "rings":
        tables["rings"] = records(stored, "rings", slice(count))
        tables["members"] = _rows_of_kind(stored, "members", kind, count)
    if stored.kind == "mincut":
        tables["cut"] = queries.widest_arcs(stored, count)
    if stored.kind in questions.KINDS:
        tables |= questions.leading_rows(stored, count)
    if stored.kind in ("components", "truss"):
        tables |= groups.leading_rows(stored, count, kind)
    for name in ("core_links", "limits", "ranked", "cut/vertices", "matching"):
        if name in stored.table_names():
            tables[name] = records(stored, name, slice(count))
    for name in ("critical", "critical_vertices"):
        if name in stored.tables:
            tables[name] = queries.most_critical(stored, name, count)
    if "paths" in stored.tables:
        tables["paths"] = queries.first_routes(stored, count)
    if stored.kind == "screen" and kind is not None:
        tables["ranked"] = _rows_of_kind(stored, "ranked", kind, count)
    rows_by_table = {name: stored.rows(name) for name in stored.table_names()}
    parts = {"tables": tables, "rows": rows_by_table, "input": stored.input, "run": stored.run}
    return with_reading({"kind": stored.kind, **queries.summary_in_order(stored), **parts})


def _rows_of_kind(stored: StoredResult, table: str, kind: str | None, count: int) -> list[Record]:
    if kind is None:
        return records(stored, table, slice(count))
    test = queries.of_kind(stored, kind)
    return records(stored, table, queries.first_rows(stored, table, queries.kind_column(stored), test, count))


def one_vertex(stored: StoredResult, name: int | str, top: int | None) -> dict[str, Any]:
    """Its row of /vertices in each id space that has it, and the cut arcs or pairs that name it."""
    found, count = records(stored, "vertices", queries.rows_of_vertex(stored, name)), top or DEFAULT_ROWS
    key, tables, totals = stored.stored_id(name), {}, {}
    if "cut/vertices" in stored.lengths:
        cut = bool(queries.first_rows(stored, "cut/vertices", ("id",), lambda block: block["id"] == key, 1))
        tables["cut/vertices"] = [{"id": found[0]["id"]}] * cut
    for table, ends in _ENDS.items():
        if table in stored.tables:
            by = "capacity" if table == "cut" else ""
            tables[table], totals[table] = queries.records_naming(stored, table, ends, name, count, by)
    if "paths" in tables:
        tables["paths"] = queries.routes(stored, dict.fromkeys(row["path"] for row in tables["paths"]))
    if stored.kind in ("components", "truss"):
        tables, totals = groups.around(stored, found, count)
    if stored.kind == "match":
        left = stored.search("matching/from", name, range(stored.rows("matching")))
        rows = [] if left is None else [left]
        if found[-1]["side"]:
            rows += queries.first_rows(stored, "matching", ("to",), lambda block: block["to"] == key, 1)
        tables["matching"] = records(stored, "matching", sorted(set(rows)))
    return {"kind": stored.kind, "matches": found, "tables": tables, "rows": totals}


def as_text(facts: dict[str, Any]) -> str:
    if "matches" in facts:
        lines = [
            line
            for vertex in facts["matches"]
            for line in ("vertex:", *value_lines(vertex | {"id": str(vertex["id"])}))
        ]
    elif "between" in facts:
        one, other = (spell(str(name)) for name in facts["between"])
        sizes = " and ".join(map(spell, facts["side_sizes"]))
        lines = [
            f"between {one} and {other}:",
            *value_lines({"cut_value": facts["cut_value"], "side_sizes": sizes}),
        ]
    else:
        values = {name: value for name, value in facts.items() if not isinstance(value, dict)}
        values.pop("reading", None)
        lines = [
            f"{values.pop('kind')} of {spell(facts['run'].get('graph', 'a graph'))}:",
            *summary_lines(values),
            *reading_lines(facts["run"]),
        ]
    for name, rows in facts["tables"].items():
        if rows:
            total = next((facts[n] for n in _COUNTED_BY.get(name, ()) if n in facts), facts["rows"].get(name))
            part = f" ({len(rows):,} of {total:,})" if name != "top" and len(rows) < (total or 0) else ""
            lines += ["", f"{_TITLES[name]}{part}:", *table_lines(rows)]
    if facts["kind"] == "screen":
        lines += ["", LEAD_NOT_VERDICT]
    if run := facts.get("run"):
        seconds, ranks = run["seconds"].get("total", 0), counted(run.get("ranks", 1), "rank")
        lines += ["", f"tables: {spell(list(facts['rows']))}", f"computed in {seconds:.2f} s on {ranks}"]
    return "\n".join(lines)
