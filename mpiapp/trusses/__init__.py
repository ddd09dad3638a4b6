"""Truss decomposition: peeling edges by the triangles that they are in."""
