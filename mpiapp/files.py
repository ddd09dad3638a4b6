"""Output files that appear whole or not at all."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mpiapp.errors import InputError


def _temporary_name(path: Path) -> Path:
    return path.with_name(f".{path.name[:60]}.{secrets.token_hex(4)}.part")


def _cannot_write(path: Path, error: OSError) -> InputError:
    return InputError(f"cannot write {path}: {os.strerror(error.errno) if error.errno else error}")


def check_output(path: str | os.PathLike[str], inputs: Iterable[str | os.PathLike[str]] = ()) -> None:
    """Refuse, before any work is done, an output that cannot be written or that is one of the inputs."""
    path = Path(path)
    try:
        if path.exists():
            if not path.is_file():
                raise InputError(f"cannot write {path}: it is not a regular file")
            if any(os.path.exists(other) and path.samefile(other) for other in inputs):
                raise InputError(f"cannot write {path}: it is an input of this run; choose another name")
        probe = _temporary_name(path.resolve())
        probe.touch(exist_ok=False)
        probe.unlink()
    except OSError as error:
        raise _cannot_write(path, error) from None


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a private name to write to. It becomes `path` only if the block ends well."""
    target = Path(path).resolve()
    temporary = _temporary_name(target)
    try:
        yield temporary
        with open(temporary, "rb") as written:
            os.fsync(written.fileno())
        os.replace(temporary, target)
    except OSError as error:
        raise _cannot_write(Path(path), error) from None
    finally:
        if temporary.exists():
            temporary.unlink()
