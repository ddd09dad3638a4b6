"""The one way to declare a Numba kernel, and the few machine operations that Numba lacks."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
import numpy.ma  # Numba imports it at the first call, which ranks would make one after another

from mpiapp.jit.cache import KernelCache
from mpiapp.jit.intrinsics import load_word, popcount, prefetch, trailing_zeros

__all__ = ["i64", "inline", "kernel", "load_word", "popcount", "prefetch", "trailing_zeros", "u32", "u64"]

# Casts for kernels, where every integer is an `int` to the type checker. An unsigned index spares Numba's
# test for negative ones; mixing u64 with a signed integer gives a float.
i64: Any = np.int64
u32: Any = np.uint32
u64: Any = np.uint64

F = TypeVar("F", bound=Callable[..., object])

# Kernels never allocate: NumPy does that for them, with huge pages. So they need no reference counts,
# which would cost an atomic operation for every array passed to a helper.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def kernel(function: F) -> F:
    """Compile `function` on its first call and keep the code on disk. It may not allocate arrays."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    KernelCache(function).attach(dispatcher)
    return cast(F, dispatcher)


def inline(function: F) -> F:
    """A helper that only kernels call. It is compiled into each of them."""
    return cast(F, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))
