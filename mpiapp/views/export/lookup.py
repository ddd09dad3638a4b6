"""Some vertices of a result as an Arrow table, and the rows of it that ids name."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mpiapp.errors import InputError
from mpiapp.results.stored import BLOCK_ROWS, StoredResult
from mpiapp.views.export.tables import batches
from mpiapp.views.queries import SIDE_NAMES
from mpiapp.views.text import spell

_VERTICES = {"cut": "cut/vertices", "critical": "critical_vertices", "bottlenecks": "bottleneck_vertices"}


def whole_table(stored: StoredResult, name: str) -> Any:
    return pa.Table.from_batches(batches(stored, name))


def rows_where(stored: StoredResult, table: str, test: Callable[[Any], Any], size: int = BLOCK_ROWS) -> Any:
    """`test` gives a mask for each batch of `size` rows."""
    kept = [batch.filter(test(batch)) for batch in batches(stored, table, size=size)]
    return pa.Table.from_batches(kept).combine_chunks()


def vertices_named(stored: StoredResult, *ids: Any) -> Any:
    """The vertices with these ids, in either id space."""
    wanted = pc.unique(pa.chunked_array([chunk for column in ids for chunk in column.chunks], ids[0].type))
    # The set is hashed anew for each block, so a block is at least as large.
    size = max(BLOCK_ROWS, len(wanted))
    return rows_where(stored, "vertices", lambda batch: pc.is_in(batch["id"], wanted), size)


def sided_ids(nodes: Any) -> Any:
    """Such as "left:7", for vertices in two id spaces."""
    text = pa.large_string()
    sides = pa.array(SIDE_NAMES, text).take(nodes["side"])
    return pc.binary_join_element_wise(sides, nodes["id"].cast(text), pa.scalar(":", text))


def places(nodes: Any, ids: Any, sides: Any) -> np.ndarray:
    """The row of `nodes` that has each id, or -1. `sides` counts only where there are two id spaces."""
    split = len(nodes) - (pc.sum(nodes["side"]).as_py() or 0) if "side" in nodes.column_names else None
    known, ids = nodes["id"], pa.array(ids) if isinstance(ids, np.ndarray) else ids
    if known.type != ids.type:
        known, ids = (column.cast(pa.large_string()) for column in (known, ids))

    def within(start: int, stop: int | None) -> np.ndarray:
        found = pc.index_in(ids, known[start:stop].combine_chunks())
        return np.asarray(pc.add(found.cast(pa.int64()), start).fill_null(-1))

    if split is None or not np.any(sides):
        return within(0, split)
    return within(split, None) if np.all(sides) else np.where(sides, within(split, None), within(0, split))


def ends_in(nodes: Any, arcs: Any) -> dict[str, np.ndarray]:
    """Arcs go from the first id space to the second, unless the table says otherwise."""
    has_sides = "from_side" in arcs.column_names
    return {
        "tail": places(nodes, arcs["from"], np.asarray(arcs["from_side"]) if has_sides else False),
        "head": places(nodes, arcs["to"], np.asarray(arcs["to_side"]) if has_sides else True),
    }


def vertices_beside(stored: StoredResult, table: str) -> str | None:
    """The table that says of vertices what this one says of arcs, if the result has one."""
    return name if (name := _VERTICES.get(table)) in stored.table_names() else None


def cut_with_ends(stored: StoredResult, table: str) -> tuple[Any, Any, np.ndarray]:
    """A table of arcs, their ends and the `vertices_beside` them, and which rows are of the latter."""
    arcs, name = whole_table(stored, table), vertices_beside(stored, table)
    severed = whole_table(stored, name)["id"] if name else arcs["from"][:0]
    nodes = vertices_named(stored, arcs["from"], arcs["to"], severed)
    is_cut = np.zeros(len(nodes), np.bool_)
    sides = "cut/vertices_side" if table == "cut" else f"{name}/id_side"
    is_cut[places(nodes, severed, stored.column(sides) if sides in stored.lengths else 0)] = True
    return arcs, nodes, is_cut


def deepest_truss(stored: StoredResult) -> tuple[Any, Any]:
    """Its edges and its vertices."""

    def is_deepest(batch: Any) -> Any:
        return pc.equal(batch["truss"], stored.summary["max_truss"])

    return rows_where(stored, "edges", is_deepest), rows_where(stored, "vertices", is_deepest)


def chosen_core(stored: StoredResult, core: float | None) -> float:
    """None means the innermost."""
    if stored.kind not in ("kcore", "screen"):
        raise InputError(f"--core needs a kcore or screen result, and {stored.path} is from {stored.kind}")
    innermost = stored.summary["max_core"]
    if core is not None and core > innermost:
        raise InputError(f"there is no {core}-core: the innermost is {spell(innermost)}")
    return innermost if core is None else core
