"""Reading files into plain Python values, on any number of ranks."""

import dataclasses
from contextlib import nullcontext

import numpy as np

from mpiapp.budget import Budget
from mpiapp.edges.chunks import VertexChunk
from mpiapp.edges.numbers import INFINITE
from mpiapp.edges.options import ReadOptions
from mpiapp.edges.readers import open_graph


class Alone:
    """A world of one rank that needs no MPI."""

    rank, size, is_root = 0, 1, True
    agree, budget = nullcontext, Budget()

    def allgather(self, value):
        return [value]

    def broadcast(self, value):
        return value

    def any(self, flag):
        return flag

    def total(self, count):
        return count


@dataclasses.dataclass
class Found:
    #: Sorted (tail, head, weight), with ids as text.
    edges: list
    #: Sorted (side, id, type, capacity).
    vertices: list
    undirected: int
    types: list
    fault: str | None
    stream: object = dataclasses.field(compare=False)

    @property
    def pairs(self):
        return [edge[:2] for edge in self.edges]

    @property
    def weights(self):
        return [edge[2] for edge in self.edges]


def values(column, count, default):
    if column is None:
        return [default] * count
    return [float("inf") if value == INFINITE else value for value in column.tolist()]


def read(paths, world=None, memory_limit=None, **options):
    world = world or Alone()
    if memory_limit:
        world.budget = Budget(memory_limit)
    stream = open_graph(world, paths if isinstance(paths, list) else [paths], ReadOptions(**options))
    with world.agree():
        chunks = list(stream.chunks)
    assert world.is_root or not (stream.master and chunks)
    chunks += stream.finish()
    edges, vertices, undirected, types, faults = [], [], [], [], []
    for chunk in chunks:
        count = len(chunk)
        if isinstance(chunk, VertexChunk):
            columns = values(chunk.types, count, ""), values(chunk.capacities, count, None)
            vertices += zip([chunk.side] * count, map(str, chunk.ids.tolist()), *columns, strict=True)
            faults += [chunk.capacity_fault] if chunk.capacity_fault else []
            continue
        ends = (map(str, ids.tolist()) for ids in (chunk.tails, chunk.heads))
        edges += zip(*ends, values(chunk.weights, count, 1), strict=True)
        undirected.append(int(np.broadcast_to(chunk.undirected, count).sum()))
        types += values(chunk.link_types, count, "")
        faults += [chunk.weight_fault] if chunk.weight_fault else []
    parts = world.allgather((edges, vertices, undirected, types, faults))
    edges, vertices, undirected, types, faults = (sum(lists, []) for lists in zip(*parts, strict=True))  # noqa: RUF017
    fault = faults[0] if faults else None
    return Found(sorted(edges), sorted(vertices, key=str), sum(undirected), sorted(types), fault, stream)


def write(folder, content, name="g.txt", world=None):
    path = folder / name
    data = content.encode() if isinstance(content, str) else content
    if world:
        world.on_root(lambda: path.write_bytes(data))
    else:
        path.write_bytes(data)
    return str(path)
