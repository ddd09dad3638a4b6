"""Proofs of core numbers. They only count neighbours, and trust nothing that the peel did.

Lower bound: if every vertex has k from neighbours of core k or more, those vertices form a k-core.
Upper bound: in an order by core, a vertex that has at most k from those not before it is in no deeper core,
since the first vertex of that core to be removed would have more.
"""

import numpy as np

from mpiapp.cores.decompose import Cores
from mpiapp.cores.shard import CoreShard
from mpiapp.errors import VerificationError
from mpiapp.jit import i64, kernel
from mpiapp.shards import ids as id_columns
from mpiapp.shards.adjacency import Adjacency, look_ahead
from mpiapp.shards.ordering import dense_ranks
from mpiapp.shards.partition import Partition
from mpiapp.shards.transfer import fetch, route_to


@kernel
def _add_from_later(
    lists: tuple, weights: np.ndarray | None, keys: tuple, slack: int, symmetric: bool, sums: np.ndarray
) -> None:
    offsets, neighbours = lists
    majors, minors = keys
    for vertex in range(len(offsets) - 1):
        for arc in range(offsets[vertex], offsets[vertex + 1]):
            look_ahead(majors, neighbours, arc)
            # Either will do if the lists are symmetric, and it is faster to add to the list's own vertex.
            giver, taker = (i64(neighbours[arc]), vertex) if symmetric else (vertex, i64(neighbours[arc]))
            later = majors[giver] > majors[taker]
            if majors[giver] == majors[taker]:
                later = minors[giver] + slack >= minors[taker]
            sums[taker] += later * (1 if weights is None else weights[arc])


def weight_from_later(
    shard: Adjacency, major: np.ndarray, minor: np.ndarray | None = None, slack: int = 0
) -> np.ndarray:
    """What each vertex has from neighbours whose (major, minor + slack) is at least its (major, minor)."""
    minors = np.zeros(shard.span, np.int64) if minor is None else shard.with_ghosts(minor)
    keys, sums = (shard.with_ghosts(major), minors), np.zeros(shard.span, np.int64)
    shard.world.reserve(8 * shard.span, "checking the cores")
    _add_from_later((shard.offsets, shard.neighbours), shard.weights, keys, slack, shard.symmetric, sums)
    return shard.sum_at_owners(sums)


def _require(shard: CoreShard, holds: np.ndarray, complaint: str) -> None:
    failing = shard.graph.world.allgatherv(shard.adjacency.positions[~holds][:1])
    if len(failing):
        name = id_columns.to_list(shard.graph.directory.ids_at(failing.min(keepdims=True)))[0]
        raise VerificationError(f"vertex {name!r} {complaint}")


def prove_cores(shard: CoreShard, cores: Cores) -> None:
    """The removal order in `cores.rounds` is the witness for the upper bound. Collective."""
    lists, core = shard.adjacency, cores.core
    _require(shard, weight_from_later(lists, core) >= core, "has too few neighbours for its core number")
    _require(
        shard, weight_from_later(lists, core, cores.rounds) <= core, "is removed with too many neighbours"
    )


def prove_order(shard: CoreShard, core: np.ndarray, order: np.ndarray) -> None:
    """That `order` numbers the vertices from 0 as a peel to these (proven) cores could remove them."""
    ranks = dense_ranks(shard.graph.world, [core, order, shard.adjacency.positions])
    _require(shard, ranks == order, "is out of place in the removal order")
    _require(shard, weight_from_later(shard.adjacency, order) <= core, "comes too early in the removal order")


def prove_layers(shard: CoreShard, core: np.ndarray, layer: np.ndarray) -> None:
    """That each vertex is in the first layer, from 1, in which a peel to these proven cores can take it."""
    world, lists = shard.graph.world, shard.adjacency
    _require(shard, dense_ranks(world, [core, layer]) == layer - 1, "has a layer that does not fit its core")
    _require(shard, weight_from_later(lists, core, layer) <= core, "is in too early a layer")
    layers = Partition("block", 1 + world.maximum(layer.max(initial=0)), world.size)
    world.reserve(48 * len(layer), "checking the layers")
    route, indices = route_to(world, layers, layer)
    world.reserve(24 * len(indices) * (world.size > 1), "checking the layers")
    core_of_layer = np.full(layers.size(world.rank), -1, core.dtype)
    core_of_layer[indices] = route.send(core)
    opens_level = fetch(world, layers, core_of_layer, layer - 1) != core
    _require(shard, opens_level | (weight_from_later(lists, core, layer, 1) > core), "is in too late a layer")
