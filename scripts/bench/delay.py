"""Two hosts with a slow link between them, against the projections' model of latency.

The hosts are network namespaces, so this needs root. A thread holds each frame back, since not every kernel
has netem.
"""

import fcntl
import json
import os
import select
import struct
import subprocess
import sys
import threading
import time
from collections import deque

from scripts.bench.harness import ROOT, Bench, Table, launcher, require_equal, seconds, times

#: Seconds, one way.
_DELAYS = (0, 0.001, 0.004)
#: The model: a superstep waits for its counts, its rows and its vote.
_WAITS_A_SUPERSTEP = 3
_UNSHARE = ("unshare", "--net", "--uts", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc")
#: From linux/if_tun.h. With the offloads a frame has up to 64 KiB, so Python can keep up.
_TUNSETIFF, _TUNSETOFFLOAD, _TAP_WITH_OFFLOAD_HEADER, _CHECKSUMS_AND_TSO = 0x400454CA, 0x400454D0, 0x5002, 3


def _tap(name: str, bridge: str) -> int:
    tap = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(tap, _TUNSETIFF, struct.pack("16sH22x", name.encode(), _TAP_WITH_OFFLOAD_HEADER))
    fcntl.ioctl(tap, _TUNSETOFFLOAD, _CHECKSUMS_AND_TSO)
    subprocess.run(["ip", "link", "set", name, "master", bridge, "up"], check=True)
    return tap


def _relay(one: int, other: int, delay: float) -> None:
    os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))  # The ranks spin, and would keep it waiting.
    held: deque[tuple[float, int, bytes]] = deque()
    while True:
        wait = max(0, held[0][0] - time.perf_counter()) if held else None
        for tap in select.select([one, other], [], [], wait)[0]:
            held.append((time.perf_counter() + delay, one + other - tap, os.read(tap, 1 << 17)))
        while held and held[0][0] <= time.perf_counter():
            os.write(*held.popleft()[1:])


def _across_the_link(delay: float, arguments: list[str], repeats: int) -> dict:
    """The summary of the quickest run on h0 and h1, with h1 moved behind the relay."""
    for change in ("add far type bridge", "set far up", "set port1 master far"):
        subprocess.run(["ip", "link", *change.split()], check=True)
    ends = _tap("near-end", "switch"), _tap("far-end", "far")
    threading.Thread(target=_relay, args=(*ends, delay), daemon=True).start()
    hosts = ["-launcher", "rsh", "-launcher-exec", os.path.abspath("rsh"), "-hosts", "h0,h1"]
    line = [*launcher(2), *hosts, sys.executable, "-m", "mpiapp", *arguments, "-o", "r.h5", "--json"]
    over_tcp = os.environ | {"UCX_TLS": "tcp,self", "FI_PROVIDER": "tcp"}
    runs = [json.loads(subprocess.check_output(line, env=over_tcp)) for _ in range(repeats)]
    return min(runs, key=lambda summary: summary["run"]["seconds"]["total"])


def delay(bench: Bench) -> list[Table]:
    header = ["Job", "Delay, ms", "Supersteps", "Solve", "Model", "Measured over model", "Load and write"]
    table, prefix = [header], [*_UNSHARE, "bash", ROOT / "scripts/four_hosts.sh", bench.folder]
    for host in ("h0", "h1"):
        (bench.folder / "disks" / host).mkdir(parents=True, exist_ok=True)
    for command, graph, *options in (
        ("kcore", bench.graph(".h5", "rmat", scale=bench.scale(20))),
        ("mincut", bench.graph(".h5", "image", side=bench.count(1000, 2)), "--method", "sharded"),
    ):
        near = bench.once(command, graph, *options)  # It compiles too.
        for one_way in _DELAYS:
            far = bench.call(
                _across_the_link, one_way, [command, graph, *options], bench.repeats, prefix=prefix
            )
            require_equal(graph, *(run.get("flow_value", run.get("max_core")) for run in (near, far)))
            spent, supersteps = far["run"]["seconds"], far["run"]["supersteps"]
            if not one_way:
                undelayed = spent["solve"]
            model = undelayed + _WAITS_A_SUPERSTEP * supersteps * one_way
            compared = [seconds(model), times(spent["solve"] / model)] if one_way else ["", ""]
            job = f"`{' '.join([command, *options])}`"
            cells = [job, f"{1e3 * one_way:g}", f"{supersteps:,}", seconds(spent["solve"]), *compared]
            table.append([*cells, seconds(spent["load"] + spent["write"])])
    return [table]
