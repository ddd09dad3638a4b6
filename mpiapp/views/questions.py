"""Small answers about the results of `mincut --pairs`, `globalcut` and `cuttree`."""

from typing import Any

import numpy as np

from mpiapp.errors import InputError
from mpiapp.results.stored import StoredResult
from mpiapp.views import queries
from mpiapp.views.queries import Record, records
from mpiapp.views.text import spell

KINDS = ("pairs", "globalcut", "cuttree")


def weakest(stored: StoredResult, table: str, column: str, count: int) -> list[Record]:
    """The rows with the least values; of equals, the earliest."""
    return records(stored, table, np.argsort(stored.column(f"{table}/{column}"), kind="stable")[:count])


def leading_rows(stored: StoredResult, count: int) -> dict[str, list[Record]]:
    if stored.kind == "cuttree":
        return {"tree": weakest(stored, "tree", "value", count)}
    if stored.kind == "globalcut":
        members = queries.marked_vertices(stored, "member", count)
        return {"cut": queries.widest_arcs(stored, count), "members": members}
    names = [name for name in ("pairs", "bottlenecks", "bottleneck_vertices") if name in stored.tables]
    return {name: records(stored, name, slice(count)) for name in names}


def between(stored: StoredResult, one: int | str, other: int | str, count: int) -> dict[str, Any]:
    """The minimum cut of two vertices, which is that of the weakest edge on the tree's path between them."""
    if stored.kind != "cuttree":
        raise InputError(f"--between needs a cuttree result, and {stored.path} is from {stored.kind}")
    found = [queries.rows_of_vertex(stored, name) for name in (one, other)]
    # An id in both id spaces is taken as for a source and a sink.
    ends = found[0][0], found[1][-1]
    if ends[0] == ends[1]:
        raise InputError(f"--between needs two vertices, and was given {spell(str(one))} twice")
    parent, rows = _parents(stored)
    ups = [_way_up(stored, parent, end) for end in ends]
    path = np.concatenate([up[~np.isin(up, theirs)] for up, theirs in (ups, ups[::-1])])
    child = path[stored.column("tree/value", rows[path]).argmin()]
    (edge,) = records(stored, "tree", [int(rows[child])])

    top = np.where(np.arange(len(parent)) == child, child, parent)
    for _ in range(len(parent).bit_length()):
        top = top[top]
    side = (top == child) == (top[ends[0]] == child)
    sizes = int(np.count_nonzero(side)), int(np.count_nonzero(~side))
    smaller = np.flatnonzero(side == (sizes[0] <= sizes[1]))
    names = [vertex["id"] for end in ends for vertex in records(stored, "vertices", [end])]
    return {
        "kind": stored.kind,
        "between": names,
        "cut_value": edge["value"],
        "side_sizes": list(sizes),
        "tables": {"tree": [edge], "smaller_side": records(stored, "vertices", smaller[:count])},
        "rows": {"smaller_side": len(smaller)},
    }


def _parents(stored: StoredResult) -> tuple[np.ndarray, np.ndarray]:
    """For each row of /vertices: its parent's, the root being its own, and its row of /tree."""
    tree, ids, spaces = stored.gather("tree"), stored.column("vertices/id"), stored.id_spaces()
    child, above = np.zeros((2, stored.rows("tree")), np.int64)
    for end, at in (("from", child), ("to", above)):
        sides = tree.get(f"{end}_side", np.zeros(len(at)))
        for side, space in enumerate(spaces):
            at[sides == side] = space.start + np.searchsorted(ids[space], tree[end][sides == side])
    if len(set(child)) != len(ids) - 1 or max(child.max(), above.max()) >= len(ids):
        raise _no_tree(stored)
    parent, rows = np.arange(len(ids)), np.zeros(len(ids), np.int64)
    parent[child], rows[child] = above, np.arange(len(child))
    return parent, rows


def _way_up(stored: StoredResult, parent: np.ndarray, vertex: int) -> np.ndarray:
    way = [vertex]
    while parent[way[-1]] != way[-1]:
        if len(way) == len(parent):
            raise _no_tree(stored)
        way.append(parent[way[-1]])
    return np.array(way)


def _no_tree(stored: StoredResult) -> InputError:
    return InputError(f"{stored.path}: this is not a whole mpiapp result (/tree is no tree of its vertices)")
