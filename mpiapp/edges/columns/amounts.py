"""Putting a table's weights and capacities in chunks, with the reason if they cannot be used."""

from mpiapp.edges.chunks import FAULT_OF, Chunk, EdgeChunk, VertexChunk
from mpiapp.edges.columns.table import EdgeColumns, Rows
from mpiapp.edges.columns.text import RowError
from mpiapp.edges.columns.weights import parse_weights
from mpiapp.edges.options import ReadOptions


class Amounts:
    """One rank's reader of weights and capacities."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        #: Finding a row's line takes time, so the first message of each kind stands for the later ones.
        self._messages: dict[tuple, str] = {}

    def fill_edges(self, chunk: EdgeChunk, rows: Rows, columns: EdgeColumns) -> None:
        chunk.weight_fault, chunk.simple = columns.weight_fault if len(chunk) else None, columns.simple
        if self._options.weights and columns.weight is not None and not columns.weight_fault:
            self._fill(chunk, "weights", rows, columns.weight)
        if self._options.weights and columns.capacity is not None:
            self._fill(chunk, "capacities", rows, columns.capacity)

    def fill_vertices(self, chunk: VertexChunk, rows: Rows, at: int) -> list[Chunk]:
        """Vertex capacities bind even where arcs count as units, so they are always read."""
        self._fill(chunk, "capacities", rows, at)
        return [chunk]

    def _fill(self, chunk: Chunk, name: str, rows: Rows, at: int) -> None:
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
