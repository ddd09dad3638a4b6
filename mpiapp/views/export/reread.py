"""Loading a result's graph again, in one process and with no MPI library. This loads Numba."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from mpiapp.bsp import World
from mpiapp.bsp.machine import default_memory_limit
from mpiapp.control import Control
from mpiapp.cores.shard import shard_for_cores
from mpiapp.edges.chunks import Chunk, EdgeChunk, EdgeStream, VertexChunk, some_rows
from mpiapp.edges.numbers import INFINITE
from mpiapp.edges.objects import object_stream, unused_options
from mpiapp.edges.options import ReadOptions
from mpiapp.edges.readers import open_graph
from mpiapp.errors import InputError
from mpiapp.results.origin import earlier_options, misread, named_files
from mpiapp.results.stored import StoredResult
from mpiapp.shards.fingerprint import arc_fingerprint, simple_fingerprint
from mpiapp.shards.graph import Graph, Links
from mpiapp.shards.hashing import hash_ids
from mpiapp.shards.ids import as_text
from mpiapp.shards.load import load_graph
from mpiapp.views.export.tables import batches
from mpiapp.views.text import spell

#: A generous bound on the bytes that a record takes while it is loaded and its shard is built.
_BYTES_A_RECORD = 64
#: The kinds of result whose fingerprint is of every arc. That of the others is of the simple graph.
_FLOWS = ("mincut", "match", "pairs", "globalcut", "cuttree")


def records_among(stored: StoredResult, graph: Sequence[Any], member: np.ndarray) -> list[Any]:
    """The records between the members, as Arrow tables, if the input holds the result's graph.

    `member` has a row for each of /vertices. A record's `tail` and `head` count the members before its ends.
    """
    places, weighted = np.cumsum(member) - 1, bool(stored.input.get("weighted"))
    inside: list[Any] = []

    def keep(part: Graph) -> None:
        inside.extend(_as_table(block, member, places, part, weighted) for block in part.blocks)

    read_again(stored, graph, loaded=keep)
    return inside


def read_again(
    stored: StoredResult,
    graph: Sequence[Any],
    *,
    look_at: Callable[[EdgeChunk], None] | None = None,
    loaded: Callable[[Graph], None] | None = None,
) -> None:
    """Read the `graph`, or else the run's own files, as the run did. Refuses any but the result's graph.

    `graph` is paths, or one object such as a data frame.
    `look_at` gets each chunk once, with its rows. `loaded` gets graphs that together hold each record once.

    A graph that is too large to hold is read several times, each for another share of the pairs of vertices.
    A fingerprint is a sum over those pairs, and so is a degree, so the shares' add up to the graph's.
    """
    if not (sources := list(graph) or named_files(stored, "files")):
        name = spell(stored.run.get("graph", "unnamed"))
        raise InputError(f"the graph of {stored.path} ({name}) is not at hand; give it with --graph")
    world, is_flow = World(), stored.kind in _FLOWS
    files = [source for source in sources if isinstance(source, str)]
    options = earlier_options(stored, files)
    for name in () if files else ("format", *unused_options(graph[0])):
        options.pop(name, None)
    options["bipartite"] = len(stored.id_spaces()) > 1
    # A fingerprint of cores has the weights as integers, and not their unit. The weighted degrees show that.
    weighted = bool(stored.input.get("weighted")) and not is_flow
    degrees = stored.column("vertices/degree") if weighted and stored.kind == "kcore" else None
    size = stored.run.get("records") or stored.summary.get("arcs") or stored.summary.get("edges", 0)
    shares = 1 + _BYTES_A_RECORD * size // default_memory_limit(world)
    if weighted and (degrees is None or degrees.dtype.kind == "f"):
        shares = 1  # The unit of floats depends on all of them.
    sums, records = np.zeros(2, np.uint64), 0
    for share in range(shares):
        looker = None if share else look_at
        reading = ReadOptions(**options, weights=weighted or is_flow or bool(looker), records=bool(looker))
        try:
            stream = open_graph(world, files, reading) if files else object_stream(world, graph[0], reading)
            part = _load_share(world, stored, stream, share, shares, looker)
        except InputError as error:
            raise InputError(
                f"{error}. Input options are those of the run: solve again to change them"
            ) from None
        if part.vertices != stored.rows():
            raise _another_graph(stored, part)
        if loaded:
            loaded(part)
        if is_flow:
            sums += _sums_of_arcs(stored, part)
            continue
        shard = shard_for_cores(
            part,
            Control(),
            direction=stored.input.get("direction"),
            weighted=weighted,
            partition="block",
            consume=True,
        )
        sums += _of_pairs(simple_fingerprint(part.directory, shard.adjacency))
        records += sum(shard.summary.values()) - shard.summary["vertices"]
        if degrees is not None:
            degrees = degrees - shard.as_given(shard.adjacency.degrees())
        del shard
    if _of_pairs(stored.input.get("fingerprint", "")) not in sums or np.any(degrees):
        raise _another_graph(stored, part)
    if look_at and not graph and not is_flow and records != size:
        raise InputError(
            f"{part.name} has changed since {stored.path} was made: it has {records:,} records, and had "
            f"{size:,}. Its edges are the same; to take it as it is, name it with --graph"
        )


def _of_pairs(fingerprint: str) -> np.uint64:
    """The second half of a fingerprint. The first is of the vertices, which come from the result here."""
    return np.uint64(int(fingerprint[16:], 16) if re.fullmatch("[0-9a-f]{32}", fingerprint) else 0)


def _sums_of_arcs(stored: StoredResult, graph: Graph) -> np.ndarray:
    """Two candidates. A vertex cut's arcs are unbounded: as integers, or as floats if its costs were."""
    asked = stored.input
    weighted = asked["weighted"] if stored.kind == "match" else not asked["unit"]
    graphs = [graph if stored.kind == "match" else graph.for_cuts()]
    if asked.get("vertex_cut"):
        graphs = [
            replace(graph, blocks=[replace(b, weights=np.full(len(b), endless)) for b in graph.blocks])
            for endless in (INFINITE, np.inf)
        ]
    undirected = bool(asked.get("undirected"))
    return np.array([_of_pairs(arc_fingerprint(g, weighted=weighted, undirected=undirected)) for g in graphs])


