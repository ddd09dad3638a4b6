"""Progress on stderr: a live bar on a terminal, and occasional timestamped lines anywhere else."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mpiapp.control import Progress

#: A log stays silent for the first second, and then has at most one line of counts in this many.
_GRACE_SECONDS, _LINE_SECONDS = 1.0, 10.0


class Lines(Progress):
    def __init__(self) -> None:
        self._quiet_until = time.monotonic() + _GRACE_SECONDS
        self._due = self._quiet_until
        self._name, self._unit = "", ""
        self._total: int | None = None

    def note(self, text: str) -> None:
        print(f"[{time.strftime('%Y-%m-%d %H:%M:%S')}] {text}", file=sys.stderr, flush=True)

    def phase(self, name: str, total: int | None = None, unit: str = "") -> None:
        if name != self._name and time.monotonic() >= self._quiet_until:
            self.note(name)
            self._due = time.monotonic() + _LINE_SECONDS
        self._name, self._total, self._unit = name, total, unit

    def advance(self, done: int) -> None:
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + _LINE_SECONDS
            count = (
                f"about {min(done / self._total, 1):.0%} of {self._total:,}" if self._total else f"{done:,}"
            )
            self.note(f"{self._name}: {count} {self._unit}".rstrip())


class Bar(Progress):
    def __init__(self) -> None:
        from tqdm import tqdm

        # This keeps tqdm from starting a thread beside MPI.
        tqdm.monitor_interval = 0
        self._tqdm = tqdm
        self._bar: Any = None

    def note(self, text: str) -> None:
        self._tqdm.write(text, file=sys.stderr)

    def phase(self, name: str, total: int | None = None, unit: str = "") -> None:
        self.close()
        shape = None if total or unit else "{desc}..."
        self._bar = self._tqdm(
            desc=name, total=total, unit=f" {unit}", unit_scale=True, leave=False, bar_format=shape
        )

    def advance(self, done: int) -> None:
        if self._bar is not None:
            self._bar.update(min(done, self._bar.total or done) - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


@contextmanager
def open_display(wanted: bool) -> Iterator[Progress]:
    display = Progress() if not wanted else Bar() if sys.stderr.isatty() else Lines()
    try:
        yield display
    finally:
        if isinstance(display, Bar):
            display.close()
