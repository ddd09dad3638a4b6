"""Text as blocks of whole lines. A line ends at LF, CR LF or CR."""

import re
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from mpiapp.edges.readers.sources import InputFile
from mpiapp.errors import InputError
from mpiapp.jit import kernel, u32, u64

BLOCK_BYTES = 1 << 22
#: For a look at a few lines.
SMALL_BLOCK_BYTES = 1 << 15
#: The longest line, or record with quoted line breaks.
LINE_LIMIT = 1 << 26
#: Kernels may look this far past the end of a block.
SLACK = 24
LF, CR = 10, 13


@dataclass
class TextBlock:
    """`buffer[:size]` holds whole lines, each with its line end, until the next block is taken."""

    buffer: bytearray
    size: int
    lines: int
    #: The place of the block's line i, counted from 0, such as "a.txt, line 7". It may be slow.
    where: Callable[[int], str]

    @property
    def text(self) -> np.ndarray:
        return np.frombuffer(self.buffer, np.uint8)

    def holds(self, *marks: bytes) -> bool:
        return any(self.buffer.find(mark, 0, self.size) >= 0 for mark in marks)

    def replaced(
        self, pattern: re.Pattern[bytes], by: bytes | Callable[[re.Match[bytes]], bytes]
    ) -> "TextBlock":
        return self.with_text(pattern.sub(by, memoryview(self.buffer)[: self.size]))

    def split(self) -> list[bytes]:
        return bytes(memoryview(self.buffer)[: self.size]).splitlines(keepends=True)

    def with_text(self, text: bytes) -> "TextBlock":
        """The block with other content on the same lines."""
        return TextBlock(bytearray(text) + bytes(SLACK), len(text), self.lines, self.where)


def read_blocks(
    source: InputFile,
    start: int = 0,
    end: int | None = None,
    line: int | None = None,
    *,
    small: bool = False,
    most_bytes: int | None = None,
    whole_records: Callable[[bytearray, int], int] | None = None,
) -> Generator[TextBlock, None, None]:
    """The lines from `start`, where one begins, to `end`, where one ends.

    `line` is the number of lines before `start`, if known; else they are counted when a message needs it.
    A block has over `most_bytes` only if a record does.
    `whole_records` shortens some bytes of whole lines to those that are whole records.
    """

    def places(passed: int) -> Callable[[int], str]:
        def where(index: int) -> str:
            before = sum(block.lines for block in read_blocks(source, 0, start, 0)) if line is None else line
            return f"{source.name}, line {before + passed + index + 1}"

        return where

    left = 1 << 62 if end is None else end - start
    room = min(SMALL_BLOCK_BYTES if small else BLOCK_BYTES, most_bytes or LINE_LIMIT, left + 1)
    if source.seekable and source.size is not None:
        room = max(1, min(room, source.size - start + 1))
    buffer, held, passed, ended = bytearray(room + SLACK), 0, 0, False
    with source.open(start) as stream:
        while not ended:
            while held < room and not ended:
                count = left and stream.readinto(memoryview(buffer)[held : min(room, held + left)])
                held, left, ended = held + count, left - count, not count
            if ended and held and buffer[held - 1] != LF:
                buffer[held] = LF
                held += 1
            size = buffer.rfind(LF, 0, held) + 1
            size = buffer.rfind(CR, size, max(size, held - 1)) + 1 or size  # a last CR may be half a CR LF
            if whole_records and size:
                size = whole_records(buffer, size)
            if size:
                lines = count_lines(np.frombuffer(buffer, np.uint8), size)
                yield TextBlock(buffer, size, lines, places(passed))
                buffer[: held - size] = buffer[size:held]
                held, passed = held - size, passed + lines
            if ended and held:
                raise InputError(f"{places(passed)(0)}: a quote opens here and is not properly closed")
            if held == room:
                if room >= LINE_LIMIT:
                    cause = f"the line is longer than the limit of {LINE_LIMIT >> 20} MiB"
                    raise InputError(
                        f"{places(passed)(0)}: {cause}" + ", or a quote is open" * bool(whole_records)
                    )
                room = min(4 * room, LINE_LIMIT)
                buffer = buffer[:held] + bytes(room + SLACK - held)


def next_line_start(source: InputFile, offset: int) -> int:
    """The first offset from `offset` (above 0) at which a line begins; the size, if there is none."""
    with closing(read_blocks(source, offset - 1, small=True)) as blocks:
        rest = next((block.split()[0] for block in blocks), b"")
    return min(offset - 1 + len(rest), source.size or 0)


@kernel
def count_lines(text: np.ndarray, size: int) -> int:
    lines = u32(0)
    for at in range(size):
        here, following = text[u64(at)], text[u64(at + 1)]
        ends = (here == LF) | ((here == CR) & (following != LF))
        lines = u32(lines + ends)  # narrow sums vectorise better
    return lines
