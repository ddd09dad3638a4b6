"""Sparse matrices, graphs, tables and lists of edges as a stream. Their classes are known by name."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from io import IOBase
from typing import Any

import numpy as np

from mpiapp.bsp import World
from mpiapp.edges.chunks import Chunk, EdgeStream, in_two_spaces, numbered_vertices
from mpiapp.edges.columns import ChunkMaker, EdgeColumns, Rows
from mpiapp.edges.columns.table import labels
from mpiapp.edges.columns.text import to_arrow
from mpiapp.edges.objects.arrays import on_rank
from mpiapp.edges.objects.graphs import Attributed, from_edges, from_igraph, from_networkx, graph_chunks
from mpiapp.edges.objects.nodes import has_nodes, note_integers, spell_nodes
from mpiapp.edges.options import ReadOptions
from mpiapp.edges.reading import reading_of
from mpiapp.edges.symmetry import imbalance
from mpiapp.errors import InputError


def object_stream(world: World, source: Any, options: ReadOptions) -> EdgeStream:
    """The union of each rank's part, which may be None. Collective.

    The parts of a matrix have the shape of the whole. Its ids are its row and column numbers, from 0.
    """
    with world.agree():
        kind = _kind(source)
    own = (kind, source.shape if kind == "matrix" else None) if kind else None
    parts = set(filter(None, world.allgather(own)))
    if len(parts) > 1:
        raise InputError("the ranks' parts must be of one kind and, if they are matrices, of one shape")
    noun, shape = parts.pop() if parts else ("graph", None)
    if shape and shape[0] != shape[1]:
        options = replace(options, bipartite=True)
    name, maker = f"the {noun}", ChunkMaker(options)
    part = name + on_rank(world)
    stored = source.tocoo() if kind == "matrix" else None
    symmetric = bool(shape) and not options.bipartite and _is_symmetric(world, stored)

    roles, chunks, nodes = EdgeColumns(), list[Chunk](), dict[str, Any]()
    with world.agree():
        if stored is not None:
            roles, chunks = _entries(stored, symmetric, maker, part)
        elif kind in ("table", "array"):
            from mpiapp.edges.readers import table_chunks

            table, nodes_at = _arrow_table(source)
            roles, chunks = table_chunks(table, part, maker)
            nodes = nodes_at.get(roles.tail, {}) | nodes_at.get(roles.head, {})
        elif kind == "list of edges":
            roles, chunks = graph_chunks(_listed(source), maker, part, nodes)
        elif kind:
            graph = from_networkx(source) if kind == "NetworkX graph" else from_igraph(source)
            roles, chunks = graph_chunks(graph, maker, part, nodes)
    note_integers(world, chunks, nodes)
    all_roles = world.allgather(roles)
    bipartite = options.bipartite or any(roles.bipartite for roles in all_roles)
    if any(roles.symmetric for roles in all_roles):
        symmetric = True
        chunks = [half for chunk in chunks for half in in_two_spaces(chunk, True)] if bipartite else chunks
    reading = replace(reading_of(all_roles), symmetric=symmetric, square=range(shape[0] if shape else 0))
    maker.options = replace(options, bipartite=bipartite)
    files = world.on_root(lambda: _read_vertex_table(maker, chunks))
    maker.finish(world, name, reading)

    def with_rows_and_columns() -> Iterator[Chunk]:
        for side, count in enumerate(shape[: 1 + bipartite] if shape else ()):
            yield from numbered_vertices(range(count)[world.rank :: world.size], side)
        yield from chunks

    text_ids = options.ids == "text"
    return EdgeStream(
        with_rows_and_columns(), name, bipartite, False, text_ids, files=files, reading=reading, nodes=nodes
    )


def with_vertex_frame(world: World, stream: EdgeStream, frame: Any, options: ReadOptions) -> EdgeStream:
    """Add a vertex table in memory, of which a rank may pass all, a part or None. Collective."""
    from mpiapp.edges.readers.arrow import vertex_table_chunks

    maker, chunks = ChunkMaker(replace(options, bipartite=stream.bipartite)), list[Chunk]()
    with world.agree():
        if frame is not None and not _is_table(frame):
            raise InputError(
                f"--vertices takes a path, or an Arrow, pandas or Polars table, not a {type(frame).__name__}"
            )
        if frame is not None:
            table, nodes_at = _arrow_table(frame)
            chunks += vertex_table_chunks(table, f"the vertex table{on_rank(world)}", maker)
            for nodes in nodes_at.values():
                stream.nodes = nodes | stream.nodes
    stream.reading.faults |= maker.currencies.mixed(world)
    # Only the last chunks may come from any rank, whichever read the rest.
    finish = stream.finish
    stream.finish = lambda: finish() + chunks
    return stream


def plain_table(table: Any) -> Any:
    """A table that holds none of the caller's own objects, for another process."""
    return _arrow_table(table)[0] if _is_a(table, "pandas", "DataFrame") else table


def _is_table(source: Any) -> bool:
    is_arrow = hasattr(source, "__arrow_c_stream__") and hasattr(source, "schema")
    return is_arrow or _is_a(source, "pandas", "DataFrame")


def _is_a(source: Any, library: str, name: str) -> bool:
    return (library, name) in (
        (kind.__module__.split(".")[0], kind.__name__) for kind in type(source).__mro__
    )


