"""The ids that a caller's sources and sinks stand for."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from mpiapp.api.options import plain
from mpiapp.errors import InputError
from mpiapp.shards.graph import Graph

#: One id or several. An id may be any NetworkX node, since those are spelled by `str`.
Terminals = int | str | Iterable[Any] | None


def terminal_ids(graph: Graph, given: Terminals, role: str) -> list[str]:
    """Sorted and distinct. None stands for the input's own. `role` is source or sink. Collective."""
    ids: Any = given
    if given is None:
        ids = graph.sources if role == "source" else graph.sinks
    elif np.isscalar(given):
        ids = [given]
    elif not (ids := list(ids)):
        raise InputError(f"the list of {role}s is empty; give at least one, or None for the input's own")
    elif isinstance(given, tuple):
        ids = _node_or_ids(graph, given, role)
    return sorted({str(name).strip() for name in ids})


def _node_or_ids(graph: Graph, given: tuple, role: str) -> list[Any]:
    """A tuple is one vertex if the graph has it, as a NetworkX grid does, and else several."""
    # In a tuple, NumPy's integers are spelled with their type, so both spellings are tried.
    spellings = [str(given), str(plain(given))]
    known = graph.directory.find([*spellings, *given]).max(axis=1) >= 0
    if not known[:2].any():
        return list(given)
    if known[2:].all():
        raise InputError(
            f"the {role} {given} is a vertex of {graph.name}, and so is each id in it; "
            f"pass [{given}] for that vertex, or {list(given)} for those ids"
        )
    return [spellings[known.argmax()]]
