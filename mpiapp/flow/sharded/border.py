"""The arcs between a shard and its ghosts, and the messages that keep the two copies of each in step.

Ghosts are numbered after the owned vertices, in order, so the arcs from them are the last of the graph and
are grouped by the ghosts' owner. An arc's place among them is its *slot*.

A border arc counts as 1 + `toll` arcs in a distance, so a ghost's label is its owner's plus the toll. Paths
then cross a border only where that saves much, and both flow and searches need fewer messages.
"""

from typing import NamedTuple

import numpy as np

from mpiapp.bsp import World
from mpiapp.flow.residual.arrays import NONE, ResidualArrays, push
from mpiapp.flow.residual.pushrelabel import LabelBuckets, credit
from mpiapp.jit import i64, kernel

#: The label of an arc's end, and the flow that it has pushed over the arc since the last message.
MESSAGE = np.dtype([("slot", "u4"), ("label", "u4"), ("amount", "i8")], align=True)


class Slots(NamedTuple):
    #: The rank that has the other copy, and its slot there.
    rank: np.ndarray
    twin: np.ndarray
    #: The residual towards the ghost, but for pushes that the other rank has not been told of.
    agreed: np.ndarray
    toll: int


@kernel
def _write(
    graph: ResidualArrays,
    slots: Slots,
    label: np.ndarray,
    vertices: np.ndarray,
    places: np.ndarray,
    messages: np.ndarray,
    sent: np.ndarray,
) -> None:
    """A message for each border arc of the vertices, at its rank's place. With no room, only count them."""
    first, arcs, _ = graph
    base = len(arcs) - len(slots.rank)
    for i in range(len(vertices)):
        v = vertices[i]
        for a in range(first[v], first[v + 1]):
            slot = arcs[a].mate - base
            if slot >= 0:
                place = places[slots.rank[slot]]
                places[slots.rank[slot]] += 1
                if len(messages):
                    message, sent[place] = messages[place], slot
                    message.slot, message.label = slots.twin[slot], min(label[v] + slots.toll, NONE)
                    message.amount = slots.agreed[slot] - arcs[a].residual
                    slots.agreed[slot] = arcs[a].residual


@kernel
def _read_labels(
    arcs: np.ndarray, base: int, messages: np.ndarray, label: np.ndarray, news: np.ndarray
) -> int:
    count = 0
    for i in range(len(messages)):
        ghost = arcs[arcs[base + messages[i].slot].mate].head
        if label[ghost] != messages[i].label:
            label[ghost], news[count] = messages[i].label, ghost
            count += 1
    return count


@kernel
def _take_flow(
    graph: ResidualArrays,
    slots: Slots,
    buckets: LabelBuckets,
    places: np.ndarray,
    messages: np.ndarray,
    own: bool,
) -> None:
    """Flow pushed from u to v stands unless v is now more than the arc's length above u. Both ranks can tell.

    So take in the flow of others' messages if it stands, and take back that of our `own` if it does not.
    """
    _, arcs, excess = graph
    base = len(arcs) - len(slots.rank)
    for i in range(len(messages)):
        amount = messages[i].amount
        if amount > 0:
            a = base + places[i]
            rise = i64(buckets.label[arcs[a].head]) - i64(buckets.label[arcs[arcs[a].mate].head])
            if -rise > 1 + 2 * slots.toll if own else rise <= 1:
                push(arcs, a, amount)
                slots.agreed[places[i]] += amount
                credit(excess, buckets, arcs[a].head, amount)


class Border:
    """All methods are collective."""

    def __init__(self, world: World, graph: ResidualArrays, ghost_owners: np.ndarray, toll: int) -> None:
        self._world, self._graph = world, graph
        self._exchange = world.exchange_among(ghost_owners)
        first = graph.first[len(graph.excess) - len(ghost_owners) :]
        self._base = int(first[0])
        ranks = np.repeat(ghost_owners.astype(np.uint32), np.diff(first))
        # The other rank has these arcs in the order of our ends, and then of its own.
        order = np.lexsort((graph.arcs["head"][self._base :], ranks)).astype(np.uint32)
        twins = world.exchange(order, np.bincount(ranks, minlength=world.size))[0]
        self._slots = Slots(ranks, twins, graph.arcs["reverse"][self._base :].astype(np.int64), toll)

    def _swap(self, label: np.ndarray, vertices: np.ndarray) -> tuple[np.ndarray, ...]:
        """Returns the slots and messages sent, the messages received, and the ghosts with new labels."""
        counts = np.zeros(self._world.size, np.int64)
        common = self._graph, self._slots, label, vertices
        _write(*common, counts, np.empty(0, MESSAGE), vertices[:0])
        leaving, sent = np.empty(counts.sum(), MESSAGE), np.empty(counts.sum(), np.uint32)
        _write(*common, counts.cumsum() - counts, leaving, sent)
        arrived = self._exchange(leaving.view(np.uint64).reshape(-1, 2), counts)[0].view(MESSAGE).ravel()
        news = np.empty(len(arrived), np.uint32)
        return (
            sent,
            leaving,
            arrived,
            news[: _read_labels(self._graph.arcs, self._base, arrived, label, news)],
        )

    def exchange_labels(self, label: np.ndarray, vertices: np.ndarray) -> np.ndarray:
        """Publish the labels of these vertices. Returns the ghosts that have new ones."""
        return self._swap(label, vertices)[-1]

    def exchange_flow(self, buckets: LabelBuckets, vertices: np.ndarray) -> None:
        """Publish these vertices' labels and pushes, and act on the others'."""
        sent, leaving, arrived, _ = self._swap(buckets.label, vertices)
        _take_flow(self._graph, self._slots, buckets, arrived["slot"].copy(), arrived, False)
        _take_flow(self._graph, self._slots, buckets, sent, leaving, True)
