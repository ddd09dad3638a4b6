"""Starting and ending a process that does nothing but one job: the command, or a local rank."""

import ctypes
import gc
import os
from typing import NoReturn


def dedicate() -> None:
    """Call it before the slow imports, and `imports_are_done` after them."""
    # Importing Numba makes many objects and no garbage.
    gc.disable()
    # Have glibc reuse freed arrays of up to 32 MB: new pages cost more than filling them does.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        trim_threshold, mmap_threshold = -1, -3
        mallopt(mmap_threshold, 32 << 20)
        mallopt(trim_threshold, 64 << 20)
    # Each rank has one core, so NumPy and Arrow get one thread.
    for pool in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(pool, "1")


def imports_are_done() -> None:
    gc.freeze()
    gc.enable()


def exit_at_once(status: int) -> NoReturn:
    """Tearing Numba down would take longer than a small job does.

    But C's exit handlers must run: in one, MPICH takes leave of its launcher, which otherwise may kill the
    remaining ranks and report a failure.
    """
    ctypes.CDLL(None).exit(status)
    raise SystemExit(status)
