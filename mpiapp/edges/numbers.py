"""How a column of amounts, that is, of weights or capacities, holds its numbers.

It is int64 if every number is an integer that fits, and else float64. No integer is ever rounded: one that
the column cannot hold is missing from it. A column with a missing or negative amount comes with a fault.
"""

import numpy as np

#: In an int64 column these two stand for inf and NaN.
INFINITE, MISSING = np.iinfo(np.int64).max, np.iinfo(np.int64).min
#: A float64 holds every integer up to this, and only some of the larger ones.
FLOAT_INTEGERS = 2**53


def is_usable(amounts: np.ndarray) -> bool:
    """Whether none is missing or negative."""
    return bool(amounts.min(initial=0) >= 0)


def is_missing(amounts: np.ndarray) -> np.ndarray:
    return np.isnan(amounts) if amounts.dtype.kind == "f" else amounts == MISSING


def inexact_rows(integers: np.ndarray) -> np.ndarray:
    """The rows of an int64 column that a float64 would round."""
    if integers.min(initial=0) >= -FLOAT_INTEGERS and integers.max(initial=0) <= FLOAT_INTEGERS:
        return np.empty(0, np.int64)
    floats = integers.astype(np.float64)
    back = np.where(floats < 2.0**63, floats, 0).astype(np.int64)
    return np.flatnonzero((back != integers) & (integers != INFINITE))


def why_inexact(integer: int) -> str:
    """What a fault says about an integer that a column of floats cannot hold."""
    why = "beside decimals or integers past 2^63" if abs(integer) < 2**63 else "in 64 bits"
    return (
        f"the weight or capacity {integer} cannot be held exactly {why}; scale all values to integers "
        f"below 2^63, or spell such ones like {float(integer):.3e} to have them rounded"
    )


def as_floats(amounts: np.ndarray) -> np.ndarray:
    if amounts.dtype.kind == "f":
        return amounts
    floats = np.where(amounts == INFINITE, np.inf, amounts)
    floats[amounts == MISSING] = floats[inexact_rows(amounts)] = np.nan
    return floats


def narrowed(floats: np.ndarray) -> np.ndarray:
    """As int64, if that holds them all."""
    ordinary = floats < np.inf
    finite = np.where(ordinary, floats, 0)
    if np.abs(finite).max(initial=0) >= 2.0**63 or (np.floor(finite) != finite).any():
        return floats
    integers = finite.astype(np.int64)
    if not ordinary.all():
        integers[floats == np.inf], integers[np.isnan(floats)] = INFINITE, MISSING
    return integers
