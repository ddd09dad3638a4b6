"""The one form of every table, whether it is text, Parquet, a data frame or a graph's attributes.

A `Table` shows the names and some of the rows, so that its columns can be given roles. `Rows` then carries
the columns that have one, a batch at a time.
"""

import os
import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar
from urllib.parse import unquote

import numpy as np

from mpiapp.edges.chunks import keep, take
from mpiapp.edges.columns.names import key
from mpiapp.edges.columns.sample import Column
from mpiapp.edges.columns.text import RowError, shown
from mpiapp.edges.refusals import UnknownColumn
from mpiapp.errors import InputError

if TYPE_CHECKING:
    from mpiapp.edges.columns.condition import Condition

#: Some values of each column, as trimmed text, in the order of their rows.
Sample = Sequence[Sequence[str]]
#: Given the positions of columns that share a decimal mark, and some of their cells: that mark, or None if
#: nothing settles it. Weights and capacities share one. A column that --where tests is asked for alone, so
#: that the rows which are kept do not depend on whether the command reads weights.
MarkOfColumns = Callable[[tuple[int, ...], Any], str | None]
#: The rows of a table's first sample, and about those of a later one.
FIRST_ROWS, MORE_ROWS = 300, 50_000
_ROW_NUMBERS = re.compile(r"|Unnamed: [\d.]+|__index_level_\d+__|\.\.\.1")
#: What pandas, R, Spark, Arrow and Polars call the columns of a table without a header.
_NUMBERED = re.compile(r"(V|X|_c|f|(?i:col(umn)?)[_ ]?)?\d+")


@dataclass(frozen=True)
class Table:
    #: What to call it in messages.
    name: str
    #: None if it has no header.
    names: Sequence[str] | None
    sample: Sample
    #: Larger samples, the last from all over the table. They are taken only while something is in doubt.
    more: Callable[[], Iterable[Sample]] = tuple
    #: Columns with one value in all rows, by name. Their positions follow those of the table's own.
    constants: dict[str, str] = field(default_factory=dict)
    #: Whether the format says that the ends come first. If there are no names, a weight comes third.
    is_fixed: bool = False

    @cached_property
    def row_numbers(self) -> list[int]:
        """The columns that pandas or R added."""
        return [at for at, name in enumerate(self.names or ()) if _ROW_NUMBERS.fullmatch(name)]

    @cached_property
    def columns(self) -> list[Column]:
        names = list(self.names or ())
        own = [name for at, name in enumerate(names) if at not in self.row_numbers]
        if not names or (len(own) > 1 and all(map(_NUMBERED.fullmatch, own))):
            names = [""] * len(self.sample)
        columns = [Column(at, name, self.sample[at]) for at, name in enumerate(names)]
        for name, value in self.constants.items():
            if key(name) not in map(key, names):
                columns.append(Column(len(columns), name, [value], is_constant=True))
        return columns

    def ever_more_rows(self) -> Iterator[list[Column]]:
        """The columns as each sample shows them."""
        yield self.columns
        yield from (replace(self, sample=sample).columns for sample in self.more())

    def named(self, *keys: str) -> list[Column]:
        return [column for wanted in keys for column in self.columns if key(column.name) == wanted]

    def first(self, *keys: str) -> Column | None:
        return next(iter(self.named(*keys)), None)

    def find(self, wanted: int | str | None, option: str) -> Column | None:
        """The column that an option gives, by name or by position from 1."""
        if wanted is None:
            return None
        if len(found := self.called(wanted) if isinstance(wanted, str) else []) > 1:
            raise InputError(f"several columns are named {wanted!r}; give {option} a position from 1")
        if found:
            return found[0]
        if is_position(wanted) and 1 <= int(wanted) <= len(self.columns):
            return self.columns[int(wanted) - 1]
        raise UnknownColumn(f"{option} {wanted} names no column; {self.listing()}")

    def called(self, name: str) -> list[Column]:
        """The columns of that very name, or else those that differ from it in case and punctuation."""
        given = list(zip(self.columns, self._as_given, strict=False))
        found = ([c for c, own in given if own and same(own) == same(name)] for same in (str, key))
        return next(filter(None, found), [])

    def listing(self) -> str:
        if not self.names:
            return f"there are {len(self.sample)} columns and no header"
        listed = ", ".join(map(shown, self._as_given[:20]))
        return f"the columns are {listed}" + ", ..." * (len(self.columns) > 20)

    @property
    def _as_given(self) -> list[str]:
        return [*(self.names or ()), *(column.name for column in self.columns[len(self.names or ()) :])]


def is_position(column: int | str) -> bool:
    return not isinstance(column, str) or (column.isascii() and column.isdigit())


def folder_columns(path: str) -> dict[str, str]:
    """Spark, Hive and Arrow move a column by which they partition into folders, as in day=7/part-0."""
    found = re.findall(r"([^/=]+)=([^/]*)/", os.path.abspath(path))
    return {unquote(name): unquote(value).replace("__HIVE_DEFAULT_PARTITION__", "") for name, value in found}


