"""A caller's nodes, which may be any hashable objects, as ids. One that is not its own id is noted.

`nodes` is as in `EdgeStream`: results use it to give the objects back.
"""

from collections.abc import Callable, Iterable
from datetime import date, time, timedelta
from numbers import Number
from types import NoneType
from typing import Any
from uuid import UUID

import numpy as np

from mpiapp.bsp import World
from mpiapp.edges.chunks import Chunk, Ids
from mpiapp.edges.columns import Rows
from mpiapp.edges.columns.ids import as_integers, to_ids
from mpiapp.errors import InputError

_INTEGERS = int, np.integer
#: What Arrow has a type for, in a column of objects.
_VALUES = str, bytes, Number, NoneType, date, time, timedelta, UUID, list, set, dict, np.generic, np.ndarray
#: The classes of pandas' empty cells, by name, since pandas need not be installed.
_EMPTY = "NAType", "NaTType"


def from_objects(values: list) -> np.ndarray:
    if set(map(type, values)) <= {int} and max(map(abs, values), default=0) < 2**63:
        return np.array(values, np.int64)
    return np.fromiter(values, object, len(values))


def node_ids(names: list, kind: str, name: str, where: Callable[[int], str], nodes: dict[str, Any]) -> Ids:
    """Of distinct nodes. Those that are neither integers nor text, such as tuples, are spelled by `str`."""
    column = from_objects(names)
    if column.dtype != object:
        return column
    column = from_objects([_spelled(node) for node in names])
    ids = Rows({0: column}, where).read(0, to_ids, kind)
    integers = None if isinstance(ids, np.ndarray) or kind == "text" else as_integers(ids)
    spellings, first = (ids if integers is None else integers).tolist(), dict[Any, int]()
    for place, spelling in enumerate(spellings):
        if (earlier := first.setdefault(spelling, place)) != place:
            raise InputError(f"{name}: the vertices {names[earlier]!r} and {names[place]!r} have the same id")
    # An option that names the kind of the ids asks for that kind.
    for spelled in (spellings, ids.tolist())[: 1 + (integers is not None)] if kind == "auto" else ():
        nodes |= {str(one): node for one, node in zip(spelled, names, strict=True) if not _is_own(one, node)}
    return ids


def _spelled(node: Any) -> Any:
    if (
        node is None
        or type(node).__name__ in _EMPTY
        or (isinstance(node, float | np.floating) and node != node)
    ):
        return None
    return int(node) if isinstance(node, _INTEGERS) else str(node)


def _is_own(spelling: int | str, node: Any) -> bool:
    return isinstance(node, str if isinstance(spelling, str) else _INTEGERS) and spelling == node


def has_nodes(column: Any) -> bool:
    """Whether a column holds what Arrow would not keep: objects, or integers among text or past 64 bits."""
    if not isinstance(column, np.ndarray) or column.dtype != object:
        return False
    if (kinds := set(map(type, column))) == {int}:
        return max(map(abs, column)) >= 2**63
    return {int, str} <= kinds or not all(issubclass(k, _VALUES) or k.__name__ in _EMPTY for k in kinds)


def spell_nodes(column: np.ndarray, nodes: dict[str, Any]) -> np.ndarray:
    """A column that `has_nodes`, as text."""
    cells = np.fromiter((None if (one := _spelled(node)) is None else str(one) for node in column), object)
    nodes |= {cell: node for cell, node in zip(cells, column, strict=True) if cell and cell is not node}
    return cells


def note_integers(world: World, chunks: Iterable[Chunk], nodes: dict[str, Any]) -> None:
    """Beside other nodes, in another column or part, plain integers become text too. Collective."""
    for chunk in chunks if world.any(bool(nodes)) else ():
        for ids in (getattr(chunk, name) for name in chunk.id_fields):
            for one in np.unique(ids).tolist() if isinstance(ids, np.ndarray) else ():
                nodes.setdefault(str(one), one)
