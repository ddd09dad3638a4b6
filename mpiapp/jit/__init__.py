"""The one way to declare a Numba kernel, and the few machine operations that Numba lacks."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
import numpy.ma  # Numba imports it at the first call, which ranks would make one after another

from mpiapp.jit.internals import PRIVATE_OPTIONS, attach_cache
from mpiapp.jit.intrinsics import copy_run, load_word, popcount, prefetch, trailing_zeros

__all__ = [
    "copy_run",
    "i64",
    "inline",
    "kernel",
    "load_word",
    "popcount",
    "prefetch",
    "trailing_zeros",
    "u32",
    "u64",
]

# Casts for kernels, where every integer is an `int` to the type checker. An unsigned index spares Numba's
# test for negative ones; mixing u64 with a signed integer gives a float.
i64: Any = np.int64
u32: Any = np.uint32
u64: Any = np.uint64

F = TypeVar("F", bound=Callable[..., object])


def _compile(function: Any, **options: bool) -> Any:
    if numba.config.DISABLE_JIT:
        from mpiapp.jit.interpreter import interpret

        return interpret(function)
    return numba.njit(error_model="numpy", no_cfunc_wrapper=True, **PRIVATE_OPTIONS, **options)(function)


def kernel(function: F) -> F:
    """Compile `function` on its first call and keep the code on disk. It may not allocate arrays."""
    dispatcher = _compile(function)
    attach_cache(dispatcher, function)
    return cast(F, dispatcher)


def inline(function: F) -> F:
    """A helper that only kernels call. It is compiled into each of them."""
    return cast(F, _compile(function, forceinline=True, no_cpython_wrapper=True))
