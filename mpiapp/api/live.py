"""Letting what reads a stored result take one that is still in memory."""

import functools
import inspect
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar, runtime_checkable

from mpiapp.api.options import PathLike
from mpiapp.errors import MpiappError

P = ParamSpec("P")
T = TypeVar("T")


@runtime_checkable
class LiveResult(Protocol):
    """A `Result`. Importing that class would load Numba for a stored result too."""

    world: Any

    def save(self, path: PathLike) -> None: ...


@contextmanager
def saved_for_now(result: LiveResult) -> Iterator[str]:
    """The path of a temporary file, which only rank 0 need see, and which no error names. Collective."""
    with tempfile.TemporaryDirectory() as folder:
        result.save(path := result.world.broadcast(os.path.join(folder, "result.h5")))
        try:
            yield path
        except MpiappError as error:
            error.args = (str(error).replace(path, "the result"),)
            raise


def takes_live(view: Callable[Concatenate[Any, P], T]) -> Callable[Concatenate[LiveResult | PathLike, P], T]:
    """For a live result the view is collective: rank 0 runs it on a temporary file, and all get its value."""

    @functools.wraps(view)
    def call(result: Any, *arguments: Any, **options: Any) -> Any:
        if not isinstance(result, LiveResult):
            return view(result, *arguments, **options)
        with saved_for_now(result) as path:
            return result.world.on_root(lambda: view(path, *arguments, **options))

    signature = inspect.signature(view)
    first, *others = signature.parameters.values()
    wider = signature.replace(parameters=[first.replace(annotation=LiveResult | PathLike), *others])
    call.__signature__ = wider  # type: ignore[attr-defined]
    return call
