"""Opening HDF5 files: on any file system, without hanging on damage, and without crashing on a full disk."""

import io
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import h5py

from mpiapp.disk.files import Sink

#: Text of variable length lives in global heaps. HDF5 reads this much of one before it knows its size.
_HEAP_MAGIC, _HEAP_FIRST_READ = b"GCOL\x01", 4096
#: The header of a heap, and of each object in it: an index (0 for the free space), and a size.
_HEAP_HEADER = struct.Struct("<H6xQ")


def _padded(buffer: Any, count: int) -> memoryview:
    """The buffer, with zeros after the `count` bytes that were read. HDF5 expects those past the end."""
    space = memoryview(buffer).cast("B")
    space[count:] = bytes(len(space) - count)
    return space


class GuardedFile(io.BufferedReader):
    """A file's bytes on their way to HDF5.

    Given a name, HDF5 would lock the file, which some file systems cannot do. Told not to, it refuses a file
    that this process has open with locks. Given the bytes, it does neither.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        super().__init__(io.FileIO(path))
        self.size = os.fstat(self.fileno()).st_size

    def readinto(self, buffer: Any) -> int:
        start, count = self.tell(), super().readinto(buffer)
        self.check(start, _padded(buffer, count))
        return count

    def check(self, start: int, data: memoryview) -> None:
        """Raise OSError if HDF5 must not see these bytes. It walks a damaged heap for ever."""
        if len(data) != _HEAP_FIRST_READ or data[: len(_HEAP_MAGIC)] != _HEAP_MAGIC:
            return
        size, place = _HEAP_HEADER.unpack_from(data)[1], _HEAP_HEADER.size
        heap = os.pread(self.fileno(), size, start) if start + size <= self.size else b""
        while place + _HEAP_HEADER.size <= len(heap):
            index, length = _HEAP_HEADER.unpack_from(heap, place)
            step = _HEAP_HEADER.size + (length + 7 & ~7) if index else length
            if not _HEAP_HEADER.size <= step <= size - place:
                raise OSError(f"the text at byte {start + place:,} is damaged")
            place += step


@contextmanager
def open_hdf5(path: str | os.PathLike[str] | GuardedFile) -> Iterator[h5py.File]:
    """The file, for reading. Like h5py, this raises OSError if it is missing or is not HDF5."""
    with (
        path if isinstance(path, GuardedFile) else GuardedFile(path) as source,
        h5py.File(source, "r") as file,
    ):
        yield file


class _NewFile(Sink):
    """HDF5 cannot close a file once a write has failed, so it must hear of no failure."""

    def readinto(self, buffer: Any) -> int:
        """HDF5 reads back what it believes it wrote. Where that was lost, it must not find stale memory."""
        return len(_padded(buffer, super().readinto(buffer) or 0))

    def truncate(self, size: int | None = None) -> int:
        with self.noting_failure():
            return super().truncate(size)
        return 0


class NewHdf5(h5py.File):
    """A file being written, whose datasets' bytes may also be put in place without HDF5."""

    def __init__(self, sink: Sink, **options: Any) -> None:
        super().__init__(sink, "w", **options)
        self.sink = sink

    def write_at(self, offset: int, data: Any) -> None:
        self.sink.seek(offset)
        self.sink.write(data)


@contextmanager
def new_hdf5(path: os.PathLike[str], **options: Any) -> Iterator[NewHdf5]:
    """A new HDF5 file. A full disk is one OSError, raised once the file is closed."""
    with _NewFile(path, "w+") as sink:
        try:
            with NewHdf5(sink, **options) as file:
                yield file
        finally:
            if sink.failure:
                raise sink.failure from None
