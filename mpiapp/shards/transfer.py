"""Moving per-vertex columns between partitions."""

import numpy as np

from mpiapp.bsp import Route, World
from mpiapp.edges.chunks import Ids
from mpiapp.shards import ids as id_columns
from mpiapp.shards.partition import Partition


def fetch(world: World, partition: Partition, column: Ids, positions: np.ndarray) -> Ids:
    """The entries, at any positions, of a column of numbers or text that is spread as the partition says."""
    owners, indices = partition.locate(positions)
    route = Route(world, owners)
    return id_columns.reply(route, column.take(route.send(indices)))


def to_owners(world: World, partition: Partition, table: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The other columns of a table with a row for each `position`, as the partition orders them."""
    owners, indices = partition.locate(table["position"])
    route = Route(world, owners)
    places = route.send(indices)
    in_order = bool((places[1:] > places[:-1]).all())
    placed = {}
    for name, column in table.items():
        if name != "position":
            placed[name] = arrived = route.send(column)
            if not in_order:
                placed[name] = np.empty_like(arrived)
                placed[name][places] = arrived
    return placed


def respread(world: World, column: Ids, count: int) -> Ids:
    """The same rows in the same order, with `count` of them here. Rows past the last rank's are dropped."""
    held, wanted = np.array(world.allgather((len(column), count))).T
    ends = np.clip(np.cumsum(wanted) - held[: world.rank].sum(), 0, len(column))
    return id_columns.exchange(world, column, np.diff(ends, prepend=0))
