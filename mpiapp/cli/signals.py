"""Requests to stop. A handler only notes the signal: ranks agree on it at the end of a superstep."""

import signal
import sys
from collections.abc import Callable
from types import FrameType

_received: list[str] = []
_aborts: list[Callable[[int], object]] = []


def _note(number: int, frame: FrameType | None) -> None:
    _received.append(signal.Signals(number).name)


def _interrupt(number: int, frame: FrameType | None) -> None:
    """Ctrl-C ends the run at once. KeyboardInterrupt would not: the compiler's callbacks swallow it."""
    if files := sys.modules.get("mpiapp.disk.files"):  # A handler must not import.
        getattr(files, "remove_unfinished", lambda: None)()
    for end_the_others in _aborts:
        end_the_others(128 + number)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


def listen() -> None:
    for number in (signal.SIGUSR1, signal.SIGTERM):
        signal.signal(number, _note)
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, _interrupt)


def listen_as_rank(first: bool, abort: Callable[[int], object]) -> None:
    """Once MPI has started, and perhaps put in handlers of its own.

    Ctrl-C now ends the job through the first rank. The others work on, so that it is never left waiting
    for them with a file half written.
    """
    listen()
    _aborts.append(abort)
    if not first and signal.getsignal(signal.SIGINT) is _interrupt:
        signal.signal(signal.SIGINT, _note)


def stop_reason() -> str | None:
    return _received[0] if _received else None
