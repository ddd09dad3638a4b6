"""A problem with one source and one sink, and how its arcs get to the ranks that work on them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mpiapp.bsp import Route, World
from mpiapp.flow.problem import FlowProblem
from mpiapp.flow.solver.local.build import Window, is_inner
from mpiapp.flow.solver.local.network import Arcs, empty_arcs
from mpiapp.jit import i64, inline, kernel, u64
from mpiapp.shards.partition import Partition

#: Arcs that a rank routes at a time.
BLOCK = 1 << 17
#: Arcs that arrive are kept in arrays so long that freeing them gives the memory back to the system.
_PILE = 1 << 23


@dataclass
class Instance:
    """Any rank may hold any arc. The terminals are among the vertices or, in a remainder, just past them."""

    vertices: int
    arcs: Arcs
    source: int
    sink: int

    def window(self, starts: np.ndarray, rank: int) -> Window:
        return Window(int(starts[rank]), int(starts[rank + 1]), self.source, self.sink)

    def whole(self) -> Window:
        return Window(0, self.vertices, self.source, self.sink)

    def blocks(self, world: World) -> Iterator[Arcs]:
        """This rank's arcs in bounded blocks, as many on every rank. Collective."""
        step = max(1024, BLOCK * 2 // max(2, world.size // 4))  # all ranks may send theirs to one
        for start in range(0, max(1, *world.allgather(len(self.arcs.tails))), step):
            yield self.arcs.take(slice(start, start + step))


def remainder(vertices: int, arcs: Arcs) -> Instance:
    return Instance(vertices, arcs, vertices, vertices + 1)


def renumbered(partition: Partition, vertices: np.ndarray) -> np.ndarray:
    """Numbers under which each of the partition's shards is a run."""
    if partition.name == "block":
        return vertices
    owners, indices = partition.locate(vertices)
    return partition.starts.astype(np.uint32)[owners] + indices


def prepare(problem: FlowProblem, partition: Partition, reverse: bool) -> Instance:
    """All sources become the first, and so do the sinks; the others are left with no arcs."""

    def mapped(ends: np.ndarray) -> np.ndarray:
        if partition.name == "block" and len(problem.sources) == len(problem.sinks) == 1:
            return np.require(ends, requirements="W")  # one compiled version for all
        ends = ends.copy()
        for start in range(0, len(ends), step := max(BLOCK, len(problem.sources), len(problem.sinks))):
            block = ends[start : start + step]
            for terminals in (problem.sources, problem.sinks):
                block[np.isin(block, terminals)] = terminals[0]
            block[:] = renumbered(partition, block)
        return ends

    arcs = Arcs(
        mapped(problem.tails), mapped(problem.heads), np.require(problem.capacities, requirements="W")
    )
    source, sink = renumbered(partition, np.array([problem.sources[0], problem.sinks[0]])).tolist()
    vertices = int(problem.vertices)
    return (
        Instance(vertices, arcs.reversed(), sink, source)
        if reverse
        else Instance(vertices, arcs, source, sink)
    )


def owners_of(starts: np.ndarray, vertices: np.ndarray) -> np.ndarray:
    """The rank of each vertex, if rank r has the run from `starts[r]` on. Kernels use `owner_of`."""
    return np.searchsorted(starts, vertices, "right") - 1


@inline
def owner_of(starts: np.ndarray, vertex: int) -> int:
    low, high = 0, len(starts) - 1
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if starts[u64(middle)] <= vertex else (low, middle)
    return low


@kernel
def _address(block: Arcs, kept: Window, starts: np.ndarray, rows: np.ndarray, owners: np.ndarray) -> int:
    """List each arc for the owners of its ends, but for a terminal's, and that of the `kept` vertices."""
    tails, heads, _ = block
    size, count = u64(kept.high - kept.low), 0
    for i in range(len(tails)):
        tail, head = i64(tails[i]), i64(heads[i])
        if not is_inner(kept, tail, head):
            if (tail == kept.source) == (head == kept.sink) or tail == kept.sink or head == kept.source:
                continue
            tail = head = head if tail == kept.source else tail
        told = -1
        if u64(tail - kept.low) >= size:
            told = owner_of(starts, tail)
            rows[count], owners[count] = i, told
            count += 1
        if u64(head - kept.low) >= size:
            rows[count], owners[count] = i, owner_of(starts, head)
            count += owners[count] != told
    return count


def to_owners(world: World, instance: Instance, starts: np.ndarray, *, copy: bool = False) -> list[Arcs]:
    """Blocks that hold, among others, all arcs at this rank's run of vertices. Collective.

    With `copy` they hold no others, and may be overwritten. If not, the instance's own arcs are one of them.
    """
    kept = Window(0, 0, instance.source, instance.sink) if copy else instance.window(starts, world.rank)
    blocks = [] if copy else [instance.arcs]
    if copy or world.size > 1:
        pile, filled, most = empty_arcs(0), 0, min(_PILE, world.total(len(instance.arcs.tails)))
        rows, owners = np.empty(4 * BLOCK, np.int64), np.empty(4 * BLOCK, np.uint32)
        for block in instance.blocks(world):
            count = _address(block, kept, starts, rows, owners)
            route = Route(world, owners[:count])
            arriving = int(route.received.sum())
            if filled + arriving > len(pile.tails):
                blocks.append(pile.take(slice(filled)))
                pile, filled = empty_arcs(max(most, arriving)), 0
            for column, target in zip(block, pile, strict=True):
                target[filled : filled + arriving] = route.send(column.take(rows[:count]))
            filled += arriving
        blocks.append(pile.take(slice(filled)))
    return blocks


def share(world: World, rows: np.ndarray, ranks: int) -> list[np.ndarray]:
    """Give every rank's rows to each of the first `ranks` ranks. Returns the others' rows. Collective."""
    arrived = []
    for shift in range(1 if ranks == world.size else 0, ranks):
        counts = np.zeros(world.size, np.int64)
        counts[(world.rank + shift) % ranks] = len(rows)
        counts[world.rank] = 0
        arrived.append(world.exchange(rows, counts)[0])
    return arrived


def to_first(world: World, instance: Instance, ranks: int) -> list[Arcs]:
    """Blocks that hold all arcs, on each of the first `ranks` ranks. Collective."""
    columns = [share(world, column, ranks) for column in instance.arcs]
    return [instance.arcs, *map(Arcs, *columns)] if world.rank < ranks else [empty_arcs(0)]
