"""A graph made ready for peeling."""

from dataclasses import dataclass

import numpy as np

from mpiapp.control import Control
from mpiapp.cores.weights import Unit, whole_weights
from mpiapp.errors import InputError
from mpiapp.shards.adjacency import Adjacency
from mpiapp.shards.build import build_adjacency
from mpiapp.shards.graph import Graph, Links, join_links
from mpiapp.shards.locality import choose_partition
from mpiapp.shards.partition import Partition
from mpiapp.shards.transfer import to_owners

DIRECTIONS = ("in", "out", "total")


@dataclass
class CoreShard:
    graph: Graph
    partition: Partition
    adjacency: Adjacency
    unit: Unit
    #: `vertices`, `edges`, `loops_dropped` and `duplicates_merged`.
    summary: dict[str, int]

    def to_directory(self, **columns: np.ndarray) -> dict[str, np.ndarray]:
        """Columns over the shard's own vertices, moved to where the directory and results have them."""
        if self.partition.layout == self.graph.directory.blocks.layout:
            return columns
        table = {"position": self.adjacency.positions, **columns}
        return to_owners(self.graph.world, self.graph.directory.blocks, table)

    def from_directory(self, column: np.ndarray) -> np.ndarray:
        if self.partition.layout == self.graph.directory.blocks.layout:
            return column
        return self.graph.directory.values_at(column, self.adjacency.positions)


def shard_for_cores(
    graph: Graph,
    control: Control,
    *,
    direction: str | None,
    weighted: bool,
    partition: str,
    memory_limit: int,
    consume: bool,
) -> CoreShard:
    """With `consume`, the graph gives up its records on the way, which halves the peak memory."""
    world, unit = graph.world, Unit()
    if weighted:
        graph.require_weights()
    blocks = [
        Links(block.tails, block.heads, block.weights if weighted else None, None, block.undirected)
        for block in graph.blocks
    ]
    if consume:
        graph.blocks = []
    if direction is not None:
        blocks = [block.arcs() for block in blocks]
    if weighted:
        blocks = [join_links(blocks)]
        weights = np.ones(len(blocks[0]), np.int64) if blocks[0].weights is None else blocks[0].weights
        blocks[0].weights, unit = whole_weights(world, weights, graph.name)
        del weights
    chosen = choose_partition(world, partition, graph.vertices, [(b.tails, b.heads) for b in blocks])
    held = sum(block.nbytes for block in graph.blocks + blocks * weighted)
    built = build_adjacency(world, blocks, chosen, direction, (held, memory_limit), control)
    if unit.overflows(1 << 62) and world.any(unit.overflows(built.adjacency.degrees().max(initial=0))):
        raise InputError(f"{graph.name}: a vertex's weights add up past the largest float; scale them down")
    summary = {
        "vertices": graph.vertices,
        "edges": built.edges,
        "loops_dropped": built.loops,
        "duplicates_merged": built.repeats,
    }
    return CoreShard(graph, chosen, built.adjacency, unit, summary)
