"""The `mpiapp` command."""

import ctypes
import gc
import os
import sys
from typing import NoReturn

from mpiapp.cli import signals


def main() -> NoReturn:
    signals.listen()  # before the slow imports: until then SIGUSR1 would simply kill this rank
    gc.disable()  # importing Numba makes many objects and no garbage
    for pool in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):  # NumPy's and Arrow's: idle, and one a rank
        os.environ.setdefault(pool, "1")

    from mpiapp.cli.outcome import conclude

    status = conclude(sys.argv[1:])
    # Tearing Numba down would take longer than a small job does. But C's exit handlers must run: in one,
    # MPICH takes leave of its launcher, which otherwise may kill the remaining ranks and report a failure.
    ctypes.CDLL(None).exit(status)
    raise SystemExit(status)
