"""When a run saves its work, and when it stops."""

import json
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mpiapp.api.options import RunOptions
from mpiapp.bsp import World
from mpiapp.control import Control, State
from mpiapp.errors import InputError, Stopped
from mpiapp.results.checkpoint import read_contents, read_state, write_checkpoint


class Pauses(Control):
    """Checkpoints at intervals, at the time limit and on request. Without a path it can only stop."""

    def __init__(self, world: World, options: RunOptions, path: Path | None) -> None:
        self._world, self._options, self._path = world, options, path
        self._progress = options.progress
        self._deadline = time.perf_counter() + (
            math.inf if options.time_limit is None else options.time_limit
        )
        self._schedule()
        self._earlier = None if path is None else world.on_root(lambda: read_contents(path))
        self._on_disk = self._earlier is not None
        self._unclaimed: dict[str, Any] = dict(self._earlier["stages"]) if self._earlier else {}
        self._kept: dict[str, Callable[[], State]] = {}
        self._identity: Callable[[], dict[str, Any]] = dict
        self.resumed = False
        self.checkpoints, self.checkpoint_seconds = 0, 0.0

    def identify(self, identity: Callable[[], dict[str, Any]]) -> None:
        """Say what is being solved, and refuse a checkpoint of anything else. Collective."""
        self._identity = identity
        if self._earlier is not None:
            ours, theirs = json.loads(json.dumps(identity())), self._earlier["identity"]
            if different := sorted(name for name in ours | theirs if ours.get(name) != theirs.get(name)):
                options = [name for name in different if name != "fingerprint"]
                what = f"a run with other options ({', '.join(options)})" if options else "another graph"
                raise InputError(f"the checkpoint {self._path} is of {what}; remove it, or pass --checkpoint")

    def phase(self, name: str, total: int | None = None, unit: str = "") -> None:
        self._progress.phase(name, total, unit)

    def advance(self, done: int) -> None:
        self._progress.advance(done)

    def wants_pause(self) -> bool:
        return time.perf_counter() >= self._due or self._options.stop_reason() is not None

    def pause(self, stage: str, state: Callable[[], State] | None) -> None:
        late = "the time limit" if time.perf_counter() >= self._deadline else None
        reason = next(filter(None, self._world.everyone(self._options.stop_reason() or late)), None)
        if state is not None and self._path is not None:
            self._save(self._path, self._kept | {stage: state})
        if reason is None:
            return self._schedule()
        if self.checkpoints:
            raise Stopped(f"stopped by {reason}; the work is in {self._path}. Run the same command to go on")
        standing = f"{self._path} is as it was" if self._on_disk else "no checkpoint was written"
        raise Stopped(f"stopped by {reason}; nothing could be saved yet, and {standing}")

    def resume(self, stage: str) -> State | None:
        if self._path is None or stage not in self._unclaimed:
            return None
        if not self.resumed:
            self._progress.note(f"resuming from {self._path}")
        self.resumed = True
        return read_state(self._world, self._path, stage, self._unclaimed.pop(stage))

    def keep(self, stage: str, state: Callable[[], State]) -> None:
        if self._path is not None:
            self._kept[stage] = state

    def finish(self) -> None:
        """The run has succeeded and its outputs are in place. Collective."""
        self._kept.clear()
        if self._on_disk and (path := self._path) is not None:
            self._world.on_root(lambda: path.unlink(missing_ok=True))

    def _save(self, path: Path, stages: dict[str, Callable[[], State]]) -> None:
        started = time.perf_counter()
        # Later stages of the earlier run, which this one has not reached again, must not be lost.
        states = {name: read_state(self._world, path, name, entry) for name, entry in self._unclaimed.items()}
        write_checkpoint(
            self._world, path, self._identity(), states | {n: make() for n, make in stages.items()}
        )
        self._on_disk = True
        self.checkpoints += 1
        self.checkpoint_seconds += time.perf_counter() - started

    def _schedule(self) -> None:
        interval = math.inf if self._path is None else self._options.checkpoint_every
        self._due = min(self._deadline, time.perf_counter() + interval)
