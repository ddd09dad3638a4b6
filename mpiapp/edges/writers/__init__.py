"""Streams of chunks as graph files."""

from mpiapp.edges.writers.driver import plain_table, write_graph
from mpiapp.edges.writers.formats import OUTPUT_FORMATS, output_format

__all__ = ["OUTPUT_FORMATS", "output_format", "plain_table", "write_graph"]
