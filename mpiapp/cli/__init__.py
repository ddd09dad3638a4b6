"""The `mpiapp` command."""

import ctypes
import gc
import os
import sys
from typing import NoReturn

from mpiapp.cli import signals


def _reuse_freed_memory() -> None:
    """Have glibc reuse freed arrays of up to 32 MB: new pages cost more than filling them does."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        trim_threshold, mmap_threshold = -1, -3
        mallopt(mmap_threshold, 32 << 20)
        mallopt(trim_threshold, 64 << 20)


def main() -> NoReturn:
    # This comes before the slow imports, since until now SIGUSR1 would kill this rank.
    signals.listen()
    # Importing Numba makes many objects and no garbage.
    gc.disable()
    _reuse_freed_memory()
    # Each rank has one core, so NumPy and Arrow get one thread.
    for pool in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(pool, "1")

    from mpiapp.bsp.launch import let_the_first_speak
    from mpiapp.cli.outcome import conclude

    if status := conclude(sys.argv[1:]):
        let_the_first_speak()
    # Tearing Numba down would take longer than a small job does. But C's exit handlers must run: in one,
    # MPICH takes leave of its launcher, which otherwise may kill the remaining ranks and report a failure.
    ctypes.CDLL(None).exit(status)
    raise SystemExit(status)
