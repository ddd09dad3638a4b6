"""Files as one stream of chunks: find them, recognise each, divide them among the ranks, read, and check."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from mpiapp.bsp import World
from mpiapp.edges.chunks import Chunk, EdgeChunk, EdgeStream
from mpiapp.edges.columns import ChunkMaker
from mpiapp.edges.options import ReadOptions
from mpiapp.edges.readers.layout import Layout, Piece
from mpiapp.edges.readers.numbered import check_declared
from mpiapp.edges.readers.recognise import is_native, recognise_edges, recognise_vertices
from mpiapp.edges.readers.shares import Input, divide, find_inputs
from mpiapp.errors import InputError


def open_graph(world: World, paths: Sequence[str], options: ReadOptions) -> EdgeStream:
    """Collective. A DIMACS file that names terminals among its arcs adds them to the stream in `finish`."""
    paths = [os.fspath(path) for path in paths]
    inputs = find_inputs(world, paths, options)
    name = inputs[0].source.name if paths == ["-"] else paths[0] + " and the other files" * (len(paths) > 1)
    files = tuple(entry.source.path for entry in inputs if entry.source.path != "-")
    layouts = _recognise(world, inputs, options)
    native = _open_native(world, inputs, layouts, options)
    bipartite = native.bipartite if native else _is_bipartite(layouts, options)
    maker = ChunkMaker(replace(options, bipartite=bipartite))
    for layout in layouts:
        check_declared(layout, world.size, options.memory_limit)
    shares = divide(inputs, layouts, world.size)
    pieces = shares[world.rank]
    _survey(world, layouts, pieces)

    def chunks() -> Iterator[Chunk]:
        yield from native.chunks if native else ()
        for index, piece in pieces.items():
            layouts[index].source.read_once_more()
            for chunk in layouts[index].read(piece, maker):
                if len(chunk) or (isinstance(chunk, EdgeChunk) and chunk.weight_fault):
                    yield chunk

    def finish() -> list[Chunk]:
        tallies: list[Counter] = [Counter() for _ in layouts]
        for found in world.everyone({index: piece.tally for index, piece in pieces.items() if piece.tally}):
            for index, tally in found.items():
                tallies[index].update(tally)
        for layout, tally in zip(layouts, tallies, strict=True):
            layout.check(tally)
        if native:
            native.finish()
        else:
            stream.reading.left_out = maker.finish(world, name)
        name_terminals(tallies)
        return []

    def name_terminals(tallies: list[Counter]) -> None:
        named = [layout.terminals(tally) for layout, tally in zip(layouts, tallies, strict=True)]
        sources, sinks = (tuple(sorted(set().union(*ends))) for ends in zip(*named, strict=True))
        stream.sources, stream.sinks = (native.sources, native.sinks) if native else (sources, sinks)

    master = not any(shares[1:]) and (native is None or native.master)
    text_ids = native.text_ids if native else options.ids == "text"
    stream = EdgeStream(chunks(), name, bipartite, master, text_ids, files=files, finish=finish)
    if native:
        stream.reading = native.reading
    name_terminals([Counter() for _ in layouts])
    return stream


class _Native(Layout):
    """Stands for a file that the native reader takes."""


def _recognise(world: World, inputs: list[Input], options: ReadOptions) -> list[Layout]:
    """Each file is looked at by one rank, which keeps its own layout: that may hold an open pipe."""
    others = [
        entry.source for entry in inputs if entry.reader in (None, world.rank) and not entry.is_vertex_table
    ]
    own: dict[int, Layout] = {}
    with world.agree():
        for index, (source, reader, is_vertex_table) in enumerate(inputs):
            if world.rank == (index * world.size // len(inputs) if reader is None else reader):
                source.look()
                if is_vertex_table:
                    own[index] = recognise_vertices(source, options)
                elif is_native(source, options):
                    own[index] = _Native(source=source)
                else:
                    own[index] = recognise_edges(source, options, others)
    layouts = {index: layout for found in [*world.everyone(own), own] for index, layout in found.items()}
    return [layouts[index] for index in range(len(inputs))]


def _open_native(
    world: World, inputs: list[Input], layouts: list[Layout], options: ReadOptions
) -> EdgeStream | None:
    sources = [layout.source for layout in layouts if isinstance(layout, _Native)]
    if not sources:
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


def _is_bipartite(layouts: list[Layout], options: ReadOptions) -> bool:
    kinds = {layout.bipartite: layout.source.name for layout in layouts}
    if True in kinds and False in kinds:
        raise InputError(
            f"{kinds[True]} has two id spaces and {kinds[False]} has one; give --bipartite if both have two"
        )
    return options.bipartite or True in kinds


def _survey(world: World, layouts: list[Layout], pieces: dict[int, Piece]) -> None:
    """Tell each piece what it must know of those before it in its file."""
    with world.agree():
        cut = {index: piece for index, piece in pieces.items() if piece.end is not None}
        for index, piece in cut.items():
            piece.survey = layouts[index].survey(piece)
    for earlier in world.everyone({index: piece.survey for index, piece in cut.items()})[: world.rank]:
        for index, survey in earlier.items():
            if index in pieces:
                pieces[index].before.append(survey)
