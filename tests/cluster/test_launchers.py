"""Launchers, MPI libraries and `doctor`."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from mpiapp.bsp import connect, machine
from mpiapp.bsp.environment import launched_on_node
from tests.cluster.support import assert_right_cores, contents, open_mpi, require
from tests.conftest import MPIEXEC, command_line

KCORE = ("kcore", "graph.txt", "-o", "r.h5")


@pytest.mark.parametrize("rank", [0, 1])
def test_processes_that_each_see_one_rank_are_refused_in_one_voice(folder, run, rank):
    told = {"SLURM_STEP_NUM_TASKS": "2", "SLURM_PROCID": str(rank)}
    job = run(*KCORE, status=2, env=os.environ | told)
    assert ("srun --mpi=pmi2" in job.stderr) if rank == 0 else not job.stderr
    assert set(contents(folder)) == {"graph.txt"}


def test_a_usage_error_is_told_once_by_a_launcher_that_ends_the_job_at_the_first_failure():
    line = ["mpirun.openmpi", "-n", "2", *command_line("kcore", "--no-such-option")]
    job = subprocess.run(line, env=os.environ | open_mpi(), capture_output=True, text=True, timeout=200)
    assert (job.returncode, job.stderr.count("No such option")) == (2, 1)


def test_a_serial_command_in_a_batch_script_runs(folder, run):
    run(*KCORE, env=os.environ | {"SLURM_NTASKS": "8", "SLURM_PROCID": "0"})
    assert_right_cores(folder / "r.h5")


def test_without_mpi_the_message_says_what_to_install(folder, run):
    bare = os.environ | {"MPI4PY_LIBMPI": str(folder / "libmpi.so")}
    assert "mpiapp[mpich]" in run(*KCORE, status=2, env=bare).stderr
    report = json.loads(run("doctor", "--json", status=2, env=bare).stdout)
    assert report["library"] is None
    assert "module load" in report["errors"][0]


def test_a_library_that_does_not_load_is_refused_with_the_cause(folder, run):
    (folder / "libmpi.so").write_text("no library")
    job = run(*KCORE, status=2, env=os.environ | {"MPI4PY_LIBMPI": str(folder / "libmpi.so")})
    assert f"{folder}/libmpi.so: file too short" in job.stderr


def launch(*line, **environment):
    """The output of a line that begins with the options of MPICH's mpiexec."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("MPIR_CVAR")}
    options = {"env": inherited | environment, "stdin": subprocess.DEVNULL, "text": True, "timeout": 200}
    return subprocess.check_output([*MPIEXEC.split(), *line], **options)


def test_a_command_that_needs_no_mpi_waits_for_no_other_process():
    assert "mpiapp" in launch("-n", "1", *command_line("--version"), ":", "-n", "1", "true")


STARTED_AS = """
import os, mpi4py, mpiapp.bsp
if mpiapp.bsp.connect().is_root:
    funneled = mpi4py.MPI.Query_thread() == mpi4py.MPI.THREAD_FUNNELED
    print(funneled, mpi4py.rc.recv_mprobe, "MPIR_CVAR_ENABLE_HEAVY_YIELD" in os.environ)
"""


def test_mpi_starts_without_threads_and_yields_only_if_ranks_share_cores():
    cores = os.sched_getaffinity(0)
    require(len(cores) > 1, "two cores")
    program = ("-n", "2", sys.executable, "-c", STARTED_AS)
    assert launch("-bind-to", "hwthread", *program) == "True False False\n"
    os.sched_setaffinity(0, {min(cores)})
    try:
        assert launch(*program) == "True False True\n"
        # Ranks may see different cores, so that must not choose the collectives.
        choice = STARTED_AS.replace("ENABLE_HEAVY_YIELD", "DEVICE_COLLECTIVES")
        assert launch(*program[:-1], choice) == "True False False\n"
    finally:
        os.sched_setaffinity(0, cores)


def test_a_part_of_the_job_plans_with_its_share_of_the_node(world):
    alone = connect(world.alone().comm)
    assert machine.default_memory_limit(alone) == machine.default_memory_limit(world)
    assert machine.default_memory_limit(world) < machine.node_memory() / world.size


@pytest.mark.parametrize(("node", "ranks"), [(0, 4), (2, 4), (3, 1), (4, 12)])
def test_slurm_tells_the_ranks_on_each_node(monkeypatch, node, ranks):
    told = {
        "SLURM_STEP_NUM_TASKS": "25",
        "SLURM_STEP_TASKS_PER_NODE": "4(x3),1,12",
        "SLURM_NODEID": str(node),
    }
    monkeypatch.setattr(os, "environ", told)
    assert launched_on_node() == ranks


def test_doctor_reports_the_job_and_warms_its_kernels(folder, run):
    report = run("doctor", "--json", ranks=2).summary
    assert (report["ranks"], report["errors"], report["exchange"]["intact"]) == (2, [], True)
    (host,) = report["hosts"]
    assert host["ranks"] == 2
    assert host["cached_kernels"] > 0
    assert "compiling" not in run("truss", *KCORE[1:], ranks=2).stderr


def test_doctor_says_how_to_mend_what_it_finds(folder, run):
    cramped = os.environ | {"MPIAPP_CACHE": str(folder / "graph.txt/cache"), "SLURM_MEM_PER_NODE": "300"}
    said = run("doctor", "--no-warm", env=cramped).stdout
    assert "cannot be written" in said
    assert "ask for more memory" in said


@pytest.mark.parametrize(
    ("group", "file"),
    [("0::/job/step", "job/memory.max"), ("4:memory:/job", "memory/job/memory.limit_in_bytes")],
)
def test_a_control_group_limits_the_memory(tmp_path, group, file):
    for name, text in (("proc/self/cgroup", group), (f"sys/fs/cgroup/{file}", "123456\n")):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    assert machine.node_memory(tmp_path) == 123456


@pytest.mark.parametrize(
    ("launcher", "library"), [("mpiexec.hydra", "Open MPI"), ("mpirun.openmpi", "MPICH")]
)
def test_another_librarys_launcher_is_refused(folder, launcher, library):
    path = f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"
    require(shutil.which("mpiexec.hydra", path=path), "MPICH")
    environment = os.environ | open_mpi() | {"PATH": path}
    if library == "MPICH":
        del environment["MPI4PY_LIBMPI"]
    line = [launcher, "-n", "2", *command_line(*KCORE)]
    job = subprocess.run(line, cwd=folder, env=environment, capture_output=True, text=True)
    assert job.returncode == 2, job.stderr
    assert job.stderr.count(f"does not match the MPI library ({library})") == 1
    assert set(contents(folder)) == {"graph.txt"}
