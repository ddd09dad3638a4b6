"""A check of the MPI library, the launcher, the hosts and the kernel cache."""

import os
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import mpiapp
from mpiapp.bsp import World, connect, launch, machine
from mpiapp.bsp.environment import launcher
from mpiapp.control import Progress
from mpiapp.errors import InputError, Stopped
from mpiapp.jit.cache import cache_entries, cache_folder
from mpiapp.version import VERSION

_LITTLE_MEMORY = 256 << 20
_TRIAL_BYTES, _TRIAL_SUPERSTEPS = 1 << 22, 100

_FILES = {
    "integers.txt": "1 2\n2 3\n3 1\n3 4\n",
    "names.csv": "from,to,weight\na,b,4\nb,c,2\nc,a,3\nc,d,1\n",
    "arcs.max": "p max 4 4\nn 1 s\nn 4 t\na 1 2 3\na 1 3 2\na 2 4 1\na 3 4 5\n",
}
#: A command, a file for it, its options, and a summary value that it must give.
_TRIALS: tuple[tuple[str, str, dict[str, Any], str, int], ...] = (
    ("kcore", "integers.txt", {}, "max_core", 2),
    ("kcore", "names.csv", {}, "max_core", 2),
    ("mincut", "arcs.max", {"method": "auto"}, "flow_value", 3),
    ("mincut", "arcs.max", {"method": "sharded"}, "flow_value", 3),
    ("kcore", "names.csv", {"weighted": True}, "max_core", 5),
    ("screen", "names.csv", {}, "flagged", 0),
    ("rings", "names.csv", {}, "rings", 0),
    ("densest", "names.csv", {}, "density", 1),
    ("components", "names.csv", {}, "components", 1),
    ("truss", "names.csv", {}, "max_truss", 3),
    ("mincut", "arcs.max", {"paths": True, "critical": True}, "paths", 2),
    ("mincut", "names.csv", {"pairs": [("a", "d"), ("b", "a")]}, "pairs", 2),
    ("globalcut", "names.csv", {}, "cut_value", 1),
    ("cuttree", "names.csv", {}, "tree_weight", 12),
    ("match", "names.csv", {}, "matching_size", 3),
    ("match", "names.csv", {"weighted": True}, "matching_weight", 9),
)


def doctor(
    *,
    comm: Any = None,
    warm: bool = True,
    progress: Progress | None = None,
    stop_reason: Callable[[], str | None] | None = None,
) -> dict[str, Any]:
    """What this job runs on, and what is wrong with it. `warm` tries each command, and so compiles it.

    `errors` keep jobs from running and `warnings` slow them; each says how to mend it. Collective.
    """
    report: dict[str, Any] = {"version": VERSION, "launcher": launcher(), "errors": [], "warnings": []}
    try:
        world = connect(comm)
    except InputError as error:
        return report | {"library": launch.library(), "errors": [str(error)]}
    report |= {"library": launch.library(), "ranks": world.size, "exchange": _try_exchange(world)}
    if not report["exchange"]["intact"]:
        report["errors"].append("an exchange delivered wrong data; try another MPI library or transport")
    elif warm:
        report["errors"] += _try_commands(world, progress, stop_reason)
    report["hosts"] = _hosts(world)
    report["memory_limit"] = machine.default_memory_limit(world)
    report["warnings"] = _warnings(report)
    if len(set(world.allgather((VERSION, np.__version__, report["library"]["name"])))) > 1:
        report["errors"].append("the ranks run different versions; give all hosts the same environment")
    return world.broadcast(report)


