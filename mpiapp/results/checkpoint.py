"""The checkpoint file: HDF5, behind a header whose checksum covers every other byte.

The same state makes the same bytes, so an unchanged header shows that a run has added nothing.
"""

import json
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from mpiapp.bsp import World
from mpiapp.control import State
from mpiapp.disk import files
from mpiapp.disk.hdf5 import NewHdf5, new_hdf5, open_hdf5
from mpiapp.errors import InputError
from mpiapp.results.checksums import checksum_from
from mpiapp.results.tables import read_columns, write_tables

#: Version 2 adds state that a reader of version 1 would pass over, and so misread: layouts and auctions.
FORMAT_VERSION = 2
_MAGIC = b"mpiapp-checkpoint"
# The header holds the magic, the format's version, and the CRC-32 of all that follows.
_HEADER = struct.Struct("<17sII")


def _is_unchanged(path: Path, checksum: int | None) -> bool:
    """Whether the file is still the one that a run read or wrote. Not every file system has locks."""
    with suppress(OSError), open(path, "rb") as raw:
        return _HEADER.unpack(raw.read(_HEADER.size).ljust(_HEADER.size))[2] == checksum
    return False


def remove(path: Path, checksum: int) -> None:
    """Remove the checkpoint, unless another has taken its place. Not collective."""
    if _is_unchanged(path, checksum):
        files.remove(path)


def write_checkpoint(
    world: World, path: Path, identity: dict[str, Any], states: dict[str, State], stops: int
) -> int:
    """Replace the checkpoint with these stages' states, atomically, and return its checksum. Collective.

    `stops` is how many runs have ended at their time limit.
    """
    states, checksum = dict(sorted(states.items())), 0
    stages = {
        stage: {"values": state.values, "tables": {name: list(table) for name, table in state.tables.items()}}
        for stage, state in states.items()
    }
    tables = {
        f"stages/{stage}/{n}": table for stage, state in states.items() for n, table in state.tables.items()
    }

    spans: list[np.ndarray] = []

    @contextmanager
    def create() -> Iterator[NewHdf5]:
        nonlocal checksum
        with files.replacing(path) as temporary:
            with new_hdf5(temporary, userblock_size=512) as file:
                yield file
                file["contents"] = json.dumps({"identity": identity, "stages": stages, "stops": stops})
            with open(temporary, "r+b") as raw:
                checksum = checksum_from(raw, _HEADER.size, spans)
                raw.write(_HEADER.pack(_MAGIC, FORMAT_VERSION, checksum))

    write_tables(world, tables, create, spans)
    return world.broadcast(checksum)


def read_contents(path: Path) -> dict[str, Any] | None:
    """An intact checkpoint's `/contents`, and its `checksum`; None without a file. Not collective."""
    if not os.path.lexists(path):
        return None
    try:
        with open(path, "rb") as raw:
            magic, version, checksum = _HEADER.unpack(raw.read(_HEADER.size).ljust(_HEADER.size))
            if magic != _MAGIC or checksum != checksum_from(raw, _HEADER.size):
                raise InputError(f"{path} is a damaged checkpoint, or none at all; remove it to start afresh")
        if not 1 <= version <= FORMAT_VERSION:
            raise InputError(f"{path}: checkpoint format {version} needs a newer mpiapp; or remove the file")
        with open_hdf5(path) as file:
            return json.loads(file["contents"][()]) | {"checksum": checksum}
    except OSError as error:
        raise InputError(f"cannot read the checkpoint {path}: {error.strerror or error}") from None


def read_state(world: World, path: Path, checksum: int | None, stage: str, entry: dict[str, Any]) -> State:
    """This rank's slice of one of the `stages` of the checkpoint with this checksum. Collective."""
    if not world.on_root(lambda: _is_unchanged(path, checksum)):
        raise InputError(f"the checkpoint {path} was replaced or removed during this run")
    names = {(t, c): f"stages/{stage}/{t}/{c}" for t, columns in entry["tables"].items() for c in columns}
    read = read_columns(world, path, list(names.values()))
    return State(
        entry["values"], {t: {c: read[names[t, c]] for c in cs} for t, cs in entry["tables"].items()}
    )
