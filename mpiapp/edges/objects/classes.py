"""Knowing a library's objects without importing it."""

from typing import Any


def is_a(source: Any, library: str, name: str) -> bool:
    return (library, name) in (
        (kind.__module__.split(".")[0], kind.__name__) for kind in type(source).__mro__
    )
