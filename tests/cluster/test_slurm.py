"""The batch scripts, submitted to a real Slurm of two nodes."""

import csv
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import networkx as nx
import pytest

import mpiapp
from tests.cluster.support import (
    FAULTY,
    LOADING,
    ROOT,
    SOLVING,
    assert_right_cores,
    can_run,
    open_mpi,
    require,
    wait_for,
    write_layered_graph,
    write_network,
)

UNSHARE = ("unshare", "--net", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc")
ENDINGS = ("COMPLETED", "FAILED", "CANCELLED")


class Slurm:
    def __init__(self, home, pid):
        self._enter = ["nsenter", f"--target={pid}", "--net", "--uts"]
        self.settings = {"SLURM_CONF": str(home / "slurm.conf")}

    def __call__(self, *line, cwd=None, terminal=None, **environment):
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        environment = os.environ | self.settings | {"PATH": path} | environment
        line = [*self._enter, *map(str, line)]
        streams = {"stdin": terminal, "stdout": terminal or subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.run(line, cwd=cwd, env=environment, text=True, timeout=200, **streams)

    def on_a_terminal(self, folder, plugin, *line, typed="", **environment):
        """Run a step of two tasks with `srun --pty`, and require that it ends well."""
        keyboard, terminal = os.openpty()
        with open(keyboard), open(terminal):
            os.write(keyboard, typed.encode())
            line = ["srun", f"--mpi={plugin}", "-N1", "-n2", "--pty", *line]
            job = self(*line, cwd=folder, terminal=terminal, HISTFILE="/dev/null", **environment)
        assert (job.returncode, job.stderr) == (0, "")

    def submit(self, folder, script, *arguments, flags=(), fault=None, **environment):
        """Submit a job of a rank on each node. A fault is planted only until the job is requeued."""
        if fault:
            python, command = shlex.quote(sys.executable), folder / "bin/mpiapp"
            command.parent.mkdir()
            command.write_text(
                f'#!/bin/sh\n[ -z "$SLURM_RESTART_COUNT" ] || exec {python} -m mpiapp "$@"\n'
                f'exec {python} {shlex.join([str(FAULTY), json.dumps(fault)])} "$@"\n'
            )
            command.chmod(0o755)
            environment = {
                "PATH": f"{command.parent}:{os.environ['PATH']}",
                "SLURM_MPI_TYPE": "pmi2",
            } | environment
        line = ["sbatch", "--parsable", "-N2", "-n2", "--output=log", *flags, folder / "slurm" / script]
        submitted = self(*line, *arguments, cwd=folder, **environment)
        assert submitted.returncode == 0, submitted.stderr
        return submitted.stdout.strip()

    def outcomes(self, job):
        """The state, exit status and restart count of each of the job's tasks, once all have ended."""

        def ended():
            shown = self("scontrol", "--oneliner", "show", "job", job).stdout.splitlines()
            tasks = [dict(word.partition("=")[::2] for word in line.split()) for line in shown]
            found = [(task["JobState"], task["ExitCode"], int(task["Restarts"])) for task in tasks]
            return all(state in ENDINGS for state, *_ in found) and sorted(found)

        return wait_for(ended, f"the end of job {job}")


@pytest.fixture(scope="module")
def slurm():
    tools = all(map(shutil.which, ("slurmctld", "slurmd", "sbatch", "munged", "ip", "nsenter")))
    require(tools and not os.geteuid() and can_run(*UNSHARE, "true"), "Slurm, and root to start it")
    with tempfile.TemporaryDirectory(prefix="slurm") as name:  # short, since sockets go in it
        home, line = Path(name), [*UNSHARE, "bash", Path(__file__).with_name("two_nodes.sh"), name]
        with (
            open(home / "log", "w") as log,
            subprocess.Popen(line, stdin=subprocess.PIPE, stderr=log) as cluster,
        ):
            wait_for(lambda: (home / "started").exists() or cluster.poll() is not None, "Slurm start")
            assert cluster.poll() is None, (home / "log").read_text()
            slurm = Slurm(home, cluster.pid)
            wait_for(lambda: slurm("sinfo", "-h", "-o", "%D %t").stdout.strip() == "2 idle", "two idle nodes")
            yield slurm


@pytest.fixture
def folder(tmp_path):
    """With a space in every path, the scripts' own too."""
    folder = tmp_path / "my work"
    shutil.copytree(ROOT / "slurm", folder / "slurm")
    write_layered_graph(folder / "a graph.txt")
    yield folder
    print((folder / "log").read_text() if (folder / "log").exists() else "")


def signal_once_reached(slurm, folder, job, *how):
    wait_for(lambda: len(list(folder.glob("reached-*"))) == 2, "both ranks at the fault's point")
    assert slurm("scancel", *how, job).returncode == 0


NEAR_THE_LIMIT = ("--batch", "--signal=USR1")  # what `#SBATCH --signal` sends


@pytest.mark.parametrize("library", ["MPICH", "Open MPI"])
def test_a_job_saves_its_work_requeues_and_resumes(slurm, folder, library):
    site = open_mpi() | {"SLURM_MPI_TYPE": "pmix"} if library == "Open MPI" else {}
    fault = SOLVING | {"do": "await_signal"}
    job = slurm.submit(folder, "kcore.sbatch", "a graph.txt", "the cores.h5", fault=fault, **site)
    signal_once_reached(slurm, folder, job, *NEAR_THE_LIMIT)
    assert slurm.outcomes(job) == [("COMPLETED", "0:0", 1)]
    assert_right_cores(folder / "the cores.h5")
    run = mpiapp.load_result(folder / "the cores.h5").run
    assert (run["resumed"], run["hosts"]) == (True, ["n1", "n2"])
    assert not list(folder.glob("*.ckpt"))


def test_a_job_that_made_no_progress_is_not_requeued(slurm, folder):
    shutil.copy(ROOT / "tests/released/checkpoint-v1.ckpt", folder / "r.h5.ckpt")
    job = slurm.submit(folder, "kcore.sbatch", "a graph.txt", "r.h5", fault=LOADING | {"do": "await_signal"})
    signal_once_reached(slurm, folder, job, *NEAR_THE_LIMIT)
    assert slurm.outcomes(job) == [("FAILED", "75:0", 0)]
    assert "no progress" in (folder / "log").read_text()


def test_a_cancelled_job_saves_its_work_and_stays_cancelled(slurm, folder):
    job = slurm.submit(folder, "kcore.sbatch", "a graph.txt", "r.h5", fault=SOLVING | {"do": "await_signal"})
    signal_once_reached(slurm, folder, job)
    ((state, _, restarts),) = slurm.outcomes(job)
    assert (state, restarts) == ("CANCELLED", 0)
    assert (folder / "r.h5.ckpt").exists()


def test_a_lost_rank_ends_the_job(slurm, folder):
    site = folder / "slurm/site.sh"
    site.write_text(site.read_text().replace("--wait=30", "--wait=1"))
    fault = SOLVING | {"do": "SIGKILL", "rank": 1}
    job = slurm.submit(folder, "kcore.sbatch", "a graph.txt", "r.h5", fault=fault)
    ((state, _, restarts),) = slurm.outcomes(job)
    assert (state, restarts) == ("FAILED", 0)
    assert not (folder / "r.h5").exists()


def test_a_cut_and_an_array_of_cuts(slurm, folder):
    network = write_network(folder / "a network.txt")
    (folder / "the pairs").write_bytes(b"0 105\r\n7\t190\r\n7\r\n")
    one = slurm.submit(folder, "mincut.sbatch", "a network.txt", "a cut.h5", "-s", 3, "-t", 99)
    array = slurm.submit(
        folder, "pairs.sbatch", "a network.txt", "the pairs", "all cuts", flags=["--array=1-3"]
    )
    assert slurm.outcomes(one) == [("COMPLETED", "0:0", 0)]
    assert slurm.outcomes(array) == [("COMPLETED", "0:0", 0)] * 2 + [("FAILED", "2:0", 0)]
    for name, pair in {"a cut": (3, 99), "all cuts/cut-1": (0, 105), "all cuts/cut-2": (7, 190)}.items():
        flow = mpiapp.load_result(folder / f"{name}.h5").summary["flow_value"]
        assert flow == nx.maximum_flow_value(network, *pair)


def test_a_scaling_study(slurm, folder):
    job = slurm.submit(folder, "scaling.sbatch", "a graph.txt", "a study", flags=["-n3"])
    assert slurm.outcomes(job) == [("COMPLETED", "0:0", 0)]
    with open(folder / "a study/scaling.tsv") as table:
        assert [row["ranks"] for row in csv.DictReader(table, delimiter="\t")] == ["1", "2", "3"]
    assert_right_cores(folder / "a study/result.h5")


def test_plain_srun_is_refused(slurm, folder):
    job = slurm(
        "srun", "--mpi=none", "-N2", "-n2", "mpiapp", "kcore", "a graph.txt", "-o", "r.h5", cwd=folder
    )
    assert job.returncode == 2
    assert job.stderr.count("does not match the MPI library") == 1
    assert not (folder / "r.h5").exists()


@pytest.mark.parametrize(
    ("plugin", "library", "launcher"),
    [
        ("none", "MPICH", "srun --overlap --mpi=pmi2"),
        ("pmi2", "MPICH", "mpiexec -launcher fork"),
        ("pmix", "Open MPI", "srun --overlap --mpi=pmix"),
    ],
)
def test_a_command_typed_in_an_interactive_step_has_one_rank_unless_it_is_launched(
    slurm, folder, plugin, library, launcher
):
    kcore = "mpiapp kcore 'a graph.txt' -o"
    typed = f"{{ mpiapp --version && {kcore} 1.h5 && {launcher} -n 2 {kcore} 2.h5; }} >log 2>&1; exit\n"
    site = open_mpi() if library == "Open MPI" else {}
    slurm.on_a_terminal(folder, plugin, "bash", "--norc", typed=typed, **site)
    for ranks in (1, 2):
        assert_right_cores(folder / f"{ranks}.h5")
        assert mpiapp.load_result(folder / f"{ranks}.h5").run["ranks"] == ranks


def test_the_tasks_of_a_step_with_a_terminal_are_still_its_ranks(slurm, folder):
    slurm.on_a_terminal(folder, "pmi2", "mpiapp", "kcore", "a graph.txt", "-qo", "r.h5")
    assert mpiapp.load_result(folder / "r.h5").run["ranks"] == 2


def test_the_site_settings_choose_the_library_and_reach_the_ranks_without_export(slurm, folder):
    settings = open_mpi() | {"PATH": Path(sys.executable).parent.as_posix() + ":" + os.environ["PATH"]}
    settings |= {name: os.environ[name] for name in ("PYTHONPATH", "MPIAPP_CACHE") if name in os.environ}
    site = folder / "slurm/site.sh"
    lines = (f"export {name}={shlex.quote(value)}\n" for name, value in (settings | slurm.settings).items())
    site.write_text("".join(lines) + site.read_text())
    # The script asks Slurm for its own place before it reads the settings.
    flags = [f"--export=SLURM_CONF={slurm.settings['SLURM_CONF']}"]
    job = slurm.submit(folder, "kcore.sbatch", "a graph.txt", "r.h5", flags=flags)
    assert slurm.outcomes(job) == [("COMPLETED", "0:0", 0)]
    assert mpiapp.load_result(folder / "r.h5").run["ranks"] == 2


@pytest.mark.parametrize(
    ("library", "default", "plugin"),
    [
        ("MPICH", "none", "pmi2"),
        ("MPICH", "cray_shasta", "cray_shasta"),
        ("MPICH", "pmix_v4", "pmi2"),
        ("Open MPI", "(null)", "pmix"),
        ("Open MPI", "pmi2", "pmi2"),
    ],
)
def test_the_plugin_is_the_sites_default_or_else_the_librarys(tmp_path, library, default, plugin):
    """Open MPI's tools are on PATH in every case."""
    (tmp_path / "scontrol").write_text(f"#!/bin/sh\necho 'MpiDefault              = {default}'\n")
    (tmp_path / "scontrol").chmod(0o755)
    environment = os.environ | open_mpi()
    environment["PATH"] = f"{tmp_path}:{Path(sys.executable).parent}:{os.environ['PATH']}"
    if library == "MPICH":
        del environment["MPI4PY_LIBMPI"]
    line = ["bash", "-c", "source slurm/site.sh; printenv SLURM_MPI_TYPE"]
    assert subprocess.check_output(line, cwd=ROOT, env=environment, text=True) == f"{plugin}\n"
