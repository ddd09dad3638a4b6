"""A graph made ready for peeling."""

import math
import sys
from dataclasses import dataclass

import numpy as np

from mpiapp.control import Control
from mpiapp.cores.peel import is_all_thin
from mpiapp.errors import InputError
from mpiapp.shards.adjacency import Adjacency
from mpiapp.shards.build import build_adjacency
from mpiapp.shards.fixed_point import Scale, rounded, without_loss
from mpiapp.shards.graph import Graph, Links, join_links
from mpiapp.shards.locality import choose_partition
from mpiapp.shards.partition import Partition
from mpiapp.shards.sums import integer_sum, is_infinite
from mpiapp.shards.transfer import to_owners

DIRECTIONS = ("in", "out", "total")
#: The weights add up to less than this, so that twice their total, and a level above it, still fit.
_WEIGHT_BUDGET = 1 << 61


@dataclass
class CoreShard:
    graph: Graph
    partition: Partition
    adjacency: Adjacency
    #: What the adjacency's integer weights stand for; None unless the input's weights were floats.
    scale: Scale | None
    #: `vertices`, `edges`, `loops_dropped` and `duplicates_merged`.
    summary: dict[str, int]

    def as_given(self, amounts: np.ndarray) -> np.ndarray:
        """Degrees or core numbers in the type and the units of the input's weights."""
        return amounts if self.scale is None else self.scale.floats(amounts)

    def to_directory(self, **columns: np.ndarray) -> dict[str, np.ndarray]:
        """Columns over the shard's own vertices, moved to where the directory and results have them."""
        if self.partition.rule == self.graph.directory.blocks.rule:
            return columns
        table = {"position": self.adjacency.positions, **columns}
        return to_owners(self.graph.world, self.graph.directory.blocks, table)

    def from_directory(self, column: np.ndarray) -> np.ndarray:
        """The inverse of `to_directory`, for one column."""
        if self.partition.rule == self.graph.directory.blocks.rule:
            return column
        return self.graph.directory.values_at(column, self.adjacency.positions)


def _integer_weights(graph: Graph, weights: np.ndarray) -> tuple[np.ndarray, Scale | None]:
    """Integers and short decimals stay exact. Other floats are rounded, each by about 2^-60 of the total.

    The scale follows from sums of integers, so it is the same at any rank count. Stored fingerprints are
    taken of the integer weights, so the rounding may never change.
    """
    world, name, are_floats = graph.world, graph.name, weights.dtype != np.int64
    if world.any(is_infinite(weights).any()):
        raise InputError(f"{name}: an infinite weight has no weighted core; drop such edges or --weighted")
    if (exact := without_loss(world, weights)) and integer_sum(world, exact[0]) < _WEIGHT_BUDGET:
        return exact if are_floats else (weights, None)
    if not are_floats:
        raise InputError(f"{name}: the weights add up to 2^61 or more, which weighted cores cannot hold")
    # A rough rounding, to 31 bits of the largest weight, bounds the total.
    world.reserve(16 * len(weights), "the graph's weights")
    rough = math.frexp(world.float_maximum(weights.max(initial=0)))[1] - 31
    total = integer_sum(world, rounded(weights, rough, np.ceil))
    exponent = rough + 1 - (_WEIGHT_BUDGET // 2 // total).bit_length()
    return rounded(weights, exponent, np.rint), Scale(exponent=exponent)


def shard_for_cores(
    graph: Graph,
    control: Control,
    *,
    direction: str | None,
    weighted: bool,
    partition: str,
    consume: bool,
    may_gather: bool = False,
) -> CoreShard:
    """With `consume`, the graph gives up its records on the way, which halves the peak memory.

    A command whose work is mostly one peel `may_gather` a small graph on rank 0.
    """
    world, scale = graph.world, None
    if weighted:
        graph.require_weights()
    blocks = [
        Links(block.tails, block.heads, block.weights if weighted else None, None, block.undirected)
        for block in graph.blocks
    ]
    if consume:
        graph.blocks = []
    if direction is not None:
        world.reserve(sum(2 * b.nbytes for b in blocks if b.undirected is not False), "the graph's arcs")
        blocks = [block.arcs() for block in blocks]
    if weighted:
        world.reserve(17 * sum(map(len, blocks)), "the graph's weights")
        blocks = [join_links(blocks)]
        weights = np.ones(len(blocks[0]), np.int64) if blocks[0].weights is None else blocks[0].weights
        blocks[0].weights, scale = _integer_weights(graph, weights)
        del weights
    chosen = choose_partition(world, partition, graph.vertices, [(b.tails, b.heads) for b in blocks])
    freed = sum(block.nbytes for block in blocks) * (consume and not weighted)
    gather_if = is_all_thin if may_gather else None
    adjacency, counts = build_adjacency(world, blocks, chosen, direction, freed, control, gather_if)
    chosen = chosen.gathered() if adjacency.gathered else chosen
    # A degree of more bits than these would stand for more than the largest float64.
    bits = sys.float_info.max_exp - (scale.exponent if scale else 0)
    if bits <= 62 and world.any(float(adjacency.degrees().max(initial=0)) >= 2.0**bits):
        raise InputError(f"{graph.name}: a vertex's weights add up past the largest float; scale them down")
    return CoreShard(graph, chosen, adjacency, scale, {"vertices": graph.vertices} | counts)
