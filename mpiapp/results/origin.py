"""Where a stored result's graph came from, and how to read it again."""

import os
from collections.abc import Iterable
from dataclasses import fields
from typing import Any

from mpiapp.disk.files import extension
from mpiapp.edges.options import ReadOptions
from mpiapp.results.stored import StoredResult

#: Input options that say how a file is laid out, and not which graph is meant.
_LAYOUT = "format member encoding header delimiter from_column to_column weight_column type_column"
#: Input options that leave a file's meaning as it is, or that name another file. /input holds none of them.
_NOT_STORED = "load parts records vertices weights"
#: Files with these extensions have no columns, so they can only be copies that were filtered already.
_NO_TABLES = {".h5", ".hdf5", ".mtx", ".max", ".dimacs", ".gr", ".graph", ".metis"}
STORED_OPTIONS = {option.name for option in fields(ReadOptions)} - set(_NOT_STORED.split())


def run_paths(stored: StoredResult, attribute: str) -> list[str]:
    """The paths that an attribute of /run holds."""
    value = stored.run.get(attribute)
    names = value if isinstance(value, list) else [value]
    return [name for name in names if name and isinstance(name, str)]


def named_files(stored: StoredResult, attribute: str) -> list[str]:
    """The files that an attribute of /run names, if all are still there: as named, or beside the result."""
    names = run_paths(stored, attribute)
    beside = [os.path.join(os.path.dirname(stored.path), os.path.basename(name)) for name in names]
    return next((paths for paths in (names, beside) if all(map(os.path.isfile, paths))), [])


def earlier_options(stored: StoredResult, files: Iterable[str]) -> dict[str, Any]:
    """The run's input options. Those of a layout do not pass to files with another extension."""
    names = set(STORED_OPTIONS)
    ours, theirs = (set(map(extension, paths)) - {""} for paths in (files, run_paths(stored, "files")))
    if ours and theirs and ours.isdisjoint(theirs):
        names -= set(_LAYOUT.split())
    if ours and ours <= _NO_TABLES and ours != theirs:
        names -= {"where"}
    return {name: value for name, value in stored.input.items() if name in names}


def misread(stored: StoredResult, now: str) -> str:
    """What to say where an old result does not fit an input that is `now` read so."""
    return (
        f"Release 0.1.0 wrote {stored.path}, and may have misread this input; if so, solve again. "
        f"The input is now {now}"
    )
