"""Sparse matrices, graphs, tables and lists of edges as a stream. Their classes are known by name."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from io import IOBase
from typing import Any

import numpy as np

from mpiapp.bsp import World
from mpiapp.edges.chunks import Chunk, EdgeStream, in_two_spaces, numbered_vertices
from mpiapp.edges.columns import ChunkMaker, EdgeColumns
from mpiapp.edges.objects.arrays import on_rank
from mpiapp.edges.objects.classes import is_a
from mpiapp.edges.objects.frames import arrow_table, is_table, refuse_ends_in_index, refuse_matrix
from mpiapp.edges.objects.graphs import from_edges, from_igraph, from_networkx, graph_chunks
from mpiapp.edges.objects.matrices import entry_chunks, is_symmetric
from mpiapp.edges.objects.nodes import note_integers
from mpiapp.edges.options import ReadOptions
from mpiapp.edges.reading import reading_of
from mpiapp.errors import InputError

_ENDS = ["member", "from_column", "to_column"]
_UNUSED = {
    "table": ["member"],
    "array": ["member"],
    "list of edges": _ENDS,
    "NetworkX graph": _ENDS,
    "igraph graph": _ENDS,
    "matrix": [*_ENDS, "weight_column", "type_column"],
}


def object_stream(world: World, source: Any, options: ReadOptions) -> EdgeStream:
    """The union of each rank's part, which may be None. Collective.

    The parts of a matrix have the shape of the whole. Its ids are its row and column numbers, from 0.
    """
    with world.agree():
        kind = _kind(source)
        for option in unused_options(source):
            if getattr(options, option) is not None:
                raise InputError(f"{option} does not apply to the {kind}")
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
    symmetric = bool(shape) and not options.bipartite and is_symmetric(world, stored)

    roles, chunks, nodes = EdgeColumns(), list[Chunk](), dict[str, Any]()
    with world.agree():
        if stored is not None:
            roles, chunks = entry_chunks(stored, symmetric, maker, part)
        elif kind in ("table", "array"):
            from mpiapp.edges.readers import table_chunks

            refuse_matrix(source, options)
            refuse_ends_in_index(source, options)
            table, nodes_at = arrow_table(source)
            roles, chunks = table_chunks(table, part, maker)
            nodes = nodes_at.get(roles.tail, {}) | nodes_at.get(roles.head, {})
        elif kind == "list of edges":
            roles, chunks = graph_chunks(from_edges(source), maker, part, nodes)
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
    maker, chunks = ChunkMaker(replace(options, bipartite=stream.bipartite)), list[Chunk]()
    with world.agree():
        if frame is not None:
            chunks, nodes = vertex_frame_chunks(frame, f"the vertex table{on_rank(world)}", maker)
            stream.nodes = nodes | stream.nodes
    stream.reading.faults |= maker.currencies.mixed(world)
    # Only the last chunks may come from any rank, whichever read the rest.
    finish = stream.finish
    stream.finish = lambda: finish() + chunks
    return stream


def vertex_frame_chunks(frame: Any, name: str, maker: ChunkMaker) -> tuple[list[Chunk], dict[str, Any]]:
    """The vertices of a table in memory, and its `nodes`."""
    from mpiapp.edges.readers.arrow import vertex_table_chunks

    if not is_table(frame):
        raise InputError(
            f"--vertices takes a path, or an Arrow, pandas or Polars table, not a {type(frame).__name__}"
        )
    table, nodes_at = arrow_table(frame)
    nodes = {text: node for column in reversed(nodes_at.values()) for text, node in column.items()}
    return list(vertex_table_chunks(table, name, maker)), nodes


def _kind(source: Any) -> str | None:
    if source is None:
        return None
    if hasattr(source, "tocoo") and source.ndim == 2:
        return "matrix"
    if is_a(source, "networkx", "Graph"):
        return "NetworkX graph"
    if is_a(source, "igraph", "Graph"):
        return "igraph graph"
    if is_table(source):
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


def unused_options(source: Any) -> list[str]:
    """The input options that would pick another graph from a file, but mean nothing for this object."""
    return _UNUSED.get(_kind(source) or "", [])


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
