"""Putting a table's weights and capacities in chunks, with the reason if they cannot be used."""

import numpy as np

from mpiapp.edges.chunks import Chunk, EdgeChunk, VertexChunk
from mpiapp.edges.columns.names import EdgeColumns
from mpiapp.edges.columns.table import Rows
from mpiapp.edges.columns.weights import to_weights
from mpiapp.edges.options import ReadOptions
from mpiapp.errors import InputError


class Amounts:
    """One rank's reader of weights and capacities."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._failed = False

    def fill_edges(self, chunk: EdgeChunk, rows: Rows, columns: EdgeColumns) -> None:
        chunk.weight_fault = columns.weight_fault
        if columns.weight is not None:
            chunk.weights, chunk.weight_fault = self._read(rows, columns.weight)

    def fill_vertices(self, chunk: VertexChunk, rows: Rows, at: int) -> list[Chunk]:
        chunk.capacities, fault = self._read(rows, at, optional=True)
        none = np.empty(0, np.int64)
        return [EdgeChunk(none, none, weight_fault=fault), chunk] if fault else [chunk]

    def _read(self, rows: Rows, at: int, optional: bool = False) -> tuple[np.ndarray | None, str | None]:
        """After one fault the weights are of no use, and finding the line of another would take time."""
        if self._failed or not self._options.weights:
            return None, None
        try:
            return rows.read(at, to_weights, rows.mark, optional), None
        except InputError as error:
            self._failed = True
            return None, str(error)
