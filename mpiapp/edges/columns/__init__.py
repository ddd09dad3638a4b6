"""Columns, from files or from memory, as the fields of chunks. Integer NumPy columns never import Arrow."""

from mpiapp.edges.columns.ids import to_ids, whole_numbers
from mpiapp.edges.columns.names import EdgeColumns, VertexColumns, pick_edge_columns, pick_vertex_columns
from mpiapp.edges.columns.rows import ChunkMaker
from mpiapp.edges.columns.table import Rows
from mpiapp.edges.columns.text import RowError, to_text
from mpiapp.edges.columns.weights import to_weights

__all__ = [
    "ChunkMaker",
    "EdgeColumns",
    "RowError",
    "Rows",
    "VertexColumns",
    "pick_edge_columns",
    "pick_vertex_columns",
    "to_ids",
    "to_text",
    "to_weights",
    "whole_numbers",
]
