"""A disk cache of compiled kernels that many ranks can share.

Numba's own cache watches only a kernel's file, trusts what it reads and writes an index unlocked. Here an
entry is one checksummed file, renamed into place, whose name covers every source that the kernel can reach.
"""

import fcntl
import functools
import hashlib
import os
import re
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numba

_PACKAGE_PARENT = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^from (mpiapp[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
#: An entry, or its lock or temporary file. Nothing else in the folder is ever removed.
_ENTRY = re.compile(r".+\..+-[0-9a-f]{32}(\.lock|\.[0-9a-f]{12})?")
#: Room for some tens of versions or kinds of processor.
MOST_BYTES = 256 << 20

#: Those who have yet to be told why the run waits.
_untold: list[Callable[[str], None]] = []


def explain_compiling(note: Callable[[str], None]) -> None:
    """Say why the run waits, if and when this process first compiles a kernel or waits for one."""
    _untold.append(note)


def _explain() -> None:
    while _untold:
        _untold.pop()("compiling kernels for this machine; later runs reuse them")


@functools.cache
def cache_folder() -> Path | None:
    """The first usable one of $MPIAPP_CACHE, the user's cache folder and a private temporary folder."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    for name in (os.environ.get("MPIAPP_CACHE"), os.path.isabs(home) and f"{home}/mpiapp"):
        if name and _usable(Path(name)):
            return Path(name)
    with suppress(OSError):
        private = Path(tempfile.gettempdir(), f"mpiapp-{os.getuid()}")
        # Entries are machine code: nobody else may have been able to put one there.
        if _usable(private) and private.lstat().st_uid == os.getuid() and not private.lstat().st_mode & 0o022:
            return private
    return None


def _usable(folder: Path) -> bool:
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return os.path.isdir(folder) and os.access(folder, os.W_OK | os.X_OK)


def cache_entries() -> list[tuple[float, int, Path]]:
    """When each entry was last used, its size and its path; the latest first."""
    entries = []
    if folder := cache_folder():
        for path in folder.glob("*"):
            with suppress(OSError):
                if _ENTRY.fullmatch(path.name):
                    status = path.stat()
                    entries.append((max(status.st_atime, status.st_mtime), status.st_size, path))
    return sorted(entries, reverse=True)


@functools.cache
def _make_room() -> None:
    """Once in a process that compiles, remove the entries that were used longest ago."""
    held = 0
    for _, size, path in cache_entries():
        if (held := held + size) > MOST_BYTES:
            _remove(path)


@functools.cache
def _source(module: str) -> tuple[bytes, list[str]]:
    """A module's text and the names that it imports from this package; nothing if it is no module."""
    base = os.path.join(_PACKAGE_PARENT, *module.split("."))
    for path in (f"{base}.py", f"{base}/__init__.py"):
        if os.path.isfile(path):
            text = Path(path).read_bytes()
            imported = []
            for parent, names in _IMPORT.findall(text):
                imported += [parent, *(parent + b"." + name for name in re.findall(rb"\w+", names))]
            return text, [name.decode() for name in imported]
    return b"", []


@functools.cache
def _sources_digest(module: str, path: str) -> str:
    reached, waiting = set(), [module, "mpiapp.jit"]
    while waiting:
        if (name := waiting.pop()) not in reached:
            reached.add(name)
            waiting += _source(name)[1]
    texts = [Path(path).read_bytes(), *(_source(name)[0] for name in sorted(reached))]
    return hashlib.sha256(b"".join(texts)).hexdigest()


class KernelCache:
    """The entries of one kernel: one overload for each `target`, its argument types and processor."""

    def __init__(self, function: Callable[..., object]) -> None:
        self._function = function
        # Taken now: an upgrade during a long run must not file old code under the new sources.
        self._sources = _sources_digest(function.__module__, function.__code__.co_filename)

    def _entry(self, target: object) -> Path | None:
        folder = cache_folder()
        tools = (sys.version, numba.__version__, numba.config.BOUNDSCHECK)
        key = hashlib.sha256(repr((self._sources, tools, target)).encode()).hexdigest()
        return folder and folder / f"{self._function.__module__}.{self._function.__name__}-{key[:32]}"

    @contextmanager
    def first_in_line(self, target: object) -> Iterator[None]:
        """Let one process compile while the others wait for its entry. Without locks, all compile."""
        with ExitStack() as stack:
            if (entry := self._entry(target)) and not os.path.exists(entry):
                _explain()
                with suppress(OSError):
                    lock = Path(f"{entry}.lock")
                    fcntl.flock(stack.enter_context(open(lock, "wb")), fcntl.LOCK_EX)
                    stack.callback(_remove, lock)
            yield

    def load_overload(self, target: object) -> bytes | None:
        """The code that was saved, if it is undamaged. Otherwise the kernel is about to be compiled."""
        with suppress(OSError):
            stored = entry.read_bytes() if (entry := self._entry(target)) else b""
            if len(stored) > 4 and _checksum(stored[4:]) == stored[:4]:
                return stored[4:]
        _explain()
        return None

    def save_overload(self, target: object, code: bytes) -> None:
        if entry := self._entry(target):
            _make_room()
            temporary = Path(f"{entry}.{os.urandom(6).hex()}")
            try:
                temporary.write_bytes(_checksum(code) + code)
                temporary.replace(entry)
            except OSError:
                _remove(temporary)


def _remove(path: Path) -> None:
    """Another process may have removed it first, which NFS reports as a stale handle."""
    with suppress(OSError):
        path.unlink()


def _checksum(payload: bytes) -> bytes:
    return zlib.crc32(payload).to_bytes(4, "little")
