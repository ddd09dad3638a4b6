"""Reading an HDF5 file that the caller may have open too, on any file system, without hanging on damage."""

import io
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import h5py

#: Text of variable length lives in global heaps. HDF5 reads this much of one before it knows its size.
_HEAP_MAGIC, _HEAP_FIRST_READ = b"GCOL\x01", 4096
#: The header of a heap, and of each object in it: an index (0 for the free space), and a size.
_HEAP_HEADER = struct.Struct("<H6xQ")


class Source(io.BufferedReader):
    """A file's bytes on their way to HDF5.

    Given a name, HDF5 would lock the file, which some file systems cannot do. Told not to, it refuses a file
    that this process has open with locks. Given the bytes, it does neither.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        super().__init__(io.FileIO(path))
        self.size = os.fstat(self.fileno()).st_size

    def readinto(self, buffer: Any) -> int:
        start, space = self.tell(), memoryview(buffer).cast("B")
        count = super().readinto(space)
        space[count:] = bytes(len(space) - count)  # HDF5 expects zeros past the end
        self.check(start, space)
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
def open_hdf5(path: str | os.PathLike[str] | Source) -> Iterator[h5py.File]:
    """The file, for reading. Like h5py, this raises OSError if it is missing or is not HDF5."""
    with path if isinstance(path, Source) else Source(path) as source, h5py.File(source, "r") as file:
        yield file
