"""A loaded graph: its vertices numbered in id order, its records spread over the ranks.

A vertex's number is its *position* in the sorted ids. It is the same at any rank count, so everything after
loading works on positions, and only results turn them back into ids.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mpiapp.bsp import World
from mpiapp.edges.reading import Reading
from mpiapp.errors import InputError
from mpiapp.frames import as_arrow_table, as_data_frame
from mpiapp.shards import tables
from mpiapp.shards.directory import Directory


@dataclass
class Links:
    """A block of input records, loops and repeats included. Any rank may hold any record."""

    tails: np.ndarray  # uint32 positions
    heads: np.ndarray
    #: As `mpiapp.edges.numbers` describes them, of one type in every block; None if the graph has none.
    weights: np.ndarray | None = None
    #: uint16 indices into `Graph.link_types`; None if the graph has none.
    types: np.ndarray | None = None
    #: Whether a record stands for both directions: for all of them, or a bool for each.
    undirected: bool | np.ndarray = False
    #: As `weights`, if the graph has both. Solvers never read them: see `Graph.for_cuts`.
    capacities: np.ndarray | None = None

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
        both = join_links([self, replace(back, tails=back.heads, heads=back.tails, undirected=False)])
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
    columns = {name: joined(name) for name in ("tails", "heads", "weights", "types", "capacities")}
    return Links(**columns, undirected=undirected)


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
    #: Why the weights cannot be used, why a cut cannot use the records' capacities, and why it cannot use
    #: the vertices'. Only a command that needs such a column raises its fault, or may look at its values.
    weight_fault: str | None = None
    capacity_fault: str | None = None
    vertex_capacity_fault: str | None = None
    #: `EdgeChunk.inexact` and `VertexChunk.inexact` for the whole graph.
    inexact: dict[str, str] = field(default_factory=dict)
    vertex_inexact: dict[str, str] = field(default_factory=dict)
    #: With link types, which of this rank's vertices the input declares. They outlast any choice of types.
    declared: np.ndarray | None = None
    #: The files that it was read from, and the options of reading that change what they mean.
    files: tuple[str, ...] = ()
    read_options: dict[str, Any] = field(default_factory=dict)
    reading: Reading = field(default_factory=Reading)
    #: What it was loaded with, which stands for later commands unless they say otherwise.
    run_options: dict[str, Any] = field(default_factory=dict)
    load_seconds: float = 0.0
    #: As in `EdgeStream`.
    nodes: dict[str, Any] = field(default_factory=dict)

    @property
    def vertices(self) -> int:
        return self.directory.count

    @property
    def nbytes(self) -> int:
        """Of this rank's records and ids."""
        return self.directory.ids.nbytes + sum(block.nbytes for block in self.blocks)

    def __repr__(self) -> str:
        return f"<mpiapp graph of {self.name}: {self.vertices:,} vertices, {self.records:,} records>"

    def to_pandas(self, table: str = "edges") -> Any:
        """The "edges" or the "vertices" as a data frame on rank 0; None on the others. Collective."""
        columns = tables.with_nodes(self.world, tables.graph_table(self, table), self.nodes)
        return as_data_frame(columns) if self.world.is_root else None

    def to_arrow(self, table: str = "edges") -> Any:
        """As `to_pandas`, but an Arrow table, in which ids are integers or text."""
        columns = tables.graph_table(self, table)
        return as_arrow_table(columns) if self.world.is_root else None

    def to_networkx(self) -> Any:
        """On rank 0, a NetworkX graph with every record, so a multigraph if any repeats. Collective.

        It is undirected if all records are. Where two id spaces share an id, each node is (side, id).
        """
        return tables.as_networkx(self)

    def pieces(self, rows: int) -> list[Links]:
        """This rank's records, not copied, in blocks of at most so many rows."""
        return [b.take(slice(start, start + rows)) for b in self.blocks for start in range(0, len(b), rows)]

    def links(self) -> Links:
        """This rank's records as one block. Collective."""
        copied = self.blocks if len(self.blocks) > 1 else []
        self.world.reserve(sum(block.nbytes for block in copied), "joining the records")
        self.blocks = [join_links(self.blocks)]
        return self.blocks[0]

    def for_cuts(self) -> "Graph":
        """The graph whose weights are its capacities. It shares its arrays with this one."""
        self.require_vertex_capacities()
        if all(block.capacities is None for block in self.blocks):
            return replace(self, weight_fault=self.capacity_fault) if self.capacity_fault else self
        blocks = [replace(block, weights=block.capacities, capacities=None) for block in self.blocks]
        inexact = {"weights": self.inexact["capacities"]} if "capacities" in self.inexact else {}
        return replace(self, blocks=blocks, weight_fault=self.capacity_fault, inexact=inexact)

    def without_weights(self) -> "Graph":
        """The graph in which each record weighs 1. Its vertices keep their capacities."""
        blocks = [replace(block, weights=None, capacities=None) for block in self.blocks]
        return replace(self, blocks=blocks, weight_fault=None, capacity_fault=None, inexact={})

    def require_weights(self) -> None:
        """Refuse a graph whose weights are ambiguous or unusable. Having none is fine: each is then 1."""
        if self.weight_fault:
            raise InputError(self.weight_fault)

    def require_vertex_capacities(self) -> None:
        """Refuse a graph whose vertex capacities are unusable. Having none is fine."""
        if self.vertex_capacity_fault:
            raise InputError(self.vertex_capacity_fault)
