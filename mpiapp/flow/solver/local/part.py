"""A network being solved: the way it faces, the kernel at work on it, and what can be read off it."""

from collections.abc import Callable, Generator, Iterator
from typing import NamedTuple

import numpy as np

from mpiapp.flow.solver.local.fifo import fifo
from mpiapp.flow.solver.local.network import NONE, Arcs, Network, Steps, empty_arcs, reverse
from mpiapp.flow.solver.local.pseudoflow import pseudoflow
from mpiapp.flow.solver.local.pushrelabel import push_relabel
from mpiapp.flow.solver.local.search import search
from mpiapp.jit import kernel

#: Each takes a network, room for labels, the work in a step, and the dead vertices, which it never enters.
#: It moves excess until the network is solved, and never makes a deficit.
SOLVERS: dict[str, Callable[[Network, np.ndarray, int, np.ndarray | None], Steps]] = {
    "push-relabel": push_relabel,
    "pseudoflow": pseudoflow,
    "fifo": fifo,
}


class Balance(NamedTuple):
    """What the vertices with an excess or a deficit say about a network. Parts of one add up."""

    #: The excess that can leave its vertex, and the deficit that can be brought to its own.
    supply: int
    demand: int
    #: How many of their arcs that were looked at can carry more than one unit.
    heavy: int

    @staticmethod
    def total(parts: list["Balance"]) -> "Balance":
        return Balance(*map(sum, zip(*parts, strict=True)))

    @property
    def favours_reverse(self) -> bool:
        """Excess that finds no deficit costs the most, so the smaller side should be the one that moves."""
        return self.demand < self.supply

    def choose(self, kernel: str) -> str:
        return kernel if kernel != "auto" else "pseudoflow" if self.heavy else "fifo"


@kernel
def _weigh(network: Network) -> tuple[int, int, int]:
    first, arcs, excess = network
    supply = demand = heavy = 0
    for v in range(len(excess)):
        if excess[v] != 0:
            room = 0
            for a in range(first[v], first[v + 1]):
                room += arcs[a].residual if excess[v] > 0 else arcs[a].reverse
                heavy += (arcs[a].residual | arcs[a].reverse) > 1
            supply += min(room, max(excess[v], 0))
            demand += min(room, max(-excess[v], 0))
    return supply, demand, heavy


@kernel
def _list_residual(
    network: Network, excess: np.ndarray, number: np.ndarray, source: int, sink: int, listed: Arcs
) -> int:
    first, arcs, _ = network
    tails, heads, capacities = listed
    count = 0
    for v in range(len(excess)):
        if number[v] == source or number[v] == sink:
            continue
        net = excess[v]
        for a in range(first[v], first[v + 1]):
            arc = arcs[a]
            head = number[arc.head]
            if head == source:
                net += arc.reverse
            elif head == sink:
                net -= arc.residual
            elif arc.residual > 0:
                tails[count], heads[count], capacities[count] = number[v], head, arc.residual
                count += 1
        if net != 0:
            tails[count], heads[count] = (source, number[v]) if net > 0 else (number[v], sink)
            capacities[count] = abs(net)
            count += 1
    return count


class Part:
    def __init__(self, network: Network, owned: int | None = None) -> None:
        self.network = network
        #: The vertices after these are ghosts.
        self.owned = len(network.excess) if owned is None else owned
        #: Whether the network is the reverse of the problem.
        self.flipped = False
        #: The labels of whatever works on the network, or last did.
        self.label = np.zeros(len(network.excess), np.uint32)
        self._loan: np.ndarray | int = 0
        self._settle: Callable[[], None] | None = None

    def balance(self) -> Balance:
        return Balance(*_weigh(self.network))

    def face(self, flipped: bool) -> None:
        if flipped != self.flipped:
            reverse(self.network)
            self.flipped, self._loan = flipped, -self._loan

    def lend(self, amounts: np.ndarray | int) -> None:
        """Add excess that is no part of the problem, in place of what was lent before."""
        excess = self.network.excess
        excess += amounts - self._loan
        self._loan = amounts

    def drain(self, kernel: str, step: int, dead: np.ndarray | None = None) -> Iterator[None]:
        """Solve the network, yielding after each `step` of work."""
        for settle in SOLVERS[kernel](self.network, self.label, step, dead):
            self._settle = settle
            yield
        self._settle = None

    def unreached(self, step: int, forward: bool = False) -> Generator[None, None, np.ndarray]:
        """The vertices that can reach no deficit or, `forward`, that no excess can reach."""
        label = np.empty_like(self.label)
        yield from search(self.network, label, step, forward)
        return label == NONE

    def source_side(self, step: int) -> Generator[None, None, np.ndarray]:
        """Of a solved network: the problem's largest source side, whichever way the network faces."""
        return self.unreached(step, forward=self.flipped)

    def residual_arcs(self, number: np.ndarray, source: int, sink: int) -> Arcs:
        """The residual problem, facing forward and without loans, in which vertex v becomes `number[v]`.

        Those that become a terminal are merged into it: their arcs turn into excess at the border.
        """
        if self._settle:
            self._settle()
        if self.flipped:
            source, sink = sink, source
        excess = (self.network.excess - self._loan)[: self.owned]
        listed = empty_arcs(len(self.network.arcs) + self.owned)  # unwritten pages take no memory
        listed = listed.take(slice(_list_residual(self.network, excess, number, source, sink, listed)))
        return listed.reversed() if self.flipped else listed
