"""A result while it is still spread over the ranks."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import h5py
import numpy as np

from mpiapp.bsp import Route, World
from mpiapp.disk.files import check_output, replacing
from mpiapp.disk.hdf5 import new_hdf5
from mpiapp.errors import InputError
from mpiapp.results.checksums import reserve_checksums, write_checksums
from mpiapp.results.stored import FORMAT, FORMAT_VERSION
from mpiapp.results.tables import write_tables
from mpiapp.shards import ids as id_columns
from mpiapp.shards.answer import Table


@dataclass(repr=False)
class Result:
    """`summary` and `run` are the same on every rank. The methods are collective."""

    world: World
    #: The command that made it.
    kind: str
    summary: dict[str, Any]
    run: dict[str, Any]
    #: This rank's rows of each table.
    tables: dict[str, Table]
    #: Gives what goes in /input. It is asked only when needed, since the fingerprint takes a pass.
    identity: Callable[[], dict[str, Any]]
    #: Files that `save` may not replace.
    protected: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        """An answer's "cut/" holds datasets that are in no table. Each is one, as in a stored result."""
        for group in [name for name in self.tables if name.endswith("/")]:
            self.tables |= {group + name: {"id": ids} for name, ids in self.tables.pop(group).items()}

    def gather(self, table: str = "vertices", limit: int | None = None) -> dict[str, np.ndarray] | None:
        """On rank 0 the table (or its first rows) by column, with text as `str` objects; else None."""
        if table not in self.tables:
            raise InputError(f"there is no table {table!r}; there are {', '.join(self.tables)}")
        gathered = {}
        for name, column in self.tables[table].items():
            if limit is not None:
                column = column[: max(0, limit - self.world.exscan(len(column)))]
            column = id_columns.send(Route(self.world, np.zeros(len(column), np.uint8)), column)
            gathered[name] = np.array(column.to_pylist(), object) if id_columns.is_text(column) else column
        return gathered if self.world.is_root else None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the HDF5 file. It appears whole or not at all."""
        started, identity = time.perf_counter(), self.identity()
        self.world.on_root(lambda: check_output(path, self.protected))

        def run_so_far() -> dict[str, Any]:
            seconds = dict(self.run["seconds"])
            for phase in ("write", "total"):
                seconds[phase] += time.perf_counter() - started
            flat = {name: value for name, value in self.run.items() if name != "seconds"}
            return flat | {f"seconds_{phase}": value for phase, value in seconds.items()}

        checksums: list[np.ndarray] = []

        @contextmanager
        def create() -> Iterator[h5py.File]:
            root = {"format": FORMAT, "format_version": FORMAT_VERSION, "kind": self.kind, **self.summary}
            with replacing(path) as temporary:
                # Older formats end at 4,096 terminals or input files, and h5dump 1.10 cannot read newer.
                with new_hdf5(temporary, libver=("v108", "v110")) as file:
                    yield file
                    for group, values in (("/", root), ("input", identity), ("run", run_so_far())):
                        file.require_group(group).attrs.update({k: _storable(v) for k, v in values.items()})
                    room = reserve_checksums(file, checksums)
                write_checksums(temporary, room, checksums)

        write_tables(self.world, self._groups(), create, checksums)

    def _groups(self) -> dict[str, Table]:
        """The tables as an answer has them: one that lies within another is a lone dataset of its group."""
        groups: dict[str, Table] = {}
        for name, table in self.tables.items():
            parent, _, leaf = name.rpartition("/")
            if parent in self.tables:
                groups.setdefault(f"{parent}/", {})[leaf] = table["id"]
            else:
                groups[name] = table
        return groups

    def __repr__(self) -> str:
        return f"<mpiapp {self.kind} result: {self.summary}>"


def _storable(value: Any) -> Any:
    """Text as its bytes, which in a file's name need not be UTF-8. h5py reads them back as the same `str`."""
    texts = value if isinstance(value, list | tuple) else [value]
    if not texts or not all(isinstance(text, str) for text in texts):
        return value
    encoded = [text.encode(errors="surrogateescape") for text in texts]
    return np.array(encoded, h5py.string_dtype()).reshape(np.shape(value))
