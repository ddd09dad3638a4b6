"""Reading a result file. This needs neither MPI nor Numba."""

import os
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import h5py
import numpy as np

from mpiapp.disk.hdf5 import open_hdf5
from mpiapp.errors import InputError, VerificationError
from mpiapp.frames import as_arrow_table, as_data_frame
from mpiapp.results.checksums import CHANGED, CHECKSUMS, CheckedFile, read_checksums
from mpiapp.results.display import SHOWN_ROWS, as_html, main_table

FORMAT, FORMAT_VERSION = "mpiapp-result", 1
#: Rows that a scan holds at a time.
BLOCK_ROWS = 1 << 18
#: A file of up to this many bytes is checked whole when it is opened; a larger one, as it is read.
_CHECKED_AT_ONCE = 1 << 25

#: A run of rows, or any rows in any order.
Rows = slice | Sequence[int] | np.ndarray


def _plain(attributes: Any) -> dict[str, Any]:
    return {k: v.tolist() if isinstance(v, np.ndarray | np.generic) else v for k, v in attributes.items()}


def _read(dataset: h5py.Dataset, rows: Rows) -> np.ndarray:
    source = dataset.asstr("utf-8") if h5py.check_string_dtype(dataset.dtype) else dataset
    if isinstance(rows, slice):
        return source[rows]
    wanted, places = np.unique(np.asarray(rows, np.int64), return_inverse=True)
    parts = [source[:0]]
    for run in np.split(wanted, np.flatnonzero(np.diff(wanted >> 10)) + 1) if len(wanted) else ():
        # Runs of rows are read as slices, since h5py takes quadratic time over a list.
        parts.append(source[run[0] : run[-1] + 1][run - run[0]])
    return np.concatenate(parts)[places]


def as_column(block: np.ndarray, path: str | os.PathLike[str]) -> Any:
    """Rows as they were read from the file at `path`: numbers as they are, and text as an Arrow array."""
    if block.dtype.kind not in "SO":
        return block
    import pyarrow as pa

    try:
        return pa.array(block, pa.binary()).cast(pa.large_string())
    except pa.ArrowException as error:
        raise InputError(f"{path}: the file is damaged ({error})") from None


