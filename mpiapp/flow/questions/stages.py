"""What a checkpoint holds of a run of many cuts: the finished ones, and at most one solve."""

from collections.abc import Callable

import numpy as np

from mpiapp.bsp import World
from mpiapp.control import Control, State


class OneOfMany(Control):
    """For the solves of one cut among many. They show no progress, and their stages end with the cut."""

    def __init__(self, control: Control) -> None:
        self._control, self._stages = control, set[str]()

    def __enter__(self) -> "OneOfMany":
        return self

    def __exit__(self, *raised: object) -> None:
        for stage in self._stages:
            self.forget(stage)

    def worked(self) -> None:
        self._control.worked()

    def wants_pause(self) -> bool:
        return self._control.wants_pause()

    def pause(self, stage: str, state: Callable[[], State] | None) -> None:
        self._control.pause(stage, state)

    def resume(self, stage: str) -> State | None:
        return self._control.resume(stage)

    def keep(self, stage: str, state: Callable[[], State]) -> None:
        self._stages.add(stage)
        self._control.keep(stage, state)

    def complete(self, stage: str, state: Callable[[], State]) -> None:
        self._stages.add(stage)
        self._control.complete(stage, state)

    def forget(self, stage: str) -> None:
        self._control.forget(stage)


class Unsaved(Control):
    """For solves whose work a checkpoint cannot hold. They can be stopped, and then start again."""

    def __init__(self, control: Control) -> None:
        self._control = control

    def wants_pause(self) -> bool:
        return self._control.wants_pause()

    def pause(self, stage: str, state: Callable[[], State] | None) -> None:
        self._control.pause(stage, None)


def state_on_root(world: World, values: dict, **columns: np.ndarray) -> State:
    """For columns that every rank has whole."""
    return State(values, {"rows": {name: c if world.is_root else c[:0] for name, c in columns.items()}})


def rows_of(world: World, saved: State) -> dict[str, np.ndarray]:
    """The inverse of `state_on_root`. Collective."""
    return {name: world.allgatherv(column) for name, column in saved.tables["rows"].items()}
