"""The arcs between a shard and its ghosts, and the messages that keep the two copies of each in step.

Ghosts are numbered after the owned vertices, in order, so the arcs from them are the last of the network and
are grouped by the ghosts' owner. An arc's place among them is its *slot*.
"""

from typing import NamedTuple

import numpy as np

from mpiapp.bsp import World
from mpiapp.bsp.numberset import NumberSet, place_of
from mpiapp.flow.solver.local.build import Window
from mpiapp.flow.solver.local.network import Arcs, Network, push
from mpiapp.flow.solver.local.pushrelabel import Levels, credit
from mpiapp.jit import i64, kernel

#: The label of an arc's end, and the flow that it has pushed over the arc since the last message.
MESSAGE = np.dtype([("slot", "u4"), ("label", "u4"), ("amount", "i8")], align=True)


@kernel
def _localise(ends: np.ndarray, window: Window, words: np.ndarray, before: np.ndarray) -> None:
    owned = window.high - window.low
    for i in range(len(ends)):
        end = i64(ends[i])
        if end == window.source or end == window.sink:
            ends[i] = owned + before[-1] + (end == window.sink)
        elif window.low <= end < window.high:
            ends[i] = end - window.low
        else:
            ends[i] = owned + place_of(words, before, end)


class Ghosts:
    """The other ranks' vertices that have an arc with one of a window's."""

    def __init__(self, blocks: list[Arcs], window: Window, vertices: int) -> None:
        self._set = NumberSet(vertices + 2)
        for block in blocks:
            self._set.add(block.tails)
            self._set.add(block.heads)
        for low, high in (window[:2], (window.source, window.source + 1), (window.sink, window.sink + 1)):
            self._set.discard_range(low, high)
        self.vertices = self._set.close().members().astype(np.uint32)
        size = window.high - window.low + len(self.vertices)
        #: The shard in its own numbers: owned vertices, ghosts, then the terminals.
        self.local = Window(0, size, size, size + 1)

    def localise(self, block: Arcs, window: Window) -> None:
        for ends in (block.tails, block.heads):
            _localise(ends, window, self._set.words, self._set.before)


class Slots(NamedTuple):
    #: The rank that has the other copy, and its slot there.
    rank: np.ndarray
    remote: np.ndarray
    #: The residual towards the ghost, but for pushes that the other rank has not been told of.
    agreed: np.ndarray


@kernel
def _write(
    network: Network,
    slots: Slots,
    label: np.ndarray,
    vertices: np.ndarray,
    places: np.ndarray,
    messages: np.ndarray,
    sent: np.ndarray,
) -> None:
    """A message for each border arc of the vertices, at its rank's place. With no room, only count them."""
    first, arcs, _ = network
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
                    message.slot, message.label = slots.remote[slot], label[v]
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
    network: Network, slots: Slots, levels: Levels, places: np.ndarray, messages: np.ndarray, own: bool
) -> None:
    """Flow pushed from u to v stands unless v is now more than one label above u. Both ranks can tell.

    So take in the flow of others' messages if it stands, and take back that of our `own` if it does not.
    """
    _, arcs, excess = network
    base = len(arcs) - len(slots.rank)
    for i in range(len(messages)):
        amount = messages[i].amount
        if amount > 0:
            a = base + places[i]
            rise = i64(levels.label[arcs[a].head]) - i64(levels.label[arcs[arcs[a].mate].head])
            if -rise > 1 if own else rise <= 1:
                push(arcs, a, amount)
                slots.agreed[places[i]] += amount
                credit(excess, levels, arcs[a].head, amount)


class Border:
    """All methods are collective."""

    def __init__(self, world: World, network: Network, ghost_owners: np.ndarray) -> None:
        self._world, self._network = world, network
        first = network.first[len(network.excess) - len(ghost_owners) :]
        self._base = int(first[0])
        ranks = np.repeat(ghost_owners.astype(np.uint32), np.diff(first))
        # The other rank has these arcs in the order of our ends, and then of its own.
        order = np.lexsort((network.arcs["head"][self._base :], ranks)).astype(np.uint32)
        remote = world.exchange(order, np.bincount(ranks, minlength=world.size))[0]
        self._slots = Slots(ranks, remote, network.arcs["reverse"][self._base :].astype(np.int64))

    def _swap(self, label: np.ndarray, vertices: np.ndarray) -> tuple[np.ndarray, ...]:
        """Returns the slots and messages sent, the messages received, and the ghosts with new labels."""
        counts = np.zeros(self._world.size, np.int64)
        common = self._network, self._slots, label, vertices
        _write(*common, counts, np.empty(0, MESSAGE), vertices[:0])
        leaving, sent = np.empty(counts.sum(), MESSAGE), np.empty(counts.sum(), np.uint32)
        _write(*common, counts.cumsum() - counts, leaving, sent)
        arrived = (
            self._world.exchange(leaving.view(np.uint64).reshape(-1, 2), counts)[0].view(MESSAGE).ravel()
        )
        news = np.empty(len(arrived), np.uint32)
        return (
            sent,
            leaving,
            arrived,
            news[: _read_labels(self._network.arcs, self._base, arrived, label, news)],
        )

    def exchange_labels(self, label: np.ndarray, vertices: np.ndarray) -> np.ndarray:
        """Publish the labels of these vertices. Returns the ghosts that have new ones."""
        return self._swap(label, vertices)[-1]

    def exchange_flow(self, levels: Levels, vertices: np.ndarray) -> None:
        """Publish these vertices' labels and pushes, and act on the others'."""
        sent, leaving, arrived, _ = self._swap(levels.label, vertices)
        _take_flow(self._network, self._slots, levels, arrived["slot"].copy(), arrived, False)
        _take_flow(self._network, self._slots, levels, sent, leaving, True)