def _try_exchange(world: World) -> dict[str, Any]:
    """Every rank sends every rank numbers that the receiver can predict."""
    rows = max(1, _TRIAL_BYTES // 8 // world.size)
    sent, counts = np.arange(rows * world.size) * world.size + world.rank, np.full(world.size, rows)
    expected = (np.arange(rows) + rows * world.rank) * world.size + np.arange(world.size)[:, None]
    # The first exchange also opens the connections, so it is not timed.
    received = world.exchange(sent, counts)[0]
    intact = not world.any(not np.array_equal(received, expected.ravel()))
    started = time.perf_counter()
    world.exchange(sent, counts, received)
    exchanged = time.perf_counter()
    for _ in range(_TRIAL_SUPERSTEPS):
        world.exchange(sent, np.ones(world.size, np.int64), received)
        world.reduce(np.zeros(1, np.int64))
    return {
        "intact": intact,
        "bytes_per_second": round(sent.nbytes / (exchanged - started)),
        "superstep_seconds": (time.perf_counter() - exchanged) / _TRIAL_SUPERSTEPS,
    }


def _try_commands(world: World, progress: Progress | None, stop_reason: Any) -> list[str]:
    """Run the solving commands on tiny files, which only rank 0 need see. Returns what went wrong."""

    def write_inputs() -> Path:
        try:
            folder = Path(tempfile.mkdtemp(prefix="mpiapp-doctor-"))
            for name, text in _FILES.items():
                (folder / name).write_text(text)
        except OSError as error:
            raise InputError(f"cannot write a temporary file ({error.strerror}); set TMPDIR") from None
        return folder

    errors, folder = [], None
    # A caller who watches sees the trials, and not each one's own phases.
    unseen = progress and Progress()
    shared = {"comm": world.comm, "load": "master", "progress": unseen, "stop_reason": stop_reason}
    try:
        folder = world.on_root(write_inputs)
        for command, name, options, key, right in _TRIALS:
            if progress:
                progress.phase(f"trying {command}")
            result = getattr(mpiapp, command)(folder / name, output=folder / "result.h5", **shared, **options)
            if (found := result.summary[key]) != right:
                errors.append(f"{command} gave {key} {found}, not {right}; remove {cache_folder()} and retry")
    except InputError as error:
        errors.append(f"a trial run failed: {error}")
    except Stopped:
        raise Stopped("stopped before all kernels were compiled; run it again to go on") from None
    finally:
        if folder and world.is_root:
            shutil.rmtree(folder, ignore_errors=True)
    return errors


def _hosts(world: World) -> list[dict[str, Any]]:
    """A row for each host, as its first rank sees it."""
    ranks, cores = world.ranks_on_node(), world.allgather(machine.usable_cores())
    row = None
    if ranks[0] == world.rank:
        row = {
            "host": machine.host_name(),
            "ranks": len(ranks),
            "cores": len(set().union(*(cores[rank] for rank in ranks))),
            "threads": machine.thread_count(),
            "memory_bytes": machine.node_memory(),
            "cache": str(cache_folder() or ""),
            "cached_kernels": len(cache_entries()),
        }
    return [row for row in world.allgather(row) if row]


def _warnings(report: dict[str, Any]) -> list[str]:
    hosts, wanted = report["hosts"], os.environ.get("MPIAPP_CACHE")
    warnings = []

    def warn(text: str, applies: Callable[[dict[str, Any]], Any]) -> None:
        if where := [host["host"] for host in hosts if applies(host)]:
            warnings.append(f"{where[0]}{f' and {len(where) - 1} more' * (len(where) > 1)}: {text}")

    warn("more ranks than cores, which is slow; start one rank a core", lambda h: h["ranks"] > h["cores"])
    uncached = (
        "no folder can hold the kernels, so every run compiles them; set MPIAPP_CACHE to a writable one"
    )
    warn(uncached, lambda h: not h["cache"])
    unused = f"MPIAPP_CACHE ({wanted}) cannot be written, so it is not used; name another folder"
    warn(unused, lambda h: wanted and Path(h["cache"]) != Path(wanted))
    if report["memory_limit"] < _LITTLE_MEMORY:
        warnings.append("a rank has under 256 MB for the graph; ask for more memory, or fewer ranks a node")
    if len(hosts) > 1 and launch.library_is_from_wheel():
        warnings.append(
            "the MPI library is a wheel's, which hides the site's and may not use its fast network; "
            "`pip uninstall mpich` and load the site's module"
        )
    return warnings
