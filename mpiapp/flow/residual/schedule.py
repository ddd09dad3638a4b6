"""Which algorithms try a residual graph, in which direction and for how long.

All is a function of the graph's `Balance`, and of the thresholds in `plan.py`.
"""

import math
from functools import lru_cache
from typing import NamedTuple

from mpiapp.flow import plan
from mpiapp.flow.problem import BACKWARD, FORWARD

_FLAT = "flat-pseudoflow"


class Balance(NamedTuple):
    """What the vertices with an excess or a deficit say about a residual graph. Those of regions add up."""

    vertices: int
    #: The pairs of neighbours, and the vertices with an excess and with a deficit.
    pairs: int
    excesses: int
    deficits: int
    #: The excess that can leave its vertex, and the deficit that can be brought to its own.
    supply: int
    demand: int
    #: How many of their arcs can carry more than one unit.
    non_unit_arcs: int
    #: How many of all arcs are thin, from a sample.
    thin_arcs: int = 0

    @property
    def is_dense(self) -> bool:
        return 2 * self.pairs > plan.DENSE * self.vertices

    @property
    def has_few_terminals(self) -> bool:
        return self.excesses + self.deficits < plan.FEW_TERMINALS_SHARE * self.vertices


def choose_direction(balance: Balance) -> int:
    """Excess that finds no deficit costs the most, so the smaller of supply and demand is the one to move.

    If they are equal, it is that at fewer vertices, which took a third of the time on a grid. But at fewer
    than a grid has on its rim, the graph is long and thin, and that would take many times as long.
    """
    if balance.demand == balance.supply:
        return BACKWARD if math.isqrt(balance.vertices) <= balance.deficits < balance.excesses else FORWARD
    return BACKWARD if balance.demand < balance.supply else FORWARD


class Attempt(NamedTuple):
    algorithm: str
    passes: float = math.inf
    #: BACKWARD to turn the graph round for this attempt.
    direction: int = FORWARD


def schedule(
    balance: Balance,
    kernel: str,
    *,
    is_rival: bool = False,
    passes: float = math.inf,
    has_short_paths: bool = False,
) -> list[Attempt]:
    """The attempts on a graph that faces its favoured direction, with about `passes` of work in all.

    No algorithm is best, and nothing tells for certain which is. So each gets a budget, and the next goes on
    from its flow with a larger one. A rival, in a race, starts with whichever is least like the first.
    """
    if kernel not in ("auto", "pseudoflow"):
        return [Attempt(kernel, passes, BACKWARD if is_rival else FORWARD)]
    order = _likeliest(balance, may_use_fifo=kernel == "auto")
    turns = [(name, direction) for direction in (FORWARD, BACKWARD) for name in order]
    if order == (_FLAT, "pseudoflow"):  # its other direction differs from it more than distances do
        turns[1:3] = turns[2], turns[1]
    turns = turns[is_rival:] + turns[:is_rival]
    attempts = _opening(balance, is_rival, has_short_paths) if kernel == "auto" else []
    return attempts + _in_turns(
        tuple((name, plan.FIRST_PASSES[name], direction) for name, direction in turns), passes
    )


@lru_cache
def _in_turns(turns: tuple[tuple[str, float, int], ...], passes: float) -> list[Attempt]:
    """Round after round of these first attempts, each round with twice the work."""
    attempts = []
    for turn, (name, first, direction) in enumerate(turns * 8):
        attempts.append(Attempt(name, min(passes, first * 2 ** (turn // 4)), direction))
        if passes < math.inf and (passes := passes - attempts[-1].passes) <= 0:
            return attempts
    return [*attempts, Attempt("push-relabel")]


def _opening(balance: Balance, is_rival: bool, has_short_paths: bool) -> list[Attempt]:
    """A short attempt that often settles a graph of its kind."""
    if has_short_paths:
        return [Attempt("search-trees", plan.FIRST_PASSES["pseudoflow"])]
    if balance.has_few_terminals and balance.is_dense and not is_rival:
        return [Attempt("shallow-search-trees", plan.SHALLOW_PASSES)]
    return [Attempt("from-leaves")] if balance.pairs <= balance.vertices else []


def _likeliest(balance: Balance, may_use_fifo: bool) -> tuple[str, str]:
    """The two algorithms that take turns. The first was the fastest on most networks of this kind."""
    moving, waiting = (balance.excesses, balance.deficits)[:: choose_direction(balance)]
    if may_use_fifo and not balance.non_unit_arcs:
        return (_FLAT, "fifo") if balance.is_dense and not balance.has_few_terminals else ("fifo", _FLAT)
    is_apart = moving + waiting < plan.TERMINAL_SHARE * balance.vertices
    is_far = is_apart or waiting < plan.FEW_DEFICITS_SHARE * balance.vertices
    has_bottleneck = moving < plan.SPREAD_EXCESS and balance.thin_arcs > plan.THIN_SHARE * 2 * balance.pairs
    if has_bottleneck or not (is_far or balance.is_dense):
        return _FLAT, "pseudoflow"
    # With excess all along a thin graph, FIFO would carry each vertex's on its own.
    if may_use_fifo and is_apart and 2 * balance.pairs <= plan.SPARSE * balance.vertices:
        return ("pseudoflow", "fifo") if moving < plan.SPREAD_EXCESS else ("fifo", _FLAT)
    return "pseudoflow", _FLAT
