"""A world of one rank that needs no MPI library, so that a view can load a graph as the commands do."""

from mpiapp.bsp.world import World


class _OneRank:
    """Stands in for both the MPI module and a communicator. A lone rank calls neither."""

    def __init__(self) -> None:
        self.COMM_SELF, self.rank, self.size = self, 0, 1


def world_without_mpi() -> World:
    return World(_OneRank(), _OneRank())
