"""A quick part of the MPI tests again, under the other MPI library."""

import os
import subprocess
import sys

import pytest

from tests.cluster.support import ROOT, open_mpi

#: These make every kind of MPI call, and run each solver against its oracle.
SOLVERS = (
    "tests/bsp",
    "tests/cluster/test_writing.py::test_each_rank_that_sees_the_file_writes_its_own_rows",
    "tests/cores/test_peel.py::test_cores_layers_and_features_match_networkx",
    "tests/cores/test_peel.py::test_a_hashed_path_is_finished_on_one_rank",
    "tests/flow/test_mincut.py::test_larger_graph_agrees_with_or_tools",
    "tests/flow/test_solver.py::test_kernels_on_every_family",
    "tests/matching/test_matching.py::test_the_flow_mends_a_poor_start",
)
FILES = ("tests/shards/test_numbering.py", "tests/cluster/test_checkpoints.py")

pytestmark = pytest.mark.timeout(0)  # Each test inside has its own.


def rerun(launcher, ranks, tests, environment):
    line = [*launcher.split(), "-n", str(ranks), sys.executable, "-m", "mpi4py", "-m", "pytest"]
    line += ["-qx", "--color=no", "-p", "no:cacheprovider", "--only-mpi", "-m", "mpi", *tests]
    job = subprocess.run(
        line, cwd=ROOT, env=os.environ | environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert job.returncode == 0, job.stdout + job.stderr
    assert job.stdout.count(" passed") == ranks
    assert " skipped" not in job.stdout
    return job.stdout


@pytest.mark.parametrize(
    ("transports", "ranks", "tests"),
    [("self,vader", 2, SOLVERS + FILES), ("self,tcp", 3, SOLVERS)],
    ids=["shared memory", "TCP"],
)
def test_under_open_mpi(transports, ranks, tests):
    assert "MPI vendor: Open MPI" in rerun("mpirun.openmpi", ranks, tests, open_mpi(transports))
