"""Which of the input's records lie behind a result's findings."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mpiapp.errors import InputError
from mpiapp.results.stored import StoredResult
from mpiapp.views.export import lookup

#: Takes links, as each one's tail and head among the nodes (or -1) and whether it is undirected. Gives the
#: links that lie behind a finding, and which finding that is. A link comes once for each.
Match = Callable[[np.ndarray, np.ndarray, Any], tuple[np.ndarray, Any]]

#: The tables whose arcs have records, by the result's kind. The first that a result has is the usual one.
_ARCS = {
    "mincut": ("paths", "cut", "critical"),
    "globalcut": ("cut",),
    "pairs": ("bottlenecks",),
    "match": ("matching",),
}


class Findings(NamedTuple):
    #: The name of the column that says which finding.
    column: str
    #: The rows of /vertices that have a part in them, as an Arrow table.
    nodes: Any
    match: Match


def findings_of(stored: StoredResult, table: str | None = None, core: float | str | None = None) -> Findings:
    """`table` chooses among a cut's tables, and `core` a core, which may be "max"."""
    offered = [name for name in _ARCS.get(stored.kind, ()) if name in stored.tables]
    if table is not None and table not in offered:
        choice = f"--table is {' or '.join(offered)}" if offered else "leave out --table"
        raise InputError(f"for the records of {stored.path}, {choice}")
    if core is not None or stored.kind == "kcore":
        level = lookup.chosen_core(stored, None if isinstance(core, str) else core)
        return _in_core(lookup.rows_where(stored, "vertices", lambda b: np.asarray(b["core"]) >= level))
    if offered:
        table = table or offered[0]
        return _on_paths(stored) if table == "paths" else _on_arcs(stored, table)
    if stored.kind == "screen":
        nodes = lookup.rows_where(stored, "vertices", lambda batch: batch["flagged"])
        return Findings("flagged", nodes, _at(_with_sides(nodes)))
    if stored.kind == "densest":
        nodes = lookup.rows_where(stored, "vertices", lambda batch: batch["member"])
        return Findings("finding", nodes, _inside(np.ones(len(nodes)), pa.repeat("densest", len(nodes))))
    if stored.kind in ("rings", "components"):
        return in_groups(stored, stored.kind.removesuffix("s"), stored.rows(stored.kind))
    if stored.kind == "truss":
        edges, nodes = lookup.deepest_truss(stored)
        return Findings(
            "truss", nodes, _along(**lookup.ends_in(nodes, edges), values=edges["truss"], directed=False)
        )
    raise InputError(f"a {stored.kind} result names no records: ask `mincut` for one of its cuts")


def in_groups(stored: StoredResult, column: str, count: int) -> Findings:
    """The first rings or components."""

    def is_member(batch: Any) -> Any:
        return pc.and_(pc.greater(batch[column], 0), pc.less_equal(batch[column], count))

    nodes = lookup.rows_where(stored, "vertices", is_member)
    return Findings(column, nodes, _inside(np.asarray(nodes[column]), nodes[column]))


def at_vertices(nodes: Any) -> Findings:
    """A finding is the number of a row of `nodes`."""
    return Findings("node", nodes, _at(pa.array(np.arange(len(nodes)))))


def _with_sides(nodes: Any) -> Any:
    """With two id spaces, an id alone does not say which end of a record is meant."""
    return lookup.sided_ids(nodes) if "side" in nodes.column_names else nodes["id"]


def _in_core(nodes: Any) -> Findings:
    """A record's value is the deepest core that holds it."""
    cores = np.asarray(nodes["core"])

    def match(tails: np.ndarray, heads: np.ndarray, undirected: Any) -> tuple[np.ndarray, Any]:
        links = np.flatnonzero((tails >= 0) & (heads >= 0))
        return links, pa.array(np.minimum(cores[tails[links]], cores[heads[links]]))

    return Findings("core", nodes, match)


def _inside(groups: np.ndarray, values: Any) -> Match:
    """Both ends are in one group. `groups` and `values` have a row for each node."""

    def match(tails: np.ndarray, heads: np.ndarray, undirected: Any) -> tuple[np.ndarray, Any]:
        links = np.flatnonzero((tails >= 0) & (heads >= 0))
        links = links[groups[tails[links]] == groups[heads[links]]]
        return links, values.take(tails[links])

    return match


def _at(values: Any, marked: np.ndarray | bool = True) -> Match:
    """Either end is marked. `marked` and `values` have a row for each node."""
    marked = np.append(np.broadcast_to(marked, len(values)), False)

    def match(tails: np.ndarray, heads: np.ndarray, undirected: Any) -> tuple[np.ndarray, Any]:
        firsts, seconds = np.flatnonzero(marked[tails]), np.flatnonzero(marked[heads] & (heads != tails))
        return np.concatenate([firsts, seconds]), values.take(np.concatenate([tails[firsts], heads[seconds]]))

    return match


def _along(tail: np.ndarray, head: np.ndarray, values: Any, directed: bool) -> Match:
    """The link is one of these arcs or, if either is undirected, its reverse."""
    order = np.argsort(keys := tail << 32 | head, kind="stable")
    keys = keys[order]

    def match(tails: np.ndarray, heads: np.ndarray, undirected: Any) -> tuple[np.ndarray, Any]:
        links = np.flatnonzero(named := (tails >= 0) & (heads >= 0))
        back = np.flatnonzero(named & (tails != heads) & (undirected | (not directed)))
        wanted = np.concatenate([tails[links] << 32 | heads[links], heads[back] << 32 | tails[back]])
        starts = np.searchsorted(keys, wanted)
        counts = np.searchsorted(keys, wanted, "right") - starts
        arcs = np.arange(counts.sum()) + np.repeat(starts + counts - counts.cumsum(), counts)
        return np.repeat(np.concatenate([links, back]), counts), values.take(order[arcs])

    return match


def _is_directed(stored: StoredResult) -> bool:
    return not stored.input.get("undirected")


def _on_paths(stored: StoredResult) -> Findings:
    stops = lookup.whole_table(stored, "paths")
    nodes = lookup.vertices_named(stored, stops["vertex"])
    sides = np.asarray(stops["vertex_side"]) if "vertex_side" in stops.column_names else 0
    at, numbers = lookup.places(nodes, stops["vertex"], sides), np.asarray(stops["path"])
    hops = np.flatnonzero(numbers[1:] == numbers[:-1])
    return Findings(
        "path", nodes, _along(at[hops], at[hops + 1], pa.array(numbers[hops]), _is_directed(stored))
    )


def _on_arcs(stored: StoredResult, table: str) -> Findings:
    """A cut's records are its arcs, and those at its vertices."""
    arcs, nodes, is_cut = lookup.cut_with_ends(stored, table)
    name = table.removesuffix("s")
    names = pa.repeat(name, len(arcs))
    along = _along(**lookup.ends_in(nodes, arcs), values=names, directed=_is_directed(stored))
    at = _at(pc.utf8_replace_slice(_with_sides(nodes).cast(pa.string()), 0, 0, f"{name} vertex "), is_cut)

    def match(*links: Any) -> tuple[np.ndarray, Any]:
        (ones, first), (others, second) = along(*links), at(*links)
        return np.concatenate([ones, others]), pa.chunked_array([first, *second.chunks], pa.string())

    return Findings("finding", nodes, match)
