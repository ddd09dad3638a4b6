"""Streams of chunks as graph files."""

from mpiapp.edges.writers.driver import write_graph
from mpiapp.edges.writers.formats import OUTPUT_FORMATS, output_format

__all__ = ["OUTPUT_FORMATS", "output_format", "write_graph"]
