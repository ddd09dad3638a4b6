"""Small graphs, stored answers and a checkpoint store for the tests of flows."""

import os
from copy import deepcopy

import numpy as np

from mpiapp.control import Control, State
from mpiapp.edges.chunks import EdgeChunk, EdgeStream, VertexChunk
from mpiapp.errors import Stopped
from mpiapp.flow.problem import FlowSettings
from mpiapp.shards.answer import Answer
from mpiapp.shards.load import load_graph

#: Multiplies the number of random cases, for a longer search by hand.
EFFORT = int(os.environ.get("MPIAPP_TEST_EFFORT", "1"))


def roomy(**options):
    return FlowSettings(memory_limit=1 << 30, **options)


def cases(world, together, alone):
    """(world, seed): a few cases for all ranks together, then many that they share out and solve alone."""
    yield from ((world, seed) for seed in range(together * EFFORT))
    seeds = range(together * EFFORT, (together + alone) * EFFORT)
    yield from ((world.alone(), seed) for seed in seeds[world.rank :: world.size])


def graph_of(
    world, tails, heads, weights=None, *, vertices=0, limits=None, bipartite=False, undirected=False
):
    """Records dealt out to the ranks. The ids below `vertices` are declared, with `limits` as capacities."""

    def share(column):
        return np.array(column)[world.rank :: world.size].copy() if np.ndim(column) else column

    chunks = [EdgeChunk(share(tails), share(heads), share(weights), undirected=share(undirected))]
    if vertices and world.is_root:
        chunks.append(VertexChunk(np.arange(vertices), capacities=limits))
    return load_graph(world, EdgeStream(iter(chunks), "the graph", bipartite=bipartite))


def whole_tables(world, answer):
    """Every column in full, on every rank."""
    return {
        name: {key: np.concatenate(world.allgather(column)) for key, column in table.items()}
        for name, table in answer.tables.items()
    }


def as_stored(graph, summary, tables):
    """As a result file is read back: the vertices by block, other tables in even slices."""
    world = graph.world
    sliced = {
        name: {key: np.array_split(column, world.size)[world.rank] for key, column in table.items()}
        for name, table in tables.items()
    }
    return Answer(summary, sliced)


def single_changes(summary, tables, random, skipped=()):
    """Copies of a result with one value changed: one for each summary value and each column that has rows."""
    for key, value in summary.items():
        yield key, {**summary, key: value + ("1" if isinstance(value, str) else max(1, value // 2))}, tables
    for name, table in tables.items():
        for key, column in table.items():
            if len(column) and name not in skipped:
                changed, row = deepcopy(tables), random.integers(len(column))
                step = max(1, column.max() // 4) * random.choice([-1, 1]) if column.dtype != bool else None
                changed[name][key][row] = not column[row] if step is None else column[row] + step
                yield f"{name}/{key}[{row}]", summary, changed


class Interrupter(Control):
    """Stops a run when it pauses, or keeps a state of a given step. Another can resume from `saved`."""

    def __init__(self, world, saved=None, stop_at_step=None):
        self.world, self.saved, self.stop_at_step = world, dict(saved or {}), stop_at_step
        self.resumed = []

    def _save(self, stage, state):
        tables = {
            name: {key: np.concatenate(self.world.allgather(column)) for key, column in table.items()}
            for name, table in state.tables.items()
        }
        self.saved[stage] = State(deepcopy(state.values), tables)

    def keep(self, stage, state):
        self._save(stage, state())
        if self.stop_at_step is not None and self.saved[stage].values.get("step") == self.stop_at_step:
            raise Stopped(stage)

    def pause(self, stage, state):
        self._save(stage, state())
        raise Stopped(stage)

    def resume(self, stage):
        if stage not in self.saved:
            return None
        self.resumed.append(stage)
        return State(self.saved[stage].values, as_stored(self, {}, self.saved[stage].tables).tables)
