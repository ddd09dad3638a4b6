"""That a stored result has a result's form, before any value is proved. Nothing here is collective.

HDF5 can hold much that a reader of tables would pass over, and a proof must pass over nothing.
"""

import math
from collections.abc import Callable
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

import h5py

from mpiapp.cores.shard import DIRECTIONS
from mpiapp.edges.options import ReadOptions
from mpiapp.errors import InputError, VerificationError
from mpiapp.results.checksums import CHECKSUMS
from mpiapp.results.origin import STORED_OPTIONS
from mpiapp.results.stored import StoredResult

_PLAIN = (bool, int, float, str)


def _is_flag(value: Any) -> bool:
    return value in (False, True)


def _is_names(value: Any) -> bool:
    """Only a path may hold bytes that are not UTF-8."""
    return isinstance(value, list) and all(
        isinstance(name, str) and name.encode(errors="replace").decode() == name for name in value
    )


#: For each kind of result, the options that say what was asked, and the values that they may have.
_QUESTIONS: dict[str, dict[str, Callable[[Any], bool]]] = {
    "kcore": {
        "direction": lambda value: value in (None, *DIRECTIONS),
        **dict.fromkeys(("weighted", "onion", "order"), _is_flag),
    },
    "screen": {
        "rule": lambda value: value in (None, "neighbours"),
        "factor": lambda value: value is None or (isinstance(value, float) and 0 < value < math.inf),
        "weighted": lambda value: value is False,
    },
    "rings": {
        "top": lambda value: value is None or (type(value) is int and 1 <= value < 1 << 31),
        "weighted": _is_flag,
    },
    "densest": {"weighted": lambda value: value is False},
    "mincut": {
        "cut": lambda value: value in ("near-sink", "near-source"),
        **dict.fromkeys(("sources", "sinks"), _is_names),
        **dict.fromkeys(("flows", "undirected", "unit"), _is_flag),
        **dict.fromkeys(("vertex_cut", "paths", "critical"), lambda value: value in (None, True)),
    },
    "pairs": {
        "cut": lambda value: value in ("smaller", "near-sink", "near-source"),
        "pairs": lambda value: isinstance(value, str),
        **dict.fromkeys(("undirected", "unit"), _is_flag),
    },
    "globalcut": {"undirected": lambda value: value is True, "unit": _is_flag, "largest_component": _is_flag},
    "cuttree": {"undirected": lambda value: value is True, "unit": _is_flag},
    "match": {"weighted": _is_flag},
    "components": {
        "max_degree": lambda value: value is None or (type(value) is int and 0 <= value < 1 << 31),
        "weighted": lambda value: value is False,
    },
    "truss": {"weighted": lambda value: value is False},
}


def require_form(stored: StoredResult) -> None:
    """Raise VerificationError unless it is plain tables, plain values and one whole question."""
    if stored.kind not in _QUESTIONS:
        raise InputError(f"{stored.path}: results of kind {stored.kind!r} need a newer mpiapp")
    with stored.open() as file:
        _require_tables(file, {file.id})
    run = {name: value for name, value in stored.run.items() if name != "seconds"}
    run |= {f"seconds_{phase}": value for phase, value in stored.run["seconds"].items()}
    for group, values in (("", stored.summary), ("/input/", stored.input), ("/run/", run)):
        for name, value in values.items():
            if not all(isinstance(item, _PLAIN) for item in (value if isinstance(value, list) else [value])):
                raise VerificationError(f"{group}{name} is neither a number nor text")
    _require_question(stored.kind, stored.input)


def _require_tables(group: h5py.Group, seen: set[Any]) -> None:
    for name in group:
        path = f"{group.name.rstrip('/')}/{name}"
        item = group[name] if isinstance(group.get(name, getlink=True), h5py.HardLink) else None
        if item is None or item.id in seen:
            raise VerificationError(f"{path} is a link, and a result has none")
        seen.add(item.id)
        if isinstance(item, h5py.Group):
            if path not in ("/input", "/run"):
                _require_table(item)
            _require_tables(item, seen)
        elif path != f"/{CHECKSUMS}" and not _is_column(item):
            raise VerificationError(f"{path} is not a plain column of numbers or text")


def _require_table(group: h5py.Group) -> None:
    if list(group.attrs) != ["columns"]:
        raise VerificationError(
            f"{group.name} should have the one attribute `columns`, but has {list(group.attrs)}"
        )
    names = list(group.attrs["columns"])
    if not names or not _is_names(names) or len(set(names) & set(group)) != len(names):
        raise VerificationError(f"{group.name} lists the columns {names}, but holds {list(group)}")
    if nested := [name for name in names if not isinstance(group.get(name), h5py.Dataset)]:
        raise VerificationError(f"{group.name}/{nested[0]} is not a column")


def _is_column(item: Any) -> bool:
    if not isinstance(item, h5py.Dataset) or item.attrs or item.external or item.is_virtual:
        return False
    plain = (item.dtype.kind in "biuf" and item.dtype.isnative) or h5py.check_string_dtype(item.dtype)
    return bool(plain) and item.ndim == 1


def _require_question(kind: str, asked: dict[str, Any]) -> None:
    tests = {"fingerprint": lambda value: isinstance(value, str), **_QUESTIONS[kind]}
    hints = get_type_hints(ReadOptions)
    for name, test in tests.items():
        if name not in asked and not test(None):
            raise VerificationError(f"/input lacks `{name}`, which every {kind} result has")
    for name, value in asked.items():
        if name not in tests and name not in STORED_OPTIONS:
            raise VerificationError(f"/input has `{name}`, which is no option of {kind}")
        if not (tests[name](value) if name in tests else _fits(value, hints[name])):
            raise VerificationError(f"/input has {value!r} for `{name}`, which cannot be that")
    if kind == "screen" and ("rule" in asked) == ("factor" in asked):
        raise VerificationError("/input should have either `rule` or, for the limit rule, `factor`")


def _fits(value: Any, hint: Any) -> bool:
    """Whether an attribute can stand for an input option of this type."""
    if isinstance(hint, UnionType):
        return any(_fits(value, choice) for choice in get_args(hint))
    if get_origin(hint) is tuple:
        return _is_names(value)
    return _is_flag(value) if hint is bool else isinstance(value, hint)
