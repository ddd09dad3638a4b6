"""The `mpiapp` command."""

import gc
import os
import sys
from typing import NoReturn

from mpiapp.cli import signals


def main() -> NoReturn:
    signals.listen()  # before the slow imports: until then SIGUSR1 would simply kill this rank
    gc.disable()  # importing Numba makes many objects and no garbage
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # no linear algebra here, and a pool for each rank

    from mpiapp.cli.outcome import conclude

    status = conclude(sys.argv[1:])
    os._exit(status)  # tearing Numba down would take longer than a small job does
