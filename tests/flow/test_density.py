"""The densest subgraph and its verifier, against all subsets."""

from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest

from mpiapp.control import Control
from mpiapp.errors import Stopped, VerificationError
from mpiapp.flow.columns import own_vertices
from mpiapp.flow.density import densest_part
from mpiapp.flow.verify import verify_density
from tests.flow.support import Interrupter, cases, roomy

#: Two cliques on four vertices, a triangle, and a vertex that hangs from the first clique.
CLIQUES = np.array(
    [*combinations(range(4), 2), *combinations(range(4, 8), 2), *combinations(range(8, 11), 2), (11, 0)]
)


def share(world, edges):
    return tuple(np.array(edges[world.rank :: world.size].T, np.uint32, order="C"))


def densest(world, n, edges, control):
    member, density = densest_part(
        world, n, *share(world, edges), roomy(), control, at_least=Fraction(len(edges), n)
    )
    return np.concatenate(world.everyone(member)), density


def verify(world, n, edges, member, density):
    verify_density(
        world, n, *share(world, edges), member[own_vertices(world, n)], density, roomy(), Control()
    )


def test_agrees_with_brute_force(world):
    for ranks, seed in cases(world, 2, 60):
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


def test_resumes_at_another_rank_count(world):
    first = Interrupter(world.alone(), stop_at_step=1)
    with pytest.raises(Stopped):
        densest(first.world, 12, CLIQUES, first)
    second = Interrupter(world, first.saved)
    member, density = densest(world, 12, CLIQUES, second)
    assert (np.flatnonzero(member).tolist(), density) == (list(range(8)), Fraction(3, 2))
    assert "cut-density" in second.resumed
