"""A vertex's peers, which have its family and about its degree, and what is usual among them.

All that is learnt from peers is a quantile or a trimmed mean, so that the frauds among them hardly move it.
"""

from itertools import pairwise
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from mpiapp.analysis.neighbours.early import LOG_LEVELS
from mpiapp.analysis.neighbours.excess import Audiences, fit
from mpiapp.bsp import World
from mpiapp.shards.ordering import run_starts, sum_by_key

#: Degrees are pooled until there are so many peers, so that a few dozen frauds are still a minority.
_LEAST_PEERS = 128
#: How far peers differ is read below so many of a group, or below this share if that is more.
_OUTLIERS, _OUTLYING_SHARE = 64, 0.02
#: No bin's share is taken to be under this, since the peers may show none at all. Nor is the mean tilt.
_LEAST_SHARE, _LEAST_TILT = 1e-3, 0.025
#: A peer's key has its degree's class in so many low bits, under its family.
_CLASS_BITS = 8


class Groups(NamedTuple):
    """By group of peers. A family's groups are next to each other."""

    size: np.ndarray
    family: np.ndarray


class Peers(NamedTuple):
    audiences: Audiences
    #: By group, how far honest heaps go beyond luck: the correlation between two neighbours of one vertex.
    spread: np.ndarray


def group_peers(world: World, family: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, Groups]:
    """Each vertex's group, and the groups. A family's classes are pooled from the top down. Collective."""
    keys = family.astype(np.int64) << _CLASS_BITS | classes
    met, counts = map(world.allgatherv, sum_by_key(world, [keys], np.ones(len(keys), np.int64)))
    starts = run_starts([met >> _CLASS_BITS])
    for first, end in pairwise([*np.flatnonzero(starts), len(met)]):
        left, pooled = counts[first:end].sum(), 0
        for at in range(end - 1, first, -1):
            left, pooled = left - counts[at], pooled + counts[at]
            if min(left, pooled) >= _LEAST_PEERS:
                starts[at], pooled = True, 0
    groups = np.cumsum(starts) - 1
    return groups[np.searchsorted(met, keys)], Groups(np.bincount(groups, counts), met[starts] >> _CLASS_BITS)


def learn(groups: Groups, group: np.ndarray, core: np.ndarray, counts: np.ndarray) -> Peers:
    """From a sample of the peers that is sorted by group, and has some of each."""
    count, degree = len(groups.size), counts.sum(axis=1)
    ends = np.searchsorted(group, np.arange(count + 1))
    levels = np.maximum(0.5, 1 - np.maximum(_OUTLYING_SHARE, _OUTLIERS / groups.size))
    usual, mean_tilt, spread = np.zeros((count, len(LOG_LEVELS))), np.zeros(count), np.zeros(count)
    for first, end in pairwise([*np.flatnonzero(run_starts([groups.family])), count]):
        family = _pooled(counts[ends[first] : ends[end]])
        for at in range(first, end):
            typical = _without_rings(counts[ends[at] : ends[at + 1]], family)
            usual[at] = _usual_shares(typical)
            mean_tilt[at] = _mean_tilt(typical, usual[at], max(0.75, levels[at]))

    audiences = Audiences.around(usual, mean_tilt)
    evidence = fit(audiences, group, core, counts).evidence
    for at, level in enumerate(levels):
        # Luck gives about an exponential evidence, times 1 + degree x spread (Efron's empirical null).
        # Each peer says which spread would put it at the quantile.
        rows = slice(ends[at], ends[at + 1])
        spread[at] = np.quantile((evidence[rows] / -np.log(1 - level) - 1) / degree[rows], level)
    return Peers(audiences, np.maximum(spread, 0))


def _weight(counts: np.ndarray) -> np.ndarray:
    """How heavy an audience is: the mean logarithm of its levels."""
    return (counts * LOG_LEVELS).sum(axis=-1) / counts.sum(axis=-1)


def _variance(counts: np.ndarray) -> float:
    return float(np.average(np.square(LOG_LEVELS - _weight(counts)), weights=counts))


def _pooled(counts: np.ndarray) -> np.ndarray:
    """A family's neighbours in each bin, without its lightest fifth if the sum is as light as they are.

    Else one huge fraud could outweigh the family, and all the honest peers would pass for a ring's shops.
    """
    weights, pooled = _weight(counts), counts.sum(axis=0)
    least = np.sort(weights)[len(weights) // 5]
    return pooled if _weight(pooled) >= least else counts[weights >= least].sum(axis=0)


def _without_rings(counts: np.ndarray, family: np.ndarray) -> np.ndarray:
    """A ring's shops have only heavy buyers, and may be most of a group. The whole family outweighs them."""
    margin = np.sqrt(_variance(family)) * (0.5 + 2 / np.sqrt(counts.sum(axis=1)))  # two errors for luck
    typical = counts[_weight(counts) <= _weight(family) + margin]
    return typical if len(typical) else counts


def _usual_shares(counts: np.ndarray) -> np.ndarray:
    """The mean over the peers, without the fifths that have the lightest and the heaviest audiences."""
    trimmed = len(counts) // 5
    middle = counts[np.argsort(_weight(counts), kind="stable")[trimmed : len(counts) - trimmed]]
    shares = (middle / middle.sum(axis=1, keepdims=True)).mean(axis=0) + _LEAST_SHARE
    return shares / shares.sum()


def _mean_tilt(counts: np.ndarray, usual: np.ndarray, level: float) -> float:
    """The size of the peers' own tilts, beyond what luck gives. It is read at this quantile."""
    variance = _variance(usual)
    tilts = np.maximum(_weight(usual) - _weight(counts), 0) / variance
    said = np.square(tilts / NormalDist().inv_cdf(level)) - 1 / (variance * counts.sum(axis=1))
    return float(np.sqrt(max(np.quantile(said, level), _LEAST_TILT**2)))
