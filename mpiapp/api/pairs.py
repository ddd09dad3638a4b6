"""The pairs that a caller's table or list stands for."""

import os
import tempfile
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from mpiapp.api.terminals import ROLES
from mpiapp.bsp import World
from mpiapp.disk.pipes import copy_pipe
from mpiapp.edges.chunks import EdgeChunk, Ids
from mpiapp.edges.columns.names import usual_ends
from mpiapp.edges.options import ReadOptions
from mpiapp.edges.refusals import UnclearEnds, UnclearHeader, UnknownColumn
from mpiapp.errors import InputError
from mpiapp.flow.questions.naming import find_all
from mpiapp.flow.questions.pairs import Pairs
from mpiapp.shards import ids as id_columns
from mpiapp.shards.graph import Graph


class PairIds(NamedTuple):
    sources: Ids
    sinks: Ids
    #: A first row that only looks like a header. It is a pair if the graph has these vertices.
    heading: tuple[str, ...] = ()


def read_pairs(world: World, given: Any, encoding: str | None) -> tuple[str, PairIds]:
    """What to call the pairs, and their ids, as rank 0 has them. Collective."""

    def read() -> tuple[str, PairIds]:
        if isinstance(given, str | os.PathLike):
            name, ends = os.fspath(given), _from_file(world.alone(), os.fspath(given), encoding or "utf-8")
        elif hasattr(given, "columns"):
            name, ends = "the pairs", _from_table(world.alone(), given, "utf-8")
        else:
            name, ends = "the pairs", _from_list(given)
        if not len(ends[0]):
            raise InputError(f"{name}: the list of pairs is empty; give a source and a sink in each row")
        return name, ends

    return world.on_root(read)


def _from_file(alone: World, path: str, encoding: str) -> PairIds:
    if path != "-" and (os.path.isfile(path) or os.path.isdir(path) or not os.path.exists(path)):
        return _from_table(alone, path, encoding)
    # A pipe can be read only once.
    with tempfile.NamedTemporaryFile() as copy:
        copy_pipe(path, copy.name)
        try:
            return _from_table(alone, copy.name, encoding)
        except InputError as error:
            raise InputError(str(error).replace(copy.name, path)) from None


def _from_table(alone: World, table: Any, encoding: str) -> PairIds:
    from mpiapp.edges.objects import object_stream
    from mpiapp.edges.readers import open_graph

    def read(**reading: Any) -> PairIds:
        options = ReadOptions(**reading, encoding=encoding, weights=False, bipartite=False)
        is_file = isinstance(table, str)
        stream = open_graph(alone, [table], options) if is_file else object_stream(alone, table, options)
        chunks = [chunk for chunk in stream.chunks if isinstance(chunk, EdgeChunk) and len(chunk)]
        if any(map(len, stream.finish())):
            raise InputError(f"{stream.name}: a line that looks like a comment may be a pair; quote its ids")
        if not chunks:
            return PairIds(np.empty(0, np.int64), np.empty(0, np.int64))
        tails, heads = zip(*((chunk.tails, chunk.heads) for chunk in chunks), strict=True)
        # A graph's reader takes names such as sink_id in the order in which they stand.
        labels = [stream.reading.columns.get(end, [""])[0] for end in ("from", "to")]
        if usual_ends(labels, "sources?", "sinks?") == (1, 0):
            tails, heads = heads, tails
        return PairIds(id_columns.join(list(tails)), id_columns.join(list(heads)))

    def with_heading(listed: PairIds) -> PairIds:
        with suppress(InputError):
            if isinstance(table, str) and len((whole := read(header=False)).sources) > len(listed.sources):
                names = tuple(str(id_columns.to_list(ids[:1])[0]) for ids in whole[:2])
                return listed if usual_ends(names) else listed._replace(heading=names)
        return listed

    with suppress(UnknownColumn):
        return read(from_column="source", to_column="sink")
    try:
        return with_heading(read())
    except UnclearEnds as error:
        raise InputError(f"{error.problem}Name two columns source and sink") from None
    except UnclearHeader:
        # A list of pairs need not repeat a name of its first row. If that is a header, it names no vertex.
        return read(header=False)


def _from_list(given: Any) -> PairIds:
    """An id may be any NetworkX node, since those are spelled by `str`."""
    try:
        rows = given.tolist() if isinstance(given, np.ndarray) else list(given)
    except TypeError:
        raise InputError(f"--pairs takes a table or a list of pairs, not {given!r}") from None
    for row, pair in enumerate(rows):
        if isinstance(pair, str | bytes) or not hasattr(pair, "__len__") or len(pair) != 2:
            raise InputError(f"the pairs, row {row + 1}: expected a source and a sink, not {pair!r}")
    ids = [name for pair in rows for name in pair]
    if all(isinstance(name, int | np.integer) and -(2**63) <= name < 2**63 for name in ids):
        return PairIds(np.array(ids[::2], np.int64), np.array(ids[1::2], np.int64))
    texts = [str(name).strip() for name in ids]
    return PairIds(id_columns.as_text(texts[::2]), id_columns.as_text(texts[1::2]))


def find_pairs(graph: Graph, name: str, listed: PairIds) -> Pairs:
    """An id in both id spaces is a source in the first and a sink in the second. Collective."""

    def place(row: int) -> str:
        return f"{name}, row {row + 1}"

    ends = [listed.sources, listed.sinks]
    if listed.heading and (graph.directory.find(list(listed.heading)).max(axis=1) >= 0).all():
        rows = zip(listed.heading, map(id_columns.to_list, ends), strict=True)
        ends = [id_columns.as_text([first, *map(str, rest)]) for first, rest in rows]
    found = [find_all(graph.directory, ids) for ids in ends]
    sources, sinks = (np.where(at[:, i] >= 0, at[:, i], at[:, 1 - i]) for i, at in enumerate(found))
    for row in np.flatnonzero((sources < 0) | (sinks < 0) | (sources == sinks))[:1].tolist():
        names = [id_columns.to_list(ids[row : row + 1])[0] for ids in ends]
        if min(sources[row], sinks[row]) >= 0:
            raise InputError(f"{place(row)}: vertex {names[0]} is both a source and a sink")
        end = int(sources[row] >= 0)
        may_be_header = row == 0 and max(sources[0], sinks[0]) < 0
        hint = "; in a header, name the columns source and sink" if may_be_header else ""
        raise InputError(f"{place(row)}: unknown {ROLES[end]}: {graph.name} has no vertex {names[end]}{hint}")
    return Pairs(sources, sinks, place)
