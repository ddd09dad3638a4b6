"""Matched pairs as a result."""

import numpy as np

from mpiapp.shards.answer import Answer
from mpiapp.shards.graph import Graph

#: The mate of a vertex that has none.
FREE = 0xFFFFFFFF


def matching_answer(graph: Graph, edges: int, lefts: np.ndarray, rights: np.ndarray) -> Answer:
    """From this rank's count of distinct pairs, and its part of the matched ones, which are sorted."""
    world, directory = graph.world, graph.directory
    summary = {
        "vertices": graph.vertices,
        "edges": world.total(edges),
        "matching_size": world.total(len(lefts)),
    }
    return Answer(
        summary,
        {"vertices": {}, "matching": {"from": directory.ids_at(lefts), "to": directory.ids_at(rights)}},
    )
