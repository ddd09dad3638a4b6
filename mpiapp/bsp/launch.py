"""Starting MPI."""

from typing import Any

from mpiapp.bsp.world import World


def connect(comm: Any = None) -> World:
    """The ranks of an mpi4py communicator; by default, all that were launched."""
    from mpi4py import MPI

    return World(MPI.COMM_WORLD if comm is None else comm)
