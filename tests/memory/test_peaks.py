"""The promise of --memory-limit, against peaks that the system measures in a fresh process."""

import json
import os
import subprocess
import sys

import pytest

from tests.conftest import MPIEXEC
from tests.memory import chase

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells what is resident")


@pytest.fixture(scope="module")
def graphs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("graphs")
    chase.write_graphs(folder, 1 << 19)
    return folder


@pytest.mark.parametrize("ranks", [1, 2])
def test_no_run_passes_its_limit_and_none_is_refused_that_has_ample_room(graphs, tmp_path, ranks):
    line = [*MPIEXEC.split(), "-n", str(ranks), sys.executable, "-m", "mpi4py", chase.__file__, graphs]
    job = subprocess.run(line, cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert job.returncode == 0, job.stderr
    found = json.loads(job.stdout)
    assert sum(len(runs) > 1 for runs in found.values()) >= 3, "too few commands met their limit"
    for name, (*refused, accepted) in found.items():
        assert all(run["peak"] <= 1.1 * run["limit"] for run in (*refused, accepted)), (name, found[name])
        assert all(run["limit"] <= 1.5 * accepted["peak"] for run in refused), (name, found[name])
        assert all(run["limit"] < run["named"] <= 3 * accepted["peak"] for run in refused), (
            name,
            found[name],
        )


def test_a_limit_from_slurm_refuses_a_job_while_it_loads(graphs, run):
    files, slurm = (graphs / "text.parquet", graphs / "random.parquet"), {"SLURM_MEM_PER_NODE": "160"}
    job = run("kcore", *files, "--weighted", "-o", "r.h5", status=2, env=os.environ | slurm)
    assert "needs about" in job.stderr and "the limit is 36 MiB" in job.stderr
