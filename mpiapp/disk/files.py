"""File names, and output files that appear whole or not at all."""

import fcntl
import glob
import io
import os
import re
import secrets
import stat
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from mpiapp.errors import InputError

_unfinished: set[Path] = set()


class Sink(io.FileIO):
    """A file whose writes seem to succeed. Its owner looks at `failure` once it is safe to stop."""

    failure: OSError | None = None

    def write(self, data: Any) -> int:
        left = everything = memoryview(data).cast("B")
        with self.noting_failure():
            while left:
                left = left[super().write(left) :]
        return len(everything)

    @contextmanager
    def noting_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.failure = self.failure or error.with_traceback(None)


def remove(path: Path) -> None:
    """Remove the file if that can be done. One that stays behind does no harm."""
    with suppress(OSError):
        path.unlink()


def remove_unfinished() -> None:
    """For a process that is about to end at once."""
    for temporary in list(_unfinished):
        remove(temporary)


def _claim(descriptor: int) -> bool:
    """Lock the file, unless a live process has. On a file system without locks, nobody has."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return not isinstance(error, BlockingIOError)
    return True


def _hidden_prefix(target: Path) -> str:
    """How the names of the hidden files beside `target` begin. It is short, however long that name is."""
    return f".{target.name[:50]}.{zlib.crc32(os.fsencode(target.name)):08x}"


@contextmanager
def _removed_afterwards(path: Path) -> Iterator[None]:
    _unfinished.add(path)
    try:
        yield
    finally:
        remove(path)
        _unfinished.discard(path)


@contextmanager
def _locked(lock: Path) -> Iterator[bool]:
    """Make and lock this file for the block. Gives False if a live process has it.

    The lock ends with its process, so the next run simply takes over a file that a killed run left. Nothing
    is ever written to it: on SMB, a lock refuses even its own process's writes through another descriptor.
    """
    with ExitStack() as stack:
        is_ours = True
        with suppress(OSError):  # Whoever cannot make the lock is told so on writing the file that it guards.
            while is_ours := _claim(descriptor := stack.enter_context(open(lock, "ab")).fileno()):
                # A run that is just ending may have removed the file before it was locked.
                with suppress(FileNotFoundError):
                    if os.path.samestat(os.fstat(descriptor), os.stat(lock)):
                        break
        if is_ours:
            stack.enter_context(_removed_afterwards(lock))
        yield is_ours


@contextmanager
def _temporary(target: Path) -> Iterator[Path]:
    """An empty private file beside `target`, in place of any that killed runs left there."""
    prefix = _hidden_prefix(target)
    for left in target.parent.glob(f"{glob.escape(prefix)}{'?' * 8}.????"):
        # A lock that this user cannot open may be another's, whose run lives.
        lock = left.with_suffix(".lock")
        if os.access(lock, os.W_OK) or not lock.exists():
            with _locked(lock) as is_abandoned:
                if is_abandoned:
                    remove(left.with_suffix(".part"))
    while True:
        temporary = target.with_name(f"{prefix}{secrets.token_hex(4)}.part")
        # Another run may be holding the new lock for a moment, to see whether it is abandoned.
        with _locked(temporary.with_suffix(".lock")) as is_ours:
            if is_ours:
                with _removed_afterwards(temporary):
                    temporary.touch(exist_ok=False)
                    yield temporary
                return


@contextmanager
def reserved(path: Path, refusal: str) -> Iterator[None]:
    """Keep other runs from `path`, by a lock on a hidden file beside it, or raise InputError(refusal)."""
    with _locked(path.with_name(f"{_hidden_prefix(path)}.lock")) as is_ours:
        if not is_ours:
            raise InputError(refusal)
        yield


def _cause(error: OSError) -> str:
    return os.strerror(error.errno) if error.errno else str(error)


def _cannot_write(path: Path, error: OSError) -> InputError:
    return InputError(f"cannot write {path}: {_cause(error)}")


def cannot_read(name: str, error: OSError) -> InputError:
    return InputError(f"cannot read {name}: {_cause(error)}")


def changed_meanwhile(name: str) -> InputError:
    return InputError(f"{name} changed while it was being read; run again once it is complete")


def extension(path: str) -> str:
    """`.csv` for Edges.CSV.gz."""
    return os.path.splitext(re.sub(r"\.(gz|gzip|bz2|xz|zst|zstd)$", "", path.lower()))[1]


def is_hidden(name: str) -> bool:
    """Whether a folder of parts leaves out a file of this name, as Spark and Arrow do."""
    return name.startswith((".", "_"))


def same_file(one: str | os.PathLike[str], other: str | os.PathLike[str]) -> bool:
    """Whether both name one file, which need not exist yet."""
    with suppress(OSError):
        return os.path.samefile(one, other)
    return os.path.realpath(one) == os.path.realpath(other)


def is_descriptor(path: Path) -> bool:
    """Whether it leads through /dev/fd, as /dev/stdout does: to a file that the user did not name."""
    # The system itself follows at most 40 links.
    for _ in range(40):
        if re.fullmatch(r"/proc/.*/fd|/dev/fd", os.path.realpath(path.parent)):
            return True
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return False


def check_outside(path: str | os.PathLike[str], folders: Iterable[str]) -> None:
    """Refuse an output that the next run would read as one of the parts of an input folder."""
    for folder in folders:
        steps = Path(os.path.relpath(os.path.realpath(path), os.path.realpath(folder))).parts
        # A path outside the folder begins with `..`, which counts as hidden.
        if not any(map(is_hidden, steps)):
            raise InputError(
                f"cannot write {path}: it would become a part of the input folder {folder}; "
                "write it elsewhere, or begin its name with _"
            )


def check_output(path: str | os.PathLike[str], inputs: Iterable[str | os.PathLike[str]] = ()) -> None:
    """Refuse, before any work is done, an output that cannot be written or that is one of the inputs."""
    path = Path(path)
    try:
        if is_descriptor(path):
            raise InputError(f"cannot write {path}: it stands for an open stream; name a file")
        if path.exists():
            if not path.is_file():
                raise InputError(f"cannot write {path}: it is not a regular file")
            if any(same_file(path, other) for other in inputs):
                raise InputError(f"cannot write {path}: it is an input of this run; choose another name")
        with _temporary(Path(os.path.realpath(path))):
            pass
    except OSError as error:
        raise _cannot_write(path, error) from None


def _take_permissions(temporary: Path, target: Path, more: int = 0) -> None:
    """There may be no such file, or a file system with no permissions."""
    with suppress(OSError):
        old = target.stat()
        mode = old.st_mode & 0o777
        try:
            os.chown(temporary, old.st_uid if os.geteuid() == 0 else -1, old.st_gid)
        except OSError:
            # Another group must not gain the rights that the old file's group had.
            mode &= ~stat.S_IRWXG
        temporary.chmod(mode | more)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give the name of an empty private file to write to. It becomes `path` only if the block ends well.

    It takes over the group and the permissions of the file that it replaces.
    """
    target = Path(os.path.realpath(path))
    try:
        with _temporary(target) as temporary:
            _take_permissions(temporary, target, stat.S_IRUSR | stat.S_IWUSR)
            yield temporary
            with open(temporary, "rb") as written:
                os.fsync(written.fileno())
            _take_permissions(temporary, target)
            os.replace(temporary, target)
    except OSError as error:
        raise _cannot_write(Path(path), error) from None
