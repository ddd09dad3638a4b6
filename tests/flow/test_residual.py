"""One residual graph answers question after question, as a fresh solve by OR-Tools does."""

from collections import deque
from itertools import islice

import numpy as np
import pytest

from mpiapp.flow.problem import BACKWARD, FORWARD, Arcs
from mpiapp.flow.residual.changeable import ChangeableGraph
from mpiapp.flow.residual.graph import ALGORITHMS
from mpiapp.flow.residual.schedule import Attempt
from tests.flow.solver_support import answer, problem_of

NAMES = [name for name in ALGORITHMS if name not in ("shallow-search-trees", "from-leaves")]


def random_capacities(rng, size):
    """A dense matrix with ties and zeros, and which of its entries are arcs."""
    is_arc = (rng.random((size, size)) < 3 / size) & ~np.eye(size, dtype=bool)
    return rng.integers(0, 5, (size, size)) * is_arc, is_arc


def graph_of(capacities, is_arc):
    tails, heads = (ends.astype(np.uint32) for ends in np.nonzero(is_arc))
    return ChangeableGraph(Arcs(tails, heads, capacities[is_arc]), len(capacities))


def set_terminals(graph, sources, sinks):
    """They get more excess and deficit than all arcs can carry."""
    graph.set_direction(FORWARD)
    graph.set_boundary_excess(np.repeat([2**56, -(2**56)], [len(sources), len(sinks)]), np.r_[sources, sinks])


def expected(capacities, sources, sinks):
    tails, heads = np.nonzero(capacities)
    return answer(problem_of(tails, heads, capacities[tails, heads], sources, sinks, len(capacities))).sides[
        "near-sink"
    ]


def side_of(graph, algorithm):
    deque(graph.solve([Attempt(algorithm)], 50), 0)
    with pytest.raises(StopIteration) as ended:
        next(graph.source_side(1 << 30))
    return ended.value.value


def largest_side(graph, algorithm, direction=FORWARD):
    graph.set_direction(direction)
    return side_of(graph, algorithm)


@pytest.mark.parametrize("seed", range(40))
def test_any_series_of_changes_gives_the_cut_of_a_fresh_solve(seed):
    rng = np.random.default_rng(seed)
    capacities, is_arc = random_capacities(rng, size := int(rng.integers(6, 40)))
    graph, known = graph_of(capacities, is_arc), np.argwhere(is_arc | is_arc.T)
    for turn in range(12):
        if turn % 3 == 0:
            sources, sinks = np.split(rng.permutation(size)[: rng.integers(2, 6)], [1])[
                :: rng.choice([1, -1])
            ]
            if rng.random() < 0.3:
                graph.reset()
            set_terminals(graph, sources, sinks)
        else:
            tails, heads = rng.permutation(known)[:4].T
            capacities[tails, heads] = rng.integers(0, 6, len(tails)) << [40, 0, 28, 0][seed % 4]
            graph.set_capacities(tails, heads, capacities[tails, heads])
        deque(
            islice(graph.solve([Attempt(rng.choice(NAMES))], 5), rng.integers(4)), 0
        )  # another is left unfinished
        found = largest_side(graph, rng.choice(NAMES), rng.choice([FORWARD, BACKWARD]))
        assert np.array_equal(found, expected(capacities, sources, sinks))


@pytest.mark.parametrize("algorithm", NAMES)
def test_a_reset_restores_the_capacities_and_walks_only_along_the_flow(algorithm):
    size = 30
    capacities = np.diag(np.r_[9, 4, 6, 0, np.full(size - 5, 7)], 1)
    graph = graph_of(capacities, np.eye(size, k=1, dtype=bool))
    fresh = graph.arrays.arcs.copy()
    set_terminals(graph, [0], [3])
    side_of(graph, algorithm)
    graph.arrays.arcs["residual"][-1] += 1  # a full pass would put this right as well
    graph.reset()
    assert np.array_equal(graph.arrays.arcs[:-1], fresh[:-1]) and graph.arrays.arcs[-1] != fresh[-1]
    assert not graph.arrays.excess.any()


@pytest.mark.parametrize("seed", range(30))
def test_contraction_by_any_labelling_keeps_the_cuts_of_the_merged_graph(seed):
    rng = np.random.default_rng(seed)
    capacities, is_arc = random_capacities(rng, 30)
    number, size = np.r_[8, 9, rng.integers(0, 10, 28)].astype(np.uint32), 8
    graph = graph_of(capacities, is_arc)
    set_terminals(graph, [0], [1])
    graph.set_direction(rng.choice([FORWARD, BACKWARD]))
    deque(islice(graph.solve([Attempt(NAMES[seed % len(NAMES)])], 5), seed), 0)
    merged = np.zeros((10, 10), np.int64)
    np.add.at(merged, (number[:, None], number[None, :]), capacities)
    assert np.array_equal(largest_side(graph.contract(number, size), "fifo"), expected(merged, 8, 9)[:size])


def test_a_total_that_no_graph_can_hold_is_refused():
    graph = graph_of(np.diag([5, 3], 1), np.eye(3, k=1, dtype=bool))
    fresh = graph.arrays.arcs.copy()
    with pytest.raises(OverflowError):
        graph.set_capacities(np.array([0, 1]), np.array([1, 2]), np.array([2**61] * 2))
    assert np.array_equal(graph.arrays.arcs, fresh)


def test_boundary_flow_is_reset():
    graph = graph_of(np.diag([5, 3], 1), np.eye(3, k=1, dtype=bool))
    fresh = graph.arrays.arcs.copy()
    graph.set_boundary_excess(np.array([9, 0, -9]))
    side_of(graph, "fifo")
    graph.reset()
    assert np.array_equal(graph.arrays.arcs, fresh)
