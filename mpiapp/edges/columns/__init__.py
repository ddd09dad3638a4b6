"""Columns, from files or from memory, as the fields of chunks. Integer NumPy columns never import Arrow."""

from mpiapp.edges.columns.ids import to_ids, whole_numbers
from mpiapp.edges.columns.roles import edge_roles, vertex_roles
from mpiapp.edges.columns.rows import ChunkMaker
from mpiapp.edges.columns.table import EdgeColumns, Rows, Table, VertexColumns
from mpiapp.edges.columns.text import RowError, to_text
from mpiapp.edges.columns.weights import to_weights

__all__ = [
    "ChunkMaker",
    "EdgeColumns",
    "RowError",
    "Rows",
    "Table",
    "VertexColumns",
    "edge_roles",
    "to_ids",
    "to_text",
    "to_weights",
    "vertex_roles",
    "whole_numbers",
]
