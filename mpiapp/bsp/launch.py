"""Starting and ending MPI, and what the launcher says about this process."""

import fcntl
import functools
import os
import re
import sys
import termios
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mpiapp.errors import InputError

if TYPE_CHECKING:
    from mpiapp.bsp.world import World

#: Not SLURM_NTASKS, which a serial command in a batch script also sees.
_SIZE_AND_RANK = (
    ("OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"),
    ("PMI_SIZE", "PMI_RANK"),
    ("SLURM_STEP_NUM_TASKS", "SLURM_PROCID"),
)
#: A variable that each launcher sets. An mpirun may itself use srun, so srun comes last.
_LAUNCHERS = {
    "OMPI_COMM_WORLD_SIZE": "Open MPI's mpirun",
    "MPI_LOCALNRANKS": "Hydra (MPICH's mpiexec)",
    "SLURM_STEP_NUM_TASKS": "srun",
    "PMI_SIZE": "a PMI launcher",
    "PMIX_RANK": "a PMIx launcher",
}


def launched() -> tuple[int, int]:
    """How many processes the launcher says it started, and which of them this is."""
    for size, rank in _SIZE_AND_RANK:
        if os.environ.get(size, "").isdecimal():
            return int(os.environ[size]), int(os.environ.get(rank) or 0)
    return 1, 0


def launcher() -> str:
    return next((name for variable, name in _LAUNCHERS.items() if variable in os.environ), "none")


def _started() -> Any:
    """mpi4py's MPI module, if this process has started MPI and not yet ended it."""
    mpi: Any = sys.modules.get("mpi4py.MPI")
    return mpi if hasattr(mpi, "COMM_WORLD") and mpi.Is_initialized() and not mpi.Is_finalized() else None


def _loaded_files() -> str:
    """A line for each, ending in its path, where the system tells."""
    with suppress(OSError):
        return Path("/proc/self/maps").read_text(errors="replace")
    return ""


def library() -> dict[str, str] | None:
    """The name and the path of the MPI library, if one has been loaded."""
    if not (mpi := sys.modules.get("mpi4py.MPI")):
        return None
    vendor, version = mpi.get_vendor()
    found = re.search(r"/.*/libmpi(ch|_\w+)?\.so[.\d]*$", _loaded_files(), re.MULTILINE)
    return {"name": f"{vendor} {'.'.join(map(str, version))}", "path": found[0] if found else ""}


def library_is_from_wheel() -> bool:
    from importlib.metadata import distributions

    inside = (library() or {}).get("path", "").startswith(os.path.realpath(sys.prefix))
    return inside and any(any(distributions(name=name)) for name in ("mpich", "openmpi"))


def is_first() -> bool:
    """Whether this process is the one that speaks for the job. It does not start MPI."""
    mpi = _started()
    return mpi.COMM_WORLD.Get_rank() == 0 if mpi and mpi.COMM_WORLD.Get_size() > 1 else launched()[1] == 0


def _mismatch(mpi: Any, sign: str) -> InputError:
    return InputError(
        f"{sign}: it does not match the MPI library ({mpi.get_vendor()[0]}). Use that library's own mpirun, "
        "or `srun --mpi=pmi2` for MPICH and `srun --mpi=pmix` for Open MPI"
    )


def _lacks_pmix(mpi: Any) -> bool:
    built = mpi.Get_library_version()
    return "MPICH configure:" in built and "pmix" not in built and "/libpmix" not in _loaded_files()


def _start() -> Any:
    if int(os.environ.get("MPI_LOCALNRANKS", "1")) > (os.cpu_count() or 1):
        # MPICH spins while it waits, which starves the other ranks of an oversubscribed node.
        os.environ.setdefault("MPIR_CVAR_ENABLE_HEAVY_YIELD", "1")
        os.environ.setdefault("MPIR_CVAR_POLLS_BEFORE_YIELD", "1")
    # A library that cannot speak to the launcher aborts as it starts, so it is looked at first.
    only_pmix = "PMIX_NAMESPACE" in os.environ and os.environ.keys().isdisjoint(("PMI_FD", "PMI_PORT"))
    try:
        import mpi4py

        if only_pmix and "mpi4py.MPI" not in sys.modules:
            mpi4py.rc(initialize=False, finalize=True)
        from mpi4py import MPI
    except (ImportError, RuntimeError):
        raise InputError(
            "no MPI library was found. On a cluster, load the site's (`module load openmpi`, or set "
            "MPI4PY_LIBMPI to its libmpi.so); elsewhere, `pip install mpich`, as the extra mpiapp[mpich] does"
        ) from None
    if not MPI.Is_initialized():
        if only_pmix and _lacks_pmix(MPI):
            raise _mismatch(MPI, f"the launcher, {launcher()}, speaks only PMIx")
        MPI.Init_thread()
    return MPI


def connect(comm: Any = None) -> "World":
    """The ranks of an mpi4py communicator; by default, all that were launched."""
    from mpiapp.bsp.world import World

    if comm is None:
        mpi = _start()
        comm = mpi.COMM_WORLD
        if comm.Get_size() == 1 < (size := launched()[0]):
            raise _mismatch(
                mpi, f"the launcher started {size} processes, but each sees itself as the only rank"
            )
    return World(_private_copy(comm), sys.modules["mpi4py.MPI"])


@functools.cache
def _copy_key() -> int:
    from mpi4py import MPI

    return MPI.Comm.Create_keyval(delete_fn=lambda comm, key, copy: copy.Free())


def _private_copy(comm: Any) -> Any:
    """A duplicate, on which no message of the user's can meet ours. It is made once, and ends with `comm`."""
    if (copy := comm.Get_attr(_copy_key())) is None:
        comm.Set_attr(_copy_key(), copy := comm.Dup())
    return copy


def _joined() -> Any:
    """MPI, started now if other ranks may be waiting in its start-up for this one."""
    with suppress(InputError):
        return _start() if launched()[0] > 1 else _started()


def leave() -> None:
    """End MPI in good order. A launcher may kill all ranks when one fails, so none leaves before the rest."""
    if mpi := _joined():
        mpi.COMM_WORLD.Barrier()
        mpi.Finalize()


def _await_stderr() -> None:
    """Give the launcher a moment to take what is in the pipe. It drops that once it hears of an abort."""
    with suppress(OSError):
        sys.stderr.flush()
        for _ in range(200):
            if not any(fcntl.ioctl(2, termios.FIONREAD, bytes(4))):
                return
            time.sleep(0.01)


def abort(status: int) -> int:
    """End every rank at once, for a failure that the others cannot be told of."""
    if (mpi := _joined()) and mpi.COMM_WORLD.Get_size() > 1:
        _await_stderr()
        mpi.COMM_WORLD.Abort(status)
    return status
