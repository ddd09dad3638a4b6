"""The densest subgraph and its verifier, against all subsets."""

from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest

from mpiapp.analysis.densest import SimpleGraph, densest_part, verify_density
from mpiapp.control import Control
from mpiapp.errors import Stopped, VerificationError
from mpiapp.shards.transfer import own_vertices
from scripts.bench.cliffs import band
from tests.flow.support import Interrupter, cases, roomy

#: Two cliques on four vertices, a triangle, and a vertex that hangs from the first clique.
CLIQUES = np.array(
    [*combinations(range(4), 2), *combinations(range(4, 8), 2), *combinations(range(8, 11), 2), (11, 0)]
)


def share(world, n, edges):
    return SimpleGraph(world, n, *np.array(edges[world.rank :: world.size].T, np.uint32, order="C"))


def densest(world, n, edges, control):
    member, density = densest_part(share(world, n, edges), Fraction(len(edges), n), roomy(), control)
    return np.concatenate(world.allgather(member)), density


def verify(world, n, edges, member, density):
    verify_density(share(world, n, edges), member[own_vertices(world, n)], density, roomy(), Control())


@pytest.mark.parametrize("sparse", [0, 4])
def test_agrees_with_brute_force(world, monkeypatch, sparse):
    monkeypatch.setattr("mpiapp.analysis.densest.SPARSE", sparse)
    for ranks, seed in cases(world, 1, 40):
        random = np.random.default_rng(seed)
        n = int(random.integers(2, 11))
        edges = np.array(list(combinations(range(n), 2)))
        edges = random.permuted(edges[random.random(len(edges)) < random.uniform(0.1, 0.6)], axis=1)
        subsets = (np.arange(1, 1 << n)[:, None] >> np.arange(n)) & 1 == 1
        counts = subsets[:, edges].all(axis=2).sum(axis=1).tolist()
        best, _, row = max(
            (Fraction(e, s), s, i)
            for i, (e, s) in enumerate(zip(counts, subsets.sum(axis=1).tolist(), strict=True))
        )
        member, density = densest(ranks, n, edges, Control())
        assert (member.tolist(), density) == (subsets[row].tolist(), best)
        verify(ranks, n, edges, member, density)


@pytest.mark.parametrize(
    ("members", "density", "fault"),
    [
        (8, Fraction(7, 4), "density is 3/2"),
        (11, Fraction(15, 11), "denser"),
        (4, Fraction(3, 2), "larger set"),
    ],
)
def test_verifier_rejects(world, members, density, fault):
    with pytest.raises(VerificationError, match=fault):
        verify(world, 12, CLIQUES, np.arange(12) < members, density)


@pytest.mark.parametrize("width", [1, 2])
def test_a_long_thin_graph_takes_few_passes(world, monkeypatch, width):
    monkeypatch.setattr("mpiapp.flow.plan.SLICE_SECONDS", 0)  # a superstep for each step of work
    alone, ids = world.alone(), np.random.default_rng(0).permutation(30_000).reshape(-1, width)
    ends = [(ids[:-1], ids[1:]), (ids[:, :-1], ids[:, 1:])]
    edges = np.concatenate([np.stack(pair, axis=-1).reshape(-1, 2) for pair in ends])
    before = len(alone.superstep_log)
    member, density = densest(alone, ids.size, edges, Control())
    assert member.all()
    assert density == Fraction(len(edges), ids.size)
    assert len(alone.superstep_log) - before < 100


def test_a_band_takes_few_passes(world, monkeypatch):
    monkeypatch.setattr("mpiapp.flow.plan.SLICE_SECONDS", 0)
    alone, edges = world.alone(), np.column_stack(band(300_000, 0))
    before = len(alone.superstep_log)
    member, density = densest(alone, 60_000, edges, Control())
    assert member.all()
    assert density == Fraction(len(edges), 60_000)
    assert len(alone.superstep_log) - before < 300
    verify(alone, 60_000, edges, member, density)


def test_resumes_at_another_rank_count(world):
    first = Interrupter(world.alone(), stop_at_step=1)
    with pytest.raises(Stopped):
        densest(first.world, 12, CLIQUES, first)
    second = Interrupter(world, first.saved)
    member, density = densest(world, 12, CLIQUES, second)
    assert (np.flatnonzero(member).tolist(), density) == (list(range(8)), Fraction(3, 2))
    assert "cut-density" in second.resumed
