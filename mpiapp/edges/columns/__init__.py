"""Columns, from files or from memory, as the fields of chunks. Integer NumPy columns never import Arrow."""

from mpiapp.edges.columns.ids import as_integers
from mpiapp.edges.columns.rows import ChunkMaker
from mpiapp.edges.columns.table import EdgeColumns, Rows, Table, VertexColumns
from mpiapp.edges.columns.text import to_text

__all__ = ["ChunkMaker", "EdgeColumns", "Rows", "Table", "VertexColumns", "as_integers", "to_text"]
