"""Bulk-synchronous communication. No other package imports mpi4py, and importing this one starts no MPI."""

from mpiapp.bsp.launch import connect
from mpiapp.bsp.route import Route
from mpiapp.bsp.world import World

__all__ = ["Route", "World", "connect"]
