"""With NUMBA_DISABLE_JIT=1, kernels run as Python and give the compiled answers."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import MPIEXEC


def printed(program, folder, ranks, disabled):
    (folder := folder / disabled).mkdir()
    launcher = [*MPIEXEC.split(), "-n", str(ranks)] if ranks > 1 else []
    line = [*launcher, sys.executable, "-m", "mpi4py", Path(__file__).with_name(program)]
    environment = os.environ | {"NUMBA_DISABLE_JIT": disabled}
    return subprocess.check_output(line, cwd=folder, env=environment, text=True, timeout=280).splitlines()


def test_arithmetic_is_numbas(tmp_path):
    compiled = printed("arithmetic.py", tmp_path, 1, "0")
    assert len(compiled) > 200
    assert printed("arithmetic.py", tmp_path, 1, "1") == compiled


@pytest.mark.parametrize("ranks", [1, 2])
def test_every_command_gives_the_compiled_answer_and_compiles_nothing(tmp_path, ranks):
    *interpreted, count = printed("commands.py", tmp_path, ranks, "1")
    assert count == '["ranks that compiled", 0]'
    *compiled, count = printed("commands.py", tmp_path, ranks, "0")
    assert count == f'["ranks that compiled", {ranks}]'
    assert interpreted == compiled
