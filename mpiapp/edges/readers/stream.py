"""Files as one stream of chunks: find them, recognise each, divide them among the ranks, read, and check."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from mpiapp.bsp import World
from mpiapp.edges.chunks import Chunk, EdgeChunk, EdgeStream, in_two_spaces
from mpiapp.edges.columns import ChunkMaker
from mpiapp.edges.options import ReadOptions
from mpiapp.edges.readers.comments import Comment, marked_ids, records_among
from mpiapp.edges.readers.layout import FileLayout, Piece
from mpiapp.edges.readers.numbered import check_declared
from mpiapp.edges.readers.parts import (
    has_two_id_spaces,
    joint_reading,
    lacking_weights,
    refuse_unpacked_copies,
    refuse_unused_member,
)
from mpiapp.edges.readers.recognise import is_native, recognise_edges, recognise_vertices
from mpiapp.edges.readers.shares import Input, divide, find_inputs
from mpiapp.edges.readers.tables import TextTable
from mpiapp.errors import InputError


def open_graph(world: World, paths: Sequence[str], options: ReadOptions) -> EdgeStream:
    """Collective. A DIMACS file that names terminals among its arcs adds them to the stream in `finish`."""
    paths = [os.fspath(path) for path in paths]
    inputs = find_inputs(world, paths, options)
    name = inputs[0].source.name if paths == ["-"] else paths[0] + " and the other files" * (len(paths) > 1)
    files = tuple(os.path.abspath(entry.source.path) for entry in inputs if entry.source.path != "-")
    layouts = _recognise(world, inputs, options)
    refuse_unpacked_copies(layouts)
    refuse_unused_member(layouts[: sum(not entry.is_vertex_table for entry in inputs)], options, name)
    native = _open_native(world, inputs, layouts, options)
    bipartite = native.bipartite if native else has_two_id_spaces(layouts, options)
    reading = native.reading if native else joint_reading(layouts)
    reading.folders = world.broadcast(tuple(map(os.path.abspath, filter(os.path.isdir, paths))))
    weightless = lacking_weights(layouts)
    tables = {index: layout for index, layout in enumerate(layouts) if isinstance(layout, TextTable)}
    has_comments = any(table.dialect.comments or table.opening for table in tables.values())
    marked: set[str] = set()
    tallies: list[Counter] = [Counter() for _ in layouts]
    maker = ChunkMaker(replace(options, bipartite=bipartite))
    maker.marked = marked if has_comments else None
    for layout in layouts:
        layout.budget = world.budget
        check_declared(layout, world.size)
    shares = divide(inputs, layouts, world.size)
    pieces = shares[world.rank]
    _survey(world, layouts, pieces)

    begun: list[int] = []

    def chunks() -> Iterator[Chunk]:
        yield from native.chunks if native else ()
        for index, piece in pieces.items():
            begun.append(index)
            source = layouts[index].source
            source.read_once_more()
            with source.unchanged():
                yield from checked(layouts[index].read(piece, maker), layouts[index])

    def checked(chunks: Iterable[Chunk], layout: FileLayout) -> Iterator[Chunk]:
        for chunk in chunks:
            if has_comments:
                marked.update(marked_ids(chunk))
            if isinstance(chunk, EdgeChunk) and len(chunk):
                chunk.weight_fault = chunk.weight_fault or weightless.get(layout.source.name)
            splits = bipartite and isinstance(chunk, EdgeChunk)
            yield from in_two_spaces(chunk, layout.symmetric) if splits else [chunk]

    def read_comments(index: int, comments: list[Comment]) -> Iterator[Chunk]:
        return checked(tables[index].read_comments(comments, maker), tables[index])

    def finish() -> list[Chunk]:
        for found in world.allgather({index: piece.tally for index, piece in pieces.items() if piece.tally}):
            for index, tally in found.items():
                tallies[index].update(tally)
        for layout, tally in zip(layouts, tallies, strict=True):
            layout.check(tally)
        late = records_among(
            world, {at: piece.comments for at, piece in pieces.items()}, read_comments, marked
        )
        if native:
            native.finish()
            reading.faults |= maker.currencies.mixed(world)
        else:
            maker.finish(world, name, reading)
        name_terminals()
        return late

    def name_terminals() -> None:
        named = [layout.terminals(tally) for layout, tally in zip(layouts, tallies, strict=True)]
        sources, sinks = (tuple(sorted(set().union(*ends))) for ends in zip(*named, strict=True))
        stream.sources, stream.sinks = (native.sources, native.sinks) if native else (sources, sinks)

    master = not any(shares[1:]) and (native is None or native.master)
    text_ids = native.text_ids if native else options.ids == "text"
    stream = EdgeStream(
        chunks(), name, bipartite, master, text_ids, files=files, finish=finish, reading=reading
    )
    stream.share_taken = native.share_taken if native else partial(_share_taken, layouts, pieces, begun)
    name_terminals()
    return stream


def _share_taken(layouts: list[FileLayout], pieces: dict[int, Piece], begun: list[int]) -> float:
    """Of the bytes in this rank's pieces. All that are `begun`, but for the last, have been read."""
    spans = {at: range(p.start or 0, p.end or layouts[at].source.size or 0) for at, p in pieces.items()}
    taken = sum(len(spans[at]) for at in begun[:-1])
    taken += sum(max(0, layouts[at].reached() - spans[at].start) for at in begun[-1:])
    return min(1, taken / max(1, sum(map(len, spans.values()))))


