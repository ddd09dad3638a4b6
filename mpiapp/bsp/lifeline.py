"""Ending a job that has lost a host. Slurm and Open MPI do that, but under Hydra all would wait for ever.

Each other host keeps an idle TCP connection to rank 0's. The system probes it and answers probes, so a rank
that is busy for hours is never taken for lost.
"""

import errno
import os
import secrets
import selectors
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from mpiapp.bsp.world import World
from mpiapp.errors import InputError, MpiappError

_SILENT_SECONDS, _PROBES = 300, 4
#: A host that cannot connect in this time, as behind a firewall, goes unwatched.
_CONNECTING_SECONDS = 3


def watch_hosts(world: World, abort: Callable[[int], object]) -> None:
    """From now on, abort if the host at the other end of a line falls silent. Collective."""
    given = world.broadcast(os.environ.get("MPIAPP_HOST_TIMEOUT") or str(_SILENT_SECONDS))
    if not given.isdecimal():
        raise InputError(f"MPIAPP_HOST_TIMEOUT must be a whole number of seconds, not {given!r}")
    if int(given) and sys.platform == "linux" and (lines := _connect(world)):
        interval = min(max(1, int(given) // (_PROBES + 1)), 32767)
        for line in lines:
            line.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, interval)
            line.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, interval)
            line.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPCNT, _PROBES)
            line.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        threading.Thread(target=_watch, args=[lines, abort], daemon=True).start()


def _connect(world: World) -> dict[socket.socket, str]:
    """This rank's lines, each with the host that it leads to. A token keeps out all but this job's ranks."""
    lines, listener, invitation = {}, None, None
    if world.is_root:
        with suppress(OSError):
            listener = socket.create_server(("", 0), backlog=world.size)
            invitation = socket.gethostname(), listener.getsockname()[1], secrets.token_bytes(16)
    if (invitation := world.broadcast(invitation)) is None:
        return {}
    host, port, token = invitation
    if world.ranks_on_node()[0] == world.rank and not world.is_root:
        with suppress(OSError):
            line = socket.create_connection((host, port), _CONNECTING_SECONDS)
            line.sendall(token + os.fsencode(socket.gethostname()))
            lines[line] = host
    callers = world.total(len(lines))
    if listener:
        with listener, suppress(OSError):
            listener.settimeout(_CONNECTING_SECONDS)
            while len(lines) < callers:
                line = listener.accept()[0]
                line.settimeout(_CONNECTING_SECONDS)
                if (greeting := line.recv(512)).startswith(token):
                    lines[line] = os.fsdecode(greeting.removeprefix(token))
    return lines


def _watch(lines: dict[socket.socket, str], abort: Callable[[int], object]) -> None:
    """A line that is closed belongs to a process that has ended, and the launcher knows of that."""
    with selectors.DefaultSelector() as selector:
        for line in lines:
            selector.register(line, selectors.EVENT_READ, line)
        while selector.get_map():
            for key, _ in selector.select():
                line = key.data
                if line.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR) not in (0, errno.ECONNRESET):
                    message = f"host {lines[line]} no longer answers; run the command again to resume"
                    with suppress(OSError):
                        os.write(2, f"mpiapp: error: {message}\n".encode(errors="replace"))
                    # No other call to MPI is made from this thread, and this one does not return.
                    abort(MpiappError.status)
                selector.unregister(line)
