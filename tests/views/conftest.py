import shutil
import subprocess
import sys

import h5py
import pytest

from tests.forging import sum_again
from tests.views import samples
from tests.views.large import write_large


@pytest.fixture(scope="session")
def made(tmp_path_factory):
    """The folder of the sample graphs and results, and of a synthetic large one."""
    folder = tmp_path_factory.mktemp("results")
    subprocess.run([sys.executable, samples.__file__], cwd=folder, check=True, stdin=subprocess.DEVNULL)
    write_large(folder / "large.h5", 600_000)
    return folder


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("mpiapp.results.stored.BLOCK_ROWS", 16)


@pytest.fixture
def copy_of(made, tmp_path):
    """A sample result in `tmp_path`, with some attributes of /run changed."""

    def copy(name, **run):
        with h5py.File(shutil.copy(made / name, tmp_path), "r+") as file:
            file["run"].attrs.update(run)
        sum_again(tmp_path / name)
        return tmp_path / name

    return copy
