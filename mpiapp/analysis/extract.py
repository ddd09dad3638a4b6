"""Choosing the vertices of a core, shell, crust or corona, as NetworkX defines them."""

from collections.abc import Mapping

import numpy as np

from mpiapp.cores.decompose import Cores
from mpiapp.cores.shard import CoreShard
from mpiapp.cores.verify import weight_from_later
from mpiapp.errors import InputError


def members_by_core(shard: CoreShard, cores: Cores, part: str, level: float | str) -> np.ndarray:
    """A bool for each of the shard's own vertices. `level` may be "max". Collective."""
    shard.graph.world.reserve(10 * len(cores.core), "choosing the vertices")
    core = shard.as_given(cores.core)
    if level == "max":
        level = max(shard.graph.world.allgather(core.max(initial=0)))
    if part == "core":
        return core >= level
    if part == "crust":
        return core <= level
    if part == "shell":
        return core == level
    return (core == level) & (weight_from_later(shard.adjacency, cores.core) == cores.core)


def type_thresholds(shard: CoreShard, min_degree: Mapping[str, int]) -> np.ndarray:
    """The degree that each of the shard's own vertices must keep; 0 for a type that is not named."""
    directory = shard.graph.directory
    directory.world.reserve(20 * len(directory), "--min-degree")
    kinds = directory.kinds()
    if directory.left_count is not None and set(min_degree) <= {"left", "right"} - set(directory.type_names):
        kinds = directory.sides().astype(np.uint16), ("left", "right")
    if kinds is None:
        raise InputError(
            "--min-degree needs vertex types: give --vertices, or --bipartite for left and right"
        )
    kind, names = kinds
    if unknown := sorted(set(min_degree) - set(names)):
        raise InputError(
            f"--min-degree: no vertex has the type {unknown[0]!r}; there are {', '.join(names[:20])}"
        )
    return np.array([min_degree.get(name, 0) for name in names], np.int64)[shard.from_directory(kind)]
