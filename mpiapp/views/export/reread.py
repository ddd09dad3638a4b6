"""Loading a result's graph again, in one process and with no MPI library. This loads Numba."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from mpiapp.bsp.alone import world_without_mpi
from mpiapp.bsp.machine import default_memory_limit
from mpiapp.control import Control
from mpiapp.cores.shard import shard_for_cores
from mpiapp.edges.chunks import EdgeChunk, VertexChunk, some_rows
from mpiapp.edges.options import ReadOptions
from mpiapp.edges.readers import open_graph
from mpiapp.errors import InputError
from mpiapp.results.origin import earlier_options, misread
from mpiapp.results.stored import StoredResult
from mpiapp.shards.fingerprint import simple_fingerprint
from mpiapp.shards.graph import Graph, Links
from mpiapp.shards.hashing import hash_ids
from mpiapp.shards.ids import as_text
from mpiapp.shards.load import load_graph
from mpiapp.views.export.tables import batches

#: A generous bound on the bytes that a record takes while it is loaded and its shard is built.
_BYTES_A_RECORD = 64


def records_among(stored: StoredResult, files: Sequence[str], member: np.ndarray) -> list[Any]:
    """The records between the members, as Arrow tables, if the files hold the result's graph.

    `member` has a row for each of /vertices. A record's `tail` and `head` count the members before its ends.

    A graph that is too large to hold is read several times, each for another share of the pairs of vertices.
    A fingerprint is a sum over those pairs, and so is a degree, so the shares' add up to the graph's.
    """
    world, weighted = world_without_mpi(), bool(stored.input.get("weighted"))
    limit, places = default_memory_limit(world), np.cumsum(member) - 1
    options, direction = earlier_options(stored, files), stored.input.get("direction")
    options["bipartite"] = len(stored.id_spaces()) > 1
    # A fingerprint has the weights as integers, and not their unit. The weighted degrees show that.
    degrees = stored.column("vertices/degree") if weighted else np.zeros(0, np.int64)
    # The unit of floats depends on all of them, so they are read in one share.
    shares = 1 if degrees.dtype.kind == "f" else 1 + _BYTES_A_RECORD * stored.run.get("records", 0) // limit
    inside, fingerprints = [], []
    for share in range(shares):
        stream = open_graph(world, files, ReadOptions(**options, weights=weighted))
        # The vertices come from the result, so a vertex table is not needed again.
        records = (_share_of(c, share, shares) for c in stream.chunks if isinstance(c, EdgeChunk))
        text = isinstance(stored.stored_id(0), bytes)
        stream = replace(stream, chunks=chain(records, _vertices(stored)), text_ids=text)
        graph = load_graph(world, stream)
        if graph.vertices != len(member):
            raise _another_graph(stored, graph)
        inside += [_as_table(block, member, places, graph, weighted) for block in graph.blocks]
        shard = shard_for_cores(
            graph,
            Control(),
            direction=direction,
            weighted=weighted,
            partition="block",
            consume=True,
        )
        fingerprints.append(simple_fingerprint(graph.directory, shard.adjacency))
        if weighted:
            degrees = degrees - shard.as_given(shard.adjacency.degrees())
        del shard
    # The first half of a fingerprint is of the vertices, and the second of the pairs.
    pairs = sum(int(fingerprint[16:], 16) for fingerprint in fingerprints) % 2**64
    if f"{fingerprints[0][:16]}{pairs:016x}" != stored.input.get("fingerprint") or degrees.any():
        raise _another_graph(stored, graph)
    return inside


def _share_of(chunk: EdgeChunk, share: int, shares: int) -> EdgeChunk:
    """All records between two ids are in one share, in either direction, as integers or as text."""
    if shares == 1:
        return chunk
    pairs = hash_ids(as_text(chunk.tails)) + hash_ids(as_text(chunk.heads))
    return some_rows(chunk, np.flatnonzero(pairs % np.uint64(shares) == share))


def _another_graph(stored: StoredResult, graph: Graph) -> InputError:
    doubt = f". {misread(stored, f'read as: {graph.reading.line()}')}" if stored.is_old else ""
    return InputError(
        f"{graph.name} is not the graph of {stored.path}; name the right files with --graph{doubt}"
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
