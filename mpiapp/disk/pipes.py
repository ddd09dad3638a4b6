"""Reading from a pipe that may stay silent for ever, in a run that must still be able to stop."""

import io
import os
import select
import shutil
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from mpiapp.errors import InputError

#: Called a few times a second while a pipe is silent. It ends the wait by raising.
while_waiting: ContextVar[Callable[[], None]] = ContextVar("while_waiting", default=lambda: None)


class _Patient(io.RawIOBase):
    def __init__(self, file: io.FileIO) -> None:
        self._file, self._poll = file, select.poll()
        self._poll.register(file, select.POLLIN)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while True:
            while_waiting.get()()
            if self._poll.poll(200) and (count := self._file.readinto(buffer)) is not None:
                return count

    def close(self) -> None:
        self._file.close()
        super().close()


def open_pipe(path: str) -> io.BufferedReader:
    """Standard input for "-". A named pipe opens at once, even if it has no writer yet."""
    descriptor = os.dup(0) if path == "-" else os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    return io.BufferedReader(_Patient(io.FileIO(descriptor)))


def copy_pipe(path: str, target: str) -> None:
    """For what must be read twice, or by another process."""
    try:
        with open_pipe(path) as pipe, open(target, "wb") as copy:
            shutil.copyfileobj(pipe, copy)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
