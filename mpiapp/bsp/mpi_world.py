"""Several ranks, which talk through MPI. `World` says what each method does."""

import math
import struct
import sys
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn, TypeVar, cast

import numpy as np

from mpiapp.bsp.messages import Manifest, send_in_pairs
from mpiapp.bsp.world import Exchange, Reduction, World
from mpiapp.errors import MpiappError, UsageError

T = TypeVar("T")

#: The most that a rank sends or receives in one call. Open MPI's counts and displacements end at 2^31.
ROUND_BYTES = 1 << 28
#: An exchange is sparse if at most one pair of ranks in so many takes part.
_SPARSE = 4


class MpiWorld(World):
    def __init__(self, comm: Any, mpi: Any) -> None:
        """`mpi` is mpi4py's MPI module."""
        super().__init__(comm)
        self.rank, self.size, self.is_root = comm.rank, comm.size, comm.rank == 0
        self.round_bytes, self._mpi = ROUND_BYTES, mpi
        #: Types that MPI only copies, by their size. Other rows go as bytes.
        self._row_types = {1: mpi.BYTE, 4: mpi.UINT32_T, 8: mpi.UINT64_T, 16: mpi.C_DOUBLE_COMPLEX}
        self._operations = {"sum": mpi.SUM, "min": mpi.MIN, "max": mpi.MAX, "or": mpi.BOR}
        #: The four numbers that `announce` tells each rank, and hears from it. NumPy is slower at so few.
        self._told, self._heard = array("q", bytes(32 * self.size)), array("q", bytes(32 * self.size))
        self._announcement = [self._told, 32, mpi.BYTE], [self._heard, 32, mpi.BYTE]
        self._pack = struct.Struct(f"{4 * self.size}q").pack_into

    def __reduce__(self) -> NoReturn:
        raise UsageError(
            f"cannot pickle what is spread over {self.size} ranks; on all of them, call `result.save(path)`, "
            "`mpiapp.convert(graph, path)` or `to_pandas()`"
        )

    def _own_comm(self) -> Any:
        return self._mpi.COMM_SELF

    def ranks_on_node(self) -> list[int]:
        node = self.comm.Split_type(self._mpi.COMM_TYPE_SHARED)
        ranks = node.allgather(self.rank)
        node.Free()
        return ranks

    def announce(self, counts: np.ndarray) -> Manifest:
        sent, size = counts.tolist(), self.size
        # Each rank hears its count, and this rank's total, largest count and number of receivers.
        told = [0, sum(sent), max(sent), size - sent.count(0) - bool(sent[self.rank])] * size
        told[::4] = sent
        self._pack(self._told, 0, *told)
        self.comm.Alltoall(*self._announcement)
        heard = self._heard.tolist()
        sparse = size > 2 and _SPARSE * sum(heard[3::4]) <= size * (size - 1)
        # This spares a call of Manifest's own constructor in every superstep.
        return tuple.__new__(Manifest, (sent, heard[::4], max(sum(heard[2::4]), *heard[1::4]), sparse))

    def _move(self, rows: np.ndarray, manifest: Manifest, out: np.ndarray) -> None:
        sent, received, heaviest, sparse = manifest
        if not heaviest:
            return
        row_bytes = rows.itemsize * math.prod(rows.shape[1:])
        self.bytes_sent += (sum(sent) - sent[self.rank]) * row_bytes
        if sparse or heaviest * row_bytes > self.round_bytes:
            send_in_pairs(self.comm, rows, out, manifest, row_bytes, self.round_bytes)
            return
        if (unit := self._row_types.get(row_bytes)) is None:
            unit = self._row_types[1]
            sent, received = _scaled(sent, row_bytes), _scaled(received, row_bytes)
        self.comm.Alltoallv([rows, sent, unit], [out, received, unit])

    def exchange_among(self, ranks: np.ndarray) -> Exchange:
        if self.size <= 2:
            return self.exchange
        is_neighbour = np.zeros(self.size, np.int64)
        is_neighbour[ranks] = is_neighbour[self.rank] = 1
        links = self.announce(is_neighbour)
        if not links.sparse:
            return self.exchange
        targets, sources = np.flatnonzero(is_neighbour), np.flatnonzero(links.received)

        def exchange(
            rows: np.ndarray, counts: np.ndarray, out: np.ndarray | None = None
        ) -> tuple[np.ndarray, np.ndarray]:
            told, heard = counts[targets].astype(np.int64), np.empty(len(sources), np.int64)
            assert told.sum() == counts.sum(), "rows for a rank that is no neighbour"
            send_in_pairs(self.comm, told, heard, links, told.itemsize, ROUND_BYTES)
            received = np.zeros(self.size, np.int64)
            received[sources] = heard
            manifest = Manifest(counts.tolist(), received.tolist(), sys.maxsize, True)
            return self.deliver(rows, manifest, out), received

        return exchange

    def allgatherv(self, rows: np.ndarray) -> np.ndarray:
        return self.exchange(np.concatenate([rows] * self.size), np.full(self.size, len(rows)))[0]

    def reduce(self, values: np.ndarray, how: Reduction = "sum") -> np.ndarray:
        self.comm.Allreduce(self._mpi.IN_PLACE, values, self._operations[how])
        return values

    def allgather(self, value: T) -> list[T]:
        return self.comm.allgather(value)

    def broadcast(self, value: T, rank: int = 0) -> T:
        return self.comm.bcast(value, root=rank)

    def total(self, count: int | np.integer) -> int:
        high, low = divmod(int(count), 1 << 32)
        # Two words hold any sum of 64-bit numbers. The third counts the ranks that have a longer one.
        words = (low, high, 0) if abs(high) <= 1 << 32 else (0, 0, 1)
        low, high, longer = self.reduce(np.array(words, np.int64)).tolist()
        return sum(self.allgather(int(count))) if longer else (high << 32) + low

    def maximum(self, value: int | np.integer) -> int:
        return self.reduce(np.array([value], np.int64), "max").item()

    def float_maximum(self, value: float | np.floating) -> float:
        return self.reduce(np.array([value], np.float64), "max").item()

    def exscan(self, count: int | np.integer) -> int:
        below = np.zeros(1, np.int64)
        self.comm.Exscan(np.array([count], np.int64), below)
        return 0 if self.is_root else below.item()

    def any(self, flag: bool | np.bool_) -> bool:
        return self.maximum(bool(flag)) == 1

    def _fullest(self, need: int) -> int:
        return self.maximum(min(super()._fullest(need), 1 << 62))

    @contextmanager
    def agree(self) -> Iterator[None]:
        failure = None
        try:
            yield
        except MpiappError as error:
            failure = error
        if from_the_end := self.maximum(0 if failure is None else self.size - self.rank):
            raise cast(MpiappError, self.broadcast(failure, self.size - from_the_end)) from None


def _scaled(counts: list[int], factor: int) -> list[int]:
    return [count * factor for count in counts]
