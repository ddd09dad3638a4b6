"""Content that one rank holds in memory: an archive's member, a sheet, or a file that is parsed whole."""

import importlib
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from mpiapp.budget import Budget, loading_code, spell_size
from mpiapp.disk.files import extension
from mpiapp.edges.columns.table import folder_columns
from mpiapp.edges.readers.sources import InputFile
from mpiapp.errors import InputError

#: The most bytes, unpacked, of a file that is parsed whole, and of what is taken from an archive.
WHOLE_BYTES, ARCHIVE_BYTES = 1 << 28, 1 << 30


class HeldFile(InputFile):
    """Only the rank that made it can read it. `member` is the name that it has inside `outer`, if any.

    After `release`, the content is made again when it is needed, so many parts are never held at once.
    """

    def __init__(self, outer: InputFile, make: Callable[[], bytes], member: str = "") -> None:
        self._outer, self._make, self.member = outer, make, member
        self._content: bytes | None = None
        super().__init__(outer.path, outer.encoding, len(self.content))
        self.look()

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_make": None, "_content": None}

    @property
    def content(self) -> bytes:
        if self._content is None:
            self._content = self._make()
            self._outer.release()
        return self._content

    def release(self) -> None:
        self._content = self._file = None

    @property
    def name(self) -> str:
        return f"{self._outer.name} ({self.member})" if self.member else self._outer.name

    @property
    def suffix(self) -> str:
        return extension(self.member) if self.member else self._outer.suffix

    @property
    def constants(self) -> dict[str, str]:
        return self._outer.constants | folder_columns(f"/{self.member}")

    def _opened(self) -> Any:
        return io.BytesIO(self.content)

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        with self._outer.unchanged():
            yield
        self.release()


def too_large(name: str, what: str, limit: int, advice: str) -> InputError:
    return InputError(
        f"{name}: the size limit for {what} is {spell_size(limit)}, and this is larger; {advice}"
    )


def content_of(source: InputFile, what: str, limit: int, budget: Budget, *, raw: bool = False) -> bytes:
    """All that `source.open` gives. `what` names its format."""

    def refuse_past_limit(size: int) -> None:
        if size > limit:
            raise too_large(source.name, what, limit, "save the edges as CSV or Parquet")

    refuse_past_limit(source.size or 0)
    content, buffer = io.BytesIO(), memoryview(bytearray(1 << 20))
    with source.open(raw=raw) as stream:
        while count := stream.readinto(buffer):
            refuse_past_limit(content.tell() + count)
            budget.reserve(count, f"reading {source.name} whole", spreads=False)
            content.write(buffer[:count])
    return content.getvalue()


def library(module: str, source: InputFile, what: str) -> Any:
    """One that the core install lacks."""
    try:
        with loading_code():
            return importlib.import_module(module)
    except ImportError:
        raise InputError(
            f'{source.name} is {what}, which needs the `tables` extra: pip install "mpiapp[tables]"'
        ) from None
