"""Which settled groups are rings. Nothing here is collective."""

import numpy as np

from mpiapp.analysis.rings.groups import Figures, Market

#: "Far denser": the members' share is at least so many times the background.
CONTRAST = 3


def evidence(market: Market, figures: Figures) -> np.ndarray:
    """By group, minus the logarithm of how many groups as dense and as large luck is expected to give.

    Chernoff's bound gives the chance for one set of vertices, and there are at most (e n / k)^k sets of k.
    """
    lift, size = np.maximum(figures.lift(market.total), 1), np.maximum(figures.size, 1)
    return figures.arcs / 2 * (np.log(lift) - 1 + 1 / lift) - size * (1 + np.log(market.vertices / size))


def stands_out(market: Market, figures: Figures, background: np.ndarray) -> np.ndarray:
    return (evidence(market, figures) > 0) & (figures.share() >= CONTRAST * background)


def has_an_edge(figures: Figures, light: np.ndarray) -> np.ndarray:
    links, returns = light
    alike = returns / np.maximum(figures.share(), 1e-9)
    return (CONTRAST * alike <= links) | (2 * alike <= figures.size)
