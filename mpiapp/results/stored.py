"""Reading a result file. This needs neither MPI nor Numba."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import h5py
import numpy as np

from mpiapp.errors import InputError

FORMAT, FORMAT_VERSION = "mpiapp-result", 1


def _plain(attributes: Any) -> dict[str, Any]:
    return {k: v.tolist() if isinstance(v, np.ndarray | np.generic) else v for k, v in attributes.items()}


class StoredResult:
    """The small parts are read at once, and tables when they are asked for."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.fspath(path)
        if not os.path.isfile(path):
            raise InputError(f"{self.path}: there is no such file")
        with self.open() as file:
            summary = _plain(file.attrs)
            if summary.pop("format", None) != FORMAT:
                raise InputError(f"{self.path}: this is not an mpiapp result")
            if (version := summary.pop("format_version")) != FORMAT_VERSION:
                raise InputError(f"{self.path}: result format {version} needs a newer mpiapp")
            #: The command that made it.
            self.kind: str = summary.pop("kind")
            self.summary = summary
            self.input, self.run = _plain(file["input"].attrs), _plain(file["run"].attrs)
            self.run["seconds"] = {
                name.removeprefix("seconds_"): self.run.pop(name)
                for name in list(self.run)
                if name.startswith("seconds_")
            }
            #: The columns of each table, and the length of every dataset.
            self.tables: dict[str, list[str]] = {}
            self.lengths: dict[str, int] = {}
            file.visititems(self._note)

    def _note(self, name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset):
            self.lengths[name] = len(item)
        elif "columns" in item.attrs:
            self.tables[name] = list(item.attrs["columns"])

    @contextmanager
    def open(self) -> Iterator[h5py.File]:
        """The file, with any damage that shows while it is open turned into InputError."""
        try:
            with h5py.File(self.path, "r", locking=False) as file:
                yield file
        except (OSError, KeyError, RuntimeError, UnicodeError) as error:
            raise InputError(f"{self.path}: this is not a whole mpiapp result ({error})") from None

    def column(self, name: str, rows: slice = slice(None)) -> np.ndarray:
        """One dataset, such as "cut/vertices". Text comes as `str` objects."""
        with self.open() as file:
            dataset = file[name]
            return (dataset.asstr() if h5py.check_string_dtype(dataset.dtype) else dataset)[rows]

    def gather(self, table: str = "vertices", rows: slice = slice(None)) -> dict[str, np.ndarray]:
        """A table, by column."""
        if table not in self.tables:
            raise InputError(f"{self.path} has no table {table!r}; it has {', '.join(self.tables)}")
        return {name: self.column(f"{table}/{name}", rows) for name in self.tables[table]}

    __getitem__ = gather

    def __repr__(self) -> str:
        return f"<mpiapp {self.kind} result in {self.path}: {self.summary}>"


def load_result(path: str | os.PathLike[str]) -> StoredResult:
    """Open a result file. No MPI is needed."""
    return StoredResult(path)
