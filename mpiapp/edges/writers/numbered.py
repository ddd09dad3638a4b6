"""Matrix Market and DIMACS: a header with the counts, then records whose ids run from 1."""

from functools import cached_property
from typing import Any

import numpy as np

from mpiapp.bsp.numberset import NumberSet
from mpiapp.edges.chunks import EdgeChunk, Ids, VertexChunk
from mpiapp.edges.numbers import INFINITE, MISSING
from mpiapp.edges.symmetry import PAIRED_ARCS
from mpiapp.edges.writers.text import TextWriter, spelled, spelled_weights, word
from mpiapp.errors import InputError

#: Programs that read these formats index with 32 bits. It bounds the set of the ids in use at 384 MiB.
LARGEST_ID = 2**31 - 1


class _Numbered(TextWriter):
    holds_isolated = header_is_late = True
    records = 0

    @cached_property
    def _used(self) -> list[NumberSet]:
        return [NumberSet(0) for _ in range(1 + self.stream.bipartite)]

    def begin(self) -> None:
        self.require_three_fields()

    def declare(self, chunk: VertexChunk) -> None:
        self._count(chunk.ids, chunk.side or 0)

    def _count(self, ids: Ids, side: int) -> None:
        if not len(ids):
            return
        if not isinstance(ids, np.ndarray):
            raise self.refusal("text ids")
        if (least := int(ids.min())) < 1 or (most := int(ids.max())) > LARGEST_ID:
            raise self._misnumbered(f"the id {least if least < 1 else most}")
        used = self._used[-1 if side else 0]
        used.widen(most)
        used.add(ids.astype(np.uint32))

    def _misnumbered(self, what: str) -> InputError:
        return InputError(
            f"cannot write {self.path}: the ids of {self.title} run from 1 with no gaps, and this graph has "
            f"{what}; write another format, or use `convert --renumber`"
        )

    def count_records(self, chunk: EdgeChunk) -> None:
        self._count(chunk.tails, 0)
        self._count(chunk.heads, 1)
        self.records += len(chunk)
        self.count_directions(chunk)

    def declared_sizes(self) -> list[int]:
        """The size of each id space. A gap in one would be read as an isolated vertex. Collective."""
        sizes = [len(used.unite(self.world).close()) for used in self._used]
        largest = [int(used.members(len(used) - 1)[0]) for used in self._used if len(used)]
        if gaps := sum(largest) - sum(sizes):
            raise self._misnumbered(f"{gaps:,} unused below its largest")
        return sizes


class MatrixMarket(_Numbered):
    title = "a Matrix Market file"
    _real = False

    def encode(self, chunk: EdgeChunk) -> bytes:
        self.count_records(chunk)
        rows, columns = chunk.tails, chunk.heads
        if np.any(chunk.undirected):  # the lower triangle stands for both
            rows, columns = np.maximum(rows, columns), np.minimum(rows, columns)
        fields = [spelled(rows), spelled(columns)]
        if chunk.weights is not None:
            weights = chunk.weights
            self._real |= weights.dtype.kind == "f" or bool(np.isin(weights, (INFINITE, MISSING)).any())
            fields.append(spelled_weights(chunk.weights))
        return self.lines(fields)

    def end(self) -> None:
        sizes = self.declared_sizes()
        records, symmetry = self.world.total(self.records), "symmetric" if self.is_symmetric() else "general"
        self.note_terminals()
        field = "real" if self.world.any(self._real) else "integer" if self.schema.weights else "pattern"
        self.header = f"%%MatrixMarket matrix coordinate {field} {symmetry}\n"
        if self.stream.bipartite and sizes[0] == sizes[1]:  # Any other shape shows it.
            self.header += "% bipartite\n"
        self.header += f"{sizes[0]} {sizes[-1]} {records}\n"


class Dimacs(_Numbered):
    title = "a DIMACS file"

    def begin(self) -> None:
        super().begin()
        if self.stream.bipartite:
            raise self.refusal("two id spaces", ".csv, .mtx or .h5")
        terminals: list[Any] = [*self.stream.sources, *self.stream.sinks]
        if any(isinstance(name, str) for name in terminals):
            raise self.refusal("text ids")
        self._count(np.array(terminals, np.int64), 0)

    def encode(self, chunk: EdgeChunk) -> bytes:
        self.count_records(chunk)
        tails, heads = chunk.tails, chunk.heads
        weights = np.ones(len(chunk), np.int64) if chunk.weights is None else chunk.weights
        if np.any(chunk.undirected):
            arcs = np.column_stack([np.ones(len(chunk), np.bool_), (tails != heads) & chunk.undirected])
            tails, heads = np.column_stack([tails, heads])[arcs], np.column_stack([heads, tails])[arcs]
            weights = np.repeat(weights, arcs.sum(axis=1))
            self.records += len(tails) - len(chunk)
        return self.lines([word("a"), spelled(tails), spelled(heads), spelled_weights(weights)])

    def end(self) -> None:
        (vertices,) = self.declared_sizes()
        ends = [f"n {name} s\n" for name in self.stream.sources]
        ends += [f"n {name} t\n" for name in self.stream.sinks]
        directed, undirected = self.world.any(self._directed), self.world.any(self._undirected)
        if directed and undirected:
            self.notes.append("each undirected record became two arcs, which weighted cores count twice")
        elif undirected:
            self.header = PAIRED_ARCS[self.stream.reading.symmetric] + "\n"
        self.header += f"p {'max' if ends else 'sp'} {vertices} {self.world.total(self.records)}\n"
        self.header += "".join(ends)
