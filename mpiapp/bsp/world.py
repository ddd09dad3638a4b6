"""The ranks of one job and what they do together. Every method is collective unless it says otherwise."""

import math
import time
from array import array
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, TypeVar

import numpy as np

from mpiapp.errors import MpiappError

T = TypeVar("T")
Reduction = Literal["sum", "min", "max", "or"]

#: The most that a rank sends or receives in one call. Open MPI's counts and displacements end at 2^31.
ROUND_BYTES = 1 << 28


class World:
    def __init__(self, comm: Any, mpi: Any) -> None:
        """`mpi` is mpi4py's MPI module, or the stand-in of `mpiapp.bsp.alone`."""
        self.comm, self._mpi = comm, mpi
        self.rank: int = comm.rank
        self.size: int = comm.size
        self.is_root = self.rank == 0
        self.round_bytes = ROUND_BYTES
        #: Bytes that this rank has sent to other ranks through `exchange` and what is built on it.
        self.bytes_sent = 0
        #: Two entries for each superstep so far: the clock, and `bytes_sent`, at its end.
        self.superstep_log = array("d")
        self._byte, self._in_place = mpi.BYTE, mpi.IN_PLACE
        self._operations = {"sum": mpi.SUM, "min": mpi.MIN, "max": mpi.MAX, "or": mpi.BOR}
        self._announced = np.zeros((self.size, 2), np.int64)
        self._heard = np.zeros((self.size, 2), np.int64)

    def alone(self) -> "World":
        """This rank as a world of its own. Not collective."""
        return World(self._mpi.COMM_SELF, self._mpi)

    # Arrays

    def exchange(
        self, rows: np.ndarray, counts: np.ndarray, out: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Send the first `counts[0]` rows to rank 0, the next `counts[1]` to rank 1, and so on.

        `rows` is contiguous, with the same type and row shape on all ranks; rows past the counts are ignored.
        Returns the rows received, in order of sender, and their counts. They land in `out` if they fit.
        """
        row_bytes = rows.itemsize * math.prod(rows.shape[1:])
        sizes = [count * row_bytes for count in counts.tolist()]
        self._announced[:, 0] = counts
        self._announced[:, 1] = max(sizes)
        self.comm.Alltoall(self._announced, self._heard)
        arriving, largest = self._heard.T.tolist()
        total = sum(arriving)
        if out is None or len(out) < total:
            out = np.empty((total, *rows.shape[1:]), rows.dtype)
        self.bytes_sent += sum(sizes) - sizes[self.rank]
        arriving_sizes = [count * row_bytes for count in arriving]
        if max(largest) * self.size > self.round_bytes:
            self._exchange_in_rounds(_bytes(rows), sizes, _bytes(out), arriving_sizes, max(largest))
        elif max(largest):
            self.comm.Alltoallv([rows, sizes, self._byte], [out, arriving_sizes, self._byte])
        return out[:total], self._heard[:, 0].copy()

    def _exchange_in_rounds(
        self, sent: np.ndarray, sizes: list[int], out: np.ndarray, arriving: list[int], largest: int
    ) -> None:
        step = max(1, self.round_bytes // self.size)
        sources = np.split(sent, np.cumsum(sizes))[:-1]
        targets = np.split(out, np.cumsum(arriving))[:-1]
        targets[self.rank][:] = sources[self.rank]
        sources[self.rank] = targets[self.rank] = out[:0]
        for start in range(0, largest, step):
            leaving = [source[start : start + step] for source in sources]
            landing = [target[start : start + step] for target in targets]
            lengths = [len(piece) for piece in landing]
            staged = np.empty(sum(lengths), np.uint8)
            self.comm.Alltoallv(
                [np.concatenate(leaving), [len(piece) for piece in leaving], self._byte],
                [staged, lengths, self._byte],
            )
            for piece, received in zip(landing, np.split(staged, np.cumsum(lengths)[:-1]), strict=True):
                piece[:] = received

    def gatherv(self, rows: np.ndarray, rank: int = 0) -> np.ndarray:
        """All ranks' rows, in rank order, on `rank`; no rows on the others."""
        counts = np.zeros(self.size, np.int64)
        counts[rank] = len(rows)
        return self.exchange(np.ascontiguousarray(rows), counts)[0]

    def allgatherv(self, rows: np.ndarray) -> np.ndarray:
        """All ranks' rows, in rank order, on every rank."""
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
        self.comm.Allreduce(self._in_place, values, self._operations[how])
        return values

    def end_superstep(self, votes: np.ndarray, how: Reduction = "max") -> np.ndarray:
        """The `reduce` by which ranks decide how to go on. It is what counts as a superstep."""
        self.comm.Allreduce(self._in_place, votes, self._operations[how])
        self.superstep_log.extend((time.perf_counter(), self.bytes_sent))
        return votes

    # Small Python values

    def allgather(self, value: T) -> list[T]:
        """Each rank's value, in rank order."""
        return self.comm.allgather(value)

    def broadcast(self, value: T, rank: int = 0) -> T:
        return self.comm.bcast(value, root=rank)

    def total(self, count: int | np.integer) -> int:
        """The exact sum, however large."""
        return sum(self.allgather(int(count)))

    def exscan(self, count: int | np.integer) -> int:
        """The sum over the lower ranks."""
        return sum(self.allgather(int(count))[: self.rank])

    def any(self, flag: bool | np.bool_) -> bool:
        return any(self.allgather(bool(flag)))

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
        for met in self.allgather(failure):
            if met is not None:
                raise met from None

    def on_root(self, work: Callable[[], T]) -> T:
        """Do `work` on rank 0 and give every rank its value, or its error."""
        with self.agree():
            value = work() if self.is_root else None
        return self.comm.bcast(value)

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


def _bytes(rows: np.ndarray) -> np.ndarray:
    return rows.reshape(-1).view(np.uint8)
