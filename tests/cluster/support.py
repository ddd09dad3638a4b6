"""Graphs with known answers, and ways to launch the command with a fault in it."""

import functools
import itertools
import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import networkx as nx
import pytest

import mpiapp
from tests.conftest import command_line

ROOT = Path(__file__).parents[2]
FAULTY = Path(__file__).with_name("faulty.py")

# Points for `faulty.py`.
STARTING = {"at": "import mpiapp.cli.session"}  # before MPI starts
LOADING = {"at": "mpiapp.shards.load:_Intake.add"}
SOLVING = {"at": "mpiapp.bsp.world:World.end_superstep", "call": 12}
STORING = {"at": "mpiapp.results.tables:_stored_block", "call": 2}
WRITING_GRAPH = {"at": "mpiapp.edges.writers.source:OrderedChunks.schema"}


def require(present, what):
    if not present:
        (pytest.fail if os.environ.get("MPIAPP_TEST_EVERYTHING") else pytest.skip)(f"needs {what}")


def can_run(*line):
    return shutil.which(line[0]) and subprocess.run(line, capture_output=True).returncode == 0


@functools.cache
def layered_graph():
    """Cliques of many sizes in a chain, so that peeling takes many supersteps at any rank count."""
    graph = nx.Graph()
    for size in range(2, 26):
        first = 100 * size
        graph.add_edges_from(nx.complete_graph(range(first, first + size)).edges)
        graph.add_edge(first, first - 99)
    return graph


def write_layered_graph(path):
    nx.write_edgelist(layered_graph(), path, data=False)


def assert_right_cores(path):
    columns = mpiapp.load_result(path).gather()
    assert dict(zip(columns["id"].tolist(), columns["core"].tolist(), strict=True)) == nx.core_number(
        layered_graph()
    )


def write_network(path, side=14, stride=1):
    """A grid with uneven capacities, as an edge list. Returns it. A `stride` scatters its ids."""
    grid = nx.convert_node_labels_to_integers(nx.grid_2d_graph(side, side)).to_directed()
    grid = nx.relabel_nodes(grid, lambda vertex: vertex * stride % side**2)
    for tail, head, arc in grid.edges(data=True):
        arc["capacity"] = 500 if 0 in (tail, head) else 1 + (tail * 37 + head * 101) % 23
    nx.write_edgelist(grid, path, data=["capacity"])
    return grid


def after(polls):
    """A `stop_reason` that gives one once it has been asked so many times."""
    count = itertools.count()
    return lambda: "the test" if next(count) >= polls else None


def contents(folder):
    """Every file but those by which `faulty.py` announces itself."""
    files = (path for path in folder.iterdir() if path.is_file() and not path.name.startswith("reached-"))
    return {path.name: path.read_bytes() for path in files}


def wait_for(condition, what):
    deadline = time.monotonic() + 200
    while not (value := condition()):
        assert time.monotonic() < deadline, f"never saw {what}"
        time.sleep(0.05)
    return value


@contextmanager
def started(folder, plan, *arguments, ranks=2, stdin=subprocess.DEVNULL, **options):
    line = command_line(*arguments, ranks=ranks)
    at = line.index(sys.executable) + 1
    line[at : at + 2] = [str(FAULTY), json.dumps(plan)]
    pipes = {"stdin": stdin, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(line, cwd=folder, text=True, **pipes, **options) as job:
        try:
            yield job
        finally:
            job.kill()


def ended(job):
    """Wait until the job, and every rank that holds its output, has gone."""
    job.wait(200)
    return subprocess.CompletedProcess(job.args, job.returncode, job.stdout.read(), job.stderr.read())


def run_with(folder, plan, *arguments, **options):
    with started(folder, plan, *arguments, **options) as job:
        return ended(job)


def assert_stopped(job, words):
    assert job.returncode == 75, job.stderr
    assert job.stderr.count("mpiapp: stopped by") == 1, job.stderr
    assert words in job.stderr
    assert "Traceback" not in job.stderr


def open_mpi(transports="self,tcp"):
    """The environment in which the command uses Debian's Open MPI, and only the loopback interface."""
    require(shutil.which("mpirun.openmpi"), "Open MPI")
    return {
        "MPI4PY_LIBMPI": "libmpi.so.40",
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "OMPI_MCA_mpi_yield_when_idle": "1",
        "OMPI_MCA_pml": "ob1",
        "OMPI_MCA_btl": transports,
        "OMPI_MCA_btl_tcp_if_include": "lo",
        "OMPI_MCA_oob_tcp_if_include": "lo",
    }
