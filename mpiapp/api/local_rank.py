"""What each of the local ranks of `ranks.py` runs: the caller's one call, and then nothing more.

Imports of NumPy wait for `process.dedicate`.
"""

import sys
import tempfile
import time
import traceback
from dataclasses import replace
from queue import SimpleQueue
from typing import Any

import mpiapp
from mpiapp import process
from mpiapp.errors import MpiappError

#: The caller hears how far a phase is at most once in so many seconds.
_ADVANCE_SECONDS = 0.05


class _Caller:
    """The process that started this rank. It serves as rank 0's `Progress`."""

    def __init__(self, folder: str) -> None:
        from mpiapp.bsp.local import call_home

        self.rank, self._due = 0, 0.0
        self._orders: dict[str, Any] = {}
        self._replies: SimpleQueue[Any] = SimpleQueue()
        self._line = call_home(folder, self._hear, lambda: "leave" in self._orders)

    def _hear(self, message: tuple[str, Any]) -> None:
        kind, content = message
        self._orders[kind] = content if kind == "stop" else None
        if kind != "stop":
            self._replies.put(content)

    def ask(self, kind: str, content: Any = None) -> Any:
        self._line.send((kind, self.rank, content))
        return self._replies.get()

    def stop_reason(self) -> str | None:
        return self._orders.get("stop")

    def note(self, text: str) -> None:
        self._line.send(("progress", self.rank, ("note", text)))

    def phase(self, name: str, total: int | None = None, unit: str = "") -> None:
        self._line.send(("progress", self.rank, ("phase", name, total, unit)))

    def advance(self, done: int) -> None:
        if (now := time.monotonic()) >= self._due:
            self._due = now + _ADVANCE_SECONDS
            self._line.send(("progress", self.rank, ("advance", done)))


def _run(caller: _Caller, folder: str) -> Any:
    from mpiapp.api.job import Handover
    from mpiapp.api.ranks import AtCaller, Share
    from mpiapp.bsp import World, connect
    from mpiapp.jit.cache import cache_folder, explain_compiling
    from mpiapp.results.result import Result
    from mpiapp.shards.graph import Graph
    from mpiapp.shards.handover import in_world

    # Temporary files go with the folder, however the run ends. The kernels must not be among them.
    cache_folder()
    tempfile.tempdir = folder
    world = connect()
    caller.rank = world.rank
    name, arguments, keywords, finish = caller.ask("ready")
    function = getattr(mpiapp, name).__wrapped__
    process.imports_are_done()
    for key, value in keywords.items():
        if isinstance(value, AtCaller):
            keywords[key] = Handover(lambda options: in_world(caller.ask("read", options), world))
        elif isinstance(value, Share):
            part = value.part
            keywords[key] = in_world(part, world) if isinstance(part, Graph) else replace(part, world=world)
    progress = caller if world.is_root else None
    if progress:
        explain_compiling(progress.note)
    outcome = function(*arguments, progress=progress, stop_reason=caller.stop_reason, **keywords)
    if finish is not None:
        return finish(outcome)
    if isinstance(outcome, Result):
        return Share(outcome.own_part())
    return Share(in_world(outcome, World())) if isinstance(outcome, Graph) else outcome


def main(folder: str) -> None:
    process.dedicate()

    from mpiapp.bsp import launch

    caller = _Caller(folder)
    try:
        outcome = _run(caller, folder)
    except MpiappError as error:
        outcome = error
    except Exception as error:
        # The other ranks cannot be told, so the caller ends them all.
        error.add_note(f"On local rank {caller.rank}:\n{traceback.format_exc()}")
        caller.ask("failed", error)
        raise
    caller.ask("outcome", outcome)
    launch.leave()
    process.exit_at_once(0)


if __name__ == "__main__":
    main(sys.argv[1])
