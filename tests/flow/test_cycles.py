"""The steps after a solve, with and without the memory for their shortcuts."""

import math
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest

from mpiapp.control import Control
from mpiapp.flow.flows.cycles import cancel_cycles
from mpiapp.flow.problem import FlowProblem
from mpiapp.shards.searches import leads_to_cycle, reached
from mpiapp.shards.sums import exact_sum
from mpiapp.shards.transfer import arcs_from, marks, own_vertices
from tests.flow.support import cases

LIMITS = [1, 1 << 30]


@pytest.mark.parametrize("memory_limit", LIMITS)
def test_cycles_go_and_the_value_stays(world, memory_limit):
    for ranks, seed in cases(world, 1, 20):
        random, n = np.random.default_rng(seed), 12
        walks = [[0, *random.integers(n, size=4), 1] for _ in range(3)]  # through the terminals, too
        tails, heads = np.array([step for walk in walks for step in nx.utils.pairwise(walk)], np.uint32).T
        flow = np.repeat(random.integers(1, 9, len(walks)), 5)
        own = [column[ranks.rank :: ranks.size].copy() for column in (tails, heads, flow)]
        problem = FlowProblem(n, *own, np.array([0]), np.array([1]))
        left = np.zeros_like(flow)
        cancel_cycles(ranks, problem, own[2], memory_limit, Control())
        left[ranks.rank :: ranks.size] = own[2]
        ranks.reduce(left)
        assert ((left >= 0) & (left <= flow)).all()
        gains = [np.bincount(heads, f, n) - np.bincount(tails, f, n) for f in (flow, left)]
        assert (gains[0] == gains[1]).all()
        assert nx.is_directed_acyclic_graph(nx.DiGraph(zip(tails[left > 0], heads[left > 0], strict=True)))


@pytest.mark.parametrize("memory_limit", LIMITS)
@pytest.mark.parametrize("staying", [False, True])
def test_arcs_from_a_set(world, memory_limit, staying):
    side = np.random.default_rng(0).random(43) < 0.5
    tails, heads = np.random.default_rng(world.rank).integers(43, size=(2, 200), dtype=np.uint32)
    rows = arcs_from(world, 43, tails, heads, side[own_vertices(world, 43)], memory_limit, staying=staying)
    assert rows.tolist() == np.flatnonzero(side[tails] & (side[heads] == staying)).tolist()


@pytest.mark.parametrize("memory_limit", LIMITS)
def test_a_shuffled_path_is_searched_on_one_rank_if_it_fits(world, memory_limit):
    n = 100 if memory_limit == 1 else 5000
    path = np.random.default_rng(0).permutation(n).astype(np.uint32)
    tails, heads = (ends[world.rank :: world.size].copy() for ends in (path[:-1], path[1:]))
    before = len(world.superstep_log)
    found = reached(world, n, tails, heads, marks(world, n, path[10:11]), memory_limit, Control())
    assert np.array_equal(found, marks(world, n, path[10:]))
    if world.is_root:
        tails, heads = np.append(tails, path[10]), np.append(heads, path[5])
    found = leads_to_cycle(world, n, tails, heads, memory_limit, Control())
    assert np.array_equal(found, marks(world, n, path[:11]))
    assert len(world.superstep_log) - before < 400


def test_sums_are_exact(world):
    floats = np.array([0.0, -0.0, 5e-324, 0.1, math.pi, 1.7e308, 1.7e308, 2.3e-308])
    for values in floats, np.array([2**63 - 1, 2**63 - 2, -5, 1]):
        assert exact_sum(world, values[world.rank :: world.size]) == sum(map(Fraction, values.tolist()))
