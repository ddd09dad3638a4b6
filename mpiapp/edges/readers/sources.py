"""Paths as files, and files as streams of UTF-8 bytes."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import zlib
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from mpiapp.disk.files import cannot_read, changed_meanwhile, extension
from mpiapp.disk.pipes import open_pipe
from mpiapp.edges.columns.table import folder_columns
from mpiapp.errors import InputError

_CODECS = {
    rb"\x1f\x8b": "gzip",
    rb"BZh[1-9](1AY&SY|\x17rE8P\x90)": "bz2",
    rb"\x28\xb5\x2f\xfd|.\x2a\x4d\x18": "zstd",
    rb"\xfd7zXZ\x00": "xz",
}
#: An xz stream may ask for 1.5 GiB. `xz -9` needs 65 MiB.
_XZ_BYTES = 1 << 27
_SIGNATURE_BYTES = 16


class _Pipe:
    """A stream that cannot seek, made to start again by keeping what was read while `recording`."""

    def __init__(self, path: str) -> None:
        self.file = open_pipe(path)
        self.kept = bytearray()
        self.recording = True


class _Replay(io.RawIOBase):
    def __init__(self, pipe: _Pipe) -> None:
        self._pipe, self._at = pipe, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        pipe, view = self._pipe, memoryview(buffer).cast("B")
        again = pipe.kept[self._at : self._at + len(view)]
        view[: len(again)] = again
        count = len(again) + pipe.file.readinto(view[len(again) :])
        if pipe.recording:
            pipe.kept += view[len(again) : count]
        self._at += count
        return count


class _Members(io.RawIOBase):
    """Compressed streams, one after another, with any `padding` between them.

    Arrow fails on an empty member, and `bz2.open` and `lzma.open` take a damaged later one for the end.
    """

    def __init__(self, file: Any, decompressor: Callable[[], Any], padding: bytes = b"") -> None:
        self._file, self._decompressor, self._padding = file, decompressor, padding
        self._member = decompressor()

    def readinto(self, buffer: Any) -> int:
        while True:
            packed = b""
            if self._member.eof:
                packed = self._member.unused_data
                while not (packed := packed.lstrip(self._padding)):
                    if not (packed := self._file.read(1 << 16)):
                        return 0
                self._member = self._decompressor()
            elif self._member.needs_input and not (packed := self._file.read(1 << 16)):
                raise EOFError("it ends inside a member")
            if text := self._member.decompress(packed, len(buffer)):
                buffer[: len(text)] = text
                return len(text)


def _unpacked(file: Any, codec: str) -> Any:
    if codec == "gzip":
        return gzip.GzipFile(fileobj=file)
    if codec == "bz2":
        return _Members(file, bz2.BZ2Decompressor)
    if codec == "xz":
        return _Members(file, partial(lzma.LZMADecompressor, memlimit=_XZ_BYTES), b"\0")
    import pyarrow as pa

    return pa.CompressedInputStream(file, codec)


class _Recoded(io.RawIOBase):
    """A stream in another encoding, as UTF-8."""

    def __init__(self, stream: Any, source: "InputFile") -> None:
        self._stream, self._source = stream, source
        self._decoder = codecs.getincrementaldecoder(source.encoding)()
        self._ready, self._line = memoryview(b""), 1

    def readinto(self, buffer: Any) -> int:
        while not self._ready:
            raw = self._stream.read(1 << 18)
            try:
                text = self._decoder.decode(raw, not raw)
                self._ready = memoryview(text.encode())
            except UnicodeError as error:
                if isinstance(error, UnicodeDecodeError):
                    good = error.object[: error.start]
                    encoding = error.encoding.replace("charmap", "latin-1")
                    self._line += good.decode(encoding, "ignore").count("\n")
                cause = f"the text is not {self._source.encoding}; check --encoding"
                raise InputError(f"{self._source.name}, line {self._line}: {cause}") from None
            self._line += text.count("\n")
            if not raw:
                break
        count = min(len(buffer), len(self._ready))
        buffer[:count], self._ready = self._ready[:count], self._ready[count:]
        return count


@dataclass
class InputFile:
    """One input file. Offsets into it count the bytes that `open` gives."""

    path: str
    encoding: str
    #: Of a regular file, as stored; None for a pipe.
    size: int | None
    modified: int = 0
    #: The same for all paths that lead to one file.
    identity: Hashable = None
    #: The first bytes as stored, once `look` has read them.
    signature: bytes = b""
    _pipe: _Pipe | None = field(default=None, repr=False)
    #: The stored file that was opened last.
    _file: Any = field(default=None, repr=False, compare=False)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_pipe": None, "_file": None}  # only the rank that opened a pipe reads it

    @property
    def constants(self) -> dict[str, str]:
        return {} if self.path == "-" else folder_columns(self.path)

    @property
    def name(self) -> str:
        return "standard input" if self.path == "-" else self.path

    @property
    def suffix(self) -> str:
        return extension(self.path)

    @property
    def compression(self) -> str | None:
        return next((codec for magic, codec in _CODECS.items() if re.match(magic, self.signature)), None)

    @property
    def seekable(self) -> bool:
        return self.size is not None and self.compression is None and self._is_utf8

    @property
    def _is_utf8(self) -> bool:
        return codecs.lookup(self.encoding).name in ("utf-8", "utf-8-sig")

    def look(self) -> None:
        with self._stored() as file:
            self.signature = file.read(_SIGNATURE_BYTES)

    def reached(self) -> int:
        """The stored bytes that come before the next read; 0 for a pipe, or if the file is not open."""
        return 0 if self.size is None or self._file is None or self._file.closed else self._file.tell()

    def release(self) -> None:
        """Let go of content that is held in memory. A stored file has none."""

    def read_once_more(self) -> None:
        """Say that the next `open` is the last, so that a pipe need not keep its bytes."""
        if self._pipe:
            self._pipe.recording = False

    def _opened(self) -> Any:
        if self.size is None:
            self._pipe = self._pipe or _Pipe(self.path)
        return _Replay(self._pipe) if self._pipe else open(self.path, "rb", buffering=0)

    @contextmanager
    def _stored(self) -> Iterator[Any]:
        try:
            with self._opened() as file:
                self._file = file
                yield file
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            if isinstance(error, OSError) and error.errno:
                raise cannot_read(self.name, error) from None
            problem = f"the {self.compression} archive is truncated or damaged ({str(error).strip()})"
            if "too much memory" in problem:
                problem = "zstd windows past 128 MiB are not read; unpack it with `zstd -d --long=31`"
            elif "usage limit" in problem:
                problem = "xz dictionaries from 128 MiB up are not read; unpack it first"
            raise InputError(f"{self.name}: {problem}") from None

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        """Refuse a file that changes before the block ends. That explains any other failure in it, too."""

        def check() -> None:
            if self.size is not None and stamp(self.path) != (self.size, self.modified):
                raise changed_meanwhile(self.name) from None

        try:
            yield
        except Exception:
            check()
            raise
        check()

    @contextmanager
    def open(self, start: int = 0, *, raw: bool = False) -> Iterator[Any]:
        """A stream with `readinto` from offset `start`: decompressed and, unless `raw`, in UTF-8."""
        with ExitStack() as stack:
            stream = stack.enter_context(self._stored())
            if self.compression:
                stream = stack.enter_context(_unpacked(stream, self.compression))
            if not (self._is_utf8 or raw):
                stream = _Recoded(stream, self)
            if self.seekable:
                stream.seek(start)
            else:
                while start and (skipped := stream.readinto(memoryview(bytearray(min(start, 1 << 20))))):
                    start -= skipped
            yield stream


def stamp(path: str) -> tuple[int, int] | None:
    """The size and the time of the file that this rank sees."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
