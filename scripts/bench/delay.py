"""Two hosts with a slow link between them, against the projections' model of latency.

The hosts are network namespaces, so this needs root. VDE's wirefilter holds each frame back, since not every
kernel has netem. Debian has it in vde-switch and vde-wirefilter.
"""

import json
import os
import subprocess
import sys

from scripts.bench.harness import ROOT, Bench, Table, launcher, require_equal, seconds, times

#: Seconds, one way.
_DELAYS = (0, 0.001, 0.004)
#: The model: a superstep waits for its counts, its rows and its vote.
_WAITS_A_SUPERSTEP = 3
_UNSHARE = ("unshare", "--net", "--uts", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc")
#: Moves h1 to a bridge of its own, and joins that to the switch through a wire with $1 ms of delay.
_SLOW_WIRE = """
ip link add far type bridge
ip link set far up
ip link set port1 master far
ip tuntap add far-end mode tap
ip tuntap add near-end mode tap
ip link set far-end master far up
ip link set near-end master switch up
vde_switch --daemon --hub --tap far-end --sock /run/wire
setsid -f sh -c "sleep infinity | wirefilter -v /run/wire:tap://near-end -d $1"
"""


def _across_the_link(delay: float, arguments: list[str], repeats: int) -> dict:
    """The summary of the quickest run on h0 and h1. The wire ends with this process's namespaces."""
    with open("wire.log", "w") as log:
        wire = ["bash", "-ec", _SLOW_WIRE, "wire", f"{1e3 * delay:g}"]
        subprocess.run(wire, check=True, stdout=log, stderr=log)
    hosts = ["-launcher", "rsh", "-launcher-exec", os.path.abspath("rsh"), "-hosts", "h0,h1"]
    line = [*launcher(2), *hosts, sys.executable, "-m", "mpiapp", *arguments, "-o", "r.h5", "--json"]
    over_tcp = os.environ | {"UCX_TLS": "tcp,self", "FI_PROVIDER": "tcp"}
    runs = [json.loads(subprocess.check_output(line, env=over_tcp, timeout=120)) for _ in range(repeats)]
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
