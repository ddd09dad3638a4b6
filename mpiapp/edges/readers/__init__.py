"""Graph files as streams of chunks."""

from mpiapp.edges.readers.arrow import table_chunks
from mpiapp.edges.readers.stream import open_graph

__all__ = ["open_graph", "table_chunks"]
