"""A result while it is still spread over the ranks."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import h5py
import numpy as np

from mpiapp.bsp import World
from mpiapp.disk.files import check_output, replacing
from mpiapp.disk.hdf5 import new_hdf5
from mpiapp.errors import InputError
from mpiapp.frames import as_arrow_table, as_data_frame
from mpiapp.results.checksums import reserve_checksums, write_checksums
from mpiapp.results.display import SHOWN_ROWS, as_html, main_table
from mpiapp.results.stored import FORMAT, FORMAT_VERSION
from mpiapp.results.tables import write_tables
from mpiapp.shards import ids as id_columns
from mpiapp.shards.answer import Table
from mpiapp.shards.tables import gathered, with_nodes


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
    #: The graph's own `nodes`, which `gather` gives in place of their ids.
    nodes: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        """An answer's "cut/" holds datasets that are in no table. Each is one, as in a stored result."""
        for group in [name for name in self.tables if name.endswith("/")]:
            self.tables |= {group + name: {"id": ids} for name, ids in self.tables.pop(group).items()}

    def table_names(self) -> list[str]:
        return sorted(self.tables)

    def gather(self, table: str = "vertices", limit: int | None = None) -> dict[str, np.ndarray] | None:
        """On rank 0 the table (or its first rows) by column, with text as `str` objects; else None."""
        columns = with_nodes(self.world, self._gathered(table, limit), self.nodes)
        columns = {
            n: np.array(c.to_pylist(), object) if id_columns.is_text(c) else c for n, c in columns.items()
        }
        return columns if self.world.is_root else None

    def __getitem__(self, table: str) -> dict[str, np.ndarray] | None:
        return self.gather(table)

    def __iter__(self) -> Iterator[str]:
        return iter(self.table_names())

    def to_pandas(self, table: str = "vertices") -> Any:
        """On rank 0 the table as a data frame; else None."""
        columns = with_nodes(self.world, self._gathered(table), self.nodes)
        return as_data_frame(columns) if self.world.is_root else None

    def to_arrow(self, table: str = "vertices") -> Any:
        """On rank 0 the table as Arrow's, in which ids are integers or text; else None."""
        columns = self._gathered(table)
        return as_arrow_table(columns) if self.world.is_root else None

    def _gathered(self, table: str, limit: int | None = None) -> Table:
        if not isinstance(table, str) or table not in self.tables:
            is_column = str(table) in self.tables["vertices"]
            hint = f"; that is a column, as in result['vertices'][{table!r}]" if is_column else ""
            raise InputError(f"there is no table {table!r}; there are {', '.join(self.tables)}{hint}")
        return gathered(self.world, self.tables[table], limit)

    def _repr_html_(self) -> str:
        """Not collective, so with several ranks it shows this rank's rows."""
        rows = {name: max(map(len, self.tables[name].values()), default=0) for name in self.table_names()}
        first = {
            name: id_columns.to_list(c[:SHOWN_ROWS]) for name, c in self.tables[main_table(rows)].items()
        }
        where = f" on rank {self.world.rank}" * (self.world.size > 1)
        return as_html(self.kind, self.summary, self.run, rows, first, where)

    def own_part(self) -> "Result":
        """This rank's rows as a lone rank's result, which can be sent to another process."""
        return replace(self, world=World(), identity=self.identity().copy, nodes={})

    def __getstate__(self) -> dict[str, Any]:
        """A function of the shards cannot be pickled. Several ranks refuse anyway, and must not wait here."""
        return vars(self) | ({"identity": self.identity().copy} if self.world.size == 1 else {})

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
