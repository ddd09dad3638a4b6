"""The checksums of a result. They are of the file's bytes, so damage is found before HDF5 parses it.

/run/checksums has a row (start, stop, CRC-32) for each span of bytes. The spans cover the file but for that
dataset's own values and the superblock, which HDF5 checks itself, and marks while the file is open to write.
A span may have any length, so each rank sums its own rows, wherever they land. The way to the dataset passes
only through structures that HDF5 checks, and through no text.
"""

import functools
import os
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

import h5py
import numpy as np

from mpiapp.disk.hdf5 import GuardedFile

CHECKSUMS = "run/checksums"
CHANGED = "it is damaged, or was changed after it was written"
#: Reading one value checks at most this many bytes.
SPAN_BYTES = 1 << 18
_SUPERBLOCK_BYTES = 48
_NUMBER = np.dtype("<i8")


def spans_of(block: np.ndarray) -> np.ndarray:
    """The rows for a contiguous block of values, as if it began the file."""
    data = block.view(np.uint8).data
    rows = [(start, stop, zlib.crc32(data[start:stop])) for start, stop in _pieces(0, len(data))]
    return np.array(rows, _NUMBER).reshape(-1, 3)


def _pieces(start: int, stop: int) -> Iterator[tuple[int, int]]:
    return ((first, min(first + SPAN_BYTES, stop)) for first in range(start, stop, SPAN_BYTES))


def _uncovered(spans: np.ndarray, table: range, size: int) -> list[list[int]]:
    """The start and stop of each gap that the spans leave in a file. An overlap is a gap that runs back."""
    taken = np.vstack([spans[:, :2], [(0, _SUPERBLOCK_BYTES), (table.start, table.stop)]])
    taken = taken[np.lexsort(taken.T[::-1])]
    gaps = np.column_stack([taken[:, 1], np.append(taken[1:, 0], size)])
    return gaps[gaps[:, 0] != gaps[:, 1]].tolist()


def _place(dataset: h5py.Dataset) -> range:
    start = dataset.id.get_offset()
    return range(start, start + dataset.nbytes)


def reserve_checksums(file: h5py.File, known: list[np.ndarray]) -> range:
    """Make room in a file that is otherwise complete, and return its place. `known` are blocks of rows."""
    file.flush()
    rows = sum(map(len, known))
    # A run of spans that touch leaves at most one gap after it.
    rows += len(_uncovered(np.vstack([np.empty((0, 3), _NUMBER), *known]), range(0), file.id.get_filesize()))
    covered = sum(int((spans[:, 1] - spans[:, 0]).sum()) for spans in known)
    rows += (file.id.get_filesize() - covered) // SPAN_BYTES + 8
    return _place(file.create_dataset(CHECKSUMS, data=np.zeros((rows, 3), _NUMBER)))


def write_checksums(path: os.PathLike[str], table: range, known: list[np.ndarray]) -> None:
    """Once HDF5 has closed the file, sum what is not `known` and fill the room. Spare rows come first."""
    spans = np.vstack([np.empty((0, 3), _NUMBER), *known])
    with open(path, "r+b") as file:
        rest = [
            (start, stop, zlib.crc32(os.pread(file.fileno(), stop - start, start)))
            for gap in _uncovered(spans, table, os.path.getsize(path))
            for start, stop in _pieces(*gap)
        ]
        spans = np.vstack([spans, rest]).astype(_NUMBER)
        assert spans.nbytes <= len(table)
        file.seek(table.stop - spans.nbytes)
        file.write(spans[np.argsort(spans[:, 0])].data)


def _times(left: int, right: int) -> int:
    """The product of two polynomials modulo CRC-32's. The highest bit is the constant term."""
    product = 0
    for bit in reversed(range(32)):
        product ^= right * (left >> bit & 1)
        right = right >> 1 ^ 0xEDB88320 * (right & 1)
    return product


@functools.cache
def _shift(length: int) -> int:
    """The factor by which a CRC-32 changes when so many bytes follow."""
    if length <= 1:
        return 1 << 31 - 8 * length
    return _times(_times(half := _shift(length // 2), half), _shift(length % 2))


def checksum_from(file: BinaryIO, start: int, known: Sequence[np.ndarray] = ()) -> int:
    """The CRC-32 of the file from `start` on. The `known` spans are not read: other hosts wrote them."""
    size, checksum = os.fstat(file.fileno()).st_size, 0
    for first, stop, their_sum in [
        *sorted(row for spans in known for row in spans.tolist()),
        (size, size, 0),
    ]:
        for low, high in _pieces(start, first):
            checksum = zlib.crc32(os.pread(file.fileno(), high - low, low), checksum)
        checksum, start = _times(checksum, _shift(stop - first)) ^ their_sum, stop
    return checksum


def read_checksums(file: h5py.File, size: int) -> np.ndarray | None:
    """The spans' starts, stops and sums, if any. Raises OSError unless they cover all `size` bytes."""
    if CHECKSUMS not in file:
        return None
    dataset = file[CHECKSUMS]
    if isinstance(dataset, h5py.Dataset) and dataset.shape[1:] == (3,) and dataset.dtype == _NUMBER:
        spans = dataset[:]
        if dataset.id.get_offset() and not _uncovered(spans, _place(dataset), size):
            used = spans[spans.any(axis=1)]
            if (used[:, 0] < used[:, 1]).all() and (np.diff(used[:, 0]) > 0).all():
                return used.T.copy()
    raise OSError(f"{CHANGED}: its checksums do not cover its bytes")


class CheckedFile(GuardedFile):
    """Hands HDF5 only bytes that have their checksum."""

    def __init__(self, path: str, checksums: np.ndarray) -> None:
        super().__init__(path)
        self._starts, self._stops, self._sums = checksums
        self._passed: set[int] = set()

    def check(self, start: int, data: memoryview) -> None:
        for row in range(
            self._stops.searchsorted(start, "right"), self._starts.searchsorted(start + len(data))
        ):
            self._check_span(row, start, data)

    def check_all(self) -> None:
        for row in range(len(self._sums)):
            self._check_span(row, 0, b"")

    def _check_span(self, row: int, offset: int, data: Any) -> None:
        """`data` is what has been read already, from `offset`."""
        if row in self._passed:
            return
        start, stop = int(self._starts[row]), int(self._stops[row])
        held = offset <= start and stop <= offset + len(data)
        span = data[start - offset : stop - offset] if held else os.pread(self.fileno(), stop - start, start)
        if zlib.crc32(span) != self._sums[row]:
            raise OSError(f"{CHANGED}: bytes {start:,} to {stop:,} fail their checksum")
        self._passed.add(row)
