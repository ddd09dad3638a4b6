"""A loaded graph: its vertices numbered in id order, its records spread over the ranks.

A vertex's number is its *position* in the sorted ids. It is the same at any rank count, so everything after
loading works on positions, and only results turn them back into ids.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mpiapp.bsp import World
from mpiapp.edges.reading import Reading
from mpiapp.errors import InputError
from mpiapp.shards.directory import Directory


@dataclass
class Links:
    """A block of input records, loops and repeats included. Any rank may hold any record."""

    tails: np.ndarray  # uint32 positions
    heads: np.ndarray
    #: int64 (`INFINITE` for inf) or float64, the same in every block of the graph; None if it has none.
    weights: np.ndarray | None = None
    #: uint16 indices into `Graph.link_types`; None if the graph has none.
    types: np.ndarray | None = None
    #: Whether a record stands for both directions: for all of them, or a bool for each.
    undirected: bool | np.ndarray = False

    def __len__(self) -> int:
        return len(self.tails)

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in vars(self).values() if isinstance(column, np.ndarray))

    def take(self, rows: np.ndarray | slice) -> "Links":
        return Links(*(x[rows] if isinstance(x, np.ndarray) else x for x in vars(self).values()))

    def arcs(self, undirected: bool = False) -> "Links":
        """The records as directed arcs: each undirected one, loops aside, gains its reverse."""
        if not undirected and self.undirected is False:
            return self
        back = self.take((self.tails != self.heads) & (undirected | self.undirected))
        both = join_links([self, Links(back.heads, back.tails, back.weights, back.types)])
        both.undirected = False
        return both


def join_links(blocks: list[Links]) -> Links:
    """One block with the records of all, of which there is at least one."""
    if len(blocks) == 1:
        return blocks[0]

    def joined(name: str) -> Any:
        parts = [getattr(block, name) for block in blocks]
        return None if parts[0] is None else np.concatenate(parts)

    undirected: bool | np.ndarray = False
    if any(block.undirected is not False for block in blocks):
        undirected = np.concatenate([np.broadcast_to(block.undirected, len(block)) for block in blocks])
    return Links(joined("tails"), joined("heads"), joined("weights"), joined("types"), undirected)


@dataclass
class Graph:
    world: World
    directory: Directory
    #: This rank's records. There is always at least one block, which may be empty.
    blocks: list[Links]
    #: Records on all ranks.
    records: int
    name: str = "the graph"
    link_types: tuple[str, ...] = ()
    #: The terminals that the input itself names.
    sources: tuple[int | str, ...] = ()
    sinks: tuple[int | str, ...] = ()
    weight_fault: str | None = None
    #: The files that it was read from, and the options of reading that change what they mean.
    files: tuple[str, ...] = ()
    read_options: dict[str, Any] = field(default_factory=dict)
    reading: Reading = field(default_factory=Reading)
    #: What it was loaded with, which stands for later commands unless they say otherwise.
    run_options: dict[str, Any] = field(default_factory=dict)
    load_seconds: float = 0.0

    @property
    def vertices(self) -> int:
        return self.directory.count

    def __repr__(self) -> str:
        return f"<mpiapp graph of {self.name}: {self.vertices:,} vertices, {self.records:,} records>"

    def links(self) -> Links:
        """This rank's records as one block."""
        self.blocks = [join_links(self.blocks)]
        return self.blocks[0]

    def for_cuts(self) -> "Graph":
        """The graph whose weights are its capacities."""
        return self

    def require_weights(self) -> None:
        """Refuse a graph whose weights are ambiguous or unusable. Having none is fine: each is then 1."""
        if self.weight_fault:
            raise InputError(self.weight_fault)
