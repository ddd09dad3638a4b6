"""Refusing work that does not fit, before the system ends it."""

import math

from mpiapp.errors import InputError


def spell_size(size: float) -> str:
    """Rounded up, so that a need that is given back as --memory-limit is enough."""
    for unit in ("B", "KiB", "MiB", "GiB"):
        if size < 1024:
            break
        size /= 1024
    else:
        unit = "TiB"
    return f"{math.ceil(10 * size) / 10:g} {unit}"


def refuse_unless_fits(needed: int, limit: int, what: str) -> None:
    if needed > limit:
        raise InputError(
            f"{what} needs about {spell_size(needed)} of memory on one rank, and the limit is "
            f"{spell_size(limit)}; use more ranks, on more nodes, or raise --memory-limit"
        )
