"""Signals and time limits, through the command."""

import os
import signal
import subprocess

import networkx as nx
import pytest

from tests.cluster.support import (
    LOADING,
    SOLVING,
    STARTING,
    STORING,
    WRITING_GRAPH,
    assert_right_cores,
    assert_stopped,
    contents,
    ended,
    layered_graph,
    run_with,
    started,
    wait_for,
    write_network,
)

KCORE = ("kcore", "graph.txt", "-o", "r.h5")
AT_A_PIPE = {"at": "mpiapp.disk.pipes:_Patient.readinto", "do": "announce"}


def signal_once_reached(job, folder, number, ranks):
    wait_for(
        lambda: job.poll() is not None or len(list(folder.glob("reached-*"))) == ranks, "the fault's point"
    )
    job.send_signal(number)
    return ended(job)


def test_a_stopped_run_resumes_at_another_rank_count_without_redoing_supersteps(folder, run):
    assert_stopped(run_with(folder, SOLVING | {"do": "SIGUSR1", "rank": 1, "call": 20}, *KCORE), "r.h5.ckpt")
    assert set(contents(folder)) == {"graph.txt", "r.h5.ckpt"}
    resumed = run(*KCORE, "--json", ranks=3)
    assert_right_cores(folder / "r.h5")
    assert set(contents(folder)) == {"graph.txt", "r.h5"}
    assert "resuming" in resumed.stderr
    assert resumed.summary["run"]["supersteps"] < run(*KCORE, "--json", ranks=3).summary["run"]["supersteps"]


def test_a_stopped_cut_resumes(folder, run):
    network = write_network(folder / "network.txt")
    mincut = ("mincut", "network.txt", "-s", 0, "-t", 105, "--method", "sharded", "-o", "r.h5")
    assert_stopped(run_with(folder, SOLVING | {"do": "SIGTERM", "call": 3}, *mincut), "r.h5.ckpt")
    resumed = run(*mincut, "--json", ranks=3).summary
    assert resumed["run"]["resumed"]
    assert resumed["flow_value"] == nx.maximum_flow_value(network, 0, 105)


@pytest.mark.parametrize("number", [signal.SIGUSR1, signal.SIGTERM])
def test_a_signal_to_the_launcher_saves_the_work(folder, number):
    with started(folder, SOLVING | {"do": "await_signal"}, *KCORE) as job:
        assert_stopped(signal_once_reached(job, folder, number, 2), f"{number.name}; the work is in")
    assert set(contents(folder)) == {"graph.txt", "r.h5.ckpt"}


@pytest.mark.parametrize(
    "plan",
    [
        STARTING | {"do": "SIGUSR1"},
        {"at": "mpiapp.jit.cache:KernelCache.load_overload", "do": "SIGTERM", "rank": 0},
        LOADING | {"do": "SIGTERM", "rank": 1},
    ],
    ids=["starting", "compiling", "loading"],
)
def test_an_early_signal_says_that_nothing_could_be_saved(folder, plan):
    assert_stopped(run_with(folder, plan, *KCORE), "nothing could be saved yet")
    assert set(contents(folder)) == {"graph.txt"}


def test_a_silent_standard_input_does_not_outlast_a_signal(folder):
    with started(folder, AT_A_PIPE, "kcore", "-", "-o", "r.h5", stdin=subprocess.PIPE) as job:
        assert_stopped(signal_once_reached(job, folder, signal.SIGUSR1, 1), "nothing could be saved yet")


def test_a_pipe_without_a_writer_does_not_outlast_the_time_limit(folder, run):
    os.mkfifo(folder / "pipe")
    assert_stopped(run("kcore", "pipe", "-o", "r.h5", "--time-limit", 0.3, status=75), "the time limit")


def test_a_second_run_on_one_output_is_refused_while_the_first_lives(folder, run):
    with started(folder, SOLVING | {"do": "await_signal", "call": 2}, *KCORE, ranks=1) as first:
        wait_for(lambda: first.poll() is not None or (folder / "reached-0").exists(), "the first run's peel")
        assert "another run is using" in run(*KCORE, status=2).stderr
        first.kill()
        first.wait()
    run(*KCORE)
    assert set(contents(folder)) == {"graph.txt", "r.h5"}


def test_a_signal_while_the_result_is_stored_lets_the_run_finish(folder):
    assert run_with(folder, STORING | {"do": "SIGUSR1"}, *KCORE).returncode == 0
    assert_right_cores(folder / "r.h5")


@pytest.mark.parametrize(
    ("point", "command"),
    [
        (
            {"at": "mpiapp.edges.writers.hdf5:_encode", "call": 2},
            ("generate", "path", "--vertices", 30_000_000),
        ),
        (WRITING_GRAPH, ("convert", "graph.txt")),
    ],
    ids=["generate", "convert"],
)
def test_writing_a_graph_stops_and_leaves_the_earlier_file(folder, point, command):
    (folder / "out.h5").write_text("earlier")
    before = contents(folder)
    job = run_with(folder, point | {"do": "SIGTERM", "rank": 0}, *command, "-o", "out.h5")
    assert_stopped(job, "nothing was written")
    assert contents(folder) == before


def test_a_run_that_adds_nothing_leaves_the_checkpoint_as_it_was(folder, run):
    extract, plan = (
        ("extract", "graph.txt", "--core", "max", "-o", "core.txt"),
        WRITING_GRAPH | {"do": "SIGUSR1"},
    )
    assert_stopped(run_with(folder, plan, *extract), "the work is in core.txt.ckpt")
    before = contents(folder)
    assert_stopped(run_with(folder, plan, *extract), "core.txt.ckpt is as it was")
    assert contents(folder) == before
    run(*extract)
    assert nx.utils.edges_equal(
        nx.read_edgelist(folder / "core.txt", nodetype=int).edges, nx.k_core(layered_graph()).edges
    )


def test_a_command_with_nothing_to_save_ends_at_once(folder, run):
    run(*KCORE)
    before = contents(folder)
    job = run_with(folder, {"at": "os:fsync", "do": "SIGTERM"}, "export", "r.h5", "-o", "r.csv", ranks=1)
    assert_stopped(job, "run it again")
    assert contents(folder) == before


@pytest.mark.parametrize(
    ("point", "ranks"),
    [(STARTING, 2), (SOLVING, 2), (STORING, 2), (STORING, 1)],
    ids=["starting", "solving", "writing", "writing alone"],
)
def test_ctrl_c_ends_all_ranks_and_leaves_nothing(folder, point, ranks):
    (folder / "r.h5").write_text("earlier")
    before = contents(folder)

    def as_on_a_terminal():  # a shell's background jobs ignore it
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    # Before MPI starts, one rank may be there while another has yet to put in its handlers.
    waiting = ranks if point == STARTING else 1
    plan = point | {"do": "await_signal", "rank": None if point == STARTING else 0}
    with started(folder, plan, *KCORE, ranks=ranks, preexec_fn=as_on_a_terminal) as job:
        job = signal_once_reached(job, folder, signal.SIGINT, waiting)
    assert job.returncode in (130, -signal.SIGINT) or (
        point == STARTING and job.returncode
    )  # the launcher's own
    assert "Traceback" not in job.stderr
    assert contents(folder) == before
