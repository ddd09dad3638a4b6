"""Batches of a table's rows as chunks."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from mpiapp.bsp import World
from mpiapp.edges.chunks import FAULT_OF, Chunk, EdgeChunk, VertexChunk, some_rows
from mpiapp.edges.columns.ids import to_ids
from mpiapp.edges.columns.table import EdgeColumns, Rows, VertexColumns
from mpiapp.edges.columns.text import RowError, is_empty, matches, shown, to_text
from mpiapp.edges.columns.weights import parse_weights
from mpiapp.edges.numbers import as_floats
from mpiapp.edges.options import ReadOptions
from mpiapp.errors import InputError

_TYPES_SHOWN = 20


def _is_undirected(column: Any, meanings: dict[str, bool]) -> np.ndarray:
    """An empty cell is directed."""
    coded = to_text(column).dictionary_encode()
    codes, values = coded.indices.to_numpy(), [value.casefold() for value in coded.dictionary.to_pylist()]
    if not (known := np.array([not value or value in meanings for value in values], np.bool_)).all():
        row = int(known[codes].argmin())
        raise RowError(row, f"the direction {shown(coded[row].value)} is neither directed nor undirected")
    return np.array([meanings.get(value, False) for value in values], np.bool_)[codes]


def _given_as_infinite(column: Any, chunk: VertexChunk) -> np.ndarray | None:
    """An empty cell is infinite too."""
    if chunk.capacities is None or not (infinite := as_floats(chunk.capacities) == np.inf).any():
        return None
    with suppress(RowError):  # Cells that are no text have made the column unusable already.
        if (given := infinite & ~matches(to_text(column), "(?i:nan)?")).any():
            return given
    return None


def _with_constants(rows: Rows, constants: dict[int, str]) -> Rows:
    if not constants:
        return rows
    import pyarrow as pa

    filled = {at: pa.repeat(os.fsencode(value), len(rows)) for at, value in constants.items()}
    return replace(rows, columns=rows.columns | filled)


class ChunkMaker:
    """Makes chunks of one rank's rows, as the options say."""

    def __init__(self, options: ReadOptions) -> None:
        self.options = options
        self._types_seen: set[str] = set()
        self._filtered = 0
        #: Finding a row's line takes time, so the first message of each kind stands for the later ones.
        self._messages: dict[tuple, str] = {}

    def chunks(self, rows: Rows, columns: EdgeColumns | VertexColumns) -> Iterable[Chunk]:
        return (
            [self.edges(rows, columns)] if isinstance(columns, EdgeColumns) else self._vertices(rows, columns)
        )

    def edges(self, rows: Rows, columns: EdgeColumns) -> EdgeChunk:
        rows, type_at = _with_constants(rows, columns.constants), columns.link_type
        if type_at is not None:
            rows.columns[type_at] = rows.read(type_at, to_text)
            if self.options.link_type:
                rows = rows.keep(self._wanted(rows.columns[type_at]))
        tails, heads = (rows.read(at, to_ids, self.options.ids) for at in (columns.tail, columns.head))
        types = None if type_at is None else rows.columns[type_at]
        fault = columns.weight_fault if len(rows) else None
        chunk = EdgeChunk(tails, heads, None, types, columns.undirected, fault, simple=columns.simple)
        if columns.direction is not None:
            chunk.undirected = rows.read(columns.direction, _is_undirected, columns.directions)
        for name, at in (("weights", columns.weight), ("capacities", columns.capacity)):
            if self.options.weights and at is not None:
                self._add_amounts(chunk, name, rows, at)
        return chunk

    def _add_amounts(self, chunk: Chunk, name: str, rows: Rows, at: int) -> None:
        """Fill the chunk's field `name`, and give the reason if it cannot be used."""

        def message(kind: str, error: RowError) -> str:
            if (key := (type(chunk), name, kind)) not in self._messages:
                self._messages[key] = str(rows.error(error.row, error.cause))
            return self._messages[key]

        parsed = parse_weights(rows.columns[at], rows.mark, isinstance(chunk, VertexChunk))
        setattr(chunk, name, parsed.values)
        if parsed.fault:
            setattr(chunk, FAULT_OF[name], message("fault", parsed.fault))
        if parsed.inexact:
            chunk.inexact[name] = message("inexact", parsed.inexact)

    def refine(self, chunk: Chunk, name: str) -> Chunk:
        """Apply the options to a chunk that was not made from rows."""
        if isinstance(chunk, EdgeChunk) and self.options.link_type:
            wanted = np.zeros(len(chunk), np.bool_)
            if chunk.link_types is not None:
                wanted = self._wanted(to_text(chunk.link_types))
            chunk = some_rows(chunk, np.flatnonzero(wanted))
        if self.options.ids == "integer":
            for field in chunk.id_fields:
                ids = Rows({0: getattr(chunk, field)}, lambda row: name).read(0, to_ids, "integer")
                chunk = replace(chunk, **{field: ids})
        return chunk

    def finish(self, world: World, name: str) -> dict[str, int]:
        """Refuse a --link-type that no rank has met, and return `Reading.left_out`. Collective."""
        if self.options.link_type:
            seen = sorted(set().union(*world.allgather(self._types_seen)))
            if missing := [wanted for wanted in self.options.link_type if wanted not in seen]:
                known = ", ".join(map(shown, seen[:_TYPES_SHOWN])) + ", ..." * (len(seen) > _TYPES_SHOWN)
                raise InputError(
                    f"{name}: no link has the type {missing[0]!r}; types seen: {known or 'none'}"
                )
        return {"rows_filtered": world.total(self._filtered), "rows_skipped": 0}

    def _wanted(self, types: Any) -> np.ndarray:
        import pyarrow as pa
        import pyarrow.compute as pc

        wanted = pc.is_in(types, pa.array(self.options.link_type, types.type))
        if not self._types_seen.issuperset(self.options.link_type):
            first = pc.unique(types).sort()[: _TYPES_SHOWN + 1].to_pylist()
            listed = sorted(self._types_seen.union(first))[: _TYPES_SHOWN + 1]
            met = self._types_seen.intersection(self.options.link_type)
            self._types_seen = {*listed, *met, *pc.unique(types.filter(wanted)).to_pylist()}
        self._filtered += wanted.false_count
        return wanted.to_numpy(zero_copy_only=False)

    def _vertices(self, rows: Rows, columns: VertexColumns) -> Iterator[Chunk]:
        rows = _with_constants(rows, columns.constants)
        parts: dict[int | None, Rows] = {None: rows}
        if columns.side is not None and self.options.bipartite:
            sides = rows.read(columns.side, to_text)
            masks = {
                0: matches(sides, r"(?i:0(\.0)?|left|false)"),
                1: matches(sides, r"(?i:1(\.0)?|right|true)"),
                None: is_empty(sides),
            }
            if not (known := masks[0] | masks[1] | masks[None]).all():
                row = known.argmin()
                raise rows.error(row, f"the side {shown(sides[row])} is not 0, 1, left or right")
            parts = {side: rows.keep(mask) for side, mask in masks.items() if mask.any()}
        for side, part in parts.items():
            chunk = VertexChunk(part.read(columns.id, to_ids, self.options.ids), side)
            if columns.type is not None:
                chunk.types = part.read(columns.type, to_text)
            if columns.weight is not None:  # Vertex capacities bind even where arcs count as units.
                self._add_amounts(chunk, "capacities", part, columns.weight)
                chunk.unlimited = _given_as_infinite(part.columns[columns.weight], chunk)
            yield chunk
