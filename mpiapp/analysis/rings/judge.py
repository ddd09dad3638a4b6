"""Which settled groups are rings. Nothing here is collective."""

import numpy as np

from mpiapp.analysis.rings.groups import Figures, Market, Settled

#: "Far denser": the members' share has at least so many times the odds of the background. As a plain ratio,
#: it would be out of reach for a ring that has a third of a small graph's edges.
_CONTRAST = 3
#: The loyal links around a ring are at most this part of its edges, or of all its links to light outsiders.
#: The hearts of generated villages have 5% to 16% of both.
_LOYAL = 0.05
#: A group that has this share of its possible edges is a ring even with many hangers-on. Those hearts have
#: less.
_TIGHT = 0.15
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
    by_degree = figures.strength / max(market.total, 1)
    # So many of the links to light outsiders would, with the members' own share, explain what those return.
    unexplained = groups.light_returns - by_degree * groups.light_links
    loyal_links = unexplained / np.maximum(share - by_degree, 1e-9)
    is_bounded = loyal_links <= _LOYAL * np.maximum(figures.arcs / 2, groups.light_links)
    fill = 2 * figures.arcs / np.square(np.maximum(figures.size, 1), dtype=np.float64)  # of two equal sides
    stands_out = share * (1 - groups.background) >= _CONTRAST * groups.background * (1 - share)
    is_dense = stands_out & (figures.lift(market.total) * fill >= 1)
    return (evidence(market, figures) > 0) & is_dense & (is_bounded | (fill >= _TIGHT))


def are_ordinary(market: Market, figures: Figures) -> np.ndarray:
    """Of all the groups that passed `are_rings`, those that are like very many others."""
    scores = evidence(market, figures)
    if len(scores) <= _MANY:
        return np.zeros(len(scores), np.bool_)
    return scores < min(_OVER_MEDIAN * np.median(scores), _SHARE_OF_BEST * scores.max())
