"""When a run saves its work, and when it stops."""

import json
import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from mpiapp.api.options import RunOptions
from mpiapp.bsp import World
from mpiapp.control import Control, State
from mpiapp.errors import InputError, Stopped
from mpiapp.pipes import while_waiting
from mpiapp.results.checkpoint import read_contents, read_state, write_checkpoint

T = TypeVar("T")


class _StopWanted(Stopped):
    """Raised in local work. It reaches the other ranks as bad input would."""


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
        #: The checksums of the checkpoint that this run found, and of the one that is there now.
        self._found = self._on_disk = self._earlier["checksum"] if self._earlier else None
        self._unclaimed: dict[str, Any] = dict(self._earlier["stages"]) if self._earlier else {}
        self._kept: dict[str, Callable[[], State]] = {}
        #: Whether the kept stages are all the work so far, and a checkpoint may lack them.
        self._kept_is_latest = False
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

    def note(self, text: str) -> None:
        self._progress.note(text)

    def phase(self, name: str, total: int | None = None, unit: str = "") -> None:
        self._progress.phase(name, total, unit)

    def advance(self, done: int) -> None:
        self._progress.advance(done)

    def wants_pause(self) -> bool:
        return time.perf_counter() >= self._due or self._options.stop_reason() is not None

    def pause(self, stage: str, state: Callable[[], State] | None) -> None:
        reason = next(filter(None, self._world.everyone(self._stop_reason())), None)
        failure = ""
        if self._path is not None and (state is not None or self._kept_is_latest):
            try:
                self._save(self._path, self._kept | ({stage: state} if state else {}))
            except InputError as error:  # the run may still finish, or the disk have room next time
                failure = f" ({error})"
                self.note(f"no checkpoint was written{failure}")
        if reason is None:
            return self._schedule()
        if self._on_disk != self._found:
            raise Stopped(
                f"stopped by {reason}; the work is in {self._path}{failure}. Run the same command to go on"
            )
        standing = "nothing was written" if self._found is None else f"{self._path} is as it was"
        raise Stopped(f"stopped by {reason}; nothing could be saved yet{failure}, and {standing}")

    @contextmanager
    def stoppable(self) -> Iterator[None]:
        """For a step without supersteps: a silent pipe, or `watching`, may stop it. Collective."""
        before = while_waiting.set(self._check)
        try:
            yield
        except _StopWanted:
            self.pause("", None)
            raise
        finally:
            while_waiting.reset(before)

    def watching(self, items: Iterable[T]) -> Iterator[T]:
        """The items, until the run must stop. Whoever takes them must agree on errors."""
        for item in items:
            self._check()
            yield item

    def _check(self) -> None:
        if reason := self._stop_reason():
            raise _StopWanted(f"stopped by {reason}")

    def _stop_reason(self) -> str | None:
        late = "the time limit" if time.perf_counter() >= self._deadline else None
        return self._options.stop_reason() or late

    def resume(self, stage: str) -> State | None:
        if self._path is None or stage not in self._unclaimed:
            return None
        if not self.resumed:
            self._progress.note(f"resuming from {self._path}")
        self.resumed, self._kept_is_latest = True, False
        return read_state(self._world, self._path, stage, self._unclaimed.pop(stage))

    def keep(self, stage: str, state: Callable[[], State]) -> None:
        if self._path is not None:
            self._kept[stage], self._kept_is_latest = state, True

    def finish(self) -> None:
        """The run has succeeded and its outputs are in place. Collective."""
        self._kept.clear()
        if self._on_disk is not None and self._path is not None:
            if self._world.is_root:
                with suppress(OSError):
                    self._path.unlink()
            self._world.everyone(None)

    def _save(self, path: Path, stages: dict[str, Callable[[], State]]) -> None:
        started = time.perf_counter()
        # Later stages of the earlier run, which this one has not reached again, must not be lost.
        states = {name: read_state(self._world, path, name, entry) for name, entry in self._unclaimed.items()}
        states |= {name: make() for name, make in stages.items()}
        self._on_disk = write_checkpoint(self._world, path, self._identity(), states)
        self._kept_is_latest = False
        self.checkpoints += 1
        self.checkpoint_seconds += time.perf_counter() - started

    def _schedule(self) -> None:
        interval = math.inf if self._path is None else self._options.checkpoint_every
        self._due = min(self._deadline, time.perf_counter() + interval)
