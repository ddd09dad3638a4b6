"""Columns that a Python caller holds, as a stream."""

from typing import Any

import numpy as np

from mpiapp.bsp import World
from mpiapp.edges.chunks import EdgeChunk, EdgeStream
from mpiapp.edges.columns import Rows, to_text
from mpiapp.edges.columns.ids import to_ids
from mpiapp.edges.columns.text import to_arrow
from mpiapp.edges.columns.weights import to_weights
from mpiapp.edges.objects.nodes import from_objects, has_nodes, note_integers, spell_nodes
from mpiapp.errors import InputError


def to_column(values: Any, name: str, nodes: dict[str, Any] | None = None) -> Any:
    """A NumPy or Arrow column, without a copy where the values already are one. Ids may have `nodes`."""
    if isinstance(values, str | bytes | dict | set) or not hasattr(values, "__len__"):
        raise InputError(f"{name} must be an array or a list, not {type(values).__name__}")
    if np.ma.is_masked(values):
        raise InputError(f"{name} has masked values")
    is_numpy = isinstance(getattr(values, "dtype", None), np.dtype)
    if not is_numpy and (hasattr(values, "__arrow_c_array__") or hasattr(values, "__arrow_c_stream__")):
        import pyarrow as pa

        return to_arrow(pa.chunked_array(values))
    column = np.asarray(values) if is_numpy or hasattr(values, "__array__") else from_objects(list(values))
    if column.ndim != 1:
        raise InputError(f"{name} must have one dimension, not the shape {column.shape}")
    if column.dtype.kind not in "biufOSUT":
        raise InputError(f"{name} must hold real numbers or text, not {column.dtype}")
    if nodes is not None and has_nodes(column):
        column = spell_nodes(column, nodes)
    return to_arrow(column.astype(object, copy=False)) if column.dtype.kind in "OT" else column


def _weights(column: Any) -> np.ndarray:
    ready = isinstance(column, np.ndarray) and column.dtype == np.int64 and column.min() >= 0
    return np.ascontiguousarray(column) if ready else to_weights(column)


def _chunk(given: dict[str, Any], undirected: bool, part: str, nodes: dict[str, Any]) -> EdgeChunk | None:
    columns = {
        name: to_column(values, name, nodes if name in ("tails", "heads") else None)
        for name, values in given.items()
        if values is not None
    }
    if not any(map(len, columns.values())):
        return None
    if not {"tails", "heads"} <= set(columns) or len(set(map(len, columns.values()))) > 1:
        lengths = ", ".join(f"{len(column)} {name}" for name, column in columns.items())
        raise InputError(
            f"tails, heads and any other columns must be of one length; there are {lengths}{part}"
        )

    def read(name: str, convert: Any) -> Any:
        if name not in columns:
            return None
        return Rows({0: columns[name]}, lambda row: f"{name}[{row}]{part}").read(0, convert)

    ends = read("tails", to_ids), read("heads", to_ids)
    return EdgeChunk(*ends, read("weights", _weights), read("link_types", to_text), bool(undirected))


def on_rank(world: World) -> str:
    """What a message adds to say whose part is at fault."""
    return f" on rank {world.rank}" if world.size > 1 else ""


def array_stream(
    world: World,
    tails: Any,
    heads: Any,
    weights: Any = None,
    *,
    link_types: Any = None,
    bipartite: bool = False,
    undirected: bool = False,
) -> EdgeStream:
    """Each rank's own records, if it has any. Collective. Contiguous int64 arrays are not copied."""
    nodes: dict[str, Any] = {}
    with world.agree():
        given = {"tails": tails, "heads": heads, "weights": weights, "link_types": link_types}
        chunk = _chunk(given, undirected, on_rank(world), nodes)
    note_integers(world, [chunk] if chunk else [], nodes)
    own = (chunk.weights is not None, bool(bipartite)) if chunk else None
    kinds = set(filter(None, world.allgather(own)))
    if len(kinds) > 1:
        raise InputError(
            "the ranks that pass records must agree on whether there are weights, and on `bipartite`"
        )
    return EdgeStream(
        iter([chunk] if chunk else []), "the arrays", any(two_spaces for _, two_spaces in kinds), nodes=nodes
    )
