"""Requests to stop. A handler only notes the signal: ranks agree on it at the end of a superstep."""

import signal
from types import FrameType

_received: list[str] = []


def _note(number: int, frame: FrameType | None) -> None:
    _received.append(signal.Signals(number).name)


def listen() -> None:
    for number in (signal.SIGUSR1, signal.SIGTERM):
        signal.signal(number, _note)


def stop_reason() -> str | None:
    return _received[0] if _received else None
