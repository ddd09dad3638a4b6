"""Batches of a table's rows as chunks."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mpiapp.bsp import World
from mpiapp.edges.chunks import Chunk, EdgeChunk, VertexChunk, some_rows
from mpiapp.edges.columns.ids import to_ids
from mpiapp.edges.columns.names import EdgeColumns, VertexColumns
from mpiapp.edges.columns.text import RowError, is_empty, matches, rows_equal_to, shown, to_text
from mpiapp.edges.columns.weights import DecimalMark, decimal_point, to_weights
from mpiapp.edges.options import ReadOptions
from mpiapp.errors import InputError

_TYPES_SHOWN = 20


@dataclass(frozen=True)
class Rows:
    """Some columns of a run of rows."""

    #: NumPy or Arrow columns, by position.
    columns: dict[int, Any]
    #: The place of a row, such as "a.csv, line 7". It may be slow.
    where: Callable[[int], str]
    mark: DecimalMark = decimal_point

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def keep(self, wanted: np.ndarray) -> "Rows":
        if wanted.all():
            return self
        rows = np.flatnonzero(wanted)
        columns = {at: column.take(rows) for at, column in self.columns.items()}
        return replace(self, columns=columns, where=lambda row: self.where(int(rows[row])))

    def error(self, row: int | np.integer, cause: str) -> InputError:
        return InputError(f"{self.where(int(row))}: {cause}")

    def read(self, at: int, convert: Callable[..., Any], *arguments: Any) -> Any:
        """`convert` a column, and give its complaint a place."""
        try:
            return convert(self.columns[at], *arguments)
        except RowError as error:
            raise self.error(error.row, error.cause) from None


class ChunkMaker:
    """Applies --link-type and --ids to one rank's rows."""

    def __init__(self, options: ReadOptions) -> None:
        self.options = options
        self._types_seen: set[str] = set()
        self._weights_failed = False

    def chunks(self, rows: Rows, columns: EdgeColumns | VertexColumns) -> Iterator[Chunk]:
        if isinstance(columns, VertexColumns):
            yield from self._vertices(rows, columns)
        else:
            yield self.edges(rows, columns)

    def edges(self, rows: Rows, columns: EdgeColumns) -> EdgeChunk:
        if columns.link_type is not None and self.options.link_type:
            rows = rows.keep(self._wanted(rows.read(columns.link_type, to_text)))
        tails, heads = (rows.read(at, to_ids, self.options.ids) for at in (columns.tail, columns.head))
        chunk = EdgeChunk(tails, heads, undirected=columns.undirected, weight_fault=columns.weight_fault)
        if columns.link_type is not None:
            chunk.link_types = rows.read(columns.link_type, to_text)
        if columns.direction is not None:
            directions = rows.read(columns.direction, to_text)
            chunk.undirected = matches(directions, "(?i:undirected|mutual)")
            known = chunk.undirected | matches(directions, "(?i:directed)?")
            if not known.all():
                row = known.argmin()
                raise rows.error(row, f"the type {shown(directions[row])} is neither Directed nor Undirected")
        if columns.attributes and columns.weight is not None:
            if len(bare := rows_equal_to(rows.read(columns.weight, to_text), b"{}")) < len(rows):
                row = np.setdiff1d(np.arange(len(rows)), bare)[0]
                chunk.weight_fault = str(
                    rows.error(
                        row, "attributes in braces are not read; write a weighted edge list, or give --unit"
                    )
                )
        elif columns.weight is not None:
            chunk.weights, chunk.weight_fault = self._weights(rows, columns.weight)
        return chunk

    def refine(self, chunk: Chunk, name: str) -> Chunk:
        """Apply the options to a chunk that was not made from rows."""
        if isinstance(chunk, EdgeChunk) and self.options.link_type:
            wanted = np.zeros(len(chunk), np.bool_)
            if chunk.link_types is not None:
                wanted = self._wanted(to_text(chunk.link_types))
            chunk = some_rows(chunk, np.flatnonzero(wanted))
        if self.options.ids == "integer":
            for field in ("tails", "heads") if isinstance(chunk, EdgeChunk) else ("ids",):
                ids = Rows({0: getattr(chunk, field)}, lambda row: name).read(0, to_ids, "integer")
                chunk = replace(chunk, **{field: ids})
        return chunk

    def check_link_types(self, world: World, name: str) -> None:
        """Refuse a --link-type that no rank has met. Collective."""
        if self.options.link_type:
            seen = sorted(set().union(*world.everyone(self._types_seen)))
            if missing := [wanted for wanted in self.options.link_type if wanted not in seen]:
                known = ", ".join(map(shown, seen[:_TYPES_SHOWN])) + ", ..." * (len(seen) > _TYPES_SHOWN)
                raise InputError(
                    f"{name}: no link has the type {missing[0]!r}; types seen: {known or 'none'}"
                )

    def _wanted(self, types: Any) -> np.ndarray:
        import pyarrow as pa
        import pyarrow.compute as pc

        wanted = pc.is_in(types, pa.array(self.options.link_type, types.type))
        if not self._types_seen.issuperset(self.options.link_type):
            first = pc.unique(types).sort()[: _TYPES_SHOWN + 1].to_pylist()
            listed = sorted(self._types_seen.union(first))[: _TYPES_SHOWN + 1]
            met = self._types_seen.intersection(self.options.link_type)
            self._types_seen = {*listed, *met, *pc.unique(types.filter(wanted)).to_pylist()}
        return wanted.to_numpy(zero_copy_only=False)

    def _weights(self, rows: Rows, at: int, optional: bool = False) -> tuple[np.ndarray | None, str | None]:
        """After one fault the weights are of no use, and finding the line of another would take time."""
        if self._weights_failed or not self.options.weights:
            return None, None
        try:
            return rows.read(at, to_weights, rows.mark, optional), None
        except InputError as error:
            self._weights_failed = True
            return None, str(error)

    def _vertices(self, rows: Rows, columns: VertexColumns) -> Iterator[Chunk]:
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
            if columns.weight is not None:
                chunk.capacities, fault = self._weights(part, columns.weight, optional=True)
                if fault:
                    yield EdgeChunk(np.empty(0, np.int64), np.empty(0, np.int64), weight_fault=fault)
            yield chunk
