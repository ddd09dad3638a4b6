"""Requests to stop. A handler mostly just notes the signal: ranks agree on it at the end of a superstep."""

import os
import signal
import sys
from types import FrameType
from typing import NoReturn

from mpiapp.errors import Stopped

_received: list[str] = []


def _note(number: int, frame: FrameType | None) -> None:
    _received.append(signal.Signals(number).name)


def _remove_unfinished() -> None:
    getattr(sys.modules.get("mpiapp.files"), "remove_unfinished", lambda: None)()  # a handler must not import


def _stop_now(number: int, frame: FrameType | None) -> NoReturn:
    _remove_unfinished()
    os.write(2, f"mpiapp: stopped by {signal.Signals(number).name}; nothing was written\n".encode())
    os._exit(Stopped.status)


def _interrupt(number: int, frame: FrameType | None) -> None:
    """Ctrl-C. KeyboardInterrupt would not do: the compiler's callbacks swallow it."""
    _remove_unfinished()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


def listen(polled: bool = True, first: bool = True) -> None:
    """Unless the command polls `stop_reason`, a signal ends it at once.

    Ctrl-C does so in any case, but through the first rank: the others work on, so that it is never left
    waiting for them with a file half written.
    """
    for number in (signal.SIGUSR1, signal.SIGTERM):
        signal.signal(number, _note if polled else _stop_now)
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, _interrupt if first else _note)


def stop_reason() -> str | None:
    return _received[0] if _received else None
