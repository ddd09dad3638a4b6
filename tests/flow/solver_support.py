"""Problems for the solver's tests, which every rank makes in full, and their answers from OR-Tools."""

from typing import NamedTuple

import numpy as np
from ortools.graph.python.max_flow import SimpleMaxFlow

from mpiapp.control import Control
from mpiapp.edges.generators import whole_graph
from mpiapp.flow.problem import FlowProblem, FlowSettings
from mpiapp.flow.solve import solve


class Answer(NamedTuple):
    value: int
    sides: dict


def problem_of(tails, heads, capacities, sources, sinks, vertices=None):
    tails, heads = np.array(tails, np.uint32), np.array(heads, np.uint32)
    sources, sinks = np.array(sources, np.int64, ndmin=1), np.array(sinks, np.int64, ndmin=1)
    vertices = vertices or 1 + int(np.concatenate([tails, heads, sources, sinks]).max())
    return FlowProblem(vertices, tails, heads, np.array(capacities, np.int64), sources, sinks)


def generated(family, **parameters):
    return problem_of(*whole_graph(family, **parameters))


def shuffled(problem):
    number = np.random.default_rng(1).permutation(problem.vertices)
    tails, heads, sources, sinks = (
        number[v] for v in (problem.tails, problem.heads, problem.sources, problem.sinks)
    )
    return problem_of(tails, heads, problem.capacities, sources, sinks, problem.vertices)


def tied(seed, most=40):
    """Small capacities, so that cuts tie; loops, parallel, opposite and empty arcs; several terminals."""
    rng = np.random.default_rng(seed)
    vertices = int(rng.integers(2, most))
    count = int(rng.integers(0, 5 * vertices))
    tails = rng.integers(0, vertices, count)
    reach = rng.choice([2, 4, vertices])
    heads = (tails + rng.integers(-reach, reach + 1, count)) % vertices
    order = rng.permutation(vertices)
    sources, sinks = np.array_split(order[: rng.choice([2, 2, max(2, vertices // 4)])], 2)
    fed = rng.integers(0, vertices, (2, rng.choice([2, vertices])))
    tails = np.concatenate([tails, rng.choice(sources, fed.shape[1]), fed[1]])
    heads = np.concatenate([heads, fed[0], rng.choice(sinks, fed.shape[1])])
    capacities = rng.integers(0, rng.choice([2, 4, 30]), len(tails)) << rng.choice([0, 0, 0, 40])
    return problem_of(tails, heads, capacities, sources, sinks, vertices)


def small_world(seed, vertices=300):
    """One source and one sink among hubs and leaves, with ties, one-way arcs and empty ones."""
    rng = np.random.default_rng(seed)
    tails, heads = (vertices * rng.random((2, rng.choice([2, 4, 8]) * vertices)) ** 2).astype(int)
    if seed % 3:
        tails, heads = np.r_[tails, heads], np.r_[heads, tails]
    capacities = rng.integers(0, rng.choice([2, 4, 30]), len(tails))
    return problem_of(tails, heads, capacities, *rng.choice(vertices, 2, replace=False), vertices)


def answer(problem):
    source, sink = problem.vertices, problem.vertices + 1
    oracle, plenty = SimpleMaxFlow(), int(problem.capacities.sum()) + 1
    oracle.add_arcs_with_capacity(problem.tails.astype("i4"), problem.heads.astype("i4"), problem.capacities)
    for vertex in problem.sources:
        oracle.add_arc_with_capacity(source, vertex, plenty)
    for vertex in problem.sinks:
        oracle.add_arc_with_capacity(vertex, sink, plenty)
    assert oracle.solve(source, sink) == oracle.OPTIMAL
    vertices = np.arange(problem.vertices)
    near_source = np.isin(vertices, oracle.get_source_side_min_cut())
    near_sink = ~np.isin(vertices, oracle.get_sink_side_min_cut())
    return Answer(oracle.optimal_flow(), {"near-source": near_source, "near-sink": near_sink})


def rows_of(world, problem):
    """This rank's arcs. In some problems the first rank has none."""
    count = len(problem.tails)
    if count % 3 == 0 and world.size > 1:
        return np.array_split(np.arange(count * (world.rank > 0)), world.size - 1)[world.rank - 1]
    return np.array_split(np.arange(count), world.size)[world.rank]


def solved(world, problem, control=None, flows=False, memory_limit=1 << 32, **options):
    """The solver's cut, after checking its side, and any flow, against the answer."""
    settings, rows = FlowSettings(memory_limit, **options), rows_of(world, problem)
    arcs = [column[rows] for column in (problem.tails, problem.heads, problem.capacities)]
    part = FlowProblem(problem.vertices, *(c.copy() for c in arcs), problem.sources, problem.sinks)
    cut = solve(world, part, settings, control or Control(), flows=flows)
    assert all(map(np.array_equal, arcs, (part.tails, part.heads, part.capacities)))
    expected = answer(problem)
    parts = world.allgather((cut.source_side, cut.flows))
    assert np.array_equal(np.concatenate([side for side, _ in parts]), expected.sides[settings.cut])
    if flows:
        _check_flow(problem, np.concatenate([flow for _, flow in parts]), expected.value)
    return cut


def _check_flow(problem, flow, value):
    assert ((flow >= 0) & (flow <= problem.capacities)).all()
    gain = np.zeros(problem.vertices, np.int64)
    np.add.at(gain, problem.heads, flow)
    np.subtract.at(gain, problem.tails, flow)
    assert gain[problem.sinks].sum() == value
    assert not np.delete(gain, np.concatenate([problem.sources, problem.sinks])).any()


def subgraphs(world, cut):
    return world.broadcast(cut.tables["run/subgraphs"])
