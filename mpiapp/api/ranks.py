"""`ranks=N`: one call of any function, on ranks that are started for it. See also `local_rank.py`.

The ranks read files themselves. Any other graph is read by the caller, as the ranks ask, and dealt out to
them. So a function needs no code for this, and a caller's objects need not be fit for pickling.
"""

import numbers
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from mpiapp.api.live import LiveResult
from mpiapp.api.notes import Logged
from mpiapp.api.options import paths_of
from mpiapp.bsp import connect, launch, machine
from mpiapp.bsp.local import Line, LocalRanks
from mpiapp.budget import spell_size
from mpiapp.control import Progress
from mpiapp.disk.files import is_descriptor
from mpiapp.disk.pipes import copy_pipe
from mpiapp.edges.options import ReadOptions
from mpiapp.errors import InputError, MpiappError

#: The keywords that name a small file, which may be one of the caller's own streams.
_LISTS = "pairs", "sources", "sinks"


class AtCaller:
    """Stands for a graph that the caller has yet to read."""


@dataclass
class Share:
    """One rank's part of a Graph or a Result. The receiver gives it its own world."""

    part: Any


class Spelled(str):
    """Stands for a caller's own kind of node. Only its spellings matter, alone and inside a tuple."""

    in_a_tuple: str

    def __repr__(self) -> str:
        return self.in_a_tuple


class SpelledSet(frozenset):
    """Is one node or several. In another process, a plain frozenset would be spelled in another order."""

    spelling: str

    def __str__(self) -> str:
        return self.spelling


def starts_ranks(ranks: Any, comm: Any = None) -> bool:
    """Whether `ranks` asks for other ranks than are running. Raises InputError if none can be started."""
    if ranks is None:
        return False
    if not isinstance(ranks, numbers.Integral) or isinstance(ranks, bool) or int(ranks) < 1:
        raise InputError(f"--ranks takes an integer from 1, not {ranks!r}")
    if (running := launch.running_ranks() if comm is None else comm.size) == ranks:
        return False
    if comm is not None or running > 1:
        cause = "comm names" if comm is not None else "a launcher has started"
        raise InputError(f"--ranks starts ranks of its own, but {cause} {running} already; leave it out")
    if (need := int(ranks) * machine.IDLE_BYTES) > (memory := machine.node_memory()):
        raise InputError(
            f"{ranks} ranks need {spell_size(need)} while idle, of {spell_size(memory)}; lower --ranks"
        )
    return True


def on_local_ranks(
    count: int,
    name: str,
    arguments: tuple,
    keywords: dict[str, Any],
    finish: Callable[[Any], Any] | None = None,
) -> Any:
    """What the package's function gives or, with `finish`, what that makes of it on rank 0.

    `finish` is collective, and a function of a module. The graph is the keyword `graph`, or for `read` the
    keyword `source`.
    """
    keywords = dict(keywords)
    watching = {key: keywords.pop(key, None) for key in ("progress", "stop_reason")}
    graph_key = "source" if name == "read" else "graph"
    has_graph = graph_key in keywords
    call = _Call(int(count), keywords.pop(graph_key, None), keywords, **watching)
    with LocalRanks(call.count, "mpiapp.api.local_rank") as ranks:
        copies = _copy_streams(keywords, ranks.folder)
        live = {key: value for key, value in keywords.items() if isinstance(value, LiveResult)}
        plain = {key: _portable(value, key == "pairs") for key, value in keywords.items() if key not in live}

        def job_for(rank: int) -> tuple:
            given = plain | copies | {key: _result_for(result, rank) for key, result in live.items()}
            if has_graph:
                given[graph_key] = call.graph_for(rank)
            return name, arguments, given, finish

        outcomes = call.serve(ranks, job_for)
    if isinstance(error := outcomes[0], MpiappError):
        for key, copy in copies.items():
            error.args = (str(error).replace(copy, os.fspath(keywords[key])),)
        raise error
    return call.whole([share.part for share in outcomes]) if isinstance(outcomes[0], Share) else outcomes[0]


