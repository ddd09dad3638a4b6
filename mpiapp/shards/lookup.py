"""Finding many ids at once."""

import numpy as np

from mpiapp.bsp import Route
from mpiapp.edges.chunks import Ids
from mpiapp.shards import ids as id_columns
from mpiapp.shards.directory import Directory
from mpiapp.shards.hashing import hashed_ranks
from mpiapp.shards.interning import HashTable


def positions_of(directory: Directory, ids: Ids, side: int = 0) -> np.ndarray:
    """The int64 position of each id in one id space, or -1 if it is not there. Collective.

    The ids asked for and the directory's own meet on the rank that their hash picks.
    """
    world = directory.world
    rows = np.flatnonzero(directory.sides() == side)
    known = directory.ids.take(rows)
    text = world.any(id_columns.is_text(known) or id_columns.is_text(ids))
    if text:
        known, ids = id_columns.as_text(known), id_columns.as_text(ids)
    table = HashTable(text)
    posted = Route(world, hashed_ranks(known, world.size))
    table.number(id_columns.send(posted, known))
    positions = np.append(posted.send(rows + directory.start), -1)
    asked = Route(world, hashed_ranks(ids, world.size))
    numbers = table.number(id_columns.send(asked, ids))
    return asked.reply(positions[np.minimum(numbers, len(positions) - 1)])
