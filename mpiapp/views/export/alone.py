"""A world of one rank that needs no MPI library, so that a view can load a graph as the commands do."""

from array import array
from collections import defaultdict
from typing import Any, TypeVar

import numpy as np

from mpiapp.bsp.world import ROUND_BYTES, World

T = TypeVar("T")


class _OneRank:
    """The calls of a communicator that a lone rank makes. It sends no message, and receives its own data."""

    def allgather(self, value: T) -> list[T]:
        return [value]

    def bcast(self, value: T, root: int = 0) -> T:
        return value

    def Allreduce(self, in_place: Any, values: np.ndarray, operation: Any) -> None:
        """One rank's values are their own reduction."""

    def Alltoall(self, sent: np.ndarray, received: np.ndarray) -> None:
        received[...] = sent

    def Alltoallv(self, sent: list[Any], received: list[Any]) -> None:
        source, target = (rows.reshape(-1).view(np.uint8)[:size] for rows, (size,), _ in (sent, received))
        target[:] = source


class Alone(World):
    """Only the constructor is its own, since that of `World` imports mpi4py."""

    def __init__(self) -> None:
        self.comm, self.rank, self.size, self.is_root = _OneRank(), 0, 1, True
        self.round_bytes, self.bytes_sent, self.superstep_log = ROUND_BYTES, 0, array("d")
        unused: Any = None
        self._byte, self._in_place, self._operations = unused, unused, defaultdict(lambda: unused)
        self._announced, self._heard = np.zeros((2, 1, 2), np.int64)

    def alone(self) -> World:
        return self
