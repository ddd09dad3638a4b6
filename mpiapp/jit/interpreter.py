"""Kernels as plain Python, for a debugger: what `NUMBA_DISABLE_JIT=1` runs.

Kernels rely on Numba's arithmetic, which is neither Python's nor NumPy's. So a kernel's own code is run, but
its arguments and globals are replaced by stand-ins that compute as Numba does.
"""

import functools
import itertools
import operator
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np

from mpiapp.jit import intrinsics


class Signed(int):
    """A signed integer. Arithmetic widens to 64 bits, and wraps around there."""


class Unsigned(int):
    """The same without a sign. With a signed operand, or a literal one, the result is signed."""


class Boolean(int):
    """A truth value. It is a signed 0 or 1, except that `~` negates it and `&`, `|` and `^` keep it one."""


def _cast(dtype: Any, value: Any) -> int:
    """`value` as an integer type of NumPy holds it: only the low bits are kept."""
    size = 1 << 8 * (dtype := np.dtype(dtype)).itemsize
    if dtype.kind == "u":
        return Unsigned(int(value) % size)
    return Signed((int(value) + size // 2) % size - size // 2)


_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
_BITWISE = ("and", "or", "xor", "invert")
_ARITHMETIC = ("add", "sub", "mul", "floordiv", "mod", "pow", "lshift", "rshift", "neg", "abs")


def _apply(name: str, *operands: Any) -> Any:
    """The operator, `min` or `max` of that name, with the type that Numba gives its result."""
    operation: Any = {"min": min, "max": max}.get(name) or getattr(operator, f"__{name}__")
    if any(isinstance(operand, float) for operand in operands):
        return operation(*map(float, operands))
    result = operation(*map(int, operands))
    kinds = set(map(type, operands[:1] if name.endswith("shift") else operands))
    if name in _COMPARISONS or (name in _BITWISE and kinds <= {Boolean, bool}):
        return Boolean(result & 1)
    return _cast(np.uint64 if kinds == {Unsigned} else np.int64, result)


for _kind, _name in itertools.product((Signed, Unsigned, Boolean), _COMPARISONS + _BITWISE + _ARITHMETIC):
    setattr(_kind, f"__{_name}__", lambda *operands, name=_name: _apply(name, *operands))
    setattr(_kind, f"__r{_name}__", lambda right, left, name=_name: _apply(name, left, right))


class View:
    """An array, or one record of it, whose fields are attributes. A store keeps the bits that fit."""

    def __init__(self, viewed: Any) -> None:
        vars(self)["_viewed"] = viewed

    def __repr__(self) -> str:
        return repr(self._viewed)

    def __len__(self) -> int:
        return len(self._viewed)

    def __getitem__(self, index: Any) -> Any:
        return _stand_in(self._viewed[index])

    def __getattr__(self, name: str) -> Any:
        return self[name] if name in (self._viewed.dtype.names or ()) else getattr(self._viewed, name)

    def __setitem__(self, index: Any, value: Any) -> None:
        dtype, value = self._viewed[index].dtype, _plain(value)
        self._viewed[index] = _cast(dtype, value) if dtype.kind in "iu" and np.isscalar(value) else value

    __setattr__ = __setitem__


def _map_tuple(convert: Callable[[Any], Any], values: tuple[Any, ...]) -> Any:
    return getattr(values, "_make", tuple)(map(convert, values))


def _stand_in(value: Any) -> Any:
    """What a kernel sees in place of an argument, a global or an element of an array."""
    if isinstance(value, np.ndarray | np.void):
        return View(value)
    if isinstance(value, np.integer) or type(value) is int:
        return Unsigned(value) if isinstance(value, np.unsignedinteger) or value >= 2**63 else Signed(value)
    if isinstance(value, np.bool_ | bool):
        return Boolean(value)
    if isinstance(value, np.floating):
        return float(value)
    if isinstance(value, tuple):
        return _map_tuple(_stand_in, value)
    if isinstance(value, type) and issubclass(value, np.integer):
        return functools.partial(_cast, value)
    return _OPERATIONS.get(value, value) if callable(value) else value


def _plain(value: Any) -> Any:
    """The inverse of `_stand_in`, for what a kernel stores or returns."""
    if isinstance(value, tuple):
        return _map_tuple(_plain, value)
    if isinstance(value, View):
        return value._viewed
    if isinstance(value, Boolean):
        return bool(value)
    return int(value) if isinstance(value, Signed | Unsigned) else value


#: What a kernel calls in place of each intrinsic, and of each other kernel.
_OPERATIONS: dict[Any, Any] = {
    intrinsics.prefetch: lambda array, index: None,
    intrinsics.copy_run: lambda target, to, source, start, count: np.copyto(
        _plain(target)[to : to + count], _plain(source)[start : start + count]
    ),
    intrinsics.popcount: lambda word: Signed(_cast(np.uint64, word).bit_count()),
    intrinsics.trailing_zeros: lambda word: Signed(_cast(np.uint64, ~word & (word - 1)).bit_count()),
    intrinsics.load_word: lambda text, at: Unsigned(int.from_bytes(_plain(text)[at : at + 8], "little")),
}
_BUILTINS = {
    "len": lambda sized: Signed(len(sized)),
    "min": functools.partial(_apply, "min"),
    "max": functools.partial(_apply, "max"),
    "range": lambda *ends: map(Unsigned if {*map(type, ends)} == {Unsigned} else Signed, range(*ends)),
}


def interpret(function: Any) -> Any:
    """`function` with Numba's arithmetic. As in Numba, its globals are fixed at its first call."""

    @functools.cache
    def rebound() -> Any:
        names = _BUILTINS | {name: _stand_in(value) for name, value in function.__globals__.items()}
        return FunctionType(function.__code__, names, None, function.__defaults__, function.__closure__)

    @functools.wraps(function)
    def call(*arguments: Any, **named: Any) -> Any:
        return _plain(rebound()(*_stand_in(arguments), **{k: _stand_in(v) for k, v in named.items()}))

    _OPERATIONS[call] = lambda *arguments, **named: rebound()(*arguments, **named)
    return call
