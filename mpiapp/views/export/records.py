"""The input's own rows behind a result's findings. This loads Numba."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from mpiapp.edges.chunks import FAULT_OF, EdgeChunk, some_rows
from mpiapp.edges.numbers import INFINITE, as_floats
from mpiapp.results.stored import StoredResult
from mpiapp.shards.ids import as_text
from mpiapp.views.export.findings import Findings
from mpiapp.views.export.lookup import places
from mpiapp.views.export.reread import read_again
from mpiapp.views.export.tables import as_cells


class Found(NamedTuple):
    """Some links that lie behind findings, in the order of their rows."""

    links: EdgeChunk
    #: For each link, an Arrow value that says which finding.
    values: Any

    def rows(self) -> tuple[Any, Any]:
        """An Arrow table, and each row's finding. A row of several links comes once for each finding."""
        links, values = self
        if links.row_numbers is not None:
            codes = np.asarray(values.dictionary_encode().indices)
            firsts = np.sort(np.unique(links.row_numbers << 32 | codes, return_index=True)[1])
            links, values = some_rows(links, firsts), values.take(firsts)
        batch = _own_columns(links) if links.records is None else links.records
        return pa.Table.from_batches([batch]).rename_columns(_distinct(batch.schema.names)), values


def find_records(
    stored: StoredResult, findings: Findings, graph: Sequence[Any], take: Callable[[Found], None]
) -> None:
    """Hand over what each chunk holds. Only the return shows that the input is still the result's graph."""

    def look_at(chunk: EdgeChunk) -> None:
        ends = places(findings.nodes, chunk.tails, False), places(findings.nodes, chunk.heads, True)
        links, values = findings.match(*ends, chunk.undirected)
        order = np.argsort(links if chunk.row_numbers is None else chunk.row_numbers[links], kind="stable")
        values = pa.chunked_array(values.take(order)).combine_chunks()
        take(Found(some_rows(chunk, links[order]), values))

    read_again(stored, graph, look_at=look_at)


def _own_columns(links: EdgeChunk) -> Any:
    """For a format that is no table."""
    columns = {"from": links.tails, "to": links.heads}
    for name, field in ("weight", "weights"), ("capacity", "capacities"):
        if (amounts := getattr(links, field)) is not None and not getattr(links, FAULT_OF[field]):
            columns[name] = as_floats(amounts) if (amounts == INFINITE).any() else amounts
    if links.link_types is not None:
        columns["link_type"] = as_text(links.link_types)
    return pa.record_batch(columns)


def _distinct(names: Sequence[str]) -> list[str]:
    """A name that is taken already, in any case, gets a number."""
    taken: dict[str, str] = {}
    for name in names:
        spellings = (f"{name}_{n}" if n > 1 else name for n in range(1, len(names) + 2))
        free = next(spelled for spelled in spellings if spelled.casefold() not in taken)
        taken[free.casefold()] = free
    return list(taken.values())


class Spool:
    """Rows that wait on disk until the input is known to be right, and all its files' columns are known."""

    def __init__(self, file: Any, column: str) -> None:
        self._file, self._column, self._parts, self.rows = file, column, 0, 0
        self._types: dict[str, Any] = {}
        self._value_type = pa.large_string()

    def add(self, found: Found) -> None:
        rows, values = found.rows()
        self._value_type = values.type
        for field in rows.schema:
            if (known := self._types.setdefault(field.name, field.type)) != field.type:
                self._types[field.name] = _common_type(known, field.type)
        if len(rows):
            rows = rows.append_column("", values)
            with pa.ipc.new_stream(self._file, rows.schema) as stream:
                stream.write_table(rows)
            self._parts, self.rows = self._parts + 1, self.rows + len(rows)

    @property
    def schema(self) -> Any:
        """The finding comes last, so that the input's columns keep their places."""
        names = _distinct([*self._types, self._column])
        return pa.schema(zip(names, [*self._types.values(), self._value_type], strict=True))

    def batches(self) -> Iterator[Any]:
        """A column that a row's own file lacks is empty."""
        self._file.seek(0)
        for _ in range(self._parts):
            rows = pa.ipc.open_stream(self._file).read_all()
            columns = [
                _as_type(rows[name], kind) if name in rows.column_names else pa.nulls(len(rows), kind)
                for name, kind in self._types.items()
            ]
            yield from pa.table([*columns, rows.columns[-1]], schema=self.schema).to_batches()


def _common_type(one: Any, other: Any) -> Any:
    """Where files differ, only text holds the values of both exactly."""
    return other if one == pa.null() else one if other == pa.null() else pa.large_string()


def _as_type(column: Any, kind: Any) -> Any:
    return as_cells(column) if kind == pa.large_string() else column.cast(kind)


@contextmanager
def spooled(stored: StoredResult, findings: Findings, graph: Sequence[Any]) -> Iterator[Spool]:
    with tempfile.TemporaryFile() as file:
        spool = Spool(file, findings.column)
        find_records(stored, findings, graph, spool.add)
        yield spool
