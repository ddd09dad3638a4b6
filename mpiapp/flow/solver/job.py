"""What all methods share in one solve: the verdicts so far, the supersteps, checkpoints and records."""

import time
from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np

from mpiapp.bsp import World
from mpiapp.control import Control, State
from mpiapp.flow.problem import FlowSettings
from mpiapp.flow.solver.instance import Instance
from mpiapp.flow.solver.ledger import Ledger
from mpiapp.flow.solver.local.network import Network
from mpiapp.flow.solver.trace import Trace
from mpiapp.shards.answer import Table

#: The work between two looks at the clock: a fraction of a millisecond.
STEP = 1 << 16
#: The longest that a rank computes in one superstep, give or take a pass over its network.
SLICE_SECONDS = 0.25
#: Up to this many arcs, time is reckoned from the steps taken, so that a solve repeats exactly. Larger ones
#: go by the clock: steps differ in cost, and ranks that wait for each other's lose up to 40% of a race.
COUNTED_ARCS = 1 << 17
#: What a step is then taken to last.
_STEP_SECONDS = 0.0005


class Scene(Protocol):
    """A method at the end of a superstep. Both calls are collective, and change nothing."""

    def remainder(self) -> tuple[np.ndarray, Instance]:
        """A verdict on the instance's vertices, in rank order, and the residual problem on the open ones."""

    def picture(self) -> tuple[np.ndarray, np.ndarray]:
        """The labels and the excess of the instance's vertices, in rank order."""


class Job:
    def __init__(
        self, settings: FlowSettings, control: Control, ledger: Ledger, arcs: int, resumed: bool
    ) -> None:
        self.world: World = ledger.world
        self.settings, self.control, self.ledger = settings, control, ledger
        #: Whether the instance comes from a checkpoint, so that much of its excess may be stranded already.
        self.resumed = resumed
        self.run: dict[str, Any] = {"contractions": 0, "early_stop": False}
        self.trace = Trace(ledger.partition.layout.vertices) if settings.trace else None
        self.supersteps, self._asked = 0, False
        self._started, self._steps, self._counted = time.perf_counter(), 0, arcs <= COUNTED_ARCS
        #: Rows of parent, rank, vertices and decided, the same on every rank.
        self.subgraphs: list[list[int]] = []

    def step(self, network: Network) -> int:
        """A traced solve takes small steps, so that even a small graph has something to show."""
        return min(STEP, network.size // 8 + 1) if self.trace else STEP

    def seconds(self) -> float:
        """How long this rank has been solving, as the schedule sees it."""
        return self._steps * _STEP_SECONDS if self._counted else time.perf_counter() - self._started

    def work(self, task: Iterator[None], seconds: float = np.inf) -> bool:
        """Go on with a task for a slice of time. Says whether it has ended. Not collective."""
        deadline = self.seconds() + (0 if self.trace else min(seconds, SLICE_SECONDS))
        for _ in task:
            self._steps += 1
            if self.seconds() >= deadline:
                return False
        return True

    def end_superstep(self, scene: Scene, *votes: Any) -> np.ndarray:
        """Sum the votes, numbers or arrays, into one array. Collective."""
        sums = self.world.end_superstep(
            np.hstack([*votes, self.control.wants_pause()], dtype=np.int64), "sum"
        )
        self.supersteps += 1
        self.control.advance(self.supersteps)
        self.show(scene)
        self._asked = bool(sums[-1])
        return sums[:-1]

    def pause_if_asked(self, scene: Scene) -> None:
        """Call it as a superstep begins, so that a solve which has just ended is not stopped. Collective."""
        if self._asked:
            self._asked = False
            self.control.pause(self.settings.stage, lambda: self._state(scene))

    def show(self, scene: Scene) -> None:
        """Collective."""
        if self.trace and self.trace.is_due(self.supersteps):
            self.trace.record(self.supersteps, self.ledger, *scene.picture())

    def finish(self, scene: Scene, task: Iterator[None]) -> None:
        """Run each rank's task to its end, in supersteps. Collective."""
        busy = True
        while busy:
            self.pause_if_asked(scene)
            busy = self.end_superstep(scene, not self.work(task))[0]

    def _state(self, scene: Scene) -> State:
        verdict, rest = scene.remainder()
        partition = self.ledger.partition
        return State(
            {"partition": partition.name, "ranks": partition.layout.ranks, "vertices": rest.vertices},
            {"vertices": {"verdict": self.ledger.after(verdict).verdict}, "arcs": rest.arcs._asdict()},
        )

    def tables(self) -> dict[str, Table]:
        if not self.subgraphs:
            return {}
        columns = np.array(self.subgraphs if self.world.is_root else [], np.int64).reshape(-1, 4).T.copy()
        return {"run/subgraphs": dict(zip(("parent", "rank", "vertices", "decided"), columns, strict=True))}

    def adopt(self, children: list[int], parent: int) -> None:
        for child in children:
            self.subgraphs[child][0] = parent
