"""What every output format is told about a graph, and what it must do."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from mpiapp.bsp import World
from mpiapp.edges.chunks import Chunk, EdgeStream, VertexChunk, text_ids_of
from mpiapp.errors import InputError


@dataclass(frozen=True)
class Schema:
    """The columns that the chunks of one kind have, on any rank."""

    text_ids: bool = False
    #: The NumPy kind of the weights or capacities; "" if there are none.
    weights: str = ""
    types: bool = False
    #: Records may be undirected.
    directions: bool = False
    #: As `weights`, for the capacities that records have beside those.
    capacities: str = ""

    @staticmethod
    def of(chunk: Chunk) -> "Schema":
        def kind(amounts: np.ndarray | None) -> str:
            return "" if amounts is None else amounts.dtype.kind

        if isinstance(chunk, VertexChunk):
            return Schema(bool(text_ids_of(chunk)), kind(chunk.capacities), chunk.types is not None)
        has = chunk.link_types is not None, chunk.undirected is not False
        return Schema(bool(text_ids_of(chunk)), kind(chunk.weights), *has, kind(chunk.capacities))

    def __or__(self, other: "Schema") -> "Schema":
        return Schema(*(a or b for a, b in zip(vars(self).values(), vars(other).values(), strict=True)))


class Writer:
    """One file's format. Every rank has a writer and encodes its own chunks; only rank 0 opens the file."""

    #: What messages call a file of this format.
    title: ClassVar[str]
    #: Whether the file itself holds declared vertices: all, or only those with no type or capacity.
    holds_vertices: ClassVar[bool] = False
    holds_isolated: ClassVar[bool] = False

    def __init__(self, world: World, stream: EdgeStream, path: Path) -> None:
        self.world, self.stream, self.path = world, stream, path
        self.schema = Schema()
        #: What the file does not say about the graph. The same on every rank.
        self.notes: list[str] = []

    def declare(self, chunk: VertexChunk) -> None:
        """See a chunk of vertices, which the vertex table holds if need be. Local."""

    def begin(self) -> None:
        """Refuse a `schema` that the format cannot hold."""

    def encode(self, chunk: Any) -> Any:
        """The block that rank 0 is to store. Local."""
        raise NotImplementedError

    def end(self) -> None:
        """Settle what depends on all the records. Collective."""

    def open(self, temporary: Path) -> AbstractContextManager[Callable[[Any], None]]:
        raise NotImplementedError

    def refusal(self, what: str, instead: str = ".csv, .parquet or .h5", option: str = "") -> InputError:
        """`option` is another way on."""
        ways = f"write {instead} instead" + f", or {option}" * bool(option)
        return InputError(f"cannot write {self.path}: {self.title} cannot hold {what}; {ways}")

    def note_terminals(self) -> None:
        ends = [("-s", name) for name in self.stream.sources] + [("-t", name) for name in self.stream.sinks]
        if ends:
            options = " ".join(f"{option} {name}" for option, name in ends[:8]) + " ..." * (len(ends) > 8)
            self.notes.append(f"{self.title} does not name terminals; give mincut {options}")
