"""A way for one rank to end a superstep early, so that racing ranks need not meet to ask who has won."""

from collections.abc import Iterable
from typing import Any

from mpiapp.bsp.world import World

_TAG = 7


class Bell:
    """For the first `ranks` ranks. Each may ring once in a superstep, and all must `clear` it afterwards."""

    def __init__(self, world: World, ranks: int) -> None:
        self._comm = world.comm
        self._others = [rank for rank in range(ranks) if rank != world.rank] if world.rank < ranks else []
        self._sends: list[Any] = []

    def ring(self) -> None:
        self._sends = [self._comm.Isend(b"", rank, _TAG) for rank in self._others]

    def has_rung(self) -> bool:
        return bool(self._others) and self._comm.Iprobe(tag=_TAG)

    def clear(self, rung_by: Iterable[int]) -> None:
        for rank in rung_by:
            if rank in self._others:
                self._comm.Recv(bytearray(), rank, _TAG)
        while self._sends:
            self._sends.pop().Wait()
