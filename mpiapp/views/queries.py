"""Small answers about a result of any size. Each reads a few rows, or scans a block at a time."""

import os
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from mpiapp.errors import InputError
from mpiapp.results.stored import Rows, StoredResult
from mpiapp.views.text import as_records, as_routes, spell

Record = dict[str, Any]
Block = dict[str, np.ndarray]

#: What the two id spaces are called where the vertices have no types.
SIDE_NAMES = ("left", "right")

_CORES = (
    "vertices edges max_core max_core_size max_core_edges "
    "/vertices/core /vertices/degree /shells/core /shells/vertices /shells/edges /top/id"
)
#: The summary values, in the order that people read them, and the datasets that the views rely on.
_NEEDED = {
    "kcore": _CORES,
    "screen": f"{_CORES} flagged limit_degree /vertices/flagged /limits/limit_degree /ranked/id",
    "rings": (
        "vertices edges rings ring_members /vertices/ring /vertices/ring_degree "
        "/rings/ring /rings/vertices /rings/edges /rings/density /rings/lift"
    ),
    "densest": "vertices edges densest_size densest_edges density /vertices/member",
    "mincut": (
        "vertices arcs flow_value flow_value_exact cut_arcs source_side_size "
        "/vertices/source_side /cut/from /cut/to /cut/capacity"
    ),
    "pairs": (
        "vertices arcs pairs /pairs/source /pairs/sink /pairs/flow_value /pairs/cut_arcs "
        "/bottlenecks/from /bottlenecks/to /bottlenecks/capacity /bottlenecks/pairs"
    ),
    "globalcut": (
        "vertices edges cut_value cut_value_exact cut_edges side_size "
        "/vertices/member /cut/from /cut/to /cut/capacity"
    ),
    "cuttree": "vertices edges tree_weight tree_weight_exact /tree/from /tree/to /tree/value",
    "match": "vertices edges matching_size /vertices/side /matching/from /matching/to",
    "components": (
        "vertices edges components largest_size lone_vertices /vertices/component /vertices/degree "
        "/components/component /components/vertices /components/edges"
    ),
    "truss": (
        "vertices edges triangles max_truss max_truss_size max_truss_edges /vertices/truss /vertices/degree "
        "/edges/from /edges/to /edges/truss /trusses/truss /trusses/vertices /trusses/edges"
    ),
}
#: The same, by table, for what only an option gives.
_OPTIONAL = {
    "paths": "paths /paths/path /paths/vertex /paths/flow",
    "critical": "arcs_in_some_cut arcs_in_every_cut /critical/from /critical/to /critical/every",
    "critical_vertices": "vertices_in_some_cut vertices_in_every_cut /critical_vertices/every",
}
#: Past this many rows in /top, a scan is quicker than looking each one up.
_LOOKUPS = 100


def open_result(result: StoredResult | str | os.PathLike[str]) -> StoredResult:
    """The result, once it is known to have all the parts of its kind."""
    stored = result if isinstance(result, StoredResult) else StoredResult(result)
    if stored.kind not in _NEEDED:
        raise InputError(f"{stored.path}: results of kind {stored.kind!r} need a newer mpiapp")
    present = {*stored.summary, *(f"/{t}/{name}" for t, names in stored.tables.items() for name in names)}
    optional = [name for table in stored.tables for name in _OPTIONAL.get(table, "").split()]
    for name in ("/vertices/id", *_NEEDED[stored.kind].split(), *optional):
        if name not in present:
            raise InputError(f"{stored.path}: this is not a whole mpiapp result (it lacks {name})")
    for table in stored.tables:
        stored.rows(table)
    return stored


def summary_in_order(stored: StoredResult) -> Record:
    """HDF5 lists attributes by name."""
    listed = " ".join([_NEEDED[stored.kind], *_OPTIONAL.values()]).split()
    first = [name for name in listed if name in stored.summary]
    return {name: stored.summary[name] for name in (*first, *stored.summary)}


def records(stored: StoredResult, table: str, rows: Rows = slice(None)) -> list[Record]:
    return as_records(stored.gather(table, rows))


def kind_column(stored: StoredResult) -> tuple[str, ...]:
    """The column that sorts vertices into kinds, if there is one."""
    return tuple(name for name in ("type", "side") if name in stored.tables["vertices"])[:1]


def kind_of(vertex: Record) -> str:
    return vertex.get("type", SIDE_NAMES[vertex["side"]] if "side" in vertex else "")


def no_such_kind(stored: StoredResult, kind: str | None) -> InputError:
    return InputError(f"{stored.path} has no vertex of type {kind!r}")


def of_kind(stored: StoredResult, kind: str) -> Callable[[Block], np.ndarray]:
    """A test for the rows of a block that has the `kind_column`."""
    if kind_column(stored) == ("type",):
        return lambda block: block["type"] == kind.encode(errors="surrogateescape")
    if not kind_column(stored) or kind not in SIDE_NAMES:
        raise no_such_kind(stored, kind)
    return lambda block: block["side"] == SIDE_NAMES.index(kind)


def first_rows(
    stored: StoredResult, table: str, names: tuple[str, ...], test: Callable[[Block], np.ndarray], count: int
) -> list[int]:
    """The first rows that pass the test."""
    found: list[int] = []
    for start, block in stored.blocks(table, *names):
        found += (start + np.flatnonzero(test(block))[: count - len(found)]).tolist()
        if len(found) == count:
            break
    return found


def rows_of_vertex(stored: StoredResult, name: int | str) -> list[int]:
    """Its row of /vertices in each id space that has it, of which there must be one."""
    if not (rows := stored.find(name)):
        raise InputError(f"{stored.path} has no vertex {spell(str(name))}")
    return rows


