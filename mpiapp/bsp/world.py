"""The ranks of one job and what they do together. Every method is collective unless it says otherwise.

`World` itself is a lone rank, which needs no MPI: calls to that would be most of a small job's time.
`MpiWorld` replaces the steps that take messages, and the others are built on those.
"""

import time
from array import array
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Literal, Self, SupportsInt, TypeVar, cast

import numpy as np

from mpiapp.bsp.messages import Manifest
from mpiapp.budget import Budget, over_budget
from mpiapp.errors import MpiappError

T = TypeVar("T")
Reduction = Literal["sum", "min", "max", "or"]
Exchange = Callable[..., tuple[np.ndarray, np.ndarray]]


class World:
    rank, size, is_root = 0, 1, True

    def __init__(self, comm: Any = None) -> None:
        #: The mpi4py communicator of these ranks; None for a lone rank that does without MPI.
        self.comm = comm
        #: This rank's memory, which has a limit only during a job. All ranks have the same limit.
        self.budget = Budget()
        #: Bytes that this rank has sent to other ranks through `exchange` and what is built on it.
        self.bytes_sent = 0
        #: Two entries for each superstep so far: the clock, and `bytes_sent`, at its end.
        self.superstep_log = array("d")

    def __reduce__(self) -> tuple[Any, ...]:
        """A communicator means nothing to another process, so a pickled graph or result does without."""
        return World, ()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """The copy of a graph or a result lives on the same ranks."""
        return self

    def alone(self) -> "World":
        """This rank as a world of its own, with the same budget. Not collective."""
        world = World(self._own_comm())
        world.budget = self.budget
        return world

    def _own_comm(self) -> Any:
        return self.comm

    def ranks_on_node(self) -> list[int]:
        """The ranks that share this one's memory, as MPI knows them. Launchers may give all one host name."""
        return [0]

    # Arrays

    def exchange(
        self, rows: np.ndarray, counts: np.ndarray, out: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Send the first `counts[0]` rows to rank 0, the next `counts[1]` to rank 1, and so on.

        `rows` is contiguous, with the same type and row shape on all ranks; rows past the counts are ignored.
        Returns the rows received, in order of sender, and their counts. They land in `out` if they fit.
        """
        manifest = self.announce(counts)
        return self.deliver(rows, manifest, out), np.array(manifest.received)

    def announce(self, counts: np.ndarray) -> Manifest:
        """The first half of `exchange`: tell each rank how many rows it will get."""
        sent = counts.tolist()
        return Manifest(sent, sent, sent[0], True)

    def deliver(self, rows: np.ndarray, manifest: Manifest, out: np.ndarray | None = None) -> np.ndarray:
        """The second half of `exchange`, for one column."""
        total = sum(manifest.received)
        if out is None or len(out) < total:
            out = np.empty((total, *rows.shape[1:]), rows.dtype)
        self._move(rows, manifest, out)
        return out[:total]

    def _move(self, rows: np.ndarray, manifest: Manifest, out: np.ndarray) -> None:
        out[: manifest.sent[0]] = rows[: manifest.sent[0]]

    def exchange_among(self, ranks: np.ndarray) -> Exchange:
        """An `exchange` for supersteps in which this rank sends only to these ranks, which may repeat.

        If ranks have few neighbours, as on a mesh, then even the counts go only to those.
        """
        return self.exchange

    def gatherv(self, rows: np.ndarray, rank: int = 0, out: np.ndarray | None = None) -> np.ndarray:
        """All ranks' rows, in rank order, on `rank`; no rows on the others. Each may name another `rank`."""
        counts = np.zeros(self.size, np.int64)
        counts[rank] = len(rows)
        return self.exchange(np.ascontiguousarray(rows), counts, out)[0]

    def allgatherv(self, rows: np.ndarray) -> np.ndarray:
        """All ranks' rows, in rank order, on every rank."""
        return rows.copy()

    def to_first_ranks(self, rows: np.ndarray, ranks: int) -> list[np.ndarray]:
        """Give every rank's rows to each of the first `ranks` ranks. Returns the others' rows, in blocks."""
        arrived = []
        for shift in range(1 if ranks == self.size else 0, ranks):
            counts = np.zeros(self.size, np.int64)
            counts[(self.rank + shift) % ranks] = len(rows)
            counts[self.rank] = 0
            arrived.append(self.exchange(rows, counts)[0])
        return arrived

    def reduce(self, values: np.ndarray, how: Reduction = "sum") -> np.ndarray:
        """Combine a contiguous array across ranks, entry by entry, in place."""
        return values

    def end_superstep(self, votes: np.ndarray, how: Reduction = "max") -> np.ndarray:
        """The `reduce` by which ranks decide how to go on. It is what counts as a superstep."""
        self.reduce(votes, how)
        self.superstep_log.extend((time.perf_counter(), self.bytes_sent))
        return votes

    # Small Python values

    def allgather(self, value: T) -> list[T]:
        """Each rank's value, in rank order."""
        return [value]

    def broadcast(self, value: T, rank: int = 0) -> T:
        return value

    def total(self, count: int | np.integer) -> int:
        """The exact sum, however large."""
        return int(count)

    def maximum(self, value: int | np.integer) -> int:
        """The largest of the ranks' values, which fit an int64."""
        return int(value)

    def float_maximum(self, value: float | np.floating) -> float:
        return float(value)

    def exscan(self, count: int | np.integer) -> int:
        """The sum over the lower ranks, which fits an int64."""
        return 0

    def any(self, flag: bool | np.bool_) -> bool:
        return bool(flag)

    # Memory

    def reserve(self, need: SupportsInt, purpose: str, *, spreads: bool = True) -> None:
        """Refuse the job unless every rank has room for the bytes that it is about to add."""
        budget = self.budget
        if (total := self._fullest(int(need))) > budget.limit:
            raise over_budget(total, budget.limit, purpose, spreads=spreads, foreseen=budget.foreseen)

    def has_room(self, need: SupportsInt) -> bool:
        """Whether `reserve` would pass, for a step that has a leaner way."""
        return self._fullest(int(need)) <= self.budget.limit

    def _fullest(self, need: int) -> int:
        """The most that any rank would hold, once each has added its need."""
        return self.budget.held(need) + need

    # Failure

    def agree(self) -> AbstractContextManager[None]:
        """Run local work that may meet bad input. If any rank does, all raise the lowest such rank's error.

        The block must hold no collective call: a rank that fails would skip it.
        """
        return nullcontext()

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
        """The reverse of `gather_stream`: rank 0 makes and sends each rank's blocks, one at a time."""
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
