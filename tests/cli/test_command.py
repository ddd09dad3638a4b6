import json
import os
import pty
import re
import subprocess
import sys
import termios
from pathlib import Path

import h5py
import pytest
from click.testing import CliRunner

from mpiapp.cli import progress
from mpiapp.cli.program import program
from tests.conftest import command_line

INPUTS = Path(__file__).parents[2] / "inputs"


def contents(path):
    """Everything in a result but /run."""
    found = {}
    with h5py.File(path) as file:

        def note(name, item):
            if not name.startswith("run"):
                found[name] = (
                    repr(dict(item.attrs)),
                    isinstance(item, h5py.Dataset) and (item.dtype, item[:].tolist()),
                )

        note("", file)
        file.visititems(note)
    return found


@pytest.mark.parametrize(
    "arguments",
    [
        ["screen", INPUTS / "marketplace.csv", "--vertices", INPUTS / "marketplace.vertices.csv"],
        ["mincut", INPUTS / "backbone.csv", "-s", "Lisbon", "-t", "Riga", "-t", "Wien", "--undirected"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_results_are_the_same_at_any_rank_count(run, tmp_path, arguments):
    run(*arguments, "-o", "one.h5")
    job = run(*arguments, "-o", "three.h5", "--partition", "random", "--json", ranks=3)
    assert contents(tmp_path / "one.h5") == contents(tmp_path / "three.h5")
    record = job.summary["run"]
    assert record["ranks"] == len(record["peak_memory_bytes"]) == 3
    assert set(record["seconds"]) == {"load", "solve", "write", "total"}
    with h5py.File(tmp_path / "three.h5") as file:
        assert len(file["run/supersteps/bytes_sent"]) == record["supersteps"] > 0
    assert run("verify", "three.h5", arguments[1], "--json", ranks=2).summary["verified"]


def test_the_worked_example_and_a_changed_copy(run, tmp_path):
    run("kcore", INPUTS / "worked-example.txt", "-o", "r.h5", ranks=2)
    with h5py.File(tmp_path / "r.h5", "r+") as file:
        assert [file.attrs[name] for name in ("format", "format_version", "kind")] == [
            "mpiapp-result",
            1,
            "kcore",
        ]
        assert file["vertices/id"].asstr()[:].tolist() == [f"N{i}" for i in range(1, 9)]
        assert file["vertices/core"][:].tolist() == [3, 3, 3, 3, 2, 2, 1, 1]
        file["vertices/core"][4] = 1
    job = run("verify", "r.h5", INPUTS / "worked-example.txt", ranks=2, status=1)
    assert job.stderr.count("vertex 'N5' is 1, but should be 2") == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("kcore bad.txt -o r.h5", r"bad\.txt.*\b2\b"),
        ("kcore missing.txt -o r.h5", r"missing\.txt"),
        ("kcore bad.txt -o nowhere/r.h5", "cannot write nowhere/r.h5"),
        ("kcore good.txt -o ./good.txt", "it is an input"),
        ("kcore good.txt -o r.h5 --colour", "No such option"),
        ("kcore good.txt -o r.h5 --memory-limit lots", "--memory-limit must be"),
        ("mincut good.txt -o r.h5 -s 1", "names no sink"),
        ("screen good.txt -o r.h5 --cleaned r.h5", "its own name"),
        ("extract good.txt -o r.h5", "give one of"),
        ("verify good.txt good.txt", "not a whole mpiapp result"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(run, tmp_path, arguments, message):
    files = {"good.txt": "1 2\n", "bad.txt": "1 2\n3\n"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    job = run(*arguments.split(), ranks=2, status=2)
    assert len(re.findall(message, job.stderr)) == 1
    assert job.stdout == ""
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


@pytest.mark.parametrize("command", ["", *program.list_commands(None), "generate rmat"])
def test_every_help_has_an_example(command):
    assert re.search(
        r"Example:\n .*mpiapp ", CliRunner().invoke(program, [*command.split(), "--help"]).output
    )


def test_importing_the_package_starts_nothing():
    code = "import sys, json, mpiapp; mpiapp.load_result; print(json.dumps(list(sys.modules)))"
    modules = json.loads(subprocess.check_output([sys.executable, "-c", code]))
    assert "mpiapp.results.stored" in modules
    assert not {"mpi4py", "numba", "pyarrow"} & set(modules)


def test_a_log_gets_few_timestamped_lines(monkeypatch, capsys):
    now = [0.0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: now[0])
    lines = progress.Lines()
    lines.phase("peeling", 100, "vertices")
    for now[0] in range(25):
        lines.advance(4 * now[0])
    stamped = re.findall(r"^\[\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\] (.*)", capsys.readouterr().err, re.MULTILINE)
    assert stamped == [f"peeling: about {share}% of 100 vertices" for share in (4, 44, 84)]


def test_a_terminal_gets_a_bar(tmp_path):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    line = command_line("kcore", INPUTS / "worked-example.txt", "-o", tmp_path / "r.h5")
    subprocess.run(line, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    assert re.search(rb"\rpeeling: +0%\|", os.read(screen, 1 << 16))
    os.close(screen)
    os.close(terminal)


def test_thousands_of_terminals_are_stored(run, tmp_path):
    (tmp_path / "g.txt").write_text("".join(f"{i} 0\n" for i in range(1, 5001)))
    sources = [f"--source={i}" for i in range(1, 5001)]
    assert run("mincut", "g.txt", *sources, "-t", "0", "-o", "r.h5", "--json").summary["flow_value"] == 5000
    run("verify", "r.h5", "g.txt")


def test_a_result_named_as_a_table_is_said_to_be_none(run):
    graph = INPUTS / "worked-example.txt"
    assert "cores.csv is HDF5" in run("kcore", graph, "-o", "cores.csv").stdout
    assert "HDF5" not in run("extract", graph, "--core", 2, "-o", "core.csv").stdout