def _load_share(
    world: World,
    stored: StoredResult,
    stream: EdgeStream,
    share: int,
    shares: int,
    look_at: Callable[[EdgeChunk], None] | None,
) -> Graph:
    """The vertices come from the result, so a vertex table is not needed again."""

    def own(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        for chunk in chunks:
            if isinstance(chunk, EdgeChunk):
                if look_at and len(chunk):
                    look_at(chunk)
                yield _share_of(replace(chunk, records=None), share, shares)

    chunks, text = chain(own(stream.chunks), _vertices(stored)), isinstance(stored.stored_id(0), bytes)
    shared = replace(stream, chunks=chunks, text_ids=text, finish=lambda: list(own(stream.finish())))
    return load_graph(world, shared)


def _share_of(chunk: EdgeChunk, share: int, shares: int) -> EdgeChunk:
    """All records between two ids are in one share, in either direction, as integers or as text."""
    if shares == 1:
        return chunk
    pairs = hash_ids(as_text(chunk.tails)) + hash_ids(as_text(chunk.heads))
    return some_rows(chunk, np.flatnonzero(pairs % np.uint64(shares) == share))


def _another_graph(stored: StoredResult, graph: Graph) -> InputError:
    doubt = f". {misread(stored, f'read as: {graph.reading.line()}')}" if stored.is_old else ""
    return InputError(
        f"{graph.name} is not the graph of {stored.path}; give the right one with --graph{doubt}"
    )


def _vertices(stored: StoredResult) -> Iterator[VertexChunk]:
    names = [name for name in ("id", "side", "type") if name in stored.tables["vertices"]]
    for batch in batches(stored, "vertices", *names):
        sides = np.asarray(batch["side"]) if "side" in names else np.zeros(len(batch))
        for side in np.unique(sides):
            rows = batch.filter(sides == side)
            ids = rows["id"] if rows["id"].type == pa.large_string() else np.array(rows["id"])
            yield VertexChunk(ids, int(side), rows["type"] if "type" in names else None)


def _as_table(block: Links, member: np.ndarray, places: np.ndarray, graph: Graph, weighted: bool) -> Any:
    block = block.take(member[block.tails] & member[block.heads])
    columns = {"tail": places[block.tails], "head": places[block.heads]}
    columns["undirected"] = np.full(len(block), block.undirected)
    if weighted:
        columns["weight"] = np.ones(len(block), np.int64) if block.weights is None else block.weights
    if block.types is not None:
        columns["link_type"] = pa.array(graph.link_types, pa.string()).take(block.types)
    return pa.table(columns)
