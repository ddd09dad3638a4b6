"""Which settled groups are rings. Nothing here is collective."""

import numpy as np

from mpiapp.analysis.rings.groups import Figures, Market, Settled

#: "Far denser": the members' share is at least so many times the background.
_CONTRAST = 3
#: Where more groups than this pass, the graph has close groups by nature, as friends and web sites are.
_MANY = 50
#: There a ring needs so many times the median group's evidence, or this share of the best one's. The second
#: keeps many rings that are all alike.
_OVER_MEDIAN, _SHARE_OF_BEST = 30, 0.1


def evidence(market: Market, figures: Figures) -> np.ndarray:
    """By group, minus the logarithm of how many groups as dense and as large luck is expected to give.

    Chernoff's bound gives the chance for one set of vertices, and there are at most (e n / k)^k sets of k.
    """
    lift, size = np.maximum(figures.lift(market.total), 1), np.maximum(figures.size, 1)
    return figures.arcs / 2 * (np.log(lift) - 1 + 1 / lift) - size * (1 + np.log(market.vertices / size))


def are_rings(market: Market, groups: Settled) -> np.ndarray:
    """By group, whether it is beyond luck, far denser than its surroundings, and sharply bounded.

    The heart of an honest community fades out: its light buyers are as loyal as its members, and many. And
    a whole region is loosely knit, so the fewer of its possible edges a group has, the more lift it needs.
    """
    figures, share = groups.figures, groups.figures.share()
    loyal_links = groups.light_returns / np.maximum(share, 1e-9)
    is_bounded = (_CONTRAST * loyal_links <= groups.light_links) | (2 * loyal_links <= figures.size)
    fill = 2 * figures.arcs / np.square(np.maximum(figures.size, 1), dtype=np.float64)  # of two equal sides
    is_dense = (share >= _CONTRAST * groups.background) & (figures.lift(market.total) * fill >= 1)
    return (evidence(market, figures) > 0) & is_dense & is_bounded


def are_ordinary(market: Market, figures: Figures) -> np.ndarray:
    """Of all the groups that passed `are_rings`, those that are like very many others."""
    scores = evidence(market, figures)
    if len(scores) <= _MANY:
        return np.zeros(len(scores), np.bool_)
    return scores < min(_OVER_MEDIAN * np.median(scores), _SHARE_OF_BEST * scores.max())
