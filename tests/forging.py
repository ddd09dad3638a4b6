"""What a careful forger does to a result, so that a test meets the proofs and not the checksums."""

import h5py

from mpiapp.results.checksums import CHECKSUMS, reserve_checksums, write_checksums


def sum_again(path):
    with h5py.File(path, "r+") as file:
        file.pop(CHECKSUMS, None)
        room = reserve_checksums(file, [])
    write_checksums(path, room, [])


def make_old(path):
    """Take out all that release 0.1.0 did not write."""
    with h5py.File(path, "r+") as file:
        del file[CHECKSUMS], file["run"].attrs["reading"]
        del file.attrs["rows_filtered"], file.attrs["rows_skipped"]
