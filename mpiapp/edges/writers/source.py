"""A stream as writers take it: one kind of chunk after the other, each with a known layout."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from operator import or_

import numpy as np

from mpiapp.bsp import World
from mpiapp.edges.chunks import Chunk, EdgeChunk, EdgeStream, VertexChunk, some_rows
from mpiapp.edges.writers.base import Layout

#: Longer chunks are cut. Generated ones are shorter, or their order would depend on the rank count.
MOST_ROWS = 1 << 21


def _without_unusable_weights(chunk: Chunk) -> Chunk:
    return replace(chunk, weights=None) if isinstance(chunk, EdgeChunk) and chunk.weight_fault else chunk


class Source:
    def __init__(self, world: World, stream: EdgeStream) -> None:
        self.world = world
        #: The rows of each kind that this rank has given.
        self.rows: dict[type, int] = {VertexChunk: 0, EdgeChunk: 0}
        self._chunks = map(_without_unusable_weights, stream.chunks)
        self._ahead: list[Chunk] = []
        self._layout = Layout()
        self._weight_fault: str | None = None
        self._text = self._named = False

    def _peek(self, kind: type) -> Chunk | None:
        """The first chunk of this kind that has rows. Empty ones stay, to keep the ranks' turns."""
        while all(isinstance(chunk, kind) and not len(chunk) for chunk in self._ahead):
            if (chunk := next(self._chunks, None)) is None:
                return None
            self._ahead.append(chunk)
        return next((chunk for chunk in self._ahead if isinstance(chunk, kind) and len(chunk)), None)

    def layout(self, kind: type) -> Layout | None:
        """That of the chunks of this kind, which are next; None if they have no rows. Collective."""
        with self.world.agree():
            first = self._peek(kind)
        layouts = [layout for layout in self.world.everyone(first and Layout.of(first)) if layout]
        self._layout = reduce(or_, layouts, Layout())
        return self._layout if layouts else None

    def take(self, kind: type) -> Iterator[Chunk]:
        """This rank's chunks of the kind whose `layout` was just asked for."""
        while (chunk := self._ahead.pop(0) if self._ahead else next(self._chunks, None)) is not None:
            if not isinstance(chunk, kind):
                assert kind is VertexChunk, "vertex chunks must come first"
                self._ahead.insert(0, chunk)
                return
            self._watch(chunk)
            for start in range(0, max(len(chunk), 1), MOST_ROWS):
                yield some_rows(chunk, slice(start, start + MOST_ROWS))

    def _watch(self, chunk: Chunk) -> None:
        self.rows[type(chunk)] += len(chunk)
        if isinstance(chunk, EdgeChunk):
            self._weight_fault = self._weight_fault or chunk.weight_fault
        for ids in (chunk.tails, chunk.heads) if isinstance(chunk, EdgeChunk) else (chunk.ids,):
            if len(ids) and not isinstance(ids, np.ndarray) and not self._named:
                from mpiapp.edges.columns import whole_numbers

                self._text, self._named = True, whole_numbers(ids) is None

    def notes(self) -> list[str]:
        """What only the native format keeps. Collective."""
        texts, names, faults = zip(
            *self.world.everyone((self._text, self._named, self._weight_fault)), strict=True
        )
        notes = [f"the weights were left out: {fault}" for fault in faults if fault][:1]
        if any(texts) and not any(names):
            notes.append("the ids are text, but all look like whole numbers; read the file with --ids text")
        return notes