class StoredResult:
    """The small parts are read at once, and tables when they are asked for. Damage raises InputError.

    With `despite_damage`, the whole file is checked, and then read as it stands: `damage` tells the outcome.
    """

    def __init__(self, path: str | os.PathLike[str], *, despite_damage: bool = False) -> None:
        self.path = os.fspath(path)
        if not os.path.isfile(path):
            cause = "this is not a regular file" if os.path.exists(path) else "there is no such file"
            raise InputError(f"{self.path}: {cause}")
        self.damage: str | None = None
        self._checksums: np.ndarray | None = None
        with self._refusing(TypeError, ValueError):
            summed = self._check(at_once=despite_damage)
            if despite_damage:
                self._checksums = None
            elif self.damage:
                raise OSError(self.damage)
        try:
            with self._refusing(TypeError, ValueError), self.open() as file:
                self._read_small_parts(file)
        except InputError as error:
            if self.damage:
                raise VerificationError(f"{error}; {self.damage}") from None
            raise
        #: Whether release 0.1.0 wrote it. That one kept neither checksums nor how it read the input.
        self.is_old = not summed and "reading" not in self.run
        if not summed and not self.is_old:
            self.damage = f"{CHANGED}: /{CHECKSUMS} is missing"
            if not despite_damage:
                raise self._not_whole(self.damage)

    def _check(self, at_once: bool) -> bool:
        """Whether the file has checksums. They are found without reading text, which only they protect."""
        size = os.path.getsize(self.path)
        with open_hdf5(self.path) as file:
            if "format_version" in file.attrs and file.attrs.get_id("format_version").dtype.kind in "iu":
                version = np.max(file.attrs["format_version"])
                if version > FORMAT_VERSION and file.attrs.get("format") == FORMAT:
                    raise InputError(f"{self.path}: result format {version} needs a newer mpiapp")
            try:
                self._checksums = read_checksums(file, size)
                if self._checksums is not None and (at_once or size <= _CHECKED_AT_ONCE):
                    with CheckedFile(self.path, self._checksums) as source:
                        source.check_all()
            except OSError as error:
                self.damage = str(error)
        return self._checksums is not None or self.damage is not None

    def _read_small_parts(self, file: h5py.File) -> None:
        summary = _plain(file.attrs)
        if summary.pop("format", None) != FORMAT:
            raise InputError(f"{self.path}: this is not an mpiapp result")
        version, kind = summary.pop("format_version", None), summary.pop("kind", None)
        if type(version) is not int or version != FORMAT_VERSION or not isinstance(kind, str):
            raise self._not_whole(f"its format_version is {version!r}, and its kind {kind!r}")
        #: The command that made it.
        self.kind: str = kind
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
            if name != CHECKSUMS:
                self.lengths[name] = len(item) if item.shape else 0
        elif "columns" in item.attrs:
            self.tables[name] = list(item.attrs["columns"])

    def _not_whole(self, cause: object) -> InputError:
        return InputError(f"{self.path}: this is not a whole mpiapp result ({cause})")

    @contextmanager
    def _refusing(self, *errors: type[Exception]) -> Iterator[None]:
        """h5py has no exception of its own for a damaged file."""
        errors += (OSError, KeyError, RuntimeError, UnicodeError)
        try:
            yield
        except errors as error:
            raise self._not_whole(error) from None

    @contextmanager
    def open(self) -> Iterator[h5py.File]:
        """The file, with any damage that shows while it is open turned into InputError."""
        with self._refusing():
            source = self.path if self._checksums is None else CheckedFile(self.path, self._checksums)
            with open_hdf5(source) as file:
                yield file

    def table_names(self) -> list[str]:
        """The tables, and the datasets that are in none, such as "cut/vertices"."""
        held = {f"{table}/{name}" for table, names in self.tables.items() for name in names}
        return sorted([*self.tables, *(name for name in self.lengths if name not in held)])

    def datasets(self, table: str) -> dict[str, str]:
        """Where each column of a table is. A dataset that is in no table is one, with the column `id`."""
        if table in self.tables:
            return {name: f"{table}/{name}" for name in self.tables[table]}
        if table not in (names := self.table_names()):
            raise InputError(f"{self.path} has no table {table!r}; it has {', '.join(names)}")
        return {"id": table}

    def rows(self, table: str = "vertices") -> int:
        lengths = {self.lengths.get(name, -1) for name in self.datasets(table).values()}
        if len(lengths) != 1 or -1 in lengths:
            raise self._not_whole(f"/{table} lacks rows")
        return lengths.pop()

    def column(self, name: str, rows: Rows = slice(None)) -> np.ndarray:
        """One dataset, such as "cut/vertices". Text comes as `str` objects."""
        with self.open() as file:
            return _read(file[name], rows)

    def gather(self, table: str = "vertices", rows: Rows = slice(None)) -> dict[str, np.ndarray]:
        """A table, by column."""
        datasets = self.datasets(table)
        with self.open() as file:
            return {name: _read(file[dataset], rows) for name, dataset in datasets.items()}

    def blocks(
        self, table: str, *names: str, size: int | None = None
    ) -> Iterator[tuple[int, dict[str, np.ndarray]]]:
        """The first row and the columns (by default, all) of each block, with text as UTF-8 bytes.

        An empty table gives one empty block, so that its types are known.
        """
        datasets, count, size = self.datasets(table), self.rows(table), size or BLOCK_ROWS
        with self.open() as file:
            columns = {name: file[datasets[name]] for name in names or datasets}
            for start in range(0, max(count, 1), size):
                yield start, {name: column[start : start + size] for name, column in columns.items()}

    def id_spaces(self) -> list[range]:
        """The rows of /vertices that each id space has."""
        count = self.rows()
        if "side" not in self.tables["vertices"]:
            return [range(count)]
        with self.open() as file:
            left = bisect_left(file["vertices/side"], 1)
        return [range(left), range(left, count)]

    def stored_id(self, name: int | str) -> int | bytes | None:
        """An id as the file would hold it; None if it could hold no such id."""
        text = str(name).strip()
        with self.open() as file:
            if h5py.check_string_dtype(file["vertices/id"].dtype):
                return text.encode(errors="surrogateescape")
        return int(text) if re.fullmatch(r"0|-?[1-9][0-9]{0,18}", text) else None

    def search(self, dataset: str, name: int | str, rows: range) -> int | None:
        """The row with this id, by binary search of rows that are sorted."""
        if (key := self.stored_id(name)) is None:
            return None
        with self.open() as file:
            ids, plain = file[dataset], type(key)
            row = bisect_left(ids, key, rows.start, rows.stop, key=plain)
            return row if row < rows.stop and plain(ids[row]) == key else None

    def find(self, name: int | str) -> list[int]:
        """The rows of /vertices with this id: at most one for each id space."""
        found = (self.search("vertices/id", name, space) for space in self.id_spaces())
        return [row for row in found if row is not None]

    __getitem__ = gather

    def __iter__(self) -> Iterator[str]:
        return iter(self.table_names())

    def to_arrow(self, table: str = "vertices") -> Any:
        return as_arrow_table(self._columns(table))

    def to_pandas(self, table: str = "vertices") -> Any:
        return as_data_frame(self._columns(table))

    def _columns(self, table: str) -> dict[str, Any]:
        datasets = self.datasets(table)
        with self.open() as file:
            return {name: as_column(file[dataset][:], self.path) for name, dataset in datasets.items()}

    def _repr_html_(self) -> str:
        rows = {name: self.rows(name) for name in self.table_names()}
        first = {
            name: column.tolist() for name, column in self.gather(main_table(rows), slice(SHOWN_ROWS)).items()
        }
        return as_html(self.kind, self.summary, self.run, rows, first)

    def __fspath__(self) -> str:
        return self.path

    def __repr__(self) -> str:
        return f"<mpiapp {self.kind} result in {self.path}: {self.summary}>"


def load_result(path: str | os.PathLike[str]) -> StoredResult:
    """Open a result file. No MPI is needed."""
    return StoredResult(path)
