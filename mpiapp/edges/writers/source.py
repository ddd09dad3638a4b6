"""A stream as writers take it: one kind of chunk after the other, each with a known schema."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from operator import or_

import numpy as np

from mpiapp.edges.chunks import FAULT_OF, C, Chunk, EdgeChunk, VertexChunk, some_rows, text_ids_of
from mpiapp.edges.columns.ids import as_integers
from mpiapp.edges.columns.text import plain_integers
from mpiapp.edges.numbers import MISSING
from mpiapp.edges.writers.base import Schema, Writer
from mpiapp.errors import InputError

#: Longer chunks are cut. Generated ones are shorter, or their order would depend on the rank count.
MOST_ROWS = 1 << 21


class OrderedChunks:
    def __init__(self, writer: Writer) -> None:
        self.world, self._writer = writer.world, writer
        #: The rows of each kind that this rank has given.
        self.rows: dict[type, int] = {VertexChunk: 0, EdgeChunk: 0}
        self._chunks = map(self._with_amounts, writer.stream.chunks)
        self._ahead: list[Chunk] = []
        self._faults: list[str] = []
        #: Whether there are text ids, whether one is no number, and one that is a number spelled like 1.0.
        self._text = self._named = False
        self._respelled: str | None = None

    def _with_amounts(self, chunk: Chunk) -> Chunk:
        """The chunk as it is written, so that a reader finds each of its faults again."""
        for name, cause in chunk.inexact.items():
            if getattr(chunk, name).dtype.kind == "f":
                way = "; or leave the weights out with `convert --unit`" * isinstance(chunk, EdgeChunk)
                raise InputError(f"cannot write {self._writer.path} without changing a number: {cause}{way}")
        self._faults = self._faults or [f for name in FAULT_OF.values() if (f := getattr(chunk, name, None))]
        if self._writer.holds_vertices or isinstance(chunk, VertexChunk):
            return chunk  # A native graph stores the fault itself.
        unread = chunk.weight_fault and chunk.weights is None
        return replace(chunk, weights=np.full(len(chunk), MISSING)) if unread else chunk

    def _peek(self, kind: type) -> Chunk | None:
        """The first chunk of this kind that has rows. Empty ones stay, to keep the ranks' turns."""
        while all(isinstance(chunk, kind) and not len(chunk) for chunk in self._ahead):
            if (chunk := next(self._chunks, None)) is None:
                return None
            self._ahead.append(chunk)
        return next((chunk for chunk in self._ahead if isinstance(chunk, kind) and len(chunk)), None)

    def schema(self, kind: type) -> Schema | None:
        """That of the chunks of this kind, which are next; None if they have no rows. Collective."""
        with self.world.agree():
            first = self._peek(kind)
        schemas = [schema for schema in self.world.allgather(first and Schema.of(first)) if schema]
        return reduce(or_, schemas) if schemas else None

    def take(self, kind: type[C]) -> Iterator[C]:
        """This rank's chunks of the kind whose `schema` was just asked for."""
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
        for ids in text_ids_of(chunk):
            if not self._named:
                self._text, self._named = True, as_integers(ids) is None
            if not self._named and not (plain := plain_integers(ids)[1]).all():
                self._respelled = ids[plain.argmin()].as_py()

    def end(self) -> list[str]:
        """Refuse ids that would be read as others, and return notes on the rest. Collective."""
        found = self.world.allgather((self._text, self._named, self._respelled, self._faults))
        texts, names, respelled, faults = zip(*found, strict=True)
        notes = [f"a command that needs the amounts will refuse it: {own[0]}" for own in faults if own][:1]
        if any(texts) and not any(names) and not self._writer.holds_vertices:
            if spelling := next(filter(None, respelled), None):
                what = f"the text id {spelling!r} where all ids look like integers"
                raise self._writer.refusal(what, ".h5", "read the graph with --ids integer")
            notes.append("the ids are text, but all are integers; --ids text keeps their order as text")
        return notes
