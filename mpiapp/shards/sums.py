"""Sums that neither overflow nor round, and so are the same at any rank count."""

from fractions import Fraction

import numpy as np

from mpiapp.bsp import World
from mpiapp.edges.numbers import INFINITE
from mpiapp.jit import kernel

#: Values added in one call of a kernel, whose 64-bit totals take 32 bits from each.
_RUN = 1 << 30


@kernel
def _add_integers(values: np.ndarray) -> tuple[int, int]:
    """The sums of the high and of the low 32 bits."""
    high = low = 0
    for i in range(len(values)):
        high += values[i] >> 32
        low += values[i] & 0xFFFFFFFF
    return high, low


@kernel
def _add_by_exponent(words: np.ndarray, halves: np.ndarray) -> None:
    """Add each float's significand to the row of its exponent, in which one is worth 2^(row - 1075)."""
    for i in range(len(words)):
        exponent = (words[i] >> 52) & 0x7FF
        halves[max(exponent, 1), 0] += ((words[i] >> 32) & 0xFFFFF) | (min(exponent, 1) << 20)
        halves[max(exponent, 1), 1] += words[i] & 0xFFFFFFFF


def _runs(values: np.ndarray) -> list[np.ndarray]:
    values = np.ascontiguousarray(values)
    return [values[start : start + _RUN] for start in range(0, len(values), _RUN)]


def integer_sum(world: World, values: np.ndarray) -> int:
    """The sum of int64 values over all ranks."""
    return world.total(sum((high << 32) + low for high, low in map(_add_integers, _runs(values))))


def exact_sum(world: World, values: np.ndarray) -> Fraction:
    """The sum over all ranks of int64 values, or of float64 values that are finite and not negative."""
    if values.dtype == np.int64:
        return Fraction(integer_sum(world, values))
    total = 0
    for run in _runs(values):
        halves = np.zeros((2048, 2), np.int64)
        _add_by_exponent(run.view(np.int64), halves)
        total += sum(((high << 32) + low) << row for row, (high, low) in enumerate(halves.tolist()))
    return Fraction(world.total(total), 1 << 1075)


def is_infinite(capacities: np.ndarray) -> np.ndarray:
    return capacities == (INFINITE if capacities.dtype == np.int64 else np.inf)


def total_capacity(world: World, capacities: np.ndarray) -> Fraction | None:
    """The exact sum over all ranks; None if it is infinite."""
    return None if world.any(np.count_nonzero(is_infinite(capacities)) > 0) else exact_sum(world, capacities)
