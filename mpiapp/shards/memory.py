"""Refusing work that does not fit, before the system ends it."""

from mpiapp.errors import InputError


def spell_size(size: float) -> str:
    for unit in ("bytes", "KiB", "MiB", "GiB"):
        if size < 1024:
            return f"{size:.4g} {unit}"
        size /= 1024
    return f"{size:.4g} TiB"


def refuse_unless_fits(needed: int, limit: int, what: str) -> None:
    if needed > limit:
        raise InputError(
            f"{what} needs about {spell_size(needed)} of memory on one rank, and the limit is "
            f"{spell_size(limit)}; use more ranks, on more nodes, or raise --memory-limit"
        )
