"""Kernels give right answers whichever of Numba's private interfaces is broken."""

import errno
import importlib
import os
import pkgutil
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest
from numba.core import event, serialize
from numba.core.compiler import CompileResult
from numba.core.dispatcher import Dispatcher

import mpiapp
from mpiapp.jit import cache, internals, kernel


def total(values):
    result = 0
    for value in values:
        result += value
    return result


def compiles():
    """Whether a new kernel is compiled, and not loaded. Either way it must be right."""
    with event.install_recorder("numba:compile") as compiler:
        assert kernel(total)(np.arange(5)) == 10
    return bool(compiler.buffer)


def fail(*arguments, **options):
    raise OSError(errno.ESTALE, os.strerror(errno.ESTALE))


def import_unless_ours(name, importer=None, *arguments, real=__import__, **options):
    if importer is vars(internals):
        raise ModuleNotFoundError(name)
    return real(name, importer, *arguments, **options)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "cache_folder", lambda: tmp_path)
    return tmp_path


class Without:
    """An object as our code would see it if a new Numba had renamed one attribute, at any depth."""

    def __init__(self, real, name):
        vars(self).update(real=real, name=name)

    def __getattr__(self, name):
        if name == self.name:
            raise AttributeError(name)
        found = getattr(self.real, name)
        return Without(found, self.name) if name in ("targetctx", "codegen") else found

    def __setattr__(self, name, value):
        setattr(self.real, name, value)

    def __call__(self):
        return Without(self.real(), self.name)


@pytest.mark.parametrize("name", ["nothing", "_cache", "compile", "targetctx", "codegen", "magic_tuple"])
def test_a_missing_attribute_of_the_dispatcher(name, folder):
    dispatcher = numba.njit(total)
    internals.attach_cache(Without(dispatcher, name), total)
    assert dispatcher(np.arange(5)) == 10
    assert any(folder.iterdir()) == (name == "nothing")


@pytest.mark.parametrize(
    "damage",
    [
        lambda patch: patch.setattr("builtins.__import__", import_unless_ours),
        lambda patch: patch.setattr(CompileResult, "_rebuild", fail),
        lambda patch: patch.setattr(CompileResult, "_rebuild", lambda *arguments: "something else"),
        lambda patch: patch.delattr(CompileResult, "_rebuild"),
        lambda patch: patch.setattr(internals, "SimpleNamespace", lambda **methods: object()),
    ],
    ids=["import", "failing", "another result", "missing", "another protocol"],
)
def test_a_failure_to_load(damage, monkeypatch):
    assert [compiles(), compiles()] == [True, False]
    damage(monkeypatch)
    assert compiles()


@pytest.mark.parametrize(("owner", "name"), [(CompileResult, "_reduce"), (serialize, "dumps")])
def test_a_failure_to_save(owner, name, monkeypatch, folder):
    monkeypatch.delattr(owner, name)
    assert compiles()
    assert not any(folder.iterdir())


def test_a_lock_that_cannot_be_removed(monkeypatch):
    monkeypatch.setattr(Path, "unlink", fail)
    assert [compiles(), compiles()] == [True, False]


def test_a_kernels_own_error_is_not_hidden():
    with pytest.raises(numba.TypingError):
        kernel(total)(1.5)


def test_without_the_option_that_drops_reference_counts(folder):
    program = """
import numba.core.cpu, numpy
numba.core.cpu.CPUTargetOptions = object
from mpiapp.jit import internals
from mpiapp.shards import hashing
hashes = numpy.ones(1, "u8")
hashing._hash_integers(numpy.zeros(1, "i8"), hashes)
print(internals.PRIVATE_OPTIONS, hashes, len(hashing._hash_integers._cache_hits))
"""
    environment = os.environ | {"MPIAPP_CACHE": str(folder)}
    for hits in (0, 1):
        printed = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
        assert printed == f"{{}} [0] {hits}\n"


def test_no_compiled_function_calls_a_kernel():
    """The cache keeps too little of a kernel to compile it into another."""
    compiled = [
        value
        for module in pkgutil.walk_packages(mpiapp.__path__, "mpiapp.")
        if not module.name.endswith("__main__")
        for value in vars(importlib.import_module(module.name)).values()
        if isinstance(value, Dispatcher)
    ]
    kernels = {id(function) for function in compiled if not function.targetoptions.get("forceinline")}
    calls = [
        (function.__name__, name)
        for function in compiled
        for name in function.py_func.__code__.co_names
        if id(function.py_func.__globals__.get(name)) in kernels
    ]
    assert kernels and not calls
