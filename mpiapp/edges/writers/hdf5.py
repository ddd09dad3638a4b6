"""The native format as a Writer. It holds all that a stream can."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

from mpiapp.edges import native
from mpiapp.edges.chunks import Chunk
from mpiapp.edges.writers.base import Writer


class Native(Writer):
    title = "a native graph"
    holds_vertices = True

    def encode(self, chunk: Chunk) -> native.Block:
        return native.encode(chunk)

    def open(self, temporary: Path) -> AbstractContextManager[Callable[[Any], None]]:
        return native.creating(
            temporary, replace(self.stream, text_ids=self.stream.text_ids or self.layout.text_ids)
        )