def _kind(source: Any) -> str | None:
    if source is None:
        return None
    if hasattr(source, "tocoo") and source.ndim == 2:
        return "matrix"
    if _is_a(source, "networkx", "Graph"):
        return "NetworkX graph"
    if _is_a(source, "igraph", "Graph"):
        return "igraph graph"
    if _is_table(source):
        return "table"
    if isinstance(source, np.ndarray):
        return "array"
    # A dict may be columns or neighbours, and two arrays may be columns or edges.
    is_columns = isinstance(source, tuple) and any(hasattr(item, "__array__") for item in source)
    is_other = isinstance(source, dict | bytes | IOBase) or hasattr(source, "table_names")
    if isinstance(source, Iterable) and not (is_columns or is_other):
        return "list of edges"
    raise InputError(
        f"cannot take a {type(source).__name__} for a graph; pass a path, a list of edges, an N x 2 array, "
        "a SciPy sparse matrix, a NetworkX or igraph graph, or an Arrow, pandas or Polars table, or give its "
        "columns to from_arrays"
    )


def _listed(edges: Any) -> Attributed:
    """In NetworkX's views, undirected edges are in no order, and a multigraph's keys are no weights."""
    views = "EdgeView", "EdgeDataView", "MultiEdgeView", "MultiEdgeDataView"
    directed = not any(_is_a(edges, "networkx", view) for view in views)
    if _is_a(edges, "networkx", "OutMultiEdgeView") or (
        _is_a(edges, "networkx", "OutMultiEdgeDataView") and edges.keys
    ):
        edges = ((tail, head, *data) for tail, head, _, *data in edges)
    return from_edges(edges, directed)


def _array_columns(array: np.ndarray) -> dict[str, np.ndarray]:
    """A row is an edge: its tail, its head and perhaps its weight."""
    may_be_matrix = array.shape == (3, 3) and ((array == array.T).all() or (array.diagonal() == 0).all())
    if array.ndim != 2 or array.shape[1] not in (2, 3) or may_be_matrix or np.ma.is_masked(array):
        raise InputError(
            f"cannot take an array of shape {array.shape} for edges, which are N x 2, or N x 3 with weights, "
            "and unmasked; give columns to from_arrays, and an adjacency matrix to scipy.sparse.coo_array"
        )
    return dict(zip(("from", "to", "weight"), np.asarray(array).T, strict=False))


def _is_symmetric(world: World, stored: Any) -> bool:
    """Of the matrix that the ranks' parts make up. Collective."""
    rows, columns = (np.asarray(getattr(stored, axis, ()), np.int64) for axis in ("row", "col"))
    if world.total(rows.sum() - columns.sum()):
        return False
    values = np.empty(0) if stored is None else stored.data.real
    values = np.ascontiguousarray(values, np.float64 if values.dtype.kind == "f" else np.int64)
    return world.total(imbalance(rows, columns, values)) % 2**64 == 0


def _entries(stored: Any, symmetric: bool, maker: ChunkMaker, name: str) -> tuple[EdgeColumns, list[Chunk]]:
    """A symmetric matrix is an undirected graph that has each edge twice, so half of it is taken."""
    columns = {0: stored.row, 1: stored.col, 2: stored.data}
    rows = Rows(columns, lambda at: f"{name}, entry ({stored.row[at]}, {stored.col[at]})")
    roles = EdgeColumns(weight=2, undirected=symmetric, labels=labels("row", "column", "value"))
    rows = rows.keep(stored.row >= stored.col) if symmetric else rows
    return roles, [maker.refine(maker.edges(rows, roles), name)]


def _frame_column(column: Any) -> Any:
    import pyarrow as pa

    # Arrow takes pandas' own types, but for sparse columns and categories of tuples or of mixed kinds.
    categories = np.asarray(column.dtype.categories) if str(column.dtype) == "category" else None
    if not (isinstance(column.dtype, np.dtype) or has_nodes(categories)):
        with suppress(pa.ArrowException):
            return pa.array(column)
    return np.asarray(column)


def _arrow_table(source: Any) -> tuple[Any, dict[int, dict[str, Any]]]:
    """The table and, by position, the `nodes` of the columns that have any."""
    import pyarrow as pa

    if isinstance(source, np.ndarray) or _is_a(source, "pandas", "DataFrame"):
        named = list((_array_columns(source) if isinstance(source, np.ndarray) else source).items())
        arrays = [_frame_column(column) for _, column in named]
        nodes_at: dict[int, dict[str, Any]] = {at: {} for at, array in enumerate(arrays) if has_nodes(array)}
        for at, nodes in nodes_at.items():
            arrays[at] = spell_nodes(arrays[at], nodes)
        return pa.table(list(map(to_arrow, arrays)), names=[str(name) for name, _ in named]), nodes_at
    table = pa.table(source)
    kinds = [pa.large_string() if kind == pa.string_view() else kind for kind in table.schema.types]
    return table.cast(pa.schema(zip(table.schema.names, kinds, strict=True))), {}


def _read_vertex_table(maker: ChunkMaker, chunks: list[Chunk]) -> tuple[str, ...]:
    """Add the rows of the option `vertices` to the chunks, and return the paths of its files."""
    options = maker.options
    if not options.vertices:
        return ()
    from mpiapp.edges.readers.folders import find_sources
    from mpiapp.edges.readers.layout import Piece
    from mpiapp.edges.readers.recognise import recognise_vertices

    sources = find_sources(options.vertices, options.encoding)
    for source in sources:
        with source.unchanged():
            source.look()
            layout = recognise_vertices(source, options)
            source.read_once_more()
            chunks += layout.read(Piece(), maker)
    return tuple(os.path.abspath(source.path) for source in sources)
