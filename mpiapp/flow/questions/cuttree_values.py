"""Exact arithmetic for a cut tree, in Python's integers where 64 bits are too few. All is collective."""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from mpiapp.bsp import World
from mpiapp.control import Control
from mpiapp.errors import VerificationError
from mpiapp.flow.capacities.scaling import BUDGET_BITS, cut_rows
from mpiapp.flow.problem import Arcs, FlowProblem, FlowSettings
from mpiapp.flow.questions.stages import Unsaved
from mpiapp.flow.solve import solve
from mpiapp.jit import kernel
from mpiapp.shards.fixed_point import Scale, without_loss

#: Long integers are added up in digits of this many bits, which leaves room for a digit from every edge.
_DIGIT_BITS = 24
#: So many sums become Python integers at a time.
_PIECE = 1 << 12
_PURPOSE = "adding up the cuts of the tree"


def _shifted(world: World, capacities: np.ndarray) -> tuple[np.ndarray, np.ndarray, Scale, Fraction]:
    """Finite capacities as int64s and the bits to shift each up by; their scale, and what 1 stands for."""
    if (exact := without_loss(world, capacities)) is not None:
        return exact[0], np.zeros(1, np.int32), exact[1], Fraction(1, 10 ** (exact[1].places or 0))
    world.reserve(32 * len(capacities), _PURPOSE)
    fractions, exponents = np.frexp(capacities)
    least = -world.maximum(-int(exponents.min(initial=0)))
    leading = np.ldexp(fractions, 53).astype(np.int64)
    return leading, exponents - least, Scale(exponent=least - 53), Fraction(2) ** (least - 53)


def _bits(world: World, leading: np.ndarray, shifts: np.ndarray) -> int:
    """No capacity has more."""
    return world.maximum(int(leading.max(initial=0)).bit_length() + int(shifts.max(initial=0)))


def _integer_bytes(bits: int) -> int:
    """Of a Python integer in an array."""
    return 48 + bits // 7


def exact_units(world: World, capacities: np.ndarray) -> np.ndarray:
    """Finite capacities as integers of any length."""
    leading, shifts, *_ = _shifted(world, capacities)
    world.reserve(2 * _integer_bytes(_bits(world, leading, shifts)) * len(leading), _PURPOSE)
    return leading.astype(object) << shifts.astype(object)


@kernel
def _common_ancestors(
    parent: np.ndarray, depth: np.ndarray, jump: np.ndarray, ends: tuple, found: np.ndarray
) -> None:
    """For each pair of ends, the lowest vertex above both. `jump` is as `_rooted_order` leaves it."""
    for i in range(len(found)):
        u, v = ends[0][i], ends[1][i]
        if depth[u] < depth[v]:
            u, v = v, u
        while depth[u] > depth[v]:
            u = jump[u] if depth[jump[u]] >= depth[v] else parent[u]
        while u != v:
            u, v = (jump[u], jump[v]) if jump[u] != jump[v] else (parent[u], parent[v])
        found[i] = u


@kernel
def _rooted_order(
    parent: np.ndarray, children: np.ndarray, order: np.ndarray, depth: np.ndarray, jump: np.ndarray
) -> bool:
    """Order the vertices with each before its parent. Returns whether they are one tree.

    `children` counts them, the root among its own, and is used up. `jump` gets an ancestor of each vertex,
    such that any other is a logarithmic number of steps away (Myers 1983).
    """
    end = 0
    for v in range(len(parent)):
        if children[v] == 0:
            order[end] = v
            end += 1
    start = 0
    while start < end:
        above = parent[order[start]]
        children[above] -= 1
        if children[above] == 0:
            order[end] = above
            end += 1
        start += 1
    if end != len(parent) - 1:
        return False
    for v in range(len(parent)):
        if children[v]:
            order[end], depth[v], jump[v] = v, 0, v
    for i in range(end - 1, -1, -1):
        v = order[i]
        above = parent[v]
        far = jump[above]
        depth[v] = depth[above] + 1
        jump[v] = jump[far] if depth[above] - depth[far] == depth[far] - depth[jump[far]] else above
    return True


@kernel
def _add_to_parents(parent: np.ndarray, order: np.ndarray, amounts: np.ndarray) -> None:
    for i in range(len(order) - 1):
        amounts[parent[order[i]]] += amounts[order[i]]


def tree_cuts(world: World, parent: np.ndarray, edges: Arcs) -> tuple[np.ndarray, Scale, Fraction]:
    """For each vertex, the capacity between its subtree and the rest, in `exact_units`; and their scale.

    An edge leaves the subtrees that hold one of its ends, but not the lowest vertex above both.
    """
    leading, shifts, scale, one = _shifted(world, edges.capacities)
    bits = _bits(world, leading, shifts)
    world.reserve(36 * len(leading) + (28 + _integer_bytes(bits)) * len(parent), _PURPOSE, spreads=False)
    order, depth, jump = np.empty((3, len(parent)), np.uint32)
    if not _rooted_order(parent, np.bincount(parent, minlength=len(parent)), order, depth, jump):
        raise VerificationError("its edges are not one tree")
    above = np.empty_like(edges.tails)
    _common_ancestors(parent, depth, jump, (edges.tails, edges.heads), above)
    totals = np.zeros(len(parent), object)
    for shift in range(0, bits, _DIGIT_BITS):
        digits = leading >> np.clip(shift - shifts, 0, 63)
        digits <<= np.clip(shifts - shift, 0, _DIGIT_BITS)
        digits &= (1 << _DIGIT_BITS) - 1
        sums = np.zeros(len(parent), np.int64)
        for ends, times in ((edges.tails, 1), (edges.heads, 1), (above, -2)):
            np.add.at(sums, ends, times * digits)
        _add_to_parents(parent, order, world.reduce(sums))
        for start in range(0, len(parent), _PIECE):
            totals[start : start + _PIECE] += sums[start : start + _PIECE].astype(object) << shift
    return totals, scale, one


def exact_side(
    world: World, problem: FlowProblem, settings: FlowSettings, control: Control
) -> tuple[np.ndarray, int]:
    """The source side of a minimum cut, for integers of any length. The value is given as 0.

    Each arc's opposite is half of this rank's arcs away. Rounds send what the leading bits allow, as in
    `capacities/scaling.py`. Their flows are too long for a checkpoint, so a stop loses this cut.
    """
    # A round holds several columns of integers that are as long as the capacities.
    bits = world.maximum(int(problem.capacities.max(initial=0)).bit_length())
    world.reserve(4 * _integer_bytes(bits) * len(problem.tails), "a cut in integers of any length")
    room, half = problem.capacities.astype(object), len(problem.tails) // 2
    bound = world.total(room[problem.tails == problem.sources[0]].sum())
    while True:
        clipped = np.minimum(room, np.array(bound + 1, object))
        shift = max(0, world.total(clipped.sum()).bit_length() - BUDGET_BITS)
        leading = replace(problem, capacities=(clipped >> shift).astype(np.int64))
        cut = solve(world, leading, settings, Unsaved(control), flows=shift > 0)
        if cut.flows is None:
            return cut.source_side, 0
        room = room + ((np.roll(cut.flows, half) - cut.flows).astype(object) << shift)
        bound = world.total(room[cut_rows(world, leading, cut, settings)].sum())
