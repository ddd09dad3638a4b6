"""A problem with one source and one sink, and how its arcs get to the ranks that work on them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mpiapp.bsp import Route, World
from mpiapp.flow.problem import BACKWARD, Arcs, FlowProblem, empty_arcs
from mpiapp.flow.residual.build import VertexRange, is_inner
from mpiapp.jit import i64, kernel, u64
from mpiapp.shards.layout import find_layout, has_geometry, renumber
from mpiapp.shards.locality import owner_of
from mpiapp.shards.partition import Partition
from mpiapp.shards.transfer import values_at

#: Arcs that a rank routes at a time.
_BLOCK = 1 << 17
#: Arcs that arrive are kept in arrays so long that freeing them gives the memory back to the system.
_BUFFER = 1 << 23


@dataclass
class Instance:
    """Any rank may hold any arc. The terminals are among the vertices or, in a remainder, just past them."""

    vertices: int
    arcs: Arcs
    source: int
    sink: int

    def even_runs(self, world: World) -> np.ndarray:
        """The first vertex of each rank's equal share, and then the number of vertices."""
        return Partition("block", self.vertices, world.size).starts

    def run_of(self, starts: np.ndarray, rank: int) -> VertexRange:
        return VertexRange(int(starts[rank]), int(starts[rank + 1]), self.source, self.sink)

    def all_vertices(self) -> VertexRange:
        return VertexRange(0, self.vertices, self.source, self.sink)

    def blocks(self, world: World) -> Iterator[Arcs]:
        """This rank's arcs in bounded blocks, as many on every rank. Collective."""
        # Blocks shrink as ranks grow, since all ranks may send theirs to one.
        step = max(1024, world.budget.rows(_BLOCK, 96) * 2 // max(2, world.size // 4))
        for start in range(0, max(1, world.maximum(len(self.arcs.tails))), step):
            yield self.arcs.take(slice(start, start + step))


def remainder(vertices: int, arcs: Arcs) -> Instance:
    return Instance(vertices, arcs, vertices, vertices + 1)


def renumbered(partition: Partition, vertices: np.ndarray) -> np.ndarray:
    """Numbers under which each of the partition's shards is a run."""
    if partition.name == "block":
        return vertices
    owners, indices = partition.locate(vertices)
    return partition.starts.astype(np.uint32)[owners] + indices


def _writable(column: np.ndarray) -> np.ndarray:
    """Kernels would be compiled again for a read-only array."""
    return column if column.flags.writeable else column.copy()


def prepare(world: World, problem: FlowProblem, partition: Partition, direction: int) -> Instance:
    """Renumber the problem. The first source takes the arcs of all sources, and the first sink likewise."""
    keeps_numbers = partition.name == "block" and len(problem.sources) == len(problem.sinks) == 1
    if not keeps_numbers:
        world.reserve(8 * len(problem.tails), "renumbering the network")

    def mapped(ends: np.ndarray) -> np.ndarray:
        if keeps_numbers:
            return _writable(ends)
        ends = ends.copy()
        for start in range(0, len(ends), step := max(_BLOCK, len(problem.sources), len(problem.sinks))):
            block = ends[start : start + step]
            problem.merge_terminals(block)
            block[:] = renumbered(partition, block)
        return ends

    arcs = Arcs(mapped(problem.tails), mapped(problem.heads), _writable(problem.capacities))
    source, sink = renumbered(partition, np.array([problem.sources[0], problem.sinks[0]])).tolist()
    if direction == BACKWARD:
        source, sink = sink, source
    return Instance(int(problem.vertices), arcs.facing(direction), source, sink)


def layout_of(world: World, instance: Instance) -> np.ndarray | None:
    """A layout in which the terminals' arcs play no part; None if the graph has no geometry. Collective."""
    terminals = np.array([instance.source, instance.sink])
    graph = instance.vertices, instance.arcs.tails, instance.arcs.heads, terminals
    return find_layout(world, *graph) if has_geometry(world, *graph) else None


def laid_out(world: World, instance: Instance, number: np.ndarray) -> Instance:
    """The instance under a layout, which has a `number` for each vertex of this rank's block. Collective."""
    tails, heads = renumber(world, instance.vertices, number, instance.arcs.tails, instance.arcs.heads)
    source, sink = values_at(
        world, instance.vertices, number, np.array([instance.source, instance.sink])
    ).tolist()
    return Instance(instance.vertices, Arcs(tails, heads, instance.arcs.capacities), source, sink)


@kernel
def _address(block: Arcs, kept: VertexRange, starts: np.ndarray, rows: np.ndarray, owners: np.ndarray) -> int:
    """List each arc once for the owner of each end that is neither a terminal nor among the `kept`."""
    tails, heads, _ = block
    size, count = u64(kept.high - kept.low), 0
    for i in range(len(tails)):
        tail, head = i64(tails[i]), i64(heads[i])
        if not is_inner(kept, tail, head):
            if (tail == kept.source) == (head == kept.sink) or tail == kept.sink or head == kept.source:
                continue  # it crosses every cut, or none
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
    kept = VertexRange(0, 0, instance.source, instance.sink) if copy else instance.run_of(starts, world.rank)
    blocks = [] if copy else [instance.arcs]
    if copy or world.size > 1:
        buffer, filled, most = empty_arcs(0), 0, min(_BUFFER, world.total(len(instance.arcs.tails)))
        rows, owners = np.empty(4 * _BLOCK, np.int64), np.empty(4 * _BLOCK, np.uint32)
        for block in instance.blocks(world):
            count = _address(block, kept, starts, rows, owners)
            route = Route(world, owners[:count])
            arriving = int(route.received.sum())
            if filled + arriving > len(buffer.tails):
                blocks.append(buffer.take(slice(filled)))
                buffer, filled = empty_arcs(max(most, arriving)), 0
            for column, target in zip(block, buffer, strict=True):
                target[filled : filled + arriving] = route.send(column.take(rows[:count]))
            filled += arriving
        blocks.append(buffer.take(slice(filled)))
    return blocks
