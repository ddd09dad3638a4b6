"""From a stream of chunks to a graph."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mpiapp.bsp import World
from mpiapp.control import Control
from mpiapp.edges.chunks import Chunk, EdgeChunk, EdgeStream, VertexChunk, some_rows
from mpiapp.edges.columns import whole_numbers
from mpiapp.errors import InputError, MpiappError
from mpiapp.shards import ids as id_columns
from mpiapp.shards.attributes import TypeCodes, VertexRows, as_weights, attach_vertex_rows, common_weight_type
from mpiapp.shards.directory import Directory
from mpiapp.shards.graph import Graph, Links
from mpiapp.shards.lookup import positions_of
from mpiapp.shards.memory import refuse_unless_fits
from mpiapp.shards.numbering import Numbering
from mpiapp.shards.reading import note_directions, refuse_shared_ids
from mpiapp.shards.scatter import scatter


def load_graph(
    world: World, stream: EdgeStream, control: Control | None = None, memory_limit: int | None = None
) -> Graph:
    """Take every chunk, number the vertices in id order, and keep the records where they arrived."""
    control = control or Control()
    control.phase("reading", unit="records")
    intake = _Intake(world, stream, memory_limit)
    chunks = scatter(world, stream.chunks) if stream.master and world.size > 1 else stream.chunks
    _take_in_step(world, chunks, intake, control)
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
        failure, finished = None, False
        try:
            for _ in range(1 if intake.stream.master else 8):
                if (chunk := next(chunks, None)) is None:
                    finished = True
                    break
                intake.add(chunk)
        except MpiappError as error:
            failure = error
        notes = world.everyone((failure, finished, control.wants_pause(), intake.records))
        failures, finishes, pauses, records = zip(*notes, strict=True)
        for met in failures:
            if met is not None:
                raise met
        control.advance(sum(records))
        if any(pauses):
            control.pause("load", None)
        if all(finishes):
            return


class _Intake:
    """What this rank has been given so far."""

    def __init__(self, world: World, stream: EdgeStream, memory_limit: int | None) -> None:
        self.world, self.stream, self.memory_limit = world, stream, memory_limit
        self.numbering = Numbering(world, stream.bipartite, stream.text_ids)
        self.link_types, self.vertex_types = TypeCodes("link"), TypeCodes("vertex")
        self.blocks: list[Links] = []
        self.vertex_rows: list[VertexRows] = []
        self.sideless: list[VertexChunk] = []
        self.weight_fault: str | None = None
        self.records = self.held_bytes = 0

    def add(self, chunk: Chunk) -> None:
        if isinstance(chunk, EdgeChunk):
            self._add_edges(chunk)
        elif chunk.side is None and self.stream.bipartite:
            self.sideless.append(chunk)
        else:
            self._add_vertices(chunk)
        if self.memory_limit is not None:
            held = self.held_bytes + self.numbering.table_bytes
            refuse_unless_fits(
                held, self.memory_limit, f"reading the first {self.records:,} records of a rank"
            )

    def _add_edges(self, chunk: EdgeChunk) -> None:
        self.weight_fault = self.weight_fault or chunk.weight_fault
        if len(chunk):
            tails, heads = self.numbering.add(chunk.tails, 0), self.numbering.add(chunk.heads, 1)
            types = None if chunk.link_types is None else self.link_types.encode(chunk.link_types)
            undirected = chunk.undirected if np.ndim(chunk.undirected) else bool(chunk.undirected)
            self.blocks.append(Links(tails, heads, chunk.weights, types, undirected))
            self.records += len(chunk)
            self.held_bytes += self.blocks[-1].nbytes

    def _add_vertices(self, chunk: VertexChunk) -> None:
        positions = self.numbering.add(chunk.ids, chunk.side or 0)
        types = None if chunk.types is None else self.vertex_types.encode(chunk.types)
        self.vertex_rows.append(VertexRows(positions, types, chunk.capacities))
        self.held_bytes += 4 * len(chunk)

    def graph(self) -> Graph:
        world, stream = self.world, self.stream
        directory = self.numbering.directory()
        if world.any(bool(self.sideless)):
            self._choose_sides(directory)
            directory = self.numbering.directory()
        if not directory.count:
            raise InputError(f"{stream.name}: the graph is empty: there is no edge and no vertex in it")
        self.numbering.finish()
        attach_vertex_rows(directory, self.vertex_rows, self.vertex_types)
        blocks = self.blocks or [Links(np.empty(0, np.uint32), np.empty(0, np.uint32))]
        if weight_fault := next(filter(None, world.everyone(self.weight_fault)), None):
            for block in blocks:
                block.weights = None
        elif dtype := common_weight_type(world, [block.weights for block in blocks]):
            for block in blocks:
                block.weights = as_weights(block.weights, len(block), dtype, 1)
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
            world.total(self.records),
            name=stream.name,
            link_types=link_types,
            sources=stream.sources,
            sinks=stream.sinks,
            weight_fault=weight_fault,
            files=stream.files,
            reading=stream.reading,
        )

    def _choose_sides(self, directory: Directory) -> None:
        """Put each row of a vertex table that names no id space in the one that has its id."""
        ids = id_columns.join([np.empty(0, np.int64), *(chunk.ids for chunk in self.sideless)])
        if id_columns.is_text(ids) and not id_columns.is_text(directory.ids):
            ids = ids if (whole := whole_numbers(ids)) is None else whole
        left, right = (positions_of(directory, ids, side) >= 0 for side in (0, 1))
        with self.world.agree():
            for chunk in self.sideless:
                both, second = (left & right)[: len(chunk)], right[: len(chunk)]
                left, right = left[len(chunk) :], right[len(chunk) :]
                if both.any() and (chunk.types is not None or chunk.capacities is not None):
                    name = id_columns.to_list(chunk.ids.take(np.flatnonzero(both)[:1]))[0]
                    raise InputError(
                        f"the vertex table lists {name!r}, which is in both id spaces; "
                        "add a `side` column (0 or 1) to say which is meant"
                    )
                for side in (0, 1):
                    self._add_vertices(replace(some_rows(chunk, np.flatnonzero(second == side)), side=side))
