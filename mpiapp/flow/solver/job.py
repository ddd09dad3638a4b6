"""What all methods share in one solve: the verdicts so far, the supersteps, checkpoints and records."""

import time
from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np

from mpiapp.answer import Table
from mpiapp.bsp import World
from mpiapp.control import Control, State
from mpiapp.flow.problem import FlowSettings
from mpiapp.flow.solver.instance import Instance
from mpiapp.flow.solver.ledger import Ledger
from mpiapp.flow.solver.local.network import Network
from mpiapp.flow.solver.trace import Trace

#: The work between two looks at the clock: a fraction of a millisecond.
STEP = 1 << 16
#: The longest that a rank computes in one superstep, give or take a pass over its network.
SLICE_SECONDS = 0.25
#: A resumed solve works for this many times as long as its set-up took, before it may pause.
GRACE = 2


class Scene(Protocol):
    """A method at the end of a superstep. Both calls are collective, and change nothing."""

    def remainder(self) -> tuple[np.ndarray, Instance]:
        """A verdict on the instance's vertices, in rank order, and the residual problem on the open ones."""

    def picture(self) -> tuple[np.ndarray, np.ndarray]:
        """The labels and the excess of the instance's vertices, in rank order."""


class Job:
    def __init__(self, settings: FlowSettings, control: Control, ledger: Ledger, resumed: bool) -> None:
        self.world: World = ledger.world
        self.settings, self.control, self.ledger = settings, control, ledger
        #: Whether the instance comes from a checkpoint, so that much of its excess may be stranded already.
        self.resumed = resumed
        self.run: dict[str, Any] = {"contractions": 0, "early_stop": False}
        self.trace = Trace(ledger.partition.layout.vertices) if settings.trace else None
        self.supersteps, self._asked = 0, False
        self._started, self._first_pause = time.perf_counter(), 0.0
        #: Rows of parent, rank, vertices and decided, the same on every rank.
        self.subgraphs: list[list[int]] = []

    def step(self, network: Network) -> int:
        """A traced solve takes small steps, so that even a small graph has something to show."""
        return min(STEP, network.size // 8 + 1) if self.trace else STEP

    def work(self, task: Iterator[None], seconds: float = np.inf) -> bool:
        """Go on with a task for a slice of time. Says whether it has ended. Not collective."""
        deadline = time.perf_counter() + (0 if self.trace else min(seconds, SLICE_SECONDS))
        return not any(time.perf_counter() >= deadline for _ in task)

    def end_superstep(self, scene: Scene, *votes: Any) -> np.ndarray:
        """Sum the votes, numbers or arrays, into one array. Collective."""
        sums = self.world.end_superstep(np.hstack([*votes, self._wants_pause()], dtype=np.int64), "sum")
        self.supersteps += 1
        self.control.advance(self.supersteps)
        self.show(scene)
        self._asked = bool(sums[-1])
        return sums[:-1]

    def _wants_pause(self) -> bool:
        """A resumed solve has to find its labels again, so it gains nothing if it stops at once."""
        now = time.perf_counter()
        if self.resumed and not self.supersteps:
            self._first_pause = now + GRACE * (now - self._started)
        return self.control.wants_pause() and now >= self._first_pause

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
