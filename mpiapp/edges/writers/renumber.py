"""Numbering integer ids from 1 without gaps, in their order, with a table of the original ids."""

import pickle
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from typing import IO

import numpy as np

from mpiapp.edges.chunks import Chunk, EdgeChunk, EdgeStream
from mpiapp.edges.writers.bitmap import LARGEST_ID, Bitmap
from mpiapp.edges.writers.text import TextWriter, spelled, word
from mpiapp.errors import InputError


class Renumbering(TextWriter):
    """Gives the stream new ids, and then writes the table."""

    title = "a table of ids"

    def renumbered(self, kept: IO[bytes]) -> EdgeStream:
        """Collective. The new ids are known only after the last chunk, so the chunks wait in `kept`."""
        stream = self.stream
        self.header = "id,original" + ",side" * stream.bipartite + "\n"
        self._used = [Bitmap() for _ in range(1 + stream.bipartite)]
        with self.world.agree():
            ends = self._keep(kept)
        ends = [end for part in self.world.everyone(ends) for end in part] or [1]
        self._least = min(ends)
        if max(ends) - self._least > LARGEST_ID:
            raise InputError(f"--renumber takes ids that lie within {LARGEST_ID} of each other")
        for chunk in _replay(kept):
            for field, used in self._id_fields(chunk):
                used.add(getattr(chunk, field) - self._least)
        for used in self._used:
            used.unite(self.world)
        sources, sinks = (
            tuple(used.numbers(np.array(terminals, np.int64) - self._least).tolist())
            for used, terminals in ((self._used[0], stream.sources), (self._used[-1], stream.sinks))
        )
        return replace(stream, chunks=map(self._numbered, _replay(kept)), sources=sources, sinks=sinks)

    def _id_fields(self, chunk: Chunk) -> list[tuple[str, Bitmap]]:
        if not len(chunk):
            return []
        if isinstance(chunk, EdgeChunk):
            return [("tails", self._used[0]), ("heads", self._used[-1])]
        return [("ids", self._used[-1 if chunk.side else 0])]

    def _keep(self, kept: IO[bytes]) -> list[int]:
        """Returns the least and the largest id of each column."""
        ends = []
        for chunk in self.stream.chunks:
            for field, _ in self._id_fields(chunk):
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
        for field, used in self._id_fields(chunk):
            setattr(chunk, field, used.numbers(getattr(chunk, field) - self._least))
        return chunk

    def blocks(self) -> Iterator[bytes]:
        for side, used in enumerate(self._used if self.world.is_root else ()):
            for ids in filter(len, used.members()):
                sides = [word(str(side))] * self.stream.bipartite
                yield self.lines([spelled(used.numbers(ids)), spelled(ids + self._least), *sides], ",")


def _replay(kept: IO[bytes]) -> Iterator[Chunk]:
    end = kept.seek(0, 2)
    kept.seek(0)
    while kept.tell() < end:
        yield pickle.load(kept)
