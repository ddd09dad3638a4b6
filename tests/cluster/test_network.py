"""Four hosts in network namespaces, with MPI over TCP, and input parts that only their own host sees."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import networkx as nx
import pytest

import mpiapp
from tests.cluster.support import (
    FAULTY,
    SOLVING,
    assert_right_cores,
    can_run,
    open_mpi,
    require,
    write_network,
)
from tests.conftest import MPIEXEC

UNSHARE = ("unshare", "--net", "--uts", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc")
FOUR_HOSTS = Path(__file__).parents[2] / "scripts/four_hosts.sh"
HOSTS = ["h0", "h1", "h2", "h3"]
PARTS = "local/part-{rank}.txt"


def deal(path):
    """Move a file's lines to the hosts' own disks."""
    require(shutil.which("ip") and not os.geteuid() and can_run(*UNSHARE, "true"), "iproute2, and root")
    lines = path.read_text().splitlines(keepends=True)
    for rank, host in enumerate(HOSTS):
        (disk := path.parent / "disks" / host).mkdir(parents=True)
        (disk / f"part-{rank}.txt").write_text("".join(lines[rank :: len(HOSTS)]))
    path.unlink()


def under_hydra(folder):
    launcher = [MPIEXEC, "-launcher", "rsh", "-launcher-exec", folder / "rsh", "-hosts", ",".join(HOSTS)]
    return launcher, {"UCX_TLS": "tcp,self", "FI_PROVIDER": "tcp", "MPIAPP_HOST_TIMEOUT": "5"}


def under_open_mpi(folder):
    settings = open_mpi() | {"OMPI_MCA_plm_rsh_agent": str(folder / "rsh")}
    settings |= dict.fromkeys(("OMPI_MCA_btl_tcp_if_include", "OMPI_MCA_oob_tcp_if_include"), "192.0.2.0/24")
    # By default it takes eight minutes to miss a host.
    waits = {"time": "1", "intvl": "1", "probes": "4"}
    settings |= {f"OMPI_MCA_oob_tcp_keepalive_{name}": value for name, value in waits.items()}
    return ["mpirun.openmpi", "--bind-to", "none", "--host", ",".join(HOSTS)], settings


def on_hosts(folder, under, *arguments, fault=None, **environment):
    launcher, settings = under(folder)
    program = [FAULTY, json.dumps(fault)] if fault else ["-m", "mpiapp"]
    line = [*UNSHARE, "bash", FOUR_HOSTS, folder, *launcher, "-n", len(HOSTS)]
    line = list(map(str, [*line, sys.executable, *program, *arguments]))
    options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": 240}
    return subprocess.run(line, env=os.environ | settings | environment, **options)


def cut_off_and_resume(folder, under, rank, *arguments, **environment):
    """Returns what the run that lost a host said, and the result of the next."""
    arguments = (*arguments, "-o", "r.h5")
    fault = SOLVING | {"do": "cut_link", "rank": rank}
    cut_off = on_hosts(folder, under, *arguments, "--checkpoint-every", 0, fault=fault)
    assert cut_off.returncode not in (0, 2, 75), cut_off.stderr
    assert not (folder / "r.h5").exists()
    resumed = on_hosts(folder, under, *arguments, **environment)
    assert resumed.returncode == 0, resumed.stderr
    result = mpiapp.load_result(folder / "r.h5")
    assert (result.run["resumed"], result.run["hosts"]) == (True, HOSTS)
    assert {path.name for path in folder.glob("*r.h5*")} == {"r.h5"}
    return cut_off.stderr, result


def test_a_peel_under_hydra_ends_when_a_link_is_cut_and_resumes(folder):
    deal(folder / "graph.txt")
    # Intel MPI's Hydra hands every rank the first node's name.
    allocation = {"SLURMD_NODENAME": "first", "SLURM_MEM_PER_NODE": "4096"}
    said, result = cut_off_and_resume(folder, under_hydra, 2, "kcore", PARTS, **allocation)
    assert "host h2 no longer answers" in said
    assert_right_cores(folder / "r.h5")
    assert 3 << 30 < result.run["memory_limit"] < 4 << 30


def test_a_cut_under_open_mpi_ends_when_a_link_is_cut_and_resumes(tmp_path):
    network = write_network(tmp_path / "network.txt")
    deal(tmp_path / "network.txt")
    mincut = ("mincut", PARTS, "-s", 0, "-t", 105, "--method", "sharded")
    said, result = cut_off_and_resume(tmp_path, under_open_mpi, 1, *mincut)
    assert "lost communication" in said
    assert result.summary["flow_value"] == nx.maximum_flow_value(network, 0, 105)


@pytest.mark.parametrize("seconds", ["soon", "-1"])
def test_a_bad_timeout_is_refused(world, monkeypatch, seconds):
    from mpiapp.bsp.lifeline import watch_hosts

    monkeypatch.setenv("MPIAPP_HOST_TIMEOUT", seconds)
    with pytest.raises(mpiapp.InputError, match="whole number of seconds"):
        watch_hosts(world, sys.exit)
