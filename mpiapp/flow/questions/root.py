"""Steps of a question that rank 0 takes alone, on arcs that it has gathered."""

from collections.abc import Callable, Generator
from contextlib import closing
from time import perf_counter
from typing import TypeVar

import numpy as np

from mpiapp.bsp import World
from mpiapp.bsp.numberset import NumberSet
from mpiapp.control import Control, State
from mpiapp.flow import plan
from mpiapp.shards.grouping import counting_sort

T = TypeVar("T")


def gather_ends(world: World, vertices: int, *columns: np.ndarray) -> list[np.ndarray]:
    """On rank 0, the vertices that the columns name, in order, and then each column as places among them.

    So rank 0 needs no room for the other vertices. Collective.
    """
    named, gathered = NumberSet(vertices), [world.gatherv(c.astype(np.uint32, copy=False)) for c in columns]
    for column in gathered:
        named.add(column)
    named.close()
    for column in gathered:
        named.replace_by_places(column)
    return [named.members(), *gathered]


def group_rows(tails: np.ndarray, vertices: int) -> tuple[np.ndarray, np.ndarray]:
    """`first` and `rows`, such that the arcs from v are `rows[first[v]:first[v + 1]]`. Not collective."""
    first, rows = np.zeros(vertices + 1, np.int64), np.empty(len(tails), np.int64)
    counting_sort(tails, first[1:], None, rows, None, None)
    return first, rows


def rows_of_runs(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """So many rows from each start, one run after another. Not collective."""
    return np.repeat(starts - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())


def run_on_root(
    world: World,
    control: Control,
    stage: str,
    steps: Generator[None, None, T],
    state: Callable[[], State] | None = None,
) -> T:
    """Rank 0 takes the steps, in slices between which the run may pause. All ranks get their small value."""
    value = None
    with closing(steps):
        while True:
            is_busy, until = world.is_root, perf_counter() + plan.SLICE_SECONDS
            try:
                while is_busy:
                    next(steps)
                    if perf_counter() >= until or control.wants_pause():
                        break
            except StopIteration as end:
                value, is_busy = end.value, False
            goes_on, pause = world.end_superstep(np.array([is_busy, control.wants_pause()], np.int64))
            if not goes_on:
                return world.broadcast(value)  # type: ignore[return-value]
            if state:
                control.worked()
            if pause:
                control.pause(stage, state)
