"""The one way in which HDF5 files are opened for reading."""

import h5py
import pytest

from mpiapp.disk.hdf5 import open_hdf5


@pytest.fixture
def path(tmp_path):
    with h5py.File(tmp_path / "file.h5", "w", libver=("v108", "v110")) as file:
        file.attrs["word"] = "seven"
        file["numbers"] = [1, 2, 3]
    return tmp_path / "file.h5"


@pytest.mark.parametrize("options", [{"mode": "r"}, {"mode": "r+"}, {"mode": "r", "locking": False}])
def test_a_file_that_the_caller_has_open_is_read(path, options):
    with h5py.File(path, **options) as theirs:
        with open_hdf5(path) as ours:
            assert (ours.attrs["word"], ours["numbers"][:].tolist()) == ("seven", [1, 2, 3])
        assert theirs.attrs["word"] == "seven"


def test_no_lock_is_taken(path):
    with open_hdf5(path), h5py.File(path, "r+", locking=True) as writer:
        assert writer.mode == "r+"


@pytest.mark.timeout(20)
def test_a_heap_that_hdf5_would_walk_for_ever_is_refused(path):
    data = bytearray(path.read_bytes())
    data[data.index(b"seven") - 7] ^= 1  # the word's length, which then leads into the heap's zeros
    path.write_bytes(data)
    with pytest.raises(OSError, match=r"the text at byte .* is damaged"), open_hdf5(path) as file:
        file.attrs["word"]
