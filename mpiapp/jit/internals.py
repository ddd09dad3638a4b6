"""Every use of Numba's private interfaces. If one of them fails, kernels are compiled without a cache.

pyproject.toml caps Numba at the version that this module was tested with. Private modules are imported where
they are used, so that a missing one is a failure like any other.
"""

import pickle
from collections.abc import Callable
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

from mpiapp.budget import loading_code
from mpiapp.jit.cache import KernelCache

#: Kernels never allocate, so they need no reference counts, which would cost an atomic operation for every
#: array passed to a helper. Without this option they are slower, but still right.
PRIVATE_OPTIONS: dict[str, bool] = {}
with suppress(ImportError):
    from numba.core.cpu import CPUTargetOptions

    if hasattr(CPUTargetOptions, "_nrt"):
        PRIVATE_OPTIONS["_nrt"] = False


def _only_names(bitcode: bytes) -> bytes:
    """A module that defines the same public names, and has no code.

    Numba keeps a kernel's bitcode to compile it into other kernels, which ours never are. Reading it would be
    half the time of loading. But Numba learns from it what the machine code defines.
    """
    from llvmlite.binding import Linkage, parse_assembly, parse_bitcode

    module = parse_bitcode(bitcode)
    values = [*module.functions, *module.global_variables]
    names = [v.name for v in values if not v.is_declaration and v.linkage != Linkage.internal]
    return parse_assembly("".join(f'@"{name}" = global i8 0\n' for name in names)).as_bitcode()


def attach_cache(dispatcher: Any, function: Callable[..., object]) -> None:
    """Have the dispatcher of `function` look on disk before it compiles, and save what it does compile."""

    def target(signature: Any) -> object:
        return tuple(signature), dispatcher.targetctx.codegen().magic_tuple(), PRIVATE_OPTIONS

    def load(signature: Any, context: Any) -> Any:
        from numba.core.compiler import CompileResult
        from numba.core.runtime import rtsys

        if not (code := cache.load_overload(target(signature))):
            return None
        # Numba's own cache would first fill the compiler's registries and build its runtime, in 0.2 s.
        # Loading needs no registry, and kernels that allocate nothing need no runtime.
        if b"NRT_" in code:
            rtsys.initialize(context)
        return CompileResult._rebuild(context, *pickle.loads(code))

    def save(signature: Any, compiled: Any) -> None:
        from numba.core.serialize import dumps

        if not compiled.library.has_dynamic_globals:
            (name, kind, (machine_code, bitcode)), *rest = compiled._reduce()
            library = name, kind, (machine_code, _only_names(bitcode))
            cache.save_overload(target(signature), dumps((library, *rest)))

    @loading_code()
    def compile_once(signature: Any) -> Any:
        with suppress(Exception), cache.first_in_line(target(signature)):
            return compile_or_load(signature)
        # Something failed. If it was the kernel itself, and not the cache, it now fails again in the open.
        dispatcher._cache = no_cache
        return compile_or_load(signature)

    with suppress(Exception):
        cache, no_cache, compile_or_load = KernelCache(function), dispatcher._cache, dispatcher.compile
        dispatcher.compile = compile_once
        dispatcher._cache = SimpleNamespace(load_overload=load, save_overload=save)
