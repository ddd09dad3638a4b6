"""Numbering integer ids from 1 without gaps, in their order, with a table of the original ids."""

import pickle
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from typing import IO

import numpy as np

from mpiapp.bsp.numberset import NumberSet
from mpiapp.edges.chunks import Chunk, EdgeChunk, EdgeStream
from mpiapp.edges.writers.numbered import LARGEST_ID
from mpiapp.edges.writers.text import TextWriter, spelled, word
from mpiapp.errors import InputError

_ROWS_A_BLOCK = 1 << 20


class Renumbering(TextWriter):
    """Gives the stream new ids, and then writes the table."""

    title = "a table of ids"

    def renumbered(self, kept: IO[bytes]) -> EdgeStream:
        """Collective. The new ids are known only after the last chunk, so the chunks wait in `kept`."""
        stream = self.stream
        self.header = "id,original" + ",side" * stream.bipartite + "\n"
        with self.world.agree():
            ends = self._keep(kept)
        ends = [end for part in self.world.allgather(ends) for end in part] or [1]
        self._least = min(ends)
        if max(ends) - self._least > LARGEST_ID:
            raise InputError(f"--renumber takes ids that lie within {LARGEST_ID} of each other")
        self.world.reserve(
            (1 + stream.bipartite) * (max(ends) - self._least) // 4, "--renumber", spreads=False
        )
        self._used = [NumberSet(max(ends) - self._least) for _ in range(1 + stream.bipartite)]
        for chunk in _replay(kept):
            for field, side in _id_fields(chunk):
                self._used[side].add(self._offsets(getattr(chunk, field)))
        for used in self._used:
            used.unite(self.world).close()
        sources, sinks = (
            tuple(self._new_ids(np.array(terminals, np.int64), side).tolist())
            for terminals, side in ((stream.sources, 0), (stream.sinks, -1))
        )
        return replace(stream, chunks=map(self._numbered, _replay(kept)), sources=sources, sinks=sinks)

    def _offsets(self, ids: np.ndarray) -> np.ndarray:
        return (ids - self._least).astype(np.uint32)

    def _new_ids(self, ids: np.ndarray, side: int) -> np.ndarray:
        numbers = self._offsets(ids)
        self._used[side].replace_by_places(numbers, 1)
        return numbers.astype(np.int64)

    def _keep(self, kept: IO[bytes]) -> list[int]:
        """Returns the least and the largest id of each column."""
        ends = []
        for chunk in self.stream.chunks:
            for field, _ in _id_fields(chunk):
                if not isinstance(ids := getattr(chunk, field), np.ndarray):
                    raise InputError("--renumber takes integer ids, and these are text; write .csv or .h5")
                ends += [int(ids.min()), int(ids.max())]
            try:
                pickle.dump(chunk, kept)
                kept.flush()
            except OSError as error:
                raise InputError(f"--renumber cannot write in {tempfile.gettempdir()}: {error}") from None
        return ends

    def _numbered(self, chunk: Chunk) -> Chunk:
        for field, side in _id_fields(chunk):
            setattr(chunk, field, self._new_ids(getattr(chunk, field), side))
        return chunk

    def blocks(self) -> Iterator[bytes]:
        rows = self.world.budget.rows(_ROWS_A_BLOCK, 128)
        for side, used in enumerate(self._used if self.world.is_root else ()):
            for start in range(0, len(used), rows):
                stop = min(start + rows, len(used))
                columns = np.arange(start, stop) + 1, used.members(start, stop) + self._least
                yield self.lines([*map(spelled, columns), *[word(str(side))] * self.stream.bipartite], ",")


def _id_fields(chunk: Chunk) -> list[tuple[str, int]]:
    """The fields that hold ids, each with its id space: the first or the last."""
    sides = (0, -1) if isinstance(chunk, EdgeChunk) else (-bool(chunk.side),)
    return list(zip(chunk.id_fields, sides, strict=True)) if len(chunk) else []


def _replay(kept: IO[bytes]) -> Iterator[Chunk]:
    end = kept.seek(0, 2)
    kept.seek(0)
    while kept.tell() < end:
        yield pickle.load(kept)
