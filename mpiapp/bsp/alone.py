"""A world of one rank that needs no MPI library, so that a view can load a graph as the commands do."""

from typing import Any

import numpy as np

from mpiapp.bsp.world import World


class _OneRank:
    """Stands in for both the MPI module and a communicator. A lone rank only receives its own data."""

    BYTE = UINT32_T = UINT64_T = C_DOUBLE_COMPLEX = IN_PLACE = SUM = MIN = MAX = BOR = None

    def __init__(self) -> None:
        self.COMM_SELF, self.rank, self.size = self, 0, 1

    def allgather(self, value: Any) -> list[Any]:
        return [value]

    def bcast(self, value: Any, root: int = 0) -> Any:
        return value

    def Allreduce(self, in_place: Any, values: np.ndarray, operation: Any) -> None:
        """One rank's values are their own reduction."""

    def Exscan(self, values: np.ndarray, below: np.ndarray) -> None:
        """No rank is below the first."""


def world_without_mpi() -> World:
    return World(_OneRank(), _OneRank())
