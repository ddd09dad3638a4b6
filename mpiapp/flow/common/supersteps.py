"""What all methods share in one solve: slices of work, votes, checkpoints and the sides found so far."""

import time
from collections.abc import Iterator
from functools import partial
from typing import Any, Protocol

import numpy as np

from mpiapp.bsp.bell import Bell
from mpiapp.control import Control, State
from mpiapp.flow import plan
from mpiapp.flow.common.instance import Instance
from mpiapp.flow.common.record import Record
from mpiapp.flow.common.sides import Sides
from mpiapp.flow.common.trace import Trace
from mpiapp.flow.problem import FlowSettings
from mpiapp.flow.residual.graph import ResidualGraph
from mpiapp.flow.residual.schedule import Balance


class Method(Protocol):
    """A method at the end of a superstep. Both calls are collective, and change nothing."""

    def remainder(self) -> tuple[np.ndarray, Instance]:
        """The sides of the instance's vertices, and the residual problem on the undecided ones."""

    def trace_state(self) -> tuple[np.ndarray, np.ndarray]:
        """The labels and the excess of the instance's vertices."""


class Context:
    """A task is a generator that yields after each step of work.

    The solver runs it in slices, between votes.
    """

    def __init__(
        self, settings: FlowSettings, control: Control, sides: Sides, arcs: int, is_resumed: bool
    ) -> None:
        self.world, self.settings, self.control, self.sides = sides.world, settings, control, sides
        #: If the instance comes from a checkpoint, much of its excess may be stranded already.
        self.is_resumed = is_resumed
        self.record = Record()
        self.trace = Trace(sides.partition.vertices) if settings.trace else None
        self.supersteps, self._pause_is_wanted = 0, False
        self._started, self._steps, self._counts_steps = time.perf_counter(), 0, arcs <= plan.COUNTED_ARCS

    def _state(self, method: Method) -> State:
        side, rest = method.remainder()
        partition, vertices = self.sides.partition, {"verdict": self.sides.after(side).side}
        if self.sides.layout is not None:
            vertices["layout"] = self.sides.layout
        return State(
            {"partition": partition.name, "ranks": partition.ranks, "vertices": rest.vertices},
            {"vertices": vertices, "arcs": rest.arcs._asdict()},
        )

    def balance(self, graph: ResidualGraph | None) -> Balance:
        """That of an instance, given each rank's own part of it. Collective."""
        parts = filter(None, self.world.allgather(graph and graph.balance()))
        return Balance(*map(sum, zip(*parts, strict=True)))

    def step(self, graph: ResidualGraph) -> int:
        """The work in a step.

        A traced solve takes small ones, so that a small graph has something to show.
        """
        return min(plan.STEP, graph.arrays.size // 8 + 1) if self.trace else plan.STEP

    def seconds(self) -> float:
        """How long this rank has been solving, as the schedule sees it."""
        return self._steps * plan.STEP_SECONDS if self._counts_steps else time.perf_counter() - self._started

    def work(self, task: Iterator[None], bell: Bell | None = None) -> bool:
        """Go on with a task for a slice of time, and say whether it has ended. Not collective.

        In a race the `bell` ends the slice. Counted work must not depend on it, and takes short slices.
        """
        seconds = 0 if self.trace else plan.SLICE_SECONDS
        if bell and self._counts_steps:
            seconds, bell = min(seconds, self.seconds() * plan.RACE_SLICE_SHARE), None
        deadline = self.seconds() + seconds
        for _ in task:
            self._steps += 1
            if self.seconds() >= deadline or (bell and bell.has_rung()):
                return False
        return True

    def finish(self, method: Method | None, task: Iterator[None]) -> None:
        """Run each rank's task to its end, in supersteps. Without a method nothing is saved. Collective."""
        busy = True
        while busy:
            self.pause_if_wanted(method)
            busy = self.end_superstep(method, not self.work(task))[0]

    def end_superstep(self, method: Method | None, *votes: Any) -> np.ndarray:
        """The sums over all ranks of the votes, which are numbers or arrays, as one array. Collective."""
        own = np.concatenate([*votes, self.control.wants_pause()], axis=None, dtype=np.int64)
        sums = self.world.end_superstep(own, "sum")
        self.supersteps, self._pause_is_wanted = self.supersteps + 1, bool(sums[-1])
        self.control.advance(self.supersteps)
        self.take_snapshot(method)
        return sums[:-1]

    def pause_if_wanted(self, method: Method | None) -> None:
        """Call it as a superstep begins, so that a solve which has just ended is not stopped. Collective."""
        if self._pause_is_wanted:
            self._pause_is_wanted = False
            self.control.pause(self.settings.stage, partial(self._state, method) if method else None)

    def take_snapshot(self, method: Method | None) -> None:
        """For --trace. Collective."""
        if method and self.trace and self.trace.is_due(self.supersteps):
            self.trace.record(self.supersteps, self.sides, *method.trace_state())
