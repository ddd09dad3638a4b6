"""The native format as a Writer. It holds all that a stream can."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

from mpiapp.edges import native
from mpiapp.edges.chunks import Chunk, some_rows
from mpiapp.edges.writers.base import Writer

#: Ranks read whole blocks, so small ones share a file out evenly.
_BLOCK_ROWS = 1 << 18


class Native(Writer):
    title = "a native graph"
    holds_vertices = True

    def encode(self, chunk: Chunk) -> list[native.Block]:
        starts = range(0, max(1, len(chunk)), _BLOCK_ROWS)
        return [native.encode(some_rows(chunk, slice(start, start + _BLOCK_ROWS))) for start in starts]

    def open(self, temporary: Path) -> AbstractContextManager[Callable[[Any], None]]:
        return native.creating(
            temporary, replace(self.stream, text_ids=self.stream.text_ids or self.layout.text_ids)
        )
