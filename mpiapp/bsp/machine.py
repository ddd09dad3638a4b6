"""What a rank has to work with: its share of the node's memory, and what it has used."""

import functools
import os
import re
import resource
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path

from mpiapp.bsp.environment import launched_on_node, launcher
from mpiapp.bsp.world import World

#: What an idle rank takes, and the share of the rest that estimates may plan with.
IDLE_BYTES, _USABLE = 200 << 20, 0.9
_launched_on_node = functools.cache(launched_on_node)


@functools.cache
def host_name() -> str:
    # Other launchers may copy Slurm's name of the first node to all ranks.
    return (launcher() == "srun" and os.environ.get("SLURMD_NODENAME")) or socket.gethostname()


def usable_cores() -> set[int]:
    """The cores that this process may run on."""
    return os.sched_getaffinity(0) if sys.platform == "linux" else set(range(os.cpu_count() or 1))


def thread_count() -> int:
    """This process's threads, with those of its libraries where the system tells."""
    with suppress(OSError):
        return len(os.listdir("/proc/self/task"))
    return threading.active_count()


def _largest_size() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << (0 if sys.platform == "darwin" else 10)


#: That figure starts from the launcher's own peak. Once it has grown, it is this process's.
_INHERITED = _largest_size()


def peak_memory() -> int:
    """The most bytes that this process has held."""
    if (largest := _largest_size()) <= _INHERITED:
        with suppress(OSError):
            if found := re.search(rb"VmHWM:\s*(\d+)", Path("/proc/self/status").read_bytes()):
                return int(found[1]) << 10
    return largest


def _cgroup_limits(root: Path) -> list[int]:
    """The memory limits of this process's control group and of those above it, version 1 or 2."""
    limits = []
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or "memory" in controllers.split(","):
                base, file = ("memory", "memory.limit_in_bytes") if controllers else ("", "memory.max")
                for group in (Path(name), *Path(name).parents):
                    with suppress(OSError, ValueError):
                        limits.append(int((root / f"sys/fs/cgroup/{base}{group}" / file).read_text()))
    return limits


@functools.cache
def node_memory(root: Path = Path("/")) -> int:
    """The bytes that this job may use on this node: the least of its memory, its cgroup's and Slurm's."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *_cgroup_limits(root)]
    slurm = {name: int(v) for name, v in os.environ.items() if name.startswith("SLURM_") and v.isdecimal()}
    per_cpu = slurm.get("SLURM_MEM_PER_CPU", 0) * slurm.get("SLURM_CPUS_ON_NODE", 0)
    if megabytes := slurm.get("SLURM_MEM_PER_NODE") or per_cpu:
        limits.append(megabytes << 20)
    return min(limits)


def default_memory_limit(world: World) -> int:
    """The least that any rank has, if the ranks of a node share its memory evenly. Collective."""
    # The world may be a part of the job, whose other ranks have their share too.
    share = -world.maximum(-(node_memory() // max(len(world.ranks_on_node()), _launched_on_node())))
    return int(_USABLE * max(share - IDLE_BYTES, share // 4))
