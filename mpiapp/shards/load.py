"""From a stream of chunks to a graph."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from mpiapp.bsp import World
from mpiapp.bsp.numberset import NumberSet
from mpiapp.budget import OverBudget, over_budget
from mpiapp.control import Control
from mpiapp.edges.chunks import Chunk, EdgeChunk, EdgeStream, VertexChunk, some_rows
from mpiapp.edges.columns import as_integers
from mpiapp.edges.columns.text import is_empty
from mpiapp.edges.numbers import as_floats
from mpiapp.errors import InputError
from mpiapp.shards import ids as id_columns
from mpiapp.shards.amounts import AmountColumn
from mpiapp.shards.attributes import TypeCodes, VertexRows, attach_capacities, attach_types
from mpiapp.shards.directory import Directory
from mpiapp.shards.graph import Graph, Links, join_links
from mpiapp.shards.numbering import Numbering, positions_of
from mpiapp.shards.ordering import run_starts, sort_rows
from mpiapp.shards.reading import note_directions, refuse_shared_ids
from mpiapp.shards.scatter import scatter
from mpiapp.shards.subgraph import own_members


def load_graph(world: World, stream: EdgeStream, control: Control | None = None) -> Graph:
    """Take every chunk, number the vertices in id order, and keep the records where they arrived."""
    control = control or Control()
    control.phase("reading", unit="records")
    intake = _Intake(world, stream)
    chunks = scatter(world, stream.chunks) if stream.master and world.size > 1 else stream.chunks
    try:
        _take_in_step(world, chunks, intake, control)
    except OverBudget as refusal:
        share = world.float_maximum(stream.share_taken())
        part = f"to judge by its first {math.ceil(100 * share)}%, " if 0 < share < 1 else ""
        whole = intake.foresee(share or 1)
        purpose = f"{part}reading {stream.name}"
        raise over_budget(refusal.need, world.budget.limit, purpose, foreseen=whole) from None
    world.budget.foreseen = intake.foresee(1)
    late = stream.finish()
    with world.agree():
        for chunk in late:
            intake.add(chunk)
    control.phase("numbering vertices")
    graph = intake.graph()
    refuse_shared_ids(graph)
    note_directions(graph)
    return graph


def _take_in_step(world: World, chunks: Iterator[Chunk], intake: "_Intake", control: Control) -> None:
    """Ranks compare notes every few chunks, so that a fault or a signal on one soon stops them all."""
    while True:
        # Taking a scattered chunk is collective. They go one at a time, so no rank that fails skips one.
        wanted, taken = 1 if intake.stream.master else 8, 0
        with world.agree():
            for chunk in islice(chunks, wanted):
                intake.add(chunk)
                taken += 1
        notes = np.array([taken == wanted, control.wants_pause(), intake.records], np.int64)
        reading, pausing, records = world.reduce(notes).tolist()
        control.advance(records)
        if pausing:
            control.pause("load", None)
        if not reading:
            return


class _Intake:
    """What this rank has been given so far."""

    def __init__(self, world: World, stream: EdgeStream) -> None:
        self.world, self.stream = world, stream
        self.numbering = Numbering(world, stream.bipartite, stream.text_ids)
        self.link_types, self.vertex_types = TypeCodes("link"), TypeCodes("vertex")
        self.blocks: list[Links] = []
        #: The blocks in which a repeated record is no further edge.
        self.simple_blocks: list[Links] = []
        self.vertex_rows: list[VertexRows] = []
        self.sideless: list[VertexChunk] = []
        self.weights, self.capacities, self.vertex_capacities = (
            AmountColumn(world, field, stream.name) for field in ("weights", "capacities", "capacities")
        )
        self.records = 0

    def foresee(self, share: float) -> int:
        """What the job will take on its fullest rank, if this is that share of the input. Collective."""
        return self.world.maximum(
            int(self.world.budget.whole_job(self.records, *self.numbering.size()) / share)
        )

    def add(self, chunk: Chunk) -> None:
        if isinstance(chunk, EdgeChunk):
            self._add_edges(chunk)
        else:
            self.vertex_capacities.see(chunk)
            if chunk.side is None and self.stream.bipartite:
                self.sideless.append(chunk)
            else:
                self._add_vertices(chunk)

    def _add_edges(self, chunk: EdgeChunk) -> None:
        self.weights.see(chunk)
        self.capacities.see(chunk)
        if len(chunk):
            tails, heads = self.numbering.add(chunk.tails, 0), self.numbering.add(chunk.heads, 1)
            types = None if chunk.link_types is None else self.link_types.encode(chunk.link_types)
            undirected = chunk.undirected if getattr(chunk.undirected, "ndim", 0) else bool(chunk.undirected)
            block = Links(tails, heads, chunk.weights, types, undirected, chunk.capacities)
            (self.simple_blocks if chunk.simple else self.blocks).append(block)
            self.records += len(chunk)

    def _add_vertices(self, chunk: VertexChunk) -> None:
        positions = self.numbering.add(chunk.ids, chunk.side or 0)
        types = None if chunk.types is None else self.vertex_types.encode(chunk.types)
        self.vertex_rows.append(VertexRows(positions, types, chunk.capacities, chunk.unlimited))

    def graph(self) -> Graph:
        world, stream = self.world, self.stream
        directory = self.numbering.directory()
        if world.any(bool(self.sideless)):
            self._choose_sides(directory)
            directory = self.numbering.directory()
        if not directory.count:
            raise InputError(f"{stream.name}: the graph is empty: there is no edge and no vertex in it")
        self.numbering.finish()
        self.weights.disown(stream.reading.faults.get("weights"))
        self.capacities.disown(stream.reading.faults.get("capacities"))
        self.vertex_capacities.disown(stream.reading.faults.get("vertex capacities"))
        attach_types(directory, self.vertex_rows, self.vertex_types, stream.reading.kinds)
        attach_capacities(directory, self.vertex_rows, self.vertex_capacities)
        if world.any(bool(self.simple_blocks)):
            self.blocks.append(_each_once(world, self.simple_blocks, undirected=not stream.bipartite))
        blocks = self.blocks or [_no_links()]
        self.capacities.unite(blocks)
        # Where one part has both columns, another part's only column could be either.
        self.weights.fault = self.weights.fault or self.capacities.partial
        self.weights.unite(blocks)
        capacity_fault = self._capacity_fault(blocks)
        link_types: tuple[str, ...] = ()
        if world.any(any(block.types is not None for block in blocks)):
            with world.agree():
                for block in blocks:
                    block.types = self.link_types.blank(len(block)) if block.types is None else block.types
            link_types = self.link_types.unite(world)
        return Graph(
            world,
            directory,
            blocks,
            world.total(sum(map(len, blocks))),
            name=stream.name,
            link_types=link_types,
            sources=stream.sources,
            sinks=stream.sinks,
            weight_fault=self.weights.fault,
            capacity_fault=capacity_fault,
            vertex_capacity_fault=self.vertex_capacities.fault,
            inexact=_inexact(self.weights, self.capacities),
            vertex_inexact=_inexact(self.vertex_capacities),
            declared=self._declared(directory) if link_types else None,
            files=stream.files,
            reading=stream.reading,
            nodes=stream.nodes,
        )

    def _capacity_fault(self, blocks: list[Links]) -> str | None:
        """A cut needs one type that holds the capacities of both arcs and vertices. Collective."""
        arcs, vertices = self.capacities if self.capacities.dtype else self.weights, self.vertex_capacities
        if fault := self.stream.reading.faults.get("capacities"):
            return fault
        if arcs.fault or None in (arcs.dtype, vertices.dtype) or arcs.dtype is vertices.dtype:
            return arcs.fault
        integers, rows = (arcs, blocks) if arcs.dtype is np.int64 else (vertices, self.vertex_rows)
        return integers.find_inexact(rows)

    def _declared(self, directory: Directory) -> np.ndarray | None:
        if not self.world.any(bool(self.vertex_rows)):
            return None
        declared = NumberSet(directory.count)
        for rows in self.vertex_rows:
            declared.add(rows.positions)
        return own_members(directory, declared)

    def _choose_sides(self, directory: Directory) -> None:
        """Put each row of a vertex table that names no id space in the one that has its id."""
        ids = id_columns.join([np.empty(0, np.int64), *(chunk.ids for chunk in self.sideless)])
        if id_columns.is_text(ids) and not id_columns.is_text(directory.ids):
            ids = ids if (integers := as_integers(ids)) is None else integers
        left, right = (positions_of(directory, ids, side) >= 0 for side in (0, 1))
        with self.world.agree():
            for chunk in self.sideless:
                both, second = (left & right)[: len(chunk)], right[: len(chunk)]
                left, right = left[len(chunk) :], right[len(chunk) :]
                if len(unclear := np.flatnonzero(both & _is_described(chunk))):
                    name = id_columns.to_list(chunk.ids.take(unclear[:1]))[0]
                    raise InputError(
                        f"the vertex table lists {name!r}, which is in both id spaces; "
                        "add a `side` column (0 or 1) to say which is meant"
                    )
                for side in (0, 1):
                    self._add_vertices(replace(some_rows(chunk, np.flatnonzero(second == side)), side=side))


def _no_links() -> Links:
    return Links(np.empty(0, np.uint32), np.empty(0, np.uint32))


def _inexact(*columns: AmountColumn) -> dict[str, str]:
    return {column.field: column.inexact for column in columns if column.dtype and column.inexact}


def _is_described(chunk: VertexChunk) -> np.ndarray:
    """Which rows give their vertex a type or a capacity."""
    described = np.zeros(len(chunk), np.bool_)
    if chunk.types is not None:
        described |= ~is_empty(id_columns.as_text(chunk.types))
    if chunk.capacities is not None:
        described |= as_floats(chunk.capacities) != np.inf
    return described if chunk.unlimited is None else described | chunk.unlimited


def _each_once(world: World, blocks: list[Links], undirected: bool) -> Links:
    """This rank's share of the distinct records, which a sort across ranks brings together. Collective."""
    world.reserve(16 * sum(map(len, blocks)), "dropping repeated records")
    links = join_links(blocks or [_no_links()])
    assert links.weights is None and links.types is None
    tails, heads = links.tails, links.heads
    if undirected:
        tails, heads = np.minimum(tails, heads), np.maximum(tails, heads)
    tails, heads = sort_rows(world, [tails, heads])
    firsts = run_starts([tails, heads])
    return Links(tails[firsts], heads[firsts], undirected=undirected)