def records_naming(
    stored: StoredResult, table: str, ends: tuple[str, ...], name: int | str, count: int, by: str = ""
) -> tuple[list[Record], int]:
    """The first rows that have this id in one of the `ends`, or the largest `by` a column; and how many."""
    key = stored.stored_id(name)
    rows = first_rows(
        stored,
        table,
        ends,
        lambda block: np.any([ids == key for ids in block.values()], 0),
        stored.rows(table),
    )
    if by:
        rows = np.take(rows, np.argsort(-stored.column(f"{table}/{by}", rows), kind="stable")).tolist()
    return records(stored, table, rows[:count]), len(rows)


def largest_rows(
    stored: StoredResult, table: str, keys: tuple[str, ...], count: int, kind: str | None = None
) -> np.ndarray:
    """The rows with the largest first key, then the largest last key; of equals, the earliest."""
    test = None if kind is None else of_kind(stored, kind)
    # These are three columns, best row first: the two keys, and the row's number.
    best: list[np.ndarray] = []
    for start, block in stored.blocks(table, *keys, *(kind_column(stored) if test else ())):
        major, minor = block[keys[0]], block[keys[-1]]
        if best and len(best[0]) == count:
            rows = np.flatnonzero((major > best[0][-1]) | ((major == best[0][-1]) & (minor > best[1][-1])))
        else:
            rows = np.arange(len(major))
        if test:
            rows = rows[test({name: column[rows] for name, column in block.items()})]
        if len(rows) > count:
            rows = rows[major[rows] >= np.partition(major[rows], -count)[-count]]
        found = [major[rows], minor[rows], start + rows]
        found = [np.concatenate(pair) for pair in zip(best, found, strict=True)] if best else found
        order = np.lexsort((-found[1], -found[0]))[:count]
        best = [column[order] for column in found]
    return best[2]


def top_vertices(stored: StoredResult, count: int, kind: str | None = None) -> list[Record]:
    """By core, then degree. /top has the best few of every kind, and so the best few of all."""
    listed = records(stored, "top")
    if kind is not None and not (listed := [row for row in listed if row.get("type") == kind]):
        raise no_such_kind(stored, kind)
    if count > max(Counter(row.get("type") for row in listed).values()) or len(listed) > _LOOKUPS:
        return records(stored, "vertices", largest_rows(stored, "vertices", ("core", "degree"), count, kind))
    found = records(stored, "vertices", sorted({row for top in listed for row in stored.find(top["id"])}))
    found = [vertex for vertex in found if kind in (None, kind_of(vertex))]
    return sorted(found, key=lambda vertex: (-vertex["core"], -vertex["degree"]))[:count]


def best_of_each_type(stored: StoredResult, count: int) -> list[Record]:
    """At most `count` rows of /top, shared among the types."""
    listed = records(stored, "top", slice(10 * count))
    kinds = [row.get("type") for row in listed]
    each = max(1, count // len(set(kinds)))
    return [row for i, row in enumerate(listed) if i < each or kinds[i - each] != kinds[i]][:count]


def widest_arcs(stored: StoredResult, count: int) -> list[Record]:
    return records(stored, "cut", largest_rows(stored, "cut", ("capacity",), count))


def routes(stored: StoredResult, numbers: Iterable[int]) -> list[Record]:
    """The paths with these numbers, as far as there are such."""
    with stored.open() as file:
        paths = file["paths/path"]
        spans = [slice(bisect_left(paths, n), bisect_left(paths, n + 1)) for n in numbers]
    return [route for rows in spans for route in as_routes(stored.gather("paths", rows))]


def first_routes(stored: StoredResult, count: int) -> list[Record]:
    with stored.open() as file:
        end = bisect_left(file["paths/path"], count + 1)
    return as_routes(stored.gather("paths", slice(end)))


def most_critical(stored: StoredResult, table: str, count: int) -> list[Record]:
    """Those in every minimum cut come first."""
    rows = first_rows(stored, table, ("every",), lambda block: block["every"], count)
    rows += first_rows(stored, table, ("every",), lambda block: ~block["every"], count)
    return records(stored, table, rows[:count])


def marked_vertices(
    stored: StoredResult, mark: str, count: int, value: bool = True, kind: str | None = None
) -> list[Record]:
    """The first vertices that have this value in a true/false column, without that column."""
    wanted = (lambda block: True) if kind is None else of_kind(stored, kind)
    names = (mark, *(() if kind is None else kind_column(stored)))
    rows = first_rows(stored, "vertices", names, lambda block: (block[mark] == value) & wanted(block), count)
    return [{k: v for k, v in row.items() if k != mark} for row in records(stored, "vertices", rows)]


def count_by_kind(
    stored: StoredResult, mark: str | None = None, value: int = True
) -> dict[str, tuple[int, int]]:
    """For each kind of vertex, how many have this value in the column `mark`, and how many there are."""
    import pyarrow as pa

    if not (names := kind_column(stored)):
        return {}
    marked: Counter = Counter()
    everyone: Counter = Counter()
    for _, block in stored.blocks("vertices", *filter(None, [mark]), *names):
        codes = pa.array(block[names[0]]).dictionary_encode()
        kinds = [
            SIDE_NAMES[kind] if names == ("side",) else kind.decode(errors="replace")
            for kind in codes.dictionary.to_pylist()
        ]
        for tally, weights in ((marked, block[mark] == value if mark else None), (everyone, None)):
            counts = np.bincount(codes.indices.to_numpy(), weights).astype(np.int64).tolist()
            tally.update(dict(zip(kinds, counts, strict=True)))
    return {kind: (marked[kind], everyone[kind]) for kind in sorted(everyone)}
