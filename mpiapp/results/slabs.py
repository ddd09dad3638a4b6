"""A rank's own part of a file that rank 0 has laid out. Where it sees that file, it writes the part itself.

Network file systems write whole pages, so two hosts that wrote to one page could undo each other's work. A
rank therefore writes only the pages that it fills, and leaves the bytes at either end to rank 0.
"""

import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

#: The largest page of common processors.
PAGE_BYTES = 1 << 16
#: A rank with fewer bytes than this sends them to rank 0, which is quicker than opening the file.
WORTH_OPENING = 1 << 22


class Slab(NamedTuple):
    """Bytes, and their place in the file."""

    offset: int
    data: np.ndarray


def write_pages(path: str, slabs: Iterable[Slab]) -> Iterator[Slab]:
    """Write the slabs' whole pages, and only then give what is left: all, if this rank cannot open the file.

    The file's name is random and new, so a file of that name is rank 0's.
    """
    try:
        descriptor = os.open(path, os.O_WRONLY)
    except OSError:
        yield from slabs
        return
    ends = []
    with open(descriptor, "wb") as file:
        for offset, data in slabs:
            start = min(-offset % PAGE_BYTES, len(data))
            stop = len(data) - (len(data) - start) % PAGE_BYTES
            file.seek(offset + start)
            file.write(data[start:stop].data)
            ends += [Slab(offset, data[:start].copy()), Slab(offset + stop, data[stop:].copy())]
        file.flush()
        os.fsync(descriptor)
    yield from ends
