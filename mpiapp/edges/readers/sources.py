"""Paths as files, and files as streams of UTF-8 bytes."""

import codecs
import io
import os
import re
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

from mpiapp.errors import InputError
from mpiapp.files import extension
from mpiapp.pipes import open_pipe

_CODECS = {
    rb"\x1f\x8b": "gzip",
    rb"BZh[1-9](1AY&SY|\x17rE8P\x90)": "bz2",
    rb"\x28\xb5\x2f\xfd|.\x2a\x4d\x18": "zstd",
}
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


class _Recoded(io.RawIOBase):
    """A stream in another encoding, as UTF-8."""

    def __init__(self, stream: Any, source: "Source") -> None:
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
                    self._line += good.decode(error.encoding.replace("charmap", "latin-1"), "ignore").count(
                        "\n"
                    )
                place = f"{self._source.name}, line {self._line}"
                raise InputError(
                    f"{place}: the text is not {self._source.encoding}; check --encoding"
                ) from None
            self._line += text.count("\n")
            if not raw:
                break
        count = min(len(buffer), len(self._ready))
        buffer[:count], self._ready = self._ready[:count], self._ready[count:]
        return count


@dataclass
class Source:
    """One input file. Offsets into it count the bytes that `open` gives."""

    path: str
    encoding: str
    #: Of a regular file, as stored; None for a pipe.
    size: int | None
    modified: int = 0
    #: The first bytes as stored, once `look` has read them.
    signature: bytes = b""
    _pipe: _Pipe | None = field(default=None, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_pipe": None}  # only the rank that opened a pipe reads it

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

    def read_once_more(self) -> None:
        """Say that the next `open` is the last, so that a pipe need not keep its bytes."""
        if self._pipe:
            self._pipe.recording = False

    @contextmanager
    def _stored(self) -> Iterator[Any]:
        try:
            if self.size is None:
                self._pipe = self._pipe or _Pipe(self.path)
            with _Replay(self._pipe) if self._pipe else open(self.path, "rb", buffering=0) as file:
                yield file
        except OSError as error:
            if error.errno:
                raise cannot_read(self.name, error) from None
            problem = f"the {self.compression} archive is truncated or damaged"
            raise InputError(f"{self.name}: {problem} ({str(error).strip()})") from None

    @contextmanager
    def open(self, start: int = 0) -> Iterator[Any]:
        """A stream with `readinto`, decompressed and in UTF-8, from offset `start`."""
        with ExitStack() as stack:
            stream = stack.enter_context(self._stored())
            if self.compression:
                import pyarrow as pa

                stream = stack.enter_context(pa.CompressedInputStream(stream, self.compression))
            if not self._is_utf8:
                stream = _Recoded(stream, self)
            if self.seekable:
                stream.seek(start)
            else:
                while start and (skipped := stream.readinto(memoryview(bytearray(min(start, 1 << 20))))):
                    start -= skipped
            yield stream


def cannot_read(name: str, error: OSError) -> InputError:
    return InputError(f"cannot read {name}: {os.strerror(error.errno) if error.errno else error}")


def _is_part(folder: str, name: str) -> bool:
    """Results and checkpoints are none, so that a run which writes among its parts can be run again."""
    if name[0] in "._" or name.endswith((".crc", ".ckpt")):
        return False
    if name.lower().endswith((".h5", ".hdf5")):
        from mpiapp.edges.native import is_result

        return not is_result(os.path.join(folder, name))
    return True


def find_sources(path: str, encoding: str) -> list[Source]:
    """The file, or the parts in the folder and below it, in order of name."""
    if path == "-":
        return [Source(path, encoding, None)]
    try:
        status = os.stat(path)
        if not stat.S_ISDIR(status.st_mode):
            size = status.st_size if stat.S_ISREG(status.st_mode) else None
            return [Source(path, encoding, size, status.st_mtime_ns)]
        names = sorted(name for name in os.listdir(path) if _is_part(path, name))
    except OSError as error:
        raise cannot_read(path, error) from None
    return [source for name in names for source in find_sources(os.path.join(path, name), encoding)]
