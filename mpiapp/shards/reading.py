"""What only the whole graph shows about how its input was read."""

import numpy as np

from mpiapp.bsp.numberset import NumberSet
from mpiapp.errors import InputError
from mpiapp.shards import ids as id_columns
from mpiapp.shards.graph import Graph


def refuse_shared_ids(graph: Graph) -> None:
    """User 1 and movie 1 may be one vertex or two, and only the user knows. Collective."""
    if graph.reading.two_kinds is None or graph.directory.left_count is not None:
        return
    shared, heads = NumberSet(graph.vertices), NumberSet(graph.vertices)
    for block in graph.blocks:
        shared.add(block.tails)
        heads.add(block.heads)
    shared.unite(graph.world).words &= heads.unite(graph.world).words
    if len(shared.close()):
        name = id_columns.to_list(graph.directory.values_at(graph.directory.ids, shared.members(0, 1)))[0]
        raise InputError(
            f"{graph.reading.two_kinds}, and both have the id {name!r}; give --bipartite if those are two "
            "vertices, or --no-bipartite if they are one"
        )


def note_directions(graph: Graph) -> None:
    """Complete the graph's `reading` now, since a command may later free the records. Collective."""
    flags = [block.undirected for block in graph.blocks if len(block)]
    kinds = {
        kind
        for flag in flags
        for kind in ((flag.all(), flag.any()) if isinstance(flag, np.ndarray) else (flag,))
    }
    found = {"directed": False in kinds, "undirected": True in kinds}
    graph.reading.directions = " and ".join(kind for kind in found if graph.world.any(found[kind]))
    graph.reading.id_spaces = 1 if graph.directory.left_count is None else 2
