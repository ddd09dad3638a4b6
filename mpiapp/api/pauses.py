"""When a run saves its work, and when it stops.

A signal stops a run at the next chance. The time limit does too if there is nowhere to save. Otherwise it
waits until the run has something new to save, so that repeating a command always finishes it.
"""

import json
import math
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from time import perf_counter
from typing import Any, NoReturn, TypeVar

from mpiapp.api.options import RunOptions
from mpiapp.bsp import World
from mpiapp.control import Control, State
from mpiapp.disk.files import reserved
from mpiapp.disk.pipes import while_waiting
from mpiapp.errors import InputError, Stopped
from mpiapp.results import checkpoint

T = TypeVar("T")

#: For each earlier stop at the time limit, a run works for this share of the time that it took to get ready.
#: Some work is lost at a stop, such as a cut's labels. Since the time grows, no step can be lost for ever.
_WORK_PER_STOP = 0.25
#: A pipe is silent once this many reads in a row have each taken this many seconds.
_SLOW_READS, _SLOW_READ_SECONDS = 5, 0.1
_TIME_LIMIT = "the time limit"


class _StopWanted(Stopped):
    """Raised in local work, with the reason. It reaches the other ranks as bad input would."""


class Pauses(Control):
    """Checkpoints at intervals, at the time limit and on request. Without a path it can only stop.

    No other run can use the path until this one finishes, stops, or calls `close`.
    """

    def __init__(self, world: World, options: RunOptions, path: Path | None) -> None:
        self._world, self._options, self._progress = world, options, options.progress
        self._started = self._last_read = perf_counter()
        self._slow_reads = 0
        self._limit = self._started + (math.inf if options.time_limit is None else options.time_limit)
        #: When the time limit takes effect. With a path, that is not known until the run has worked.
        self._deadline = self._limit if path is None else math.inf
        #: The path as messages spell it, and the file itself, wherever the process may move to.
        self._name, self._path = path, path and Path(os.path.realpath(path))
        self._lock, self.may_save = ExitStack(), path is not None
        self._earlier = None if path is None else world.on_root(self._open)
        #: The checksums of the checkpoint that this run found, and of the one that is there now.
        self._found = self._on_disk = self._earlier["checksum"] if self._earlier else None
        self._stops: int = self._earlier.get("stops", 0) if self._earlier else 0
        self._unclaimed: dict[str, Any] = dict(self._earlier["stages"]) if self._earlier else {}
        self._kept: dict[str, Callable[[], State]] = {}
        #: Whether this rank has done work, at all and since the last checkpoint.
        self._has_worked = self._unsaved = False
        self._identity: Callable[[], dict[str, Any]] = dict
        self.resumed = False
        self.checkpoints, self.checkpoint_seconds = 0, 0.0
        self._schedule()

    def _open(self) -> dict[str, Any] | None:
        assert self._path is not None
        with ExitStack() as lock:
            advice = "wait for it, or give this run another output"
            lock.enter_context(
                reserved(self._path, f"another run is using the checkpoint {self._path}; {advice}")
            )
            contents = checkpoint.read_contents(self._path)
            self._lock = lock.pop_all()
        return contents

    def close(self) -> None:
        """Free the path for other runs. Not collective."""
        if self._path is not None:
            self._kept.clear()
            self._lock.close()

    def identify(self, identity: Callable[[], dict[str, Any]]) -> None:
        """Say what is being solved, and refuse a checkpoint of anything else. Collective."""
        self._identity = identity
        if self._earlier is not None:
            ours, theirs = json.loads(json.dumps(identity())), self._earlier["identity"]
            if different := sorted(name for name in ours | theirs if ours.get(name) != theirs.get(name)):
                options = [name for name in different if name != "fingerprint"]
                what = f"a run with other options ({', '.join(options)})" if options else "another graph"
                self._release()
                raise InputError(f"the checkpoint {self._name} is of {what}; remove it, or pass --checkpoint")

    def note(self, text: str) -> None:
        self._progress.note(text)

    def phase(self, name: str, total: int | None = None, unit: str = "") -> None:
        self._progress.phase(name, total, unit)

    def advance(self, done: int) -> None:
        self._progress.advance(done)

    def worked(self) -> None:
        self._unsaved = True
        if not self._has_worked and self._path is not None:
            self._has_worked, now = True, perf_counter()
            self._deadline = max(self._limit, now + _WORK_PER_STOP * self._stops * (now - self._started))
            if self._deadline > self._limit:
                self.note("going past the time limit, so as to have new work to save")

    def wants_pause(self) -> bool:
        return perf_counter() >= min(self._due, self._deadline) or self._options.stop_reason() is not None

    def pause(self, stage: str, state: Callable[[], State] | None) -> None:
        self._pause({stage: state} if state else {}, self._stop_reason())

    def _pause(self, current: dict[str, Callable[[], State]], own_reason: str | None) -> None:
        reasons, unsaved = zip(*self._world.allgather((own_reason, self._unsaved)), strict=True)
        reason, failure = next(filter(None, reasons), None), ""
        if self._path is not None and (current or (self._kept and any(unsaved))):
            try:
                self._save(self._path, self._kept | current, self._stops + (reason == _TIME_LIMIT))
            except InputError as error:
                # The run goes on: it may still finish, or the disk may have room next time.
                failure = f" ({error})"
                self.note(f"no checkpoint was written{failure}")
        if reason is not None:
            self._stop(reason, failure)
        self._schedule()

    def _stop(self, reason: str, failure: str) -> NoReturn:
        self._release()
        if self._on_disk != self._found:
            raise Stopped(
                f"stopped by {reason}; the work is in {self._name}{failure}. Run the same command to go on"
            )
        standing = "nothing was written" if self._found is None else f"{self._name} is as it was"
        raise Stopped(f"stopped by {reason}; nothing could be saved yet{failure}, and {standing}")

    @contextmanager
    def stoppable(self) -> Iterator[None]:
        """For a step without supersteps: a silent pipe, or `watching`, may stop it. Collective."""
        before = while_waiting.set(self._check_pipe)
        try:
            yield
        except _StopWanted as wanted:
            self._pause({}, str(wanted))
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
            raise _StopWanted(reason)

    def _check_pipe(self) -> None:
        """Waiting longer for a silent pipe may never bring anything to save."""
        self._check()
        now = perf_counter()
        self._slow_reads = self._slow_reads + 1 if now - self._last_read >= _SLOW_READ_SECONDS else 0
        self._last_read = now
        if self._slow_reads >= _SLOW_READS and now >= self._limit:
            raise _StopWanted(_TIME_LIMIT)

    def _stop_reason(self) -> str | None:
        return self._options.stop_reason() or (_TIME_LIMIT if perf_counter() >= self._deadline else None)

    def resume(self, stage: str) -> State | None:
        if self._path is None or stage not in self._unclaimed:
            return None
        if not self.resumed:
            self._progress.note(f"resuming from {self._name}")
        self.resumed = True
        return checkpoint.read_state(
            self._world, self._path, self._on_disk, stage, self._unclaimed.pop(stage)
        )

    def keep(self, stage: str, state: Callable[[], State]) -> None:
        if self._path is not None:
            self._kept[stage] = state

    def complete(self, stage: str, state: Callable[[], State]) -> None:
        self.keep(stage, state)
        if self._path is not None and self._world.any(self.wants_pause()):
            self.pause(stage, None)

    def forget(self, stage: str) -> None:
        self._kept.pop(stage, None)

    def finish(self) -> None:
        """The run has succeeded and its outputs are in place. Collective."""
        if self._path is not None and self._on_disk is not None and self._world.is_root:
            checkpoint.remove(self._path, self._on_disk)
        self._release()

    def _release(self) -> None:
        """Collective, so that any rank may start the next run at once."""
        self.close()
        if self._path is not None:
            self._world.allgather(None)

    def _save(self, path: Path, stages: dict[str, Callable[[], State]], stops: int) -> None:
        started, world = perf_counter(), self._world
        # Later stages of the earlier run, which this one has not reached again, must not be lost.
        states = {
            name: checkpoint.read_state(world, path, self._on_disk, name, entry)
            for name, entry in self._unclaimed.items()
        }
        states |= {name: make() for name, make in stages.items()}
        self._on_disk = checkpoint.write_checkpoint(world, path, self._identity(), states, stops)
        self._unsaved = False
        self.checkpoints += 1
        self.checkpoint_seconds += perf_counter() - started

    def _schedule(self) -> None:
        self._due = perf_counter() + (math.inf if self._path is None else self._options.checkpoint_every)
