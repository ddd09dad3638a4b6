"""Weights and capacities as fixed-point integers, whose sums are the same in any order and on any ranks.

Integers and short decimals, such as money, lose nothing. Other floats are rounded to multiples of a power
of two. Each algorithm chooses that power, and which way to round, to suit its proof.
"""

import sys
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

import numpy as np

from mpiapp.bsp import World
from mpiapp.edges.numbers import INFINITE

_MOST_PLACES = 18
#: Below this, a float times a power of ten rounds to the decimal that the float was read from.
_EXACT = 2.0**51
#: Floats are taken so many at a time. They stay in the cache, and long decimals are found out early.
_STRETCH = 1 << 16


@dataclass(frozen=True)
class Scale:
    """What the integer 1 stands for."""

    #: For integers and short decimals, it is 10^-places.
    places: int | None = None
    #: For other floats, it is 2^exponent.
    exponent: int = 0

    def floats(self, integers: np.ndarray) -> np.ndarray:
        """The numbers that these integers stand for."""
        return np.ldexp(integers, self.exponent) if self.places is None else integers / 10.0**self.places


def _decimal_places(world: World, values: np.ndarray) -> int | None:
    """The fewest decimal places that spell every finite value on every rank; None if they are not short."""
    places, largest = 0, 0.0

    def is_short() -> bool:
        return places <= _MOST_PLACES and largest * 10.0**places < _EXACT

    for start in range(0, len(values), _STRETCH):
        part = values[start : start + _STRETCH]
        part = part[np.isfinite(part)]
        largest = max(largest, float(part.max(initial=0)))
        while is_short() and (np.rint(part * 10.0**places) / 10.0**places != part).any():
            places += 1
        if not is_short():
            break
    places, largest = map(max, zip(*world.allgather((places, largest)), strict=True))
    return places if is_short() else None


def without_loss(world: World, values: np.ndarray) -> tuple[np.ndarray, Scale] | None:
    """Integers or short decimals as int64, with `INFINITE` for inf; None for other floats. Collective."""
    if values.dtype == np.int64:
        return values, Scale(places=0)
    if (places := _decimal_places(world, values)) is None:
        return None
    world.reserve(8 * len(values), "making the decimals integers")
    integers = np.empty(len(values), np.int64)
    for start in range(0, len(values), _STRETCH):
        rows = slice(start, start + _STRETCH)
        infinite = np.isinf(values[rows])
        integers[rows] = np.rint(np.where(infinite, 0, values[rows]) * 10.0**places)
        integers[rows][infinite] = INFINITE
    return integers, Scale(places)


def rounded(values: np.ndarray, exponent: int, rounding: np.ufunc) -> np.ndarray:
    """Floats in units of 2^exponent, rounded by `np.floor`, `np.rint` or `np.ceil`, and clipped at 2^62."""
    with np.errstate(over="ignore", under="ignore"):
        units = np.ldexp(values, -exponent)
    return rounding(np.minimum(units, 2.0**62, out=units), out=units).astype(np.int64)


def reported(value: Fraction, scale: Scale, dtype: np.dtype) -> tuple[int | float, str] | None:
    """A total of `dtype` values as a number and as text, or None if the type cannot hold it."""
    if dtype == np.int64:
        return (int(value), str(value)) if value <= INFINITE else None
    if value > sys.float_info.max:
        return None
    if scale.places is None:
        # Past 2^53 the nearest float is another integer, so an integer is spelled from the sum itself.
        return float(value), str(value) if value.denominator == 1 else repr(float(value))
    text = f"{Decimal(f'{value * 10**scale.places}e-{scale.places}'):f}"
    return float(value), text.rstrip("0").rstrip(".") if scale.places else text
