"""Graphs that a Python caller holds, as streams. None of their libraries is imported here."""

from mpiapp.edges.objects.arrays import array_stream
from mpiapp.edges.objects.stream import object_stream, plain_table, with_vertex_frame

__all__ = ["array_stream", "object_stream", "plain_table", "with_vertex_frame"]
