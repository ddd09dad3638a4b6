"""Which files make up the input, and which rank reads what."""

import os
import re
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from mpiapp.bsp import World
from mpiapp.edges.options import ReadOptions
from mpiapp.edges.readers.folders import find_sources
from mpiapp.edges.readers.layout import FileLayout, Piece
from mpiapp.edges.readers.sources import InputFile, stamp
from mpiapp.errors import InputError

#: From this many bytes, `auto` has every rank read.
PARALLEL_BYTES = 1 << 21
_RANK = re.compile(r"\{rank(?::(0?\d{0,2}d?))?\}")


class Input(NamedTuple):
    source: InputFile
    #: The only rank that can read it; None if all can.
    reader: int | None
    is_vertex_table: bool


def find_inputs(world: World, paths: Sequence[str], options: ReadOptions) -> list[Input]:
    """The same list on every rank."""
    if not paths:
        raise InputError("no input file was given")
    named = [(os.fspath(path), True) for path in [options.vertices] if path] + [
        (path, False) for path in paths
    ]
    if sum(path == "-" for path, _ in named) > 1:
        raise InputError("standard input can be read only once")
    found: dict[Hashable, Input] = {}  # a file counts once, and as the vertex table if it is also that
    with world.agree():
        for path, is_vertex_table in named:
            local = bool(_RANK.search(path))
            if local or world.is_root:
                for source in find_sources(_own_part(path, world) if local else path, options.encoding):
                    found.setdefault(
                        source.identity, Input(source, world.rank if local else None, is_vertex_table)
                    )
    inputs = [entry for entries in world.allgather([*found.values()]) for entry in entries]
    inputs.sort(key=lambda entry: entry.is_vertex_table)
    if inputs[0].is_vertex_table:
        raise InputError(f"{inputs[0].source.name} is given as both the graph and its vertex table")
    shared = [entry.source for entry in inputs if entry.reader is None and entry.source.size is not None]
    parallel = _in_parallel(world, shared, options)
    return [
        entry
        if entry.reader is not None or (parallel and entry.source.size is not None)
        else entry._replace(reader=0)
        for entry in inputs
    ]


def _own_part(pattern: str, world: World) -> str:
    own, surplus = (
        _RANK.sub(lambda found, rank=rank: format(rank, found[1] or ""), pattern)  # type: ignore[misc]
        for rank in (world.rank, world.size)
    )
    if os.path.exists(surplus):
        raise InputError(
            f"no rank would read {surplus}; run one rank for each part, or name the parts' folder"
        )
    return own


def _in_parallel(world: World, sources: list[InputFile], options: ReadOptions) -> bool:
    """Hosts may have different files of one name and size, so `auto` also compares their times."""
    forced = options.load == "parallel"
    if not forced and (
        options.load == "master" or sum(source.size or 0 for source in sources) < PARALLEL_BYTES
    ):
        return False

    def is_visible(source: InputFile) -> bool:
        size, modified = stamp(source.path) or (None, 0)
        if forced:
            source.modified = modified  # this rank's own copy may not change either
        return (size, modified) == (source.size, source.modified)

    unseen = world.allgather(next((source.name for source in sources if not is_visible(source)), None))
    for rank, name in enumerate(unseen):
        if name and forced:
            raise InputError(f"rank {rank} does not see {name} as rank 0 does; use --load master")
    return not any(unseen)


def divide(inputs: list[Input], layouts: list[FileLayout], ranks: int) -> list[dict[int, Piece]]:
    """Each rank's pieces, by file. The shared files are laid end to end and cut into equal runs."""
    shares: list[dict[int, Piece]] = [{} for _ in range(ranks)]
    total = sum(entry.source.size or 0 for entry in inputs if entry.reader is None)
    passed = 0
    for index, (entry, layout) in enumerate(zip(inputs, layouts, strict=True)):
        size = entry.source.size or 0
        if entry.reader is not None:
            shares[entry.reader][index] = Piece()
            continue
        if not layout.splittable or not size:
            shares[(passed + size // 2) * ranks // (total + 1) if passed else 0][index] = Piece()
        else:
            for rank in range(max(0, passed * ranks // total - 1), ranks):
                start, end = (min(max(total * cut // ranks - passed, 0), size) for cut in (rank, rank + 1))
                if start < end:
                    shares[rank][index] = Piece(start or None, end if end < size else None)
                if end == size:
                    break
        passed += size
    return shares
