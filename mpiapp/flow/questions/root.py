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