class _Native(FileLayout):
    """Stands for a file that the native reader takes."""


def _recognise(world: World, inputs: list[Input], options: ReadOptions) -> list[FileLayout]:
    """Each file is looked at by one rank, which becomes its reader if it holds the content.

    For other files, all ranks keep their own `InputFile`, which may hold an open pipe.
    """
    others = [
        entry.source for entry in inputs if entry.reader in (None, world.rank) and not entry.is_vertex_table
    ]
    own: dict[int, FileLayout] = {}
    with world.agree():
        if options.where and others:
            from mpiapp.edges.columns import sql

            sql.connect()  # on all readers at once, and not after the rank that looks at the first file
        for index, (source, reader, is_vertex_table) in enumerate(inputs):
            if world.rank == (index * world.size // len(inputs) if reader is None else reader):
                with source.unchanged():
                    source.look()
                    if is_vertex_table:
                        own[index] = recognise_vertices(source, options, world.budget)
                    elif is_native(source, options):
                        own[index] = _Native(source=source)
                    else:
                        own[index] = recognise_edges(source, options, others, world.budget)
                if len(own) > 1:
                    own[index].source.release()
    layouts = {}
    for rank, found in enumerate(world.allgather(own)):
        for index, layout in found.items():
            entry, layouts[index] = inputs[index], own.get(index, layout)
            if layout.is_held:
                inputs[index] = entry._replace(reader=rank)
            else:
                entry.source.signature, layouts[index].source = layout.source.signature, entry.source
    return [layouts[index] for index in range(len(inputs))]


def _open_native(
    world: World, inputs: list[Input], layouts: list[FileLayout], options: ReadOptions
) -> EdgeStream | None:
    if not (sources := [layout.source for layout in layouts if isinstance(layout, _Native)]):
        return None
    if len(sources) < sum(not entry.is_vertex_table for entry in inputs):
        raise InputError(
            f"{sources[0].name} is a native graph, which cannot be read together with other formats"
        )
    for source in sources:
        if source.size is None:
            raise InputError(f"{source.name}: a native graph cannot be read from a pipe; save it as a file")
    from mpiapp.edges.native import read_native

    return read_native(world, [source.path for source in sources], options)


def _survey(world: World, layouts: list[FileLayout], pieces: dict[int, Piece]) -> None:
    """Tell each piece what it must know of those before it in its file."""
    with world.agree():
        cut = {index: piece for index, piece in pieces.items() if piece.end is not None}
        for index, piece in cut.items():
            piece.survey = layouts[index].survey(piece)
    for earlier in world.allgather({index: piece.survey for index, piece in cut.items()})[: world.rank]:
        for index, survey in earlier.items():
            if index in pieces:
                pieces[index].before.append(survey)
