"""Where a stored result's graph came from, and how to read it again."""

import os
from collections.abc import Iterable
from dataclasses import fields
from typing import Any

from mpiapp.edges.options import ReadOptions
from mpiapp.files import extension
from mpiapp.results.stored import StoredResult

#: Input options that say how a file is laid out, and not which graph is meant.
_LAYOUT = "format encoding header delimiter from_column to_column weight_column type_column"


def named_files(stored: StoredResult, attribute: str) -> list[str]:
    """The files that an attribute of /run names, if all are still there: as named, or beside the result."""
    names = stored.run.get(attribute) or []
    names = [names] if isinstance(names, str) else names
    beside = [os.path.join(os.path.dirname(stored.path), os.path.basename(name)) for name in names]
    return next((paths for paths in (names, beside) if all(map(os.path.isfile, paths))), [])


def earlier_options(stored: StoredResult, files: Iterable[str]) -> dict[str, Any]:
    """The run's input options. Those of a layout do not pass to files with another extension."""
    names = {option.name for option in fields(ReadOptions)}
    ours, theirs = (set(map(extension, paths)) - {""} for paths in (files, stored.run.get("files", ())))
    if ours and theirs and ours.isdisjoint(theirs):
        names -= set(_LAYOUT.split())
    return {name: value for name, value in stored.input.items() if name in names}
