"""Exchanges by messages between pairs of ranks. Ranks that have nothing for each other do not talk."""

from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np


class Manifest(NamedTuple):
    """The counts of an exchange, once announced. They serve for any number of columns."""

    #: This rank's rows to and from each rank.
    sent: list[int]
    received: list[int]
    #: No rank sends or receives more rows than this. All ranks have the same value.
    heaviest: int
    #: Whether few of the pairs of ranks have rows for each other. All ranks have the same value.
    sparse: bool

    def reversed(self) -> "Manifest":
        """The way back, for an answer to each row."""
        return Manifest(self.received, self.sent, self.heaviest, self.sparse)


def _by_rank(rows: np.ndarray, counts: list[int], row_bytes: int) -> dict[int, np.ndarray]:
    """The bytes of each rank that has some."""
    data, spans = rows.reshape(-1).view(np.uint8), enumerate(pairwise(accumulate(counts, initial=0)))
    return {rank: data[start * row_bytes : stop * row_bytes] for rank, (start, stop) in spans if start < stop}


def send_in_pairs(
    comm: Any, rows: np.ndarray, out: np.ndarray, manifest: Manifest, row_bytes: int, most: int
) -> None:
    """As `Alltoallv`, but of any size: a message has at most `most` bytes, and no displacement.

    MPI keeps the order of the messages between two ranks, so one tag serves. A receive must name it, or it
    might take the message of a `Bell`.
    """
    leaving, landing = _by_rank(rows, manifest.sent, row_bytes), _by_rank(out, manifest.received, row_bytes)
    own = leaving.pop(comm.rank, None), landing.pop(comm.rank, None)
    requests = [
        start(parts[rank][first : first + most], rank, 0)
        for start, parts in ((comm.Irecv, landing), (comm.Isend, leaving))
        # Each rank begins with its successor, so that they do not all turn to the same one.
        for rank in sorted(parts, key=lambda rank: (rank - comm.rank) % comm.size)
        for first in range(0, len(parts[rank]), most)
    ]
    if own[1] is not None:
        own[1][:] = own[0]
    for request in requests:
        request.Wait()
