"""The ids that a caller's sources and sinks stand for."""

import os
from collections.abc import Hashable, Iterable
from itertools import chain
from typing import Any

import numpy as np

from mpiapp.api.job import Job
from mpiapp.api.options import PathLike, plain
from mpiapp.errors import InputError
from mpiapp.flow.network import terminal_positions
from mpiapp.shards.graph import Graph

#: One id or several. An id may be any NetworkX node, since those are spelled by `str`.
Terminals = Hashable | Iterable[Any] | None
#: A file with an id a line, or the ids themselves.
Listed = PathLike | Iterable[Any] | None

ROLES = "source", "sink"


def given_ids(graph: Graph, given: Terminals, role: str) -> Any:
    """A list or an array of its own. None stands for the input's ids. `role` is source or sink.

    Collective.
    """
    if given is None:
        return list(graph.sources if role == "source" else graph.sinks)
    if one := one_id(graph, given, role):
        return one
    if not len(ids := as_ids(given)):
        raise InputError(f"the list of {role}s is empty; give at least one, or None for the input's own")
    return ids


def as_ids(given: Any) -> Any:
    """A copy: an array if all are integers, which are then found without being spelled, and else a list."""
    if isinstance(given, np.ndarray) and given.ndim == 1 and given.dtype.kind == "i":
        return given.copy()
    ids = list(given)
    if set(map(type, ids)) <= {int, np.int64, np.int32} and (integers := np.array(ids)).dtype.kind == "i":
        return integers
    return ids


def spelled(ids: Iterable[Any]) -> list[str]:
    """Sorted and distinct, as a result stores them."""
    return sorted({str(name).strip() for name in ids})


def files_among(*lists: Listed) -> list[str]:
    return [os.fspath(given) for given in lists if isinstance(given, str | os.PathLike)]


def read_terminals(job: Job, *lists: Listed) -> list[Any]:
    """Each file as an `IdList`, and the others as they are. Files are read first, to fail early.

    Collective.
    """
    return [
        _read(job, os.fspath(given)) if isinstance(given, str | os.PathLike) else given for given in lists
    ]


def _read(job: Job, path: str) -> Any:
    from mpiapp.edges.readers.idlist import read_id_list

    encoding = (job.reading if job.owns_graph else job.source.read_options).get("encoding", "utf-8")
    with job.control.stoppable():
        return job.world.on_root(lambda: read_id_list(path, encoding))


def all_terminals(graph: Graph, named: tuple[Terminals, Terminals], listed: list[Any]) -> list[list[str]]:
    """The ids of the sources and of the sinks, from both kinds of argument, `spelled`. Collective."""
    ids, files = [], {}
    for role, given, more in zip(ROLES, named, listed, strict=True):
        parts = [given_ids(graph, given, role)] if given is not None or more is None else []
        if hasattr(more, "lines"):
            files[role] = _records(graph, more, role)
            parts.append(files[role].ids)
        elif more is not None:
            parts.append(given_ids(graph, more, role))
        ids.append(spelled(chain(*parts)))
    for role, file in reversed(files.items()):
        other = 1 - ROLES.index(role)
        theirs = terminal_positions(graph, ids[other], ROLES[other])
        for row in np.flatnonzero(np.isin(terminal_positions(graph, file.ids, role), theirs))[:1]:
            raise InputError(f"{file.where(row)}: vertex {file.ids[row]} is both a source and a sink")
    return ids


def _records(graph: Graph, file: Any, role: str) -> Any:
    def is_vertex(ids: list[str]) -> np.ndarray:
        return terminal_positions(graph, ids, role) >= 0

    file = file.records(is_vertex)
    if not file.ids:
        raise InputError(f"{file.name}: the list of {role}s is empty; give an id a line")
    for row in np.flatnonzero(~is_vertex(file.ids))[:1]:
        raise InputError(
            f"{file.where(row)}: unknown {role}: {graph.name} has no vertex {file.ids[row][:80]!r}; "
            "each line must be one id"
        )
    return file


def one_id(graph: Graph, given: Any, role: str) -> list[Any]:
    """A list of the one id that is given, or an empty list if there are several. Collective.

    A tuple or a frozenset is one vertex if the graph has it, as a NetworkX grid or quotient graph does.
    """
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        return [given]
    if not isinstance(given, tuple | frozenset):
        return []
    # In a tuple, NumPy's integers are spelled with their type, so both spellings are tried.
    spellings = [str(given), str(plain(given))]
    known = graph.directory.find([*spellings, *given]).max(axis=1) >= 0
    if not known[:2].any():
        return []
    if known[2:].all():
        raise InputError(
            f"the {role} {given} is a vertex of {graph.name}, and so is each id in it; "
            f"pass [{given}] for that vertex, or {list(given)} for those ids"
        )
    return [spellings[known.argmax()]]
