"""Loading a result's graph again, in one process and with no MPI library. This loads Numba."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from mpiapp.bsp.machine import default_memory_limit
from mpiapp.control import Control
from mpiapp.cores.shard import shard_for_cores
from mpiapp.edges.chunks import VertexChunk
from mpiapp.edges.options import ReadOptions
from mpiapp.edges.readers import open_graph
from mpiapp.errors import InputError
from mpiapp.results.origin import earlier_options, misread
from mpiapp.results.stored import StoredResult
from mpiapp.shards.fingerprint import simple_fingerprint
from mpiapp.shards.graph import Graph, Links
from mpiapp.shards.load import load_graph
from mpiapp.views.export.alone import Alone
from mpiapp.views.export.tables import batches


def records_among(stored: StoredResult, files: Sequence[str], member: np.ndarray) -> list[Any]:
    """The records between the members, as Arrow tables, if the files hold the result's graph.

    `member` has a row for each of /vertices. A record's `tail` and `head` count the members before its ends.
    """
    world, weighted = Alone(), bool(stored.input.get("weighted"))
    limit = default_memory_limit(world)
    options = earlier_options(stored, files)
    options["bipartite"] = len(stored.id_spaces()) > 1
    stream = open_graph(world, files, ReadOptions(**options, weights=weighted, memory_limit=limit))
    # The vertices come from the result, so a vertex table is not needed again.
    records = (chunk for chunk in stream.chunks if not isinstance(chunk, VertexChunk))
    text = isinstance(stored.stored_id(0), bytes)
    stream = replace(stream, chunks=chain(records, _vertices(stored)), text_ids=text)
    graph = load_graph(world, stream, memory_limit=limit)
    if graph.vertices == len(member):
        places = np.cumsum(member) - 1
        inside = [block.take(member[block.tails] & member[block.heads]) for block in graph.blocks]
        if _is_the_graph(stored, graph, limit):
            return [_as_table(block, places, graph, weighted) for block in inside]
    refusal = f"{graph.name} is not the graph of {stored.path}; name the right files with --graph"
    raise InputError(
        f"{refusal}. {misread(stored, f'read as: {graph.reading.line()}')}" if stored.is_old else refusal
    )


def _vertices(stored: StoredResult) -> Iterator[VertexChunk]:
    names = [name for name in ("id", "side", "type") if name in stored.tables["vertices"]]
    for batch in batches(stored, "vertices", *names):
        sides = np.asarray(batch["side"]) if "side" in names else np.zeros(len(batch))
        for side in np.unique(sides):
            rows = batch.filter(sides == side)
            ids = rows["id"] if rows["id"].type == pa.large_string() else np.array(rows["id"])
            yield VertexChunk(ids, int(side), rows["type"] if "type" in names else None)


def _is_the_graph(stored: StoredResult, graph: Graph, memory_limit: int) -> bool:
    """This takes the graph's records."""
    weighted = bool(stored.input.get("weighted"))
    shard = shard_for_cores(
        graph,
        Control(),
        direction=stored.input.get("direction"),
        weighted=weighted,
        partition="block",
        memory_limit=memory_limit,
        consume=True,
    )
    if simple_fingerprint(graph.directory, shard.adjacency) != stored.input.get("fingerprint"):
        return False
    # A fingerprint has the weights as whole numbers, and not their unit.
    return not weighted or np.array_equal(
        shard.unit.spell(shard.adjacency.degrees()), stored.column("vertices/degree")
    )


def _as_table(block: Links, places: np.ndarray, graph: Graph, weighted: bool) -> Any:
    columns = {"tail": places[block.tails], "head": places[block.heads]}
    columns["undirected"] = np.full(len(block), block.undirected)
    if weighted:
        columns["weight"] = np.ones(len(block), np.int64) if block.weights is None else block.weights
    if block.types is not None:
        columns["link_type"] = pa.array(graph.link_types, pa.string()).take(block.types)
    return pa.table(columns)
