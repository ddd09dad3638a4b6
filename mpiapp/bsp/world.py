"""The ranks of one job and what they do together. Every method is collective unless it says otherwise.

A lone rank makes no call to MPI: those would be most of a small job's time.
"""

import math
import struct
import sys
import time
from array import array
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, SupportsInt, TypeVar, cast

import numpy as np

from mpiapp.bsp.messages import Manifest, send_in_pairs
from mpiapp.budget import Budget, refuse_unless_fits
from mpiapp.errors import MpiappError

T = TypeVar("T")
Reduction = Literal["sum", "min", "max", "or"]
Exchange = Callable[..., tuple[np.ndarray, np.ndarray]]

#: The most that a rank sends or receives in one call. Open MPI's counts and displacements end at 2^31.
ROUND_BYTES = 1 << 28
#: An exchange is sparse if at most one pair of ranks in so many takes part.
_SPARSE = 4


class World:
    def __init__(self, comm: Any, mpi: Any) -> None:
        """`mpi` is mpi4py's MPI module, or the stand-in of `mpiapp.bsp.alone`."""
        self.comm, self._mpi = comm, mpi
        self.rank: int = comm.rank
        self.size: int = comm.size
        self.is_root = self.rank == 0
        self.round_bytes = ROUND_BYTES
        #: This rank's memory, which has no limit until a job gives it one. All ranks have the same limit.
        self.budget = Budget()
        #: Bytes that this rank has sent to other ranks through `exchange` and what is built on it.
        self.bytes_sent = 0
        #: Two entries for each superstep so far: the clock, and `bytes_sent`, at its end.
        self.superstep_log = array("d")
        #: What `announce` tells each rank and hears from it. NumPy would be slower at so few numbers.
        self._told, self._heard = array("q", bytes(32 * self.size)), array("q", bytes(32 * self.size))
        self._heard_counts = np.frombuffer(self._heard, np.int64)[::4]
        if self.size > 1:
            self._in_place = mpi.IN_PLACE
            #: Types that MPI only copies, by their size. Other rows go as bytes.
            self._row_types = {1: mpi.BYTE, 4: mpi.UINT32_T, 8: mpi.UINT64_T, 16: mpi.C_DOUBLE_COMPLEX}
            self._operations = {"sum": mpi.SUM, "min": mpi.MIN, "max": mpi.MAX, "or": mpi.BOR}
            self._announcement = [self._told, 32, mpi.BYTE], [self._heard, 32, mpi.BYTE]
            self._pack = struct.Struct(f"{4 * self.size}q").pack_into

    def alone(self) -> "World":
        """This rank as a world of its own. Not collective."""
        world = World(self._mpi.COMM_SELF, self._mpi)
        world.budget = self.budget
        return world

    def ranks_on_node(self) -> list[int]:
        """The ranks that share this one's memory, as MPI knows them. Launchers may give all one host name."""
        if self.size == 1:
            return [0]
        node = self.comm.Split_type(self._mpi.COMM_TYPE_SHARED)
        ranks = node.allgather(self.rank)
        node.Free()
        return ranks

    # Arrays

    def exchange(
        self, rows: np.ndarray, counts: np.ndarray, out: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Send the first `counts[0]` rows to rank 0, the next `counts[1]` to rank 1, and so on.

        `rows` is contiguous, with the same type and row shape on all ranks; rows past the counts are ignored.
        Returns the rows received, in order of sender, and their counts. They land in `out` if they fit.
        """
        return self.deliver(rows, self.announce(counts), out), self._heard_counts.copy()

    def announce(self, counts: np.ndarray) -> Manifest:
        """The first half of `exchange`: tell each rank how many rows it will get."""
        sent, size = counts.tolist(), self.size
        if size == 1:
            self._heard[0] = sent[0]
            return Manifest(sent, sent, sent[0], True)
        # Each rank hears its count, and this rank's total, largest count and number of receivers.
        told = [0, sum(sent), max(sent), size - sent.count(0) - bool(sent[self.rank])] * size
        told[::4] = sent
        self._pack(self._told, 0, *told)
        self.comm.Alltoall(*self._announcement)
        heard = self._heard.tolist()
        sparse = size > 2 and _SPARSE * sum(heard[3::4]) <= size * (size - 1)
        # This spares a call of Manifest's own constructor in every superstep.
        return tuple.__new__(Manifest, (sent, heard[::4], max(sum(heard[2::4]), *heard[1::4]), sparse))

    def deliver(self, rows: np.ndarray, manifest: Manifest, out: np.ndarray | None = None) -> np.ndarray:
        """The second half of `exchange`, for one column."""
        sent, received, heaviest, sparse = manifest
        total = sum(received)
        if out is None or len(out) < total:
            out = np.empty((total, *rows.shape[1:]), rows.dtype)
        if self.size == 1:
            out[:total] = rows[:total]
        elif heaviest:
            row_bytes = rows.itemsize * math.prod(rows.shape[1:])
            self.bytes_sent += (sum(sent) - sent[self.rank]) * row_bytes
            if sparse or heaviest * row_bytes > self.round_bytes:
                send_in_pairs(self.comm, rows, out, manifest, row_bytes, self.round_bytes)
            else:
                if (unit := self._row_types.get(row_bytes)) is None:
                    unit = self._row_types[1]
                    sent, received = _scaled(sent, row_bytes), _scaled(received, row_bytes)
                self.comm.Alltoallv([rows, sent, unit], [out, received, unit])
        return out[:total]

    def exchange_among(self, ranks: np.ndarray) -> Exchange:
        """An `exchange` for supersteps in which this rank sends only to these ranks, which may repeat.

        If ranks have few neighbours, as on a mesh, then even the counts go only to those.
        """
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

    def gatherv(self, rows: np.ndarray, rank: int = 0, out: np.ndarray | None = None) -> np.ndarray:
        """All ranks' rows, in rank order, on `rank`; no rows on the others. Each may name another `rank`."""
        if self.size == 1 and out is None:
            return rows.copy()
        counts = np.zeros(self.size, np.int64)
        counts[rank] = len(rows)
        return self.exchange(np.ascontiguousarray(rows), counts, out)[0]

    def allgatherv(self, rows: np.ndarray) -> np.ndarray:
        """All ranks' rows, in rank order, on every rank."""
        if self.size == 1:
            return rows.copy()
        return self.exchange(np.concatenate([rows] * self.size), np.full(self.size, len(rows)))[0]

    def to_first_ranks(self, rows: np.ndarray, ranks: int) -> list[np.ndarray]:
        """Give every rank's rows to each of the first `ranks` ranks, and return the others' rows in
        blocks.
        """
        arrived = []
        for shift in range(1 if ranks == self.size else 0, ranks):
            counts = np.zeros(self.size, np.int64)
            counts[(self.rank + shift) % ranks] = len(rows)
            counts[self.rank] = 0
            arrived.append(self.exchange(rows, counts)[0])
        return arrived

    def reduce(self, values: np.ndarray, how: Reduction = "sum") -> np.ndarray:
        """Combine a contiguous array across ranks, entry by entry, in place."""
        if self.size > 1:
            self.comm.Allreduce(self._in_place, values, self._operations[how])
        return values

    def end_superstep(self, votes: np.ndarray, how: Reduction = "max") -> np.ndarray:
        """The `reduce` by which ranks decide how to go on. It is what counts as a superstep."""
        if self.size > 1:
            self.comm.Allreduce(self._in_place, votes, self._operations[how])
        self.superstep_log.extend((time.perf_counter(), self.bytes_sent))
        return votes

    # Small Python values

    def allgather(self, value: T) -> list[T]:
        """Each rank's value, in rank order."""
        return self.comm.allgather(value) if self.size > 1 else [value]

    def broadcast(self, value: T, rank: int = 0) -> T:
        return self.comm.bcast(value, root=rank) if self.size > 1 else value

    def total(self, count: int | np.integer) -> int:
        """The exact sum, however large."""
        if self.size == 1:
            return int(count)
        high, low = divmod(int(count), 1 << 32)
        # Two words hold any sum of 64-bit numbers. The third counts the ranks that have a longer one.
        words = (low, high, 0) if abs(high) <= 1 << 32 else (0, 0, 1)
        low, high, longer = self.reduce(np.array(words, np.int64)).tolist()
        return sum(self.allgather(int(count))) if longer else (high << 32) + low

    def maximum(self, value: int | np.integer) -> int:
        """The largest of the ranks' values, which fit an int64."""
        return self.reduce(np.array([value], np.int64), "max").item() if self.size > 1 else int(value)

    def float_maximum(self, value: float | np.floating) -> float:
        return self.reduce(np.array([value], np.float64), "max").item() if self.size > 1 else float(value)

    def exscan(self, count: int | np.integer) -> int:
        """The sum over the lower ranks, which fits an int64."""
        if self.size == 1:
            return 0
        below = np.zeros(1, np.int64)
        self.comm.Exscan(np.array([count], np.int64), below)
        return 0 if self.is_root else below.item()

    def any(self, flag: bool | np.bool_) -> bool:
        return self.maximum(bool(flag)) == 1 if self.size > 1 else bool(flag)

    # Memory

    def reserve(self, need: SupportsInt, purpose: str, *, spreads: bool = True) -> None:
        """Refuse the job unless every rank has room for the bytes that it is about to add."""
        budget = self.budget
        if (total := self._fullest(int(need))) > budget.limit:
            refuse_unless_fits(total, budget.limit, purpose, spreads=spreads, foreseen=budget.foreseen)

    def has_room(self, need: SupportsInt) -> bool:
        """Whether `reserve` would pass, for a step that has a leaner way."""
        return self._fullest(int(need)) <= self.budget.limit

    def _fullest(self, need: int) -> int:
        total = self.budget.held(need) + need
        return self.maximum(min(total, 1 << 62)) if self.size > 1 else total

    # Failure

    @contextmanager
    def agree(self) -> Iterator[None]:
        """Run local work that may meet bad input. If any rank does, all raise the lowest such rank's error.

        The block must hold no collective call: a rank that fails would skip it.
        """
        failure = None
        try:
            yield
        except MpiappError as error:
            failure = error
        if from_the_end := self.maximum(0 if failure is None else self.size - self.rank):
            raise cast(MpiappError, self.broadcast(failure, self.size - from_the_end)) from None

    def on_root(self, work: Callable[[], T]) -> T:
        """Do `work` on rank 0 and give every rank its value, or its error."""
        with self.agree():
            value = work() if self.is_root else None
        return cast(T, self.broadcast(value))

    def gather_stream(self, blocks: Iterable[T], consume: Callable[[Iterator[T]], None]) -> None:
        """Hand every rank's blocks, in rank order and one at a time, to `consume`, which runs on rank 0.

        Making a block is local work. An expected error, in `consume` or in a block, is raised on all ranks.
        """
        with self.agree():
            if self.is_root:
                self._pull(blocks, consume)
            else:
                self._serve(iter(blocks))

    def _pull(self, own: Iterable[T], consume: Callable[[Iterator[T]], None]) -> None:
        def arriving() -> Iterator[T]:
            yield from own
            for rank in range(1, self.size):
                while (block := self.comm.sendrecv(True, rank, source=rank)) is not None:
                    if isinstance(block, MpiappError):
                        raise block
                    yield block

        try:
            consume(arriving())
        finally:
            for rank in range(1, self.size):
                self.comm.send(False, rank)

    def _serve(self, blocks: Iterator[T]) -> None:
        while True:
            block: object
            try:
                # The next block is made while rank 0 is still busy with the one before.
                block = next(blocks, None)
            except MpiappError as error:
                block = error
            if not self.comm.recv(source=0):
                return
            self.comm.send(block, 0)

    def scatter_stream(self, blocks_for: Callable[[int], Iterable[T]]) -> list[T]:
        """The reverse of `gather_stream`: rank 0 makes each rank's blocks, one at a time, and sends them
        there.
        """
        with self.agree():
            if not self.is_root:
                blocks = []
                while (block := self.comm.recv(source=0)) is not None:
                    blocks.append(block)
            else:
                try:
                    for rank in range(1, self.size):
                        for block in blocks_for(rank):
                            self.comm.send(block, rank)
                finally:
                    for rank in range(1, self.size):
                        self.comm.send(None, rank)
                blocks = list(blocks_for(0))
        return blocks


def _scaled(counts: list[int], factor: int) -> list[int]:
    return [count * factor for count in counts]