@dataclass(frozen=True)
class EdgeColumns:
    """The positions, from 0, of the columns that have a role."""

    tail: int = 0
    head: int = 1
    weight: int | None = None
    link_type: int | None = None
    #: A column that says whether its row is directed, and what its values mean: True for undirected.
    direction: int | None = None
    directions: dict[str, bool] = field(default_factory=dict)
    #: Set only if the table has capacities beside its weights.
    capacity: int | None = None
    #: Whether the format itself makes every record undirected.
    undirected: bool = False
    #: Whether a record that is listed again is still one edge, as in a DIMACS `p edge` file.
    simple: bool = False
    #: Whether the table says that it has two id spaces.
    bipartite: bool = False
    #: Whether the table says that it is one half of a symmetric matrix.
    symmetric: bool = False
    #: Why no column can be taken for the weights.
    weight_fault: str | None = None
    #: The values of the table's constant columns, by position.
    constants: dict[int, str] = field(default_factory=dict)
    #: For each role, what a summary calls its column.
    labels: dict[str, str] = field(default_factory=dict)
    #: As in `Reading`.
    two_kinds: str | None = None
    #: The names of the ends, if they were taken for their places alone.
    assumed: tuple[str, ...] = ()
    #: A name for each of a table's columns. A format that is no table has none.
    names: tuple[str, ...] = ()
    #: The columns of a repeated --to-column, after `head`. `kinds` then names the tail's column and each
    #: head's.
    more_heads: tuple[int, ...] = ()
    kinds: tuple[str, ...] = ()
    condition: "Condition | None" = None
    #: The columns in which a gap makes a row incomplete, and whether such a row is skipped.
    required: tuple[int, ...] = ()
    skips: bool = False
    #: Whether all columns are read, for `EdgeChunk.records`.
    keeps_records: bool = False

    @property
    def ids(self) -> tuple[int, ...]:
        """The ends that the table itself holds."""
        return tuple(at for at in (self.tail, self.head, *self.more_heads) if at not in self.constants)

    @property
    def least_fields(self) -> int:
        """A line of text with fewer is incomplete."""
        return max((at + 1 for at in self.required if at not in self.constants), default=0)

    @property
    def roles(self) -> set[int]:
        """The columns of which a chunk is made."""
        roles = {self.tail, self.head, self.weight, self.capacity, self.link_type, self.direction}
        every = range(len(self.names) if self.keeps_records else 0)
        return {at for at in (*roles, *self.more_heads, *every) if at is not None}

    @property
    def tested(self) -> set[int]:
        """The columns that --where names."""
        return self.condition.columns if self.condition else set()

    @property
    def used(self) -> list[int]:
        """The columns to read. There is always one, by which the rows are counted."""
        return sorted((self.roles | self.tested).difference(self.constants)) or [0]

    @property
    def amounts(self) -> tuple[int, ...]:
        """The weights and capacities that the table itself holds."""
        return tuple(at for at in self.used if at in (self.weight, self.capacity))

    def unset(self, at: int) -> float | None:
        """The value of an attribute on an edge that lacks it, in a graph file or a graph object.

        As in NetworkX, such an edge weighs 1 and has no limit, also to --where. None is an empty cell.
        """
        if self.skips or at not in (self.weight, self.capacity, *self.tested):
            return None
        return {"weight": 1, "capacity": np.inf}.get(key(self.names[at]))


def labels(tail: str, head: str, weight: str | None) -> dict[str, str]:
    """`EdgeColumns.labels`, for a format that has its own words for them."""
    return {"from": tail, "to": head} | ({"weight": weight} if weight else {})


@dataclass(frozen=True)
class VertexColumns:
    id: int = 0
    type: int | None = None
    capacity: int | None = None
    side: int | None = None
    constants: dict[int, str] = field(default_factory=dict)
    #: As in `EdgeColumns`. No row of a vertex table is skipped.
    skips: ClassVar = False
    least_fields: ClassVar = 0

    @staticmethod
    def in_order(present: Container[int]) -> "VertexColumns":
        """For a table that has the ids at 0, and may have types, capacities and sides at 1, 2 and 3."""
        types, capacities, sides = (at if at in present else None for at in (1, 2, 3))
        return VertexColumns(0, types, capacities, sides)

    @property
    def ids(self) -> tuple[int, ...]:
        return (self.id,)

    @property
    def amounts(self) -> tuple[int, ...]:
        return tuple(at for at in self.used if at == self.capacity)

    @property
    def used(self) -> list[int]:
        roles = {self.id, self.type, self.capacity, self.side}
        return sorted(at for at in roles if at is not None and at not in self.constants)


@dataclass(frozen=True)
class Rows:
    """Some columns of a run of rows."""

    #: NumPy or Arrow columns, by position.
    columns: dict[int, Any]
    #: The place of a row, such as "a.csv, line 7". It may be slow.
    where: Callable[[int], str]
    mark: MarkOfColumns = lambda columns, cells: "."

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def keep(self, wanted: np.ndarray) -> "Rows":
        if wanted.all():
            return self
        columns = {at: keep(column, wanted) for at, column in self.columns.items()}
        return replace(self, columns=columns, where=lambda row: self.where(int(np.flatnonzero(wanted)[row])))

    def take(self, rows: np.ndarray) -> "Rows":
        columns = {at: take(column, rows) for at, column in self.columns.items()}
        return replace(self, columns=columns, where=lambda row: self.where(int(rows[row])))

    def only(self, *positions: int) -> "Rows":
        return replace(self, columns={at: self.columns[at] for at in positions})

    def error(self, row: int | np.integer, cause: str) -> InputError:
        return InputError(f"{self.where(int(row))}: {cause}")

    def read(self, at: int, convert: Callable[..., Any], *arguments: Any) -> Any:
        """`convert` a column, and give its complaint a place."""
        try:
            return convert(self.columns[at], *arguments)
        except RowError as error:
            raise self.error(error.row, error.cause) from None
