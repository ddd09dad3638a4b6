"""A table as CSV, TSV or Parquet, and flows as a DIMACS solution, a block at a time."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as csv

from mpiapp.errors import InputError
from mpiapp.results.stored import StoredResult, as_column
from mpiapp.views.queries import first_rows, kind_column, no_such_kind, of_kind

#: Text that already has the guarding apostrophe gets another, so that distinct ids stay distinct.
_FORMULA = r"^'*[=+\-@\t\r\n＝＋－＠]"
_NEGATIVE_INTEGER = r"^-[0-9]+$"
_NEGATIVE_NUMBER = r"^-[0-9]*[.,]?[0-9]+([.,][0-9]+)*([eE][-+]?[0-9]+)?$"
#: A spreadsheet may split at any of these, whichever the file's own delimiter is.
_NEEDS_QUOTES = np.isin(np.arange(256), list(b'",;\t\r\n'))


def batches(
    stored: StoredResult, table: str, *names: str, size: int | None = None, only: np.ndarray | None = None
) -> Iterator[Any]:
    """The table as Arrow record batches, of which there is at least one. `only` has a bool for each row."""
    for start, block in stored.blocks(table, *names, size=size):
        batch = pa.record_batch({name: as_column(column, stored.path) for name, column in block.items()})
        yield batch if only is None else batch.filter(only[start : start + len(batch)])


def rows_of_type(stored: StoredResult, table: str, kind: str) -> np.ndarray:
    """A bool for each row of a table of vertices."""
    test, names = of_kind(stored, kind), kind_column(stored)
    if not set(names) <= set(next(batches(stored, table, size=1)).schema.names):
        raise InputError(f"--type chooses among vertices, and /{table} has no type for its rows")
    if not len(first_rows(stored, "vertices", names, test, 1)):
        raise no_such_kind(stored, kind)
    return np.concatenate([test(block) for _, block in stored.blocks(table, *names)])


def as_cells(column: Any) -> Any:
    """Any Arrow column as text. Lists and structures become JSON, and bytes that are no text hexadecimal."""
    with suppress(pa.ArrowException):
        return column.cast(pa.large_string())

    def plain(value: Any) -> str:
        return value.hex() if isinstance(value, bytes) else str(value)

    def spelled(value: Any) -> str:
        is_nested = isinstance(value, list | dict)
        return json.dumps(value, ensure_ascii=False, default=plain) if is_nested else plain(value)

    return pa.array([None if v is None else spelled(v) for v in column.to_pylist()], pa.large_string())


def _defused(text: Any, harmless: str) -> Any:
    """An apostrophe makes a spreadsheet take a cell as text."""
    risky = pc.match_substring_regex(text, _FORMULA)
    if not pc.any(risky).as_py():
        return text
    risky = pc.and_not(risky, pc.match_substring_regex(text, harmless))
    return pc.if_else(risky, pc.utf8_replace_slice(text, 0, 0, "'"), text)


def _needs_quotes(text: Any) -> bool:
    return bool(_NEEDS_QUOTES[np.frombuffer(text.buffers()[2] or b"", np.uint8)].any())


def write_delimited(
    schema: Any, rows: Iterable[Any], sink: Any, delimiter: str, raw: bool, amounts: bool = False
) -> None:
    """With `amounts`, text may be the spelling of a number, as in the input's own rows."""
    header = pa.record_batch([pa.array([name], pa.large_string()) for name in schema.names], schema.names)
    for batch in chain([header], rows):
        columns = [c if _is_number(c.type) else as_cells(c) for c in batch.columns]
        texts = [place for place, column in enumerate(columns) if not _is_number(column.type)]
        quoting = "needed" if any(_needs_quotes(columns[place]) for place in texts) else "none"
        for place in () if raw else texts:
            columns[place] = _defused(columns[place], _NEGATIVE_NUMBER if amounts else _NEGATIVE_INTEGER)
        _write_rows(pa.record_batch(columns, schema.names), sink, delimiter, quoting)


def _is_number(kind: Any) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_boolean(kind) or kind in (pa.float32(), pa.float64())


def _write_rows(batch: Any, sink: Any, delimiter: str, quoting: str) -> None:
    options = csv.WriteOptions(
        include_header=False, batch_size=1 << 14, delimiter=delimiter, quoting_style=quoting
    )
    csv.write_csv(batch, sink, options)


def write_parquet(schema: Any, rows: Iterable[Any], sink: Any) -> None:
    import pyarrow.parquet as pq

    repetitive = [name for name in schema.names if name not in ("id", "from", "to", "order")]
    with pq.ParquetWriter(sink, schema, compression="zstd", use_dictionary=repetitive) as file:
        for batch in rows:
            file.write_batch(batch)


def write_solution(stored: StoredResult, sink: Any) -> None:
    """An `s` line with the flow's value, then an `f` line for each arc."""
    if "flows" not in stored.tables:
        raise InputError(f"{stored.path} holds no flows: a DIMACS solution needs `mpiapp mincut --flows`")
    if isinstance(stored.stored_id(0), bytes) or len(stored.id_spaces()) > 1:
        raise InputError(
            "a DIMACS solution needs integer ids in one id space; use --table flows -o flows.csv"
        )
    sink.write(f"c maximum flow\ns {stored.summary['flow_value_exact']}\n".encode())
    for batch in batches(stored, "flows", "from", "to", "flow"):
        _write_rows(batch.add_column(0, "line", pa.repeat("f", len(batch))), sink, " ", "none")