@dataclass
class _Call:
    count: int
    source: Any
    keywords: dict[str, Any]
    progress: Progress | None
    stop_reason: Callable[[], str | None] | None
    #: The graph that the caller has read for the ranks, until each has its share.
    _loaded: Any = None
    _nodes: dict[str, Any] = field(default_factory=dict)

    def serve(self, ranks: LocalRanks, job_for: Callable[[int], tuple]) -> list[Any]:
        """Answer the ranks until each has sent its outcome, which may be an expected error."""
        outcomes: dict[int, Any] = {}
        dealt, stopped = 0, set[Line]()
        for arrived in ranks.messages():
            if self.stop_reason and (reason := self.stop_reason()):
                for line in set(ranks.lines) - stopped:
                    line.send(("stop", reason))
                    stopped.add(line)
            if arrived is None:
                continue
            line, (kind, rank, content) = arrived
            if kind == "ready":
                line.send(("reply", job_for(rank)))
            elif kind == "read":
                line.send(("reply", self._read(content, rank)))
                if (dealt := dealt + 1) % self.count == 0:
                    self._loaded = None
            elif kind == "progress":
                getattr(self.progress or Logged(), content[0])(*content[1:])
            elif kind == "failed":
                raise content
            elif kind == "outcome":
                outcomes[rank] = content
                if len(outcomes) == self.count:
                    break
        for line in ranks.lines:
            line.send(("leave", None))
        return [outcomes[rank] for rank in range(self.count)]

    def graph_for(self, rank: int) -> Any:
        if paths := paths_of(self.source):
            return AtCaller() if any(map(_is_own_stream, [*paths, self.keywords.get("vertices")])) else paths
        from mpiapp.shards.graph import Graph

        return Share(self._deal(self.source, rank)) if isinstance(self.source, Graph) else AtCaller()

    def _read(self, options: ReadOptions, rank: int) -> Any:
        from mpiapp.api.job import Job

        if self._loaded is None:
            given = {key: self.keywords.get(key) for key in ("vertices", "time_limit")}
            given |= {"progress": self.progress, "stop_reason": self.stop_reason}
            with Job(self.source, given) as job:
                self._loaded = job.read(options)
        return self._deal(self._loaded, rank)

    def _deal(self, graph: Any, rank: int) -> Any:
        from mpiapp.shards.handover import share_of

        self._nodes = graph.nodes
        return share_of(graph, rank, self.count)

    def whole(self, parts: list[Any]) -> Any:
        from mpiapp.results.result import Result
        from mpiapp.shards.handover import whole_of
        from mpiapp.shards.ids import join

        if not isinstance(first := parts[0], Result):
            return replace(whole_of(parts, connect()), nodes=self._nodes)
        tables = {
            name: {column: join([part.tables[name][column] for part in parts]) for column in table}
            for name, table in first.tables.items()
        }
        return replace(first, world=connect(), tables=tables, nodes=self._nodes)


def _is_own_stream(path: Any) -> bool:
    """Whether this name would mean something else to another process."""
    return isinstance(path, str | os.PathLike) and (path == "-" or is_descriptor(Path(path)))


def _copy_streams(keywords: dict[str, Any], folder: str) -> dict[str, str]:
    copies = {key: os.path.join(folder, key) for key in _LISTS if _is_own_stream(keywords.get(key))}
    for key, path in copies.items():
        copy_pipe(os.fspath(keywords[key]), path)
    return copies


def _portable(value: Any, has_rows: bool = False, *, is_node: bool = False) -> Any:
    """An argument, in classes that the ranks have too. Inside a list, what is not plain is a node."""
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value
    if type(value) in (type(None), bool, int, float, str, bytes) or isinstance(value, np.generic):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if has_rows and isinstance(value, Iterable) and not hasattr(value, "columns"):
        return [_portable(tuple(row) if isinstance(row, tuple) else row) for row in value]
    if type(value) is tuple:
        return tuple(_portable(item, is_node=True) for item in value)
    if hasattr(value, "columns"):
        from mpiapp.edges.objects import portable_table

        return portable_table(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, frozenset) and not is_node:
        members = SpelledSet(_portable(item, is_node=True) for item in value)
        members.spelling = str(value)
        return members
    if isinstance(value, Iterable) and not isinstance(value, str | tuple | frozenset):
        return [_portable(item, is_node=True) for item in value]
    spelled = Spelled(value)
    spelled.in_a_tuple = repr(value)
    return spelled


def _result_for(result: Any, rank: int) -> Share:
    """For `verify`: rank 0 gets all rows."""
    rows = slice(0 if rank else None)
    tables = {name: {c: column[rows] for c, column in table.items()} for name, table in result.tables.items()}
    return Share(replace(result, tables=tables).own_part())
