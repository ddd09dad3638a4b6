"""What the launcher says about this process. Nothing here needs MPI."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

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
_LOCAL_SIZES = ("OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "PMI_LOCAL_SIZE")


def _named_launcher() -> str:
    return next((name for variable, name in _LAUNCHERS.items() if variable in os.environ), "none")


def _typed_in_a_step() -> bool:
    """Whether this was typed at the shell of `srun --pty`. That shell is the step's task, and this is none.

    Only an interactive shell gives a command a process group of its own on a terminal.
    """
    if "SLURM_PTY_PORT" in os.environ and _named_launcher() == "srun" and os.getpgrp() != os.getsid(0):
        with suppress(OSError):
            os.close(os.open(os.ctermid(), os.O_RDONLY))
            return True
    return False


def forget_a_shells_step() -> None:
    """Keep the MPI library from waiting for the other tasks of a step that this process is no task of."""
    if _typed_in_a_step():
        for name in [name for name in os.environ if name.startswith(("PMI_", "PMIX_", "SLURM_STEP"))]:
            del os.environ[name]


def without_the_launchers(environment: Mapping[str, str]) -> dict[str, str]:
    """For ranks that this process starts. They belong to no step, and to no list of hosts."""
    marks = "PMI_", "PMIX_", "OMPI_COMM_WORLD_", "MPI_LOCAL", "SLURM_STEP", "SLURM_JOBID", "SLURM_NODELIST"
    return {name: value for name, value in environment.items() if not name.startswith(marks)}


def launcher() -> str:
    return "none" if _typed_in_a_step() else _named_launcher()


def launched() -> tuple[int, int]:
    """How many processes the launcher says it started, and which of them this is."""
    for size, rank in () if _typed_in_a_step() else _SIZE_AND_RANK:
        if os.environ.get(size, "").isdecimal():
            return int(os.environ[size]), int(os.environ.get(rank) or 0)
    return 1, 0


def launched_on_node() -> int:
    """How many of those processes are on this node."""
    for name in _LOCAL_SIZES:
        if os.environ.get(name, "").isdecimal():
            return int(os.environ[name])
    if launcher() == "srun":
        # Slurm writes 4, 4, 4, 1 as "4(x3),1".
        runs = re.findall(r"(\d+)(?:\(x(\d+)\))?", os.environ.get("SLURM_STEP_TASKS_PER_NODE", ""))
        counts = [int(count) for count, nodes in runs for _ in range(int(nodes or 1))]
        with suppress(KeyError, IndexError):
            return counts[int(os.environ["SLURM_NODEID"])]
    return 1


def launchers_cores() -> int:
    """How many cores the ranks of this node have between them, though each may be bound to one.

    Hydra starts a session for each rank, so its own process is the parent of the session's first.
    """
    with suppress(OSError):
        status = Path(f"/proc/{os.getsid(0)}/stat").read_bytes()
        return len(os.sched_getaffinity(int(status.rpartition(b")")[2].split()[1])))
    return os.cpu_count() or 1
