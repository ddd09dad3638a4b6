"""Starting and ending MPI."""

import fcntl
import functools
import os
import re
import signal
import sys
import termios
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from mpiapp.bsp.environment import (
    forget_a_shells_step,
    launched,
    launcher,
    launchers_cores,
)
from mpiapp.bsp.world import World
from mpiapp.errors import InputError

#: How long a failed process without MPI leaves the first one to speak, and how long one waits to abort.
_SPEAKING_SECONDS, _JOINING_SECONDS = 2, 60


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


def load_library() -> Any:
    """mpi4py's MPI module. Unless the user's script has imported it, MPI is not yet started."""
    try:
        import mpi4py

        if "mpi4py.MPI" not in sys.modules:
            # Matched probes are broken on some Cray systems, and only threads need them.
            mpi4py.rc(initialize=False, finalize=True, recv_mprobe=False)
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        cause = "; ".join(filter(None, str(error).splitlines()))
        raise InputError(
            f"no MPI library could be loaded ({cause}). On a cluster, load the site's (`module load "
            "openmpi`, or set MPI4PY_LIBMPI to its libmpi.so); elsewhere, `pip install mpich`, as the extra "
            "mpiapp[mpich] does. Debian's libmpich.so.12 needs a link named libmpi.so.12 on LD_LIBRARY_PATH"
        ) from None
    return MPI


def sleep_while_waiting(*, on_all_ranks: bool) -> None:
    """Before MPI starts. MPICH spins while it waits, which starves other processes on the same cores."""
    os.environ.setdefault("MPIR_CVAR_ENABLE_HEAVY_YIELD", "1")
    os.environ.setdefault("MPIR_CVAR_POLLS_BEFORE_YIELD", "1")
    # Its collectives for shared memory spin regardless: an Allreduce then takes milliseconds. But ranks
    # that differ on whether to use them hang.
    if on_all_ranks:
        os.environ.setdefault("MPIR_CVAR_DEVICE_COLLECTIVES", "none")


def _start() -> Any:
    forget_a_shells_step()
    if (local_ranks := int(os.environ.get("MPI_LOCALNRANKS", "1"))) > 1 and local_ranks > launchers_cores():
        # The launcher's cores change while it starts, and differ between hosts. One host's count does not.
        sleep_while_waiting(on_all_ranks=launched()[0] == local_ranks > (os.cpu_count() or 1))
    if not (mpi := load_library()).Is_initialized():
        # A library that cannot speak to the launcher aborts as it starts, so it is looked at first.
        only_pmix = "PMIX_NAMESPACE" in os.environ and os.environ.keys().isdisjoint(("PMI_FD", "PMI_PORT"))
        if only_pmix and _lacks_pmix(mpi):
            raise _mismatch(mpi, f"the launcher, {launcher()}, speaks only PMIx")
        # Asked for more, many builds of Open MPI give up their fast transport.
        mpi.Init_thread(mpi.THREAD_FUNNELED)
    return mpi


def srun_plugin(default: str) -> str:
    """What `srun --mpi` must name: the site's default, if it has one that the library may speak.

    It does not start MPI.
    """
    mpi = load_library()
    if default.startswith(("pmi", "cray")) and not (default.startswith("pmix") and _lacks_pmix(mpi)):
        return default
    return "pmix" if mpi.get_vendor()[0] == "Open MPI" else "pmi2"


def running_ranks() -> int:
    """How many processes the job has that this one belongs to. It does not start MPI."""
    mpi = _started()
    return max(launched()[0], mpi.COMM_WORLD.Get_size() if mpi else 1)


def connect(comm: Any = None) -> World:
    """The ranks of an mpi4py communicator; by default, all that were launched.

    For a `World`, such as one without MPI, it is this rank alone.
    """
    if isinstance(comm, World):
        return comm.alone()
    if comm is not None:
        return _world_of(_private_copy(comm), sys.modules["mpi4py.MPI"])
    if (mpi := _started()) and (copy := mpi.COMM_WORLD.Get_attr(_copy_key())) is not None:
        return _world_of(copy, mpi)
    mpi, (size, _) = _start(), launched()
    if mpi.COMM_WORLD.Get_size() == 1 < size:
        raise _mismatch(mpi, f"the launcher started {size} processes, but each sees itself as the only rank")
    world = _world_of(_private_copy(mpi.COMM_WORLD), mpi)
    if int(os.environ.get("MPI_LOCALNRANKS", world.size)) < world.size:
        from mpiapp.bsp.lifeline import watch_hosts

        watch_hosts(world, abort)
    return world


def _world_of(comm: Any, mpi: Any) -> World:
    if comm.size == 1:
        return World(comm)
    from mpiapp.bsp.mpi_world import MpiWorld

    return MpiWorld(comm, mpi)


@functools.cache
def _copy_key() -> int:
    from mpi4py import MPI

    return MPI.Comm.Create_keyval(delete_fn=lambda comm, key, copy: copy.Free())


def _private_copy(comm: Any) -> Any:
    """A duplicate, on which no message of the user's can meet ours. It is made once, and ends with `comm`."""
    if (copy := comm.Get_attr(_copy_key())) is None:
        comm.Set_attr(_copy_key(), copy := comm.Dup())
    return copy


def leave() -> None:
    """End MPI in good order. A launcher may kill all ranks when one fails, so none leaves before the rest.

    It never starts MPI: the launcher's other processes may be running something else, or nothing.
    """
    if mpi := _started():
        mpi.COMM_WORLD.Barrier()
        mpi.Finalize()


def let_the_first_speak() -> None:
    """For a process that has failed and is about to exit. Without MPI, it can only wait a moment."""
    if not (is_first() or ((mpi := sys.modules.get("mpi4py.MPI")) and mpi.Is_initialized())):
        time.sleep(_SPEAKING_SECONDS)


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
    if not _started() and launched()[0] > 1:
        # The others may be waiting for this rank in MPI's start-up. If they never come, the alarm ends it.
        signal.alarm(_JOINING_SECONDS)
        with suppress(InputError):
            _start()
    if (mpi := _started()) and mpi.COMM_WORLD.Get_size() > 1:
        _await_stderr()
        mpi.COMM_WORLD.Abort(status)
    return status
