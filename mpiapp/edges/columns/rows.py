"""Batches of a table's rows as chunks."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mpiapp.bsp import World
from mpiapp.edges.chunks import Chunk, EdgeChunk, VertexChunk, some_rows
from mpiapp.edges.columns.ids import to_ids
from mpiapp.edges.columns.names import EdgeColumns, VertexColumns
from mpiapp.edges.columns.text import RowError, is_empty, matches, shown, to_text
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


def _is_undirected(column: Any) -> np.ndarray:
    """By Gephi's Type."""
    coded = to_text(column).dictionary_encode()
    codes, undirected = coded.indices.to_numpy(), matches(coded.dictionary, "(?i:undirected|mutual)")
    if not (known := undirected | matches(coded.dictionary, "(?i:directed)?")).all():
        row = int(known[codes].argmin())
        raise RowError(row, f"the type {shown(coded[row].value)} is neither Directed nor Undirected")
    return undirected[codes]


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
        type_at = columns.link_type
        if columns.folder_type is not None:
            import pyarrow as pa

            type_at = -1
            rows.columns[type_at] = pa.repeat(columns.folder_type, len(rows))
        if type_at is not None:
            rows.columns[type_at] = rows.read(type_at, to_text)
            if self.options.link_type:
                rows = rows.keep(self._wanted(rows.columns[type_at]))
        tails, heads = (rows.read(at, to_ids, self.options.ids) for at in columns.ids)
        chunk = EdgeChunk(tails, heads, undirected=columns.undirected, weight_fault=columns.weight_fault)
        if type_at is not None:
            chunk.link_types = rows.columns[type_at]
        if columns.direction is not None:
            chunk.undirected = rows.read(columns.direction, _is_undirected)
        if columns.weight is not None:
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
