"""Fixtures for tests that run on several ranks, and for tests that launch the command."""

import gc
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from mpiapp.bsp.launch import sleep_while_waiting

# Suites run side by side. The commands that tests launch inherit this.
sleep_while_waiting(on_all_ranks=True)

MPIEXEC = os.environ.get("MPIAPP_TEST_MPIEXEC") or shutil.which(
    "mpiexec", path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
)


def pytest_configure(config):
    config.addinivalue_line("markers", "cluster: lies in tests/cluster, which scripts/test runs apart")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "world" in item.fixturenames:
            item.add_marker(pytest.mark.mpi)
        if item.path.parent.name == "cluster":
            item.add_marker(pytest.mark.cluster)
    # The libraries are loaded by now, and the collector need not walk their objects again and again.
    gc.freeze()


@pytest.fixture
def world():
    from mpiapp.bsp import connect

    return connect()


@pytest.fixture
def shared_tmp(world):
    """A folder that all ranks see."""
    folder = Path(world.on_root(tempfile.mkdtemp))
    yield folder
    world.allgather(None)  # another rank may still be reading it
    world.on_root(lambda: shutil.rmtree(folder))


def command_line(*arguments, ranks=1):
    launcher = [*MPIEXEC.split(), "-n", str(ranks)] if ranks > 1 else []
    return [*launcher, sys.executable, "-m", "mpiapp", *map(str, arguments)]


@pytest.fixture
def run(tmp_path):
    """Launch the command in `tmp_path` and require its status. With --json, `.summary` is what it printed."""

    def launch(*arguments, ranks=1, status=0, **options):
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        line = command_line(*arguments, ranks=ranks)
        job = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=240, **options)
        assert job.returncode == status, job.stderr
        assert "Traceback" not in job.stderr
        job.summary = json.loads(job.stdout) if "--json" in arguments and status == 0 else None
        return job

    return launch
