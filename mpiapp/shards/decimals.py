"""Short decimals, such as money, as exact whole numbers."""

import numpy as np

from mpiapp.bsp import World
from mpiapp.edges.chunks import INFINITE

_MOST_PLACES = 18
#: Below this, a float times a power of ten rounds to the decimal that the float was read from.
_EXACT = 2.0**51
_STRETCH = 1 << 16


def decimal_places(world: World, weights: np.ndarray) -> int | None:
    """The fewest decimal places that spell every finite weight on every rank; None if they are not short."""
    places, largest = 0, 0.0
    if weights.dtype.kind == "f":
        for start in range(0, len(weights), _STRETCH):
            part = weights[start : start + _STRETCH]
            part = part[np.isfinite(part)]
            largest = max(largest, float(part.max(initial=0)))
            while places <= _MOST_PLACES and largest * 10.0**places < _EXACT:
                if (np.rint(part * 10.0**places) / 10.0**places == part).all():
                    break
                places += 1
            else:
                break
    places, largest = map(max, zip(*world.allgather((places, largest)), strict=True))
    return places if places <= _MOST_PLACES and largest * 10.0**places < _EXACT else None


def as_integers(weights: np.ndarray, places: int) -> np.ndarray:
    """The weights in units of the last decimal place, as int64, with `INFINITE` for inf."""
    if weights.dtype.kind != "f":
        return weights
    infinite = np.isinf(weights)
    whole = np.rint(np.where(infinite, 0, weights) * 10.0**places).astype(np.int64)
    whole[infinite] = INFINITE
    return whole
