"""Graphs that a Python caller holds, as streams. None of their libraries is imported here."""

from mpiapp.edges.objects.arrays import array_stream
from mpiapp.edges.objects.frames import portable_table
from mpiapp.edges.objects.stream import object_stream, unused_options, vertex_frame_chunks, with_vertex_frame

__all__ = [
    "array_stream",
    "object_stream",
    "portable_table",
    "unused_options",
    "vertex_frame_chunks",
    "with_vertex_frame",
]
