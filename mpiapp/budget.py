"""A rank's memory budget. A step reserves what it will take before it allocates, or the job is refused.

What the rank holds already is measured, never estimated, so a step states only its own need: the most that
it adds until the next reservation. Work in pieces reserves nothing, and sizes its pieces by `Budget.rows`.
docs/memory.md has the promise that this keeps.
"""

import ctypes
import functools
import math
import mmap
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import NamedTuple

from mpiapp.errors import InputError

#: Bytes. Growth up to this is not measured: imports and buffers would outweigh the graph.
UNMEASURED = 32 << 20
#: A piece of work takes at most this share of the limit.
_PIECE_SHARE = 1 / 32
#: The system may round a step's arrays up to huge pages, so two of those are kept free.
_ROUNDING = 4 << 20
#: Bytes. This near the limit, allocators may no longer keep freed arrays, which they do for speed.
_NEAR = 256 << 20
#: A refusal adds this share to what was measured, which differs a little from run to run.
_MARGIN = 1 / 32
#: Seconds in which a process cannot grow by half of UNMEASURED. Looking again sooner only slows small jobs.
_MOMENT = 1e-3
_NO_LIMIT = 1 << 62

#: The bytes that loading and compiling kernels has added to this process.
_code_bytes = 0


class OverBudget(InputError):
    """A step does not fit. `need` is the limit at which it would."""

    need = 0


class Rates(NamedTuple):
    """About what a whole command takes on a rank, in bytes for each of its records and of its vertices."""

    record: int = 16
    vertex: int = 24


def spell_size(size: float) -> str:
    """Rounded up, so that a need that is given back as --memory-limit is enough."""
    power = min(4, max(0, int(size).bit_length() - 1) // 10)
    return f"{math.ceil(10 * size / 1024**power) / 10:g} {('bytes', 'KiB', 'MiB', 'GiB', 'TiB')[power]}"


def over_budget(
    total: int, limit: int, purpose: str, *, spreads: bool = True, foreseen: int = 0
) -> OverBudget:
    """`total` includes what is held already. More ranks are advised only for work that `spreads`."""
    advice = "use more ranks, on more nodes, or " if spreads else ""
    need = spell_size(max(total * (1 + _MARGIN), foreseen))
    refusal = OverBudget(
        f"{purpose}{', with what follows,' * (foreseen > total)} needs about {need} of memory on one "
        f"rank, and the limit is {spell_size(limit)}; {advice}raise --memory-limit"
    )
    refusal.need = total
    return refusal


def refuse_unless_fits(total: int, limit: int, purpose: str, *, spreads: bool = True) -> None:
    if total > limit:
        raise over_budget(total, limit, purpose, spreads=spreads)


@functools.cache
def _statm(process: int) -> int | None:
    """A descriptor that stays open, since opening takes longer than reading. A forked child needs its own."""
    try:
        return os.open("/proc/self/statm", os.O_RDONLY)
    except OSError:
        return None


def _data_bytes() -> int:
    """This process's resident memory, less its code and its files; 0 where the system does not tell."""
    if (descriptor := _statm(os.getpid())) is None:
        return 0
    _, resident, of_files, _ = os.pread(descriptor, 128, 0).split(None, 3)
    return (int(resident) - int(of_files)) * mmap.PAGESIZE - _code_bytes


@contextmanager
def loading_code() -> Iterator[None]:
    """What the process gains in this block is part of an idle process, and no budget is charged for it."""
    global _code_bytes
    before = _data_bytes()
    try:
        yield
    finally:
        _code_bytes += _data_bytes() - before


def _return_freed_memory() -> None:
    """Give the system what the allocators have kept, and from now on each large array once it is freed."""
    libc = ctypes.CDLL(None)
    if hasattr(libc, "malloc_trim"):  # Only glibc keeps large arrays.
        trim_threshold, mmap_threshold = -1, -3
        libc.mallopt(mmap_threshold, 1 << 20)
        libc.mallopt(trim_threshold, 4 << 20)
        libc.malloc_trim(0)
    if arrow := sys.modules.get("pyarrow"):
        arrow.default_memory_pool().release_unused()
        arrow.set_memory_pool(arrow.system_memory_pool())


class Budget:
    """The bytes that this rank may add to what it holds now. No method is collective: see `World.reserve`."""

    def __init__(self, limit: int = _NO_LIMIT, held: int = 0) -> None:
        """`held` are bytes that the rank has already and that count, such as those of a loaded graph."""
        self.limit = limit
        self._idle = _data_bytes() - held if limit < _NO_LIMIT else 0
        #: The bytes that were last seen in use, and until when they count as known. No limit needs no look.
        self._seen = (held, perf_counter() + _MOMENT) if limit < _NO_LIMIT else (-math.inf, math.inf)
        #: What the command takes, and so what the whole job is foreseen to. That never refuses a job. It
        #: only lets a refusal name a limit that will do for later steps too.
        self.rates, self.foreseen = Rates(), 0

    def whole_job(self, records: float, vertices: float, id_bytes: float) -> int:
        """The forecast for a rank with so much of a graph."""
        return int(self.rates.record * records + self.rates.vertex * vertices + id_bytes)

    def held(self, need: int = 0) -> int:
        """The bytes in use, which are measured with care if `need` more would come near the limit."""
        seen, until = self._seen
        if seen + need <= UNMEASURED // 2 and perf_counter() < until:
            return 0
        held = _data_bytes() - self._idle
        self._seen = held, perf_counter() + _MOMENT
        if held + need > max(UNMEASURED, self.limit - _NEAR):
            _return_freed_memory()
            held = _data_bytes() - self._idle
        return max(0, held) + _ROUNDING if held + need > UNMEASURED else 0

    def reserve(self, need: int, purpose: str, *, spreads: bool = True) -> None:
        """For local work, inside `World.agree`."""
        refuse_unless_fits(self.held(need) + need, self.limit, purpose, spreads=spreads)

    def rows(self, usual: int, row_bytes: float) -> int:
        """The rows in a piece of work: the `usual` number, or fewer if the limit is low."""
        return max(1, min(usual, int(max(self.limit, UNMEASURED) * _PIECE_SHARE / max(1, row_bytes))))
