"""`ranks=N` and `--ranks N`. Each launch takes a second or two, so each test asks several things of one."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import namedtuple
from contextlib import suppress
from pathlib import Path

import networkx as nx
import pandas as pd
import psutil
import pytest
from jupyter_client.manager import start_new_kernel

import mpiapp
from mpiapp.bsp.local import local_launcher
from mpiapp.control import Progress
from mpiapp.errors import MpiappError
from tests.conftest import command_line

#: Writes a file for far longer than any test waits.
ENDLESS = "mpiapp.generate('rmat', 'endless.txt.gz', scale=28, ranks=2)"


@pytest.fixture
def private(monkeypatch, tmp_path):
    """The temporary folder of this test's processes. It is empty again at the end, and they have ended."""
    folder = Path(tempfile.mkdtemp())  # After `tmp_path`, or pytest would keep its own folders in this one.
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", None)
    yield folder
    wait_until(lambda: not any(folder.glob("mpiapp-*")) and not processes_of(folder))
    shutil.rmtree(folder)


def processes_of(folder):
    """The launcher and the ranks, whose command lines name their folder."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            found += [process] * any(word.startswith(f"{folder}/mpiapp-") for word in process.cmdline())
    return found


def wait_until(holds):
    deadline = time.monotonic() + 120
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def wait_for_writing(folder):
    def is_writing():
        with suppress(FileNotFoundError):
            return any(part.stat().st_size for part in folder.glob(".endless*.part"))

    wait_until(is_writing)


class Phases(Progress):
    def __init__(self, on_phase=lambda: None):
        self.names, self.on_phase = [], on_phase

    def phase(self, name, total=None, unit=""):
        self.names.append(name)
        self.on_phase()


def test_an_object_that_cannot_be_pickled_is_solved_and_verified(private):
    Cell = namedtuple("Cell", "row column")
    grid = nx.relabel_nodes(nx.grid_2d_graph(4, 5), lambda node: Cell(*node))
    nx.set_edge_attributes(grid, 3, "capacity")
    progress, sinks = Phases(), (node for node in grid if node.column == 4)
    vertices = pd.DataFrame({"id": list(grid), "type": "cell"})
    cut = mpiapp.mincut(grid, Cell(0, 0), sinks, vertices=vertices, flows=True, ranks=3, progress=progress)
    assert (cut.summary["flow_value"], cut.run["ranks"]) == (6, 3)
    assert "cutting" in progress.names
    sides = cut.gather()
    assert sides["id"][sides["source_side"]].tolist() == [Cell(0, 0)]
    assert mpiapp.verify(cut, grid, vertices=vertices, ranks=2)["run"]["ranks"] == 2
    assert not list(private.iterdir())


def test_a_frozenset_is_one_node_or_several(private):
    block = frozenset("abcdef")
    cut = mpiapp.mincut([(block, "x", 1), (block, "y", 2)], block, frozenset("xy"), ranks=2)
    assert cut.summary["flow_value"] == 3


def test_a_graph_goes_out_and_comes_back_whole(private):
    edges = pd.DataFrame({"from": list("abcdd"), "to": list("bcaae"), "weight": [1.5, 2, 3, 4, 5]})
    edges["link_type"] = list("xyxyx")
    vertices = pd.DataFrame({"id": list("abcdez"), "type": list("ppqqpq"), "capacity": range(1, 7)})
    graph = mpiapp.read(edges, vertices=vertices)
    spread, alone = (mpiapp.extract(graph, core=1, ranks=ranks) for ranks in (2, None))
    for table in ("edges", "vertices"):
        ours, theirs = (sorted(part.to_pandas(table).values.tolist()) for part in (spread, alone))
        assert ours == theirs and len(ours) == 5


def test_errors_are_the_same_exceptions(private, tmp_path):
    (path := tmp_path / "g.csv").write_text("a,b\n1,2\n3\n")
    messages = []
    for ranks in (None, 2):
        with pytest.raises(mpiapp.InputError, match="line 3") as raised:
            mpiapp.kcore(path, ranks=ranks)
        messages.append(str(raised.value))
    assert messages[0] == messages[1]
    with pytest.raises(mpiapp.Stopped, match="stopped by a wish"):
        mpiapp.generate("rmat", tmp_path / "endless.txt.gz", scale=28, ranks=2, stop_reason=lambda: "a wish")
    with pytest.raises(mpiapp.InputError, match="cannot take"):
        mpiapp.kcore(3.5, ranks=2)
    assert list(tmp_path.iterdir()) == [path]


def test_a_rank_that_is_killed_is_an_error(private):
    def kill_a_rank():
        with suppress(psutil.Error, IndexError):
            [p for p in processes_of(private) if p.cmdline()[0] == sys.executable][-1].kill()

    with pytest.raises(MpiappError, match="a local rank ended"):
        mpiapp.generate("rmat", scale=24, ranks=2, progress=Phases(kill_a_rank))


@pytest.mark.parametrize("ranks", [0, -1, 2.0, "2", True, 10**9])
def test_a_bad_count_starts_nothing(ranks):
    with pytest.raises(mpiapp.InputError, match="ranks"):
        mpiapp.kcore(nx.path_graph(3), ranks=ranks)


def test_launched_ranks_start_no_more(world):
    assert mpiapp.kcore(nx.path_graph(3), ranks=world.size).run["ranks"] == world.size
    with pytest.raises(mpiapp.InputError, match="comm names"):
        mpiapp.kcore(nx.path_graph(3), ranks=world.size + 1, comm=world.comm)
    if world.size > 1:
        with pytest.raises(mpiapp.InputError, match="a launcher has started"):
            mpiapp.kcore(nx.path_graph(3), ranks=world.size + 1)


def test_the_command_reads_its_own_streams(private, run, tmp_path):
    reading, writing = os.pipe()
    os.write(writing, b"3\n")
    os.close(writing)
    line = "mincut", "-", "-s", 1, "--sinks", f"/dev/fd/{reading}", "--ranks", 2, "-o", "r.h5", "--json"
    summary = run(*line, input="1 2 5\n2 3 4\n1 3 1\n", pass_fds=[reading]).summary
    os.close(reading)
    assert (summary["flow_value"], summary["run"]["ranks"], len(summary["tables"]["cut"])) == (5, 2, 2)
    assert mpiapp.load_result(tmp_path / "r.h5").summary["flow_value"] == 5


def test_nothing_outlives_a_killed_command(private, tmp_path):
    line = command_line("generate", "rmat", "--scale", 28, "-o", "endless.txt.gz", "--ranks", 2)
    with subprocess.Popen(line, cwd=tmp_path, stdin=subprocess.DEVNULL, start_new_session=True) as command:
        try:
            wait_for_writing(tmp_path)
        finally:
            os.killpg(command.pid, signal.SIGKILL)
    wait_until(lambda: not processes_of(private))
    assert list(tmp_path.iterdir()) == []


def test_nothing_outlives_a_caller_that_dies_while_the_ranks_start(private):
    """One rank finds its caller gone before it starts MPI. The other is waiting for it inside MPI."""
    script = "import sys; from mpiapp.bsp import launch, local\n"
    script += "local.call_home(sys.argv[1], print, bool) if launch.is_first() else launch.connect()"
    line, environment = local_launcher(2)
    line += [sys.executable, "-c", script, str(private / "mpiapp-gone")]
    job = subprocess.run(line, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=30)
    assert job.returncode and b"Traceback" not in job.stderr


def test_a_notebook_is_interrupted_and_goes_on(private, tmp_path):
    manager, client = start_new_kernel(cwd=str(tmp_path))

    def execute(code):
        shown = []
        reply = client.execute_interactive(code, output_hook=shown.append, timeout=240)["content"]
        assert reply["status"] == "ok", reply
        return next((message["content"]["data"] for message in shown if "data" in message["content"]), None)

    try:
        execute("import mpiapp, networkx as nx; alone = mpiapp.kcore(nx.karate_club_graph())")
        client.execute(ENDLESS, stop_on_error=False)
        wait_for_writing(tmp_path)
        manager.interrupt_kernel()
        assert client.get_shell_msg(timeout=60)["content"]["ename"] == "KeyboardInterrupt"
        assert not processes_of(private) and not [*tmp_path.iterdir(), *private.glob("mpiapp-*")]
        assert "max core" in execute("(cores := mpiapp.kcore(nx.karate_club_graph(), ranks=2))")["text/html"]
        assert (
            execute("cores.run['ranks'], cores.to_pandas().equals(alone.to_pandas())")["text/plain"]
            == "(2, True)"
        )
        completed = client.complete("mpiapp.kcore(graph, memory_l", reply=True, timeout=60)["content"]
        assert "memory_limit=" in completed["matches"]
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
