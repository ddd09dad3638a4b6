"""A graph of one process as shares for several ranks, and the reverse. A share travels as a lone rank's."""

from dataclasses import replace
from typing import Any

import numpy as np

from mpiapp.bsp import World
from mpiapp.shards import ids as id_columns
from mpiapp.shards.graph import Graph
from mpiapp.shards.partition import Partition

#: The fields of a `Directory` that have an entry for each of a rank's vertices.
_BY_VERTEX = "ids", "types", "capacities", "unlimited"


def in_world(graph: Graph, world: World) -> Graph:
    return replace(graph, world=world, directory=replace(graph.directory, world=world))


def share_of(graph: Graph, rank: int, size: int) -> Graph:
    """A block of the vertices, and an even run of the records."""
    rows = np.arange(*Partition("block", graph.vertices, size).starts[rank : rank + 2], dtype=np.int64)

    def own(column: Any) -> Any:
        return None if column is None else id_columns.take(column, rows)

    directory = replace(graph.directory, **{name: own(getattr(graph.directory, name)) for name in _BY_VERTEX})
    start, stop = (graph.records * end // size for end in (rank, rank + 1))
    blocks = []
    for block in graph.blocks:
        blocks.append(block.take(slice(max(0, start), max(0, stop))))
        start, stop = start - len(block), stop - len(block)
    blocks = list(filter(len, blocks)) or blocks[:1]
    return in_world(
        replace(graph, directory=directory, blocks=blocks, declared=own(graph.declared), nodes={}), World()
    )


def whole_of(shares: list[Graph], world: World) -> Graph:
    """From all ranks' shares, in order. `world` has one rank."""

    def joined(columns: list[Any]) -> Any:
        return None if columns[0] is None else id_columns.join(columns)

    columns = {name: joined([getattr(share.directory, name) for share in shares]) for name in _BY_VERTEX}
    whole = replace(
        shares[0],
        directory=replace(shares[0].directory, **columns),
        blocks=[block for share in shares for block in share.blocks],
        declared=joined([share.declared for share in shares]),
    )
    return in_world(whole, world)
