"""The densest subgraph: cores prune the graph, and minimum cuts settle what is left.

Removing a vertex with fewer neighbours than the density would raise it. So if some subgraph has density d,
every densest subgraph lies in the ceil(d)-core.
"""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np

from mpiapp.analysis.density import densest_part
from mpiapp.analysis.verify_density import verify_density
from mpiapp.control import Control
from mpiapp.cores.features import shells
from mpiapp.cores.highlights import drawing
from mpiapp.cores.shard import CoreShard
from mpiapp.errors import VerificationError
from mpiapp.flow.problem import FlowSettings
from mpiapp.shards.answer import Answer
from mpiapp.shards.partition import Partition
from mpiapp.shards.transfer import fetch, to_owners

#: Begins the names of the cuts' checkpoint stages. Never "cut": stored stages of that name number the
#: vertices in the order of ranks that are not known, so they must be left unread.
_STAGE = "pruned"


class _Pruned:
    """The subgraph on the kept vertices, with each edge once.

    They are numbered from 0 in order of position, so that a checkpoint fits any ranks and partition.
    """

    def __init__(self, whole: CoreShard, kept: np.ndarray) -> None:
        shard, listed = whole.adjacency, whole.to_directory(kept=kept)["kept"]
        first = shard.world.exscan(np.count_nonzero(listed))
        places = np.cumsum(listed, dtype=np.uint32) - listed + np.uint32(first)
        numbers = shard.with_ghosts(whole.from_directory(places))
        inner = shard.within(kept.astype(np.int64) - 1)[0]
        tails, heads = (
            np.repeat(numbers[: shard.size], np.diff(inner.offsets)),
            numbers.take(inner.neighbours),
        )
        once = np.flatnonzero((tails < heads) ^ ((tails ^ heads) & 1).astype(np.bool_))  # either end, evenly
        self.tails, self.heads = tails.take(once), heads.take(once)
        self.numbers = numbers[: shard.size][kept]
        self.vertices = shard.world.total(len(self.numbers))
        self.blocks = Partition("block", self.vertices, shard.world.size)


def densest_subgraph(shard: CoreShard, core: np.ndarray, settings: FlowSettings, control: Control) -> Answer:
    """Collective."""
    world, lists = shard.graph.world, shard.adjacency
    _, sizes, edges = (
        np.cumsum(world.allgatherv(x)[::-1]).tolist() for x in shells(lists, lists.with_ghosts(core))
    )
    density = max(map(Fraction, edges, sizes))
    member = core >= math.ceil(density)
    if density:
        pruned, settings = _Pruned(shard, member), replace(settings, stage=_STAGE)
        chosen, density = densest_part(
            world, pruned.vertices, pruned.tails, pruned.heads, settings, control, at_least=density
        )
        member[member.copy()] = fetch(world, pruned.blocks, chosen, pruned.numbers)
    return _describe(shard, member, density)


def _describe(shard: CoreShard, member: np.ndarray, density: Fraction) -> Answer:
    size = shard.graph.world.total(np.count_nonzero(member))
    summary = {"density": float(density), "densest_size": size, "densest_edges": int(density * size)}
    vertices = shard.to_directory(member=member, degree=shard.adjacency.degrees())
    tables = {"vertices": vertices, "drawing": drawing(shard, vertices["member"], vertices["degree"])}
    return Answer(shard.summary | summary, tables)


def prove_densest(
    shard: CoreShard, core: np.ndarray, member: np.ndarray, settings: FlowSettings, control: Control
) -> Answer:
    """Prove, given proven cores, that `member` is the answer; returns the result that goes with it."""
    world, lists = shard.graph.world, shard.adjacency
    size = world.total(np.count_nonzero(member))
    if not size:
        raise VerificationError("the densest subgraph has no member")
    density = Fraction(world.total(len(lists.within(member.astype(np.int64) - 1)[0].neighbours)), 2 * size)
    kept = core >= math.ceil(density)
    if world.any((member & ~kept).any()):
        raise VerificationError(
            "a member has too few neighbours among the others: the set is denser without it"
        )
    pruned, settings = _Pruned(shard, kept), replace(settings, stage=_STAGE)
    claimed = to_owners(world, pruned.blocks, {"position": pruned.numbers, "member": member[kept]})["member"]
    verify_density(world, pruned.vertices, pruned.tails, pruned.heads, claimed, density, settings, control)
    return _describe(shard, member, density)
