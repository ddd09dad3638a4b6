"""Weights as whole numbers, so that a weighted peel is the same in any order and at any rank count."""

import math
import sys
from dataclasses import dataclass

import numpy as np

from mpiapp.bsp import World
from mpiapp.edges.chunks import INFINITE
from mpiapp.errors import InputError
from mpiapp.shards.decimals import as_integers, decimal_places

#: The weights add up to less than this, so that twice their total, and a level above it, still fit.
_BUDGET = 1 << 61


@dataclass(frozen=True)
class Unit:
    """A whole number w stands for w / 10^places / 2^bits, or for itself if the weights were integers."""

    integral: bool = True
    places: int = 0
    bits: int = 0

    def overflows(self, whole: int) -> bool:
        """Whether it stands for more than the largest float64."""
        return math.frexp(whole)[1] - self.bits > sys.float_info.max_exp

    def spell(self, whole: np.ndarray) -> np.ndarray:
        """As results store it."""
        if self.integral:
            return whole
        return np.ldexp(whole / 10.0**self.places, -self.bits)


def _exact_total(world: World, whole: np.ndarray) -> int:
    return (world.total((whole >> 32).sum()) << 32) + world.total((whole & 0xFFFFFFFF).sum(dtype=np.uint64))


def whole_weights(world: World, weights: np.ndarray, name: str) -> tuple[np.ndarray, Unit]:
    """Integers and short decimals stay exact. Other floats are rounded, each by about 2^-60 of the total.

    The unit follows from sums of integers, so it is the same at any rank count. Fingerprints are taken of the
    whole weights, so the rounding may never change.
    """
    integral = weights.dtype.kind != "f"
    if world.any((weights == (INFINITE if integral else np.inf)).any()):
        raise InputError(f"{name}: an infinite weight has no weighted core; drop such edges or --weighted")
    if (places := decimal_places(world, weights)) is not None:
        whole = as_integers(weights, places)
        if _exact_total(world, whole) < _BUDGET:
            return whole, Unit(integral, places)
        if integral:
            raise InputError(f"{name}: the weights add up to 2^61 or more, which weighted cores cannot hold")
    rough = 31 - math.frexp(max(world.allgather(float(weights.max(initial=0)))))[1]
    total = _exact_total(world, np.ceil(np.ldexp(weights, rough)).astype(np.int64))
    bits = rough + (_BUDGET // 2 // total).bit_length() - 1
    return np.rint(np.ldexp(weights, bits)).astype(np.int64), Unit(False, 0, bits)
