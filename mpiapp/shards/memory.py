"""Refusing work that does not fit, before the system ends it."""

import math

from mpiapp.errors import InputError


def spell_size(size: float) -> str:
    """Rounded up, so that a need that is given back as --memory-limit is enough."""
    power = min(4, max(0, int(size).bit_length() - 1) // 10)
    return f"{math.ceil(10 * size / 1024**power) / 10:g} {('bytes', 'KiB', 'MiB', 'GiB', 'TiB')[power]}"


def refuse_unless_fits(needed: int, limit: int, what: str, *, spreads: bool = True) -> None:
    """More ranks are advised only for work that `spreads` over them."""
    if needed > limit:
        advice = "use more ranks, on more nodes, or " if spreads else ""
        raise InputError(
            f"{what} needs about {spell_size(needed)} of memory on one rank, and the limit is "
            f"{spell_size(limit)}; {advice}raise --memory-limit"
        )
