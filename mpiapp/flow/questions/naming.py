"""From columns of ids, which every rank has whole, to positions. All is collective."""

import numpy as np

from mpiapp.edges.chunks import Ids
from mpiapp.errors import VerificationError
from mpiapp.shards import checks
from mpiapp.shards import ids as id_columns
from mpiapp.shards.answer import Answer
from mpiapp.shards.directory import Directory
from mpiapp.shards.graph import Graph


def find_all(directory: Directory, ids: Ids) -> np.ndarray:
    """As `Directory.find`, for a column."""
    return directory.find(id_columns.to_list(ids) if id_columns.is_text(ids) else ids)


def stored_positions(graph: Graph, stored: Answer, table: str, *names: str) -> list[np.ndarray]:
    """The vertices that whole columns of a stored table name."""
    world, directory, columns = graph.world, graph.directory, []
    for name in names:
        ids = id_columns.join(world.allgather(checks.stored_ids(directory, stored, table, name)))
        sides = np.zeros(len(ids), np.uint8)
        if directory.left_count is not None:
            sides = world.allgatherv(checks.stored_column(stored, table, f"{name}_side", np.uint8))
        columns.append(find_all(directory, ids)[np.arange(len(ids)), np.minimum(sides, 1)])
        for row in np.flatnonzero(columns[-1] < 0)[:1]:
            raise VerificationError(f"row {row} of /{table}/{name} names no vertex of {graph.name}")
    return columns
