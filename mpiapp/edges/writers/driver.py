"""Writing a stream: its vertices, then its edges. All ranks encode; rank 0 stores their blocks in turn."""

import csv
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from mpiapp.bsp import World
from mpiapp.disk.files import check_output
from mpiapp.edges.chunks import Chunk, EdgeChunk, EdgeStream, VertexChunk, bytes_of, some_rows
from mpiapp.edges.writers.base import Schema, Writer
from mpiapp.edges.writers.beside import SideTables
from mpiapp.edges.writers.formats import output_format, writer_class
from mpiapp.edges.writers.output import Output
from mpiapp.edges.writers.source import MOST_ROWS, OrderedChunks

#: The bytes that encoding takes for each byte of a chunk, when it spells numbers and joins them into lines.
_ENCODING_COPIES = 6


def write_graph(
    world: World,
    stream: EdgeStream,
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    renumbered_ok: bool = False,
    truth: dict[str, list] | None = None,
) -> dict[str, Any]:
    """Write the graph, and a vertex table beside it if the format needs one. Collective.

    Returns the `format`, the numbers of `records` and `declared_vertices`, the `files` written, and `notes`
    on what the graph file does not say. `renumbered_ok` lets formats whose ids start at 1 renumber them.
    `truth` holds the columns of a further table to write beside the graph.

    On each rank the vertex chunks come first. The chunks of each kind agree on their `Schema`.
    """
    path, format = Path(path), output_format(path, format)
    world.on_root(lambda: check_output(path, stream.files))
    kind, notes = writer_class(format), []
    beside = SideTables(path, stream.files)

    def table_path(holds: str) -> Path:
        return world.on_root(lambda: beside.choose(holds))

    with ExitStack() as stack:
        tables = []
        if renumbered_ok and kind.holds_isolated:
            stream, table = _renumber(world, stream, table_path("ids"), stack)
            tables.append(table)
            notes.append(f"the vertices are renumbered; their original ids are in {table.path}")
        source = OrderedChunks(writer := kind(world, stream, path))
        graph = stack.enter_context(closing(Output(world, path, writer.open)))

        vertex_schema = source.schema(VertexChunk)
        writer.schema = vertex_schema or Schema()
        if writer.holds_vertices:
            graph.write(_blocks(writer, source.take(VertexChunk)))
        elif vertex_schema and (vertex_schema.types or vertex_schema.weights or not writer.holds_isolated):
            tables.append(table := _write_vertex_table(source, writer, table_path("vertices"), stack))
            notes.append(
                f"types, capacities and isolated vertices are in {table.path}; read it with --vertices"
            )
        else:
            with world.agree():
                for chunk in source.take(VertexChunk):
                    writer.declare(chunk)

        if truth is not None:
            tables.append(stack.enter_context(closing(plain_table(world, table_path("truth"), truth))))

        writer.schema = source.schema(EdgeChunk) or Schema(writer.schema.text_ids)
        writer.begin()
        graph.write(_blocks(writer, source.take(EdgeChunk)))
        stream.finish()
        writer.end()
        notes += writer.notes + source.end()
        for output in (graph, *tables):
            output.commit()
        world.on_root(beside.settle)
    return {
        "format": format,
        "records": world.total(source.rows[EdgeChunk]),
        "declared_vertices": world.total(source.rows[VertexChunk]),
        "files": [str(output.path) for output in (graph, *tables)],
        "notes": notes,
    }


def plain_table(world: World, path: Path, columns: dict[str, list]) -> Output:
    """A small CSV file of rank 0's columns, which is written when it is committed."""

    @contextmanager
    def opener(temporary: Path) -> Iterator[Callable[[Any], Any]]:
        with open(temporary, "w", newline="") as file:
            rows = csv.writer(file, lineterminator="\n")
            rows.writerows([list(columns), *zip(*columns.values(), strict=True)])
            yield rows.writerow

    return Output(world, path, opener)


def _blocks(writer: Writer, chunks: Iterator[Chunk]) -> Iterator[list[Any]]:
    """Each chunk is encoded in pieces, which rank 0 takes together: so no limit changes their order."""
    budget = writer.world.budget
    for chunk in chunks:
        if not writer.holds_vertices and len(chunk):
            assert Schema.of(chunk) | writer.schema == writer.schema, "the first chunk lacked a column"
        size = bytes_of(chunk)
        # A block that travels is pickled too, and rank 0 holds the one before it.
        budget.reserve(size * (4 if writer.world.size > 1 else 2), f"writing {writer.path}", spreads=False)
        rows = budget.rows(MOST_ROWS, _ENCODING_COPIES * size / max(1, len(chunk)))
        starts = range(0, max(len(chunk), writer.holds_vertices), rows)
        yield [writer.encode(some_rows(chunk, slice(start, start + rows))) for start in starts] or [b""]


def _renumber(world: World, stream: EdgeStream, path: Path, stack: ExitStack) -> tuple[EdgeStream, Output]:
    """The stream with new ids, and the table of the old ones. Collective."""
    from mpiapp.edges.writers.renumber import Renumbering

    table = Renumbering(world, stream, path)
    renumbered = table.renumbered(stack.enter_context(tempfile.TemporaryFile()))  # noqa: SIM115
    output = stack.enter_context(closing(Output(world, table.path, table.open)))
    output.write([block] for block in table.blocks())
    return renumbered, output


def _write_vertex_table(source: OrderedChunks, writer: Writer, path: Path, stack: ExitStack) -> Output:
    """Show the vertices to the writer, and put them in a table beside its file. Collective."""
    from mpiapp.edges.writers.tables import VertexTable

    def declared() -> Iterator[Chunk]:
        for chunk in source.take(VertexChunk):
            writer.declare(chunk)
            yield chunk

    table = VertexTable(writer.world, writer.stream, path)
    table.schema = writer.schema
    table.begin()
    output = stack.enter_context(closing(Output(writer.world, path, table.open)))
    output.write(_blocks(table, declared()))
    table.end()
    return output
