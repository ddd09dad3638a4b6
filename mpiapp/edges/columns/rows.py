"""Batches of a table's rows as chunks."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mpiapp.bsp import World
from mpiapp.edges.chunks import FAULT_OF, Chunk, EdgeChunk, Ids, VertexChunk, as_arrow, take
from mpiapp.edges.columns.currency import Currencies
from mpiapp.edges.columns.gaps import WAY_ON, gaps_in
from mpiapp.edges.columns.ids import to_ids
from mpiapp.edges.columns.kinds import repeated, with_kind
from mpiapp.edges.columns.sample import SIDES
from mpiapp.edges.columns.selection import Selection
from mpiapp.edges.columns.table import EdgeColumns, Rows, VertexColumns
from mpiapp.edges.columns.text import (
    RowError,
    is_empty,
    is_spelled,
    matches,
    shown,
    text_array,
    to_arrow,
    to_text,
)
from mpiapp.edges.columns.weights import mark_shown_by, parse_weights
from mpiapp.edges.numbers import as_floats
from mpiapp.edges.options import ReadOptions
from mpiapp.edges.reading import Reading
from mpiapp.errors import InputError


def _is_undirected(column: Any, meanings: dict[str, bool]) -> np.ndarray:
    """An empty cell is directed."""
    coded = to_text(column).dictionary_encode()
    codes, values = coded.indices.to_numpy(), [value.casefold() for value in coded.dictionary.to_pylist()]
    if not (known := np.array([not value or value in meanings for value in values], np.bool_)).all():
        row = int(known[codes].argmin())
        raise RowError(row, f"the direction {shown(coded[row].value)} is neither directed nor undirected")
    return np.array([meanings.get(value, False) for value in values], np.bool_)[codes]


def _is_side(text: Any, side: int) -> np.ndarray:
    return matches(text, "(?i:" + "|".join(re.escape(word) for word in SIDES if SIDES[word] == side) + ")")


def _given_as_infinite(column: Any, chunk: VertexChunk) -> np.ndarray | None:
    """An empty cell is infinite too."""
    if chunk.capacities is None or not (infinite := as_floats(chunk.capacities) == np.inf).any():
        return None
    with suppress(RowError):  # Cells that are no text have made the column unusable already.
        if (given := infinite & ~matches(to_text(column), "(?i:nan)?")).any():
            return given
    return None


def _with_constants(rows: Rows, constants: dict[int, str]) -> Rows:
    """Add the columns of key=value folders, which no reader knows of."""
    if not constants:
        return rows
    import pyarrow as pa

    codes = as_arrow(np.zeros(len(rows), np.int8))
    cells = {at: os.fsencode(value) for at, value in constants.items()}
    cells = {at: text_array(np.array([0, len(cell)]), cell) for at, cell in cells.items()}
    filled = {at: pa.DictionaryArray.from_arrays(codes, cell, safe=False) for at, cell in cells.items()}

    def mark(columns: tuple[int, ...], text: Any) -> str | None:
        return mark_shown_by(text) if constants.keys() >= set(columns) else rows.mark(columns, text)

    return replace(rows, columns=rows.columns | filled, mark=mark)


def _records(rows: Rows, columns: EdgeColumns) -> Any:
    """Columns that have no type of their own are trimmed text, so all batches of a table are alike."""
    import pyarrow as pa

    def cells(column: Any) -> Any:
        return to_text(column) if is_spelled(column) else to_arrow(column)

    return pa.record_batch([rows.read(at, cells) for at in range(len(columns.names))], list(columns.names))


def _gap_at(rows: Rows, at: int, row: int, columns: EdgeColumns | VertexColumns, is_amount: bool) -> str:
    """What a refusal of this cell adds if the cell is a gap in a table of edges."""
    with suppress(RowError):
        if (
            isinstance(columns, EdgeColumns)
            and columns.names
            and gaps_in(rows.columns[at][row : row + 1], is_amount)[0]
        ):
            return f" in {shown(columns.names[at])}" + f"; {WAY_ON}" * (not columns.skips)
    return ""


class ChunkMaker:
    """Makes chunks of one rank's rows, as the options say."""

    def __init__(self, options: ReadOptions) -> None:
        self.options = options
        self.currencies = Currencies()
        self._selection = Selection(options, self.currencies)
        #: Where text may have comments, the ids met so far that begin like one.
        self.marked: set[str] | None = None
        #: Finding a row's line takes time, so the first message of each kind stands for the later ones.
        self._messages: dict[tuple, str] = {}

    def chunks(self, rows: Rows, columns: EdgeColumns | VertexColumns) -> Iterable[Chunk]:
        return (
            [self.edges(rows, columns)] if isinstance(columns, EdgeColumns) else self._vertices(rows, columns)
        )

    def edges(self, rows: Rows, columns: EdgeColumns) -> EdgeChunk:
        """All tables pass through here, so this is where their rows are filtered."""
        rows = self._selection.of_rows(_with_constants(rows, columns.constants), columns)
        numbers = None
        if columns.kinds:
            rows, tails, heads, types, numbers = self._links(rows, columns)
        else:
            tails, heads = self._ids(rows, columns.tail, columns), self._ids(rows, columns.head, columns)
            types = None if columns.link_type is None else rows.read(columns.link_type, to_text)
        fault = columns.weight_fault if len(rows) else None
        chunk = EdgeChunk(tails, heads, None, types, columns.undirected, fault, simple=columns.simple)
        if columns.direction is not None:
            chunk.undirected = rows.read(columns.direction, _is_undirected, columns.directions)
        for name, at in (("weights", columns.weight), ("capacities", columns.capacity)):
            if self.options.weights and at is not None:
                self._add_amounts(chunk, name, rows, at, columns)
        if columns.keeps_records:
            chunk.records, chunk.row_numbers = _records(rows, columns), numbers
        return chunk

    def _ids(self, rows: Rows, at: int, columns: EdgeColumns) -> Ids:
        try:
            return to_ids(rows.columns[at], self.options.ids)
        except RowError as error:
            raise rows.error(error.row, error.cause + _gap_at(rows, at, error.row, columns, False)) from None

    def _links(self, rows: Rows, columns: EdgeColumns) -> tuple[Rows, Ids, Ids, Any, np.ndarray]:
        """For rows with several heads: each link's row, its ends, its type and its row's number."""
        import pyarrow as pa

        def ids(at: int, kind: str, some: Rows) -> Ids:
            return with_kind(self._ids(some, at, columns), kind, self.options.ids == "text")

        first, *kinds = columns.kinds
        places = columns.head, *columns.more_heads
        linked = self._selection.of_links([~rows.read(at, gaps_in) for at in places], kinds)
        heads = [ids(at, kind, rows.only(at).take(some)) for at, kind, some in zip(places, kinds, linked)]  # noqa: B905
        every = np.concatenate(linked)
        tails = take(ids(columns.tail, first, rows), every)
        types = repeated(kinds, np.repeat(np.arange(len(kinds), dtype=np.int16), list(map(len, linked))))
        rest = (
            rows
            if columns.keeps_records
            else rows.only(*columns.roles - {columns.tail, *places} or [columns.tail])
        )
        return rest.take(every), tails, pa.concat_arrays(heads), types, every

    def _add_amounts(
        self, chunk: Chunk, name: str, rows: Rows, at: int, columns: EdgeColumns | VertexColumns
    ) -> None:
        """Fill the chunk's field `name`, and give the reason if it cannot be used."""

        def message(kind: str, error: RowError) -> str:
            if (key := (type(chunk), name, kind)) not in self._messages:
                cause = error.cause + _gap_at(rows, at, error.row, columns, True)
                self._messages[key] = str(rows.error(error.row, cause))
            return self._messages[key]

        parsed = parse_weights(
            rows.columns[at], partial(rows.mark, columns.amounts), isinstance(chunk, VertexChunk)
        )
        setattr(chunk, name, parsed.values)
        self.currencies.note(
            name if isinstance(chunk, EdgeChunk) else f"vertex {name}", parsed.signs, rows.where
        )
        if parsed.fault:
            setattr(chunk, FAULT_OF[name], message("fault", parsed.fault))
        if parsed.inexact:
            chunk.inexact[name] = message("inexact", parsed.inexact)

    def refine(self, chunk: Chunk, name: str) -> Chunk:
        """Apply the options to a chunk that was not made from rows."""
        if isinstance(chunk, EdgeChunk):
            chunk = self._selection.of_chunk(chunk, name)
        if self.options.ids == "integer":
            for field in chunk.id_fields:
                ids = Rows({0: getattr(chunk, field)}, lambda row: name).read(0, to_ids, "integer")
                chunk = replace(chunk, **{field: ids})
        return chunk

    def finish(self, world: World, name: str, reading: Reading) -> None:
        """Complete `reading` with what only all ranks' rows show, or refuse the input. Collective."""
        reading.left_out, reading.where = self._selection.finish(world, name), self.options.where
        reading.faults |= self.currencies.mixed(world)
        for column, fault in reading.faults.items():
            if column.startswith("--where"):
                raise InputError(fault)

    def _vertices(self, rows: Rows, columns: VertexColumns) -> Iterator[Chunk]:
        rows = _with_constants(rows, columns.constants)
        parts: dict[int | None, Rows] = {None: rows}
        if columns.side is not None and self.options.bipartite:
            sides = rows.read(columns.side, to_text)
            masks = {side: _is_side(sides, side) for side in (0, 1)} | {None: is_empty(sides)}
            if not (known := masks[0] | masks[1] | masks[None]).all():
                row = known.argmin()
                raise rows.error(row, f"the side {shown(sides[row])} is not 0, 1, left or right")
            parts = {side: rows.keep(mask) for side, mask in masks.items() if mask.any()}
        for side, part in parts.items():
            chunk = VertexChunk(part.read(columns.id, to_ids, self.options.ids), side)
            if columns.type is not None:
                chunk.types = part.read(columns.type, to_text)
            if columns.capacity is not None:  # Vertex capacities bind even where arcs count as units.
                self._add_amounts(chunk, "capacities", part, columns.capacity, columns)
                chunk.unlimited = _given_as_infinite(part.columns[columns.capacity], chunk)
            yield chunk
