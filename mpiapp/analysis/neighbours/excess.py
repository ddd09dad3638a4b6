"""The share of a vertex's neighbours that an honest audience does not explain.

Honest audiences differ: the only shop of a village has lighter buyers than its peers, at every level. So an
honest vertex has its peers' share of each level d, times d^-t, for some *tilt* t of 0 or more. Throwaway
accounts are another matter. They add a heap at the first few levels, and leave the others in proportion.

Both accounts are fitted by maximum likelihood. The *excess* is the heap's share of the neighbours. The
*evidence* is the log-likelihood that the heap gains over the best honest audience.
"""

import math
from typing import NamedTuple

import numpy as np

from mpiapp.analysis.neighbours.early import ALWAYS_EARLY, CUTS, EVER_EARLY, LOG_LEVELS
from mpiapp.jit import inline, kernel

#: A shop that everybody uses has the tilt 1, since its peers meet each buyer in proportion to the degree.
#: Without a last one, a shop of nothing but throwaway accounts would pass as honest.
TILTS = np.linspace(0, 1.5, 31)
#: The heap ends at the last bin that holds this part of it.
_NOTABLE = 0.1


class Audiences(NamedTuple):
    """The honest audiences of each group of peers. The first tilt is none."""

    #: By group, tilt and bin, the share of the neighbours, and its logarithm.
    shares: np.ndarray
    log_shares: np.ndarray
    #: By group and tilt, minus the logarithm of the tilt's prior odds.
    costs: np.ndarray
    #: By group, the bins that may hold a heap.
    early_bins: np.ndarray

    @classmethod
    def around(cls, usual: np.ndarray, mean_tilt: np.ndarray) -> "Audiences":
        """From each group's usual shares. Tilts are taken to be exponentially distributed."""
        shares = usual[:, None] * np.exp(-TILTS[:, None] * LOG_LEVELS)
        shares /= shares.sum(axis=2, keepdims=True)
        # The later bins count only within the lightest third, or ordinary customers would be early.
        early_bins = np.clip((usual.cumsum(axis=1) < 1 / 3).sum(axis=1), ALWAYS_EARLY, EVER_EARLY)
        return cls(shares, np.log(shares), TILTS / mean_tilt[:, None], early_bins)


class Fit(NamedTuple):
    excess: np.ndarray
    evidence: np.ndarray
    #: The bin at which the heap ends.
    last_bin: np.ndarray


def fit(audiences: Audiences, group: np.ndarray, core: np.ndarray, counts: np.ndarray) -> Fit:
    """For vertices with these groups, core numbers and neighbours in each bin."""
    # A later bin counts only for a vertex that outlasts it. Else a ring's shops would have early buyers.
    early_bins = np.clip(np.searchsorted(CUTS, core), ALWAYS_EARLY, audiences.early_bins[group])
    fitted = Fit(np.zeros(len(group)), np.zeros(len(group)), np.zeros(len(group), np.uint8))
    _fit(audiences, group, early_bins, counts, fitted)
    return fitted


@inline
def _heap(counts: np.ndarray, degree: int, shares: np.ndarray, early_bins: int) -> tuple[float, float]:
    """The likeliest number of honest neighbours, and the log-likelihood that the heap gains.

    The heap takes the bins that stand two standard errors above the audience. Each one lowers the audience,
    which is fitted to the other bins, and may so uncover more. With every bin that luck puts above it, a
    viral shop's heap would come out some points too large.
    """
    heaped, rest, rest_share, gain = 0, degree, 1.0, 0.0
    while True:
        before = heaped
        for at in range(early_bins):
            expected = rest / rest_share * shares[at]
            if not heaped >> at & 1 and counts[at] > expected + 2 * math.sqrt(expected):
                heaped, rest, rest_share = heaped | 1 << at, rest - counts[at], rest_share - shares[at]
                gain += counts[at] * math.log(counts[at] / (degree * shares[at]))
        if heaped == before:
            honest = rest / rest_share
            return honest, gain + (rest * math.log(honest / degree) if heaped and rest else 0.0)


@kernel
def _fit(
    audiences: Audiences, groups: np.ndarray, early_bins: np.ndarray, table: np.ndarray, fitted: Fit
) -> None:
    for row in range(len(groups)):
        group, counts, degree = groups[row], table[row], 0
        for count in counts:
            degree += count
        best_alone = best_heaped = -math.inf
        best_tilt, best_honest = 0, 0.0
        for tilt in range(audiences.costs.shape[1]):
            honest, gain = _heap(counts, degree, audiences.shares[group, tilt], early_bins[row])
            alone = -audiences.costs[group, tilt]
            for at in range(len(counts)):
                alone += counts[at] * audiences.log_shares[group, tilt, at]
            if alone + gain > best_heaped:
                best_heaped, best_tilt, best_honest = alone + gain, tilt, honest
            elif alone <= best_alone:
                # Both are past a peak. A later one comes only from a bin that just passes the two standard
                # errors, which lifts the log-likelihood by 2 and is no reason for a lighter audience.
                break
            best_alone = max(best_alone, alone)
            if tilt == 0 and honest == degree:
                break  # no bin stands out even among the peers
        fitted.excess[row], fitted.evidence[row] = 1 - best_honest / degree, best_heaped - best_alone
        for at in range(early_bins[row]):
            surplus = counts[at] - best_honest * audiences.shares[group, best_tilt, at]
            if surplus > _NOTABLE * (degree - best_honest):
                fitted.last_bin[row] = at
