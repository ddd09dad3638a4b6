import subprocess
import sys

import pytest
from click.testing import CliRunner

from mpiapp.cli.program import program

#: Runs commands where the modules named in its first argument cannot be imported.
WITHOUT = """
import sys
sys.modules.update(dict.fromkeys(sys.argv[1].split()))
from mpiapp.cli.outcome import conclude
sys.exit(max(conclude(line.split()) for line in sys.argv[2:]))
"""


def run_without(modules, folder, *lines):
    command = [sys.executable, "-c", WITHOUT, modules, *lines]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, stdin=subprocess.DEVNULL)


def test_neither_mpi_nor_numba_is_needed(made):
    lines = [
        "show screen.h5",
        "export cut.h5 -o c.graphml",
        "export cut.h5 -o c.csv",
        "report apart.h5 -o c.html",
    ]
    job = run_without("mpi4py numba", made, *lines)
    assert job.returncode == 0, job.stderr
    assert "=hub" in job.stdout and job.stdout.count("wrote c.") == 3


def test_a_core_is_read_again_without_mpi(made):
    job = run_without("mpi4py", made, "export typed.h5 --graph typed.csv -o core.graphml")
    assert job.stdout == "wrote core.graphml: 17 vertices and 136 edges\n", job.stderr


def test_a_report_names_its_extra(made):
    job = run_without("matplotlib", made, "report typed.h5 -o none.html")
    assert job.returncode == 2 and 'pip install "mpiapp[report]"' in job.stderr


def test_only_the_first_process_acts(made, run):
    assert run("show", made / "valves.h5", "--json", ranks=2).summary["flow_value"] == 2.5
    job = run("show", made / "valves.h5", "--vertex", "nobody", ranks=2, status=2)
    assert job.stderr.count("has no vertex nobody") == 1


@pytest.mark.parametrize("command", ["show", "export", "report"])
def test_help_has_an_example(command):
    assert f"Example:\n    mpiapp {command} " in CliRunner().invoke(program, [command, "--help"]).output
