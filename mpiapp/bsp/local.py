"""Ranks that a process starts on its own machine, and a line from that caller to each of them.

The lines are sockets in a private folder. A rank lives only as long as its line: whether the caller hangs up
or is killed, the first rank removes what is unfinished, and the folder, and all end.
"""

import functools
import os
import pickle
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from mpiapp.bsp import launch
from mpiapp.bsp.environment import without_the_launchers
from mpiapp.disk.files import remove_unfinished
from mpiapp.errors import InputError, MpiappError

#: Seconds between two looks at the launcher, and that the ranks get to end on their own.
_POLL_SECONDS, _ENDING_SECONDS = 0.02, 3
#: A socket's path may have 104 bytes on macOS, of which the folder and the socket take some.
_LONGEST_PARENT = 75
_SOCKET = "line"


@functools.cache
def _own_launcher() -> tuple[str, bool]:
    """The launcher that speaks to the MPI library, and whether both are Open MPI's.

    The library's own lies beside it, as a wheel's or a site's does. Debian has several under one prefix.
    """
    is_open_mpi = launch.load_library().get_vendor()[0] == "Open MPI"
    found = launch.library() or {}
    folders = [str(prefix / "bin") for prefix in Path(found["path"]).parents[1:3]]
    folders += [os.path.dirname(sys.executable), *os.get_exec_path()]
    names = ("mpiexec.openmpi" if is_open_mpi else "mpiexec.hydra", "mpiexec", "mpirun")
    for path in filter(None, (shutil.which(name, path=folder) for folder in folders for name in names)):
        with suppress(OSError):
            said = subprocess.run([path, "--version"], stdin=subprocess.DEVNULL, capture_output=True).stdout
            if re.search(b"Open ?(MPI|RTE)" if is_open_mpi else b"HYDRA|Intel", said):
                return path, is_open_mpi
    raise InputError(
        f"--ranks needs the mpiexec of {found['name']}, and none is beside that library or on PATH"
    )


def local_launcher(count: int) -> tuple[list[str], dict[str, str]]:
    """How a command for ranks on this machine begins, even inside an allocation, and its environment."""
    path, is_open_mpi = _own_launcher()
    environment = without_the_launchers(os.environ)
    if not is_open_mpi:
        return [path, "-launcher", "fork", "-hosts", "localhost", "-n", str(count)], environment
    # Other calls may have ranks on the first cores, to which Open MPI would bind these.
    placing = ["--host", f"localhost:{count}", "--oversubscribe", "--bind-to", "none"]
    return [path, "--allow-run-as-root", *placing, "-n", str(count)], environment


class Line:
    """Pickled messages, both ways. A thread hands those that arrive to `deliver`, and None at the end."""

    def __init__(self, connection: socket.socket, deliver: Callable[["Line", Any], None]) -> None:
        self._connection = connection
        self._listener = threading.Thread(target=self._listen, args=[deliver], daemon=True)
        self._listener.start()

    def _listen(self, deliver: Callable[["Line", Any], None]) -> None:
        try:
            with self._connection.makefile("rb") as reader, suppress(EOFError, OSError, pickle.PickleError):
                while True:
                    deliver(self, pickle.load(reader))
        finally:
            deliver(self, None)

    def send(self, message: Any) -> None:
        """If the other end has gone, `deliver` hears of it."""
        with suppress(OSError), self._connection.makefile("wb") as writer:
            pickle.dump(message, writer, pickle.HIGHEST_PROTOCOL)

    def close(self) -> None:
        with suppress(OSError):
            self._connection.shutdown(socket.SHUT_RDWR)
        self._listener.join()
        self._connection.close()


class LocalRanks:
    """For a `with` block, `count` ranks that each run a module. At its end, none is left."""

    def __init__(self, count: int, module: str) -> None:
        self._count, self._module = count, module
        self.lines: list[Line] = []
        self._inbox: SimpleQueue[tuple[Line, Any]] = SimpleQueue()

    def __enter__(self) -> "LocalRanks":
        command, environment = local_launcher(self._count)
        # The ranks import what the caller would, even if it has changed its own path.
        path = [*map(os.path.abspath, sys.path), str(Path(__file__).parents[2])]
        environment["PYTHONPATH"] = os.pathsep.join(path)
        with ExitStack() as stack:
            try:
                parent = None if len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_PARENT else "/tmp"
                self.folder = tempfile.mkdtemp(prefix="mpiapp-", dir=parent)
                stack.callback(shutil.rmtree, self.folder, ignore_errors=True)
                self._door = stack.enter_context(socket.socket(socket.AF_UNIX))
                self._door.bind(os.path.join(self.folder, _SOCKET))
                self._door.listen(self._count)
                self._door.settimeout(_POLL_SECONDS)
                self._log = stack.enter_context(tempfile.TemporaryFile())
                # In a session of their own, the ranks outlive a signal to the caller's group, and clean up.
                self._launcher = subprocess.Popen(
                    [*command, sys.executable, "-P", "-m", self._module, self.folder],
                    stdin=subprocess.DEVNULL,
                    stdout=self._log,
                    stderr=subprocess.STDOUT,
                    env=environment,
                    start_new_session=True,
                )
            except OSError as error:
                raise InputError(f"cannot start local ranks: {error}") from None
            stack.callback(self._end)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *raised: object) -> None:
        self._cleanup.close()

    def messages(self) -> Iterator[tuple[Line, Any] | None]:
        """Each with its line, or None if there was none for a moment. Losing a rank is an error."""
        while True:
            arrived = None
            with suppress(Empty, TimeoutError):
                if len(self.lines) < self._count:
                    self.lines.append(Line(self._door.accept()[0], lambda *both: self._inbox.put(both)))
                else:
                    arrived = self._inbox.get(timeout=_POLL_SECONDS)
            # The launcher's end counts only once nothing is left to hear.
            has_ended = self._launcher.poll() is not None if arrived is None else arrived[1] is None
            if has_ended:
                raise self._lost()
            yield arrived

    def _lost(self) -> MpiappError:
        self._end()
        self._log.seek(0)
        said = self._log.read().decode(errors="replace").strip()[-2000:]
        quoted = f", and said:\n{said}" if said else ""
        return MpiappError(
            "a local rank ended before its work was done, as when the system runs out of memory. "
            f"The launcher ended with status {self._launcher.returncode}{quoted}"
        )

    def _end(self) -> None:
        self._door.close()
        while self.lines:
            self.lines.pop().close()
        # A launcher passes SIGTERM on to its ranks, and they do not outlive its SIGKILL either.
        for number in (signal.SIGTERM, signal.SIGKILL):
            with suppress(subprocess.TimeoutExpired):
                self._launcher.wait(_ENDING_SECONDS)
            self._launcher.send_signal(number)
        self._launcher.wait()


def call_home(folder: str, deliver: Callable[[Any], None], leave: Callable[[], bool]) -> Line:
    """A rank's end of its line. When that ends, so does the process, unless it is about to `leave` anyway."""
    is_first = launch.is_first()

    def end() -> None:
        if not is_first:
            # The launcher kills all ranks when one ends, so that must be the one which writes.
            time.sleep(_ENDING_SECONDS)
        remove_unfinished()
        shutil.rmtree(folder, ignore_errors=True)
        # Hydra ignores a mere exit before MPI has started, and the others would wait in MPI_Init for ever.
        signal.raise_signal(signal.SIGKILL)

    def arrived(line: Line, message: Any) -> None:
        if message is not None:
            deliver(message)
        elif not leave():
            end()

    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.connect(os.path.join(folder, _SOCKET))
    except OSError:
        end()
    return Line(connection, arrived)
