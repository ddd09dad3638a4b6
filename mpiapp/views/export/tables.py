"""A table as CSV, TSV or Parquet, and flows as a DIMACS solution, a block at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as csv

from mpiapp.errors import InputError
from mpiapp.results.stored import StoredResult, as_column

#: Text that already has the guarding apostrophe gets another, so that distinct ids stay distinct.
_FORMULA = r"^'*[=+\-@\t\r\n＝＋－＠]"
_NEGATIVE_INTEGER = r"^-[0-9]+$"
#: A spreadsheet may split at any of these, whichever the file's own delimiter is.
_NEEDS_QUOTES = np.isin(np.arange(256), list(b'",;\t\r\n'))


def batches(stored: StoredResult, table: str, *names: str, size: int | None = None) -> Iterator[Any]:
    """The table as Arrow record batches, of which there is at least one."""
    for _, block in stored.blocks(table, *names, size=size):
        yield pa.record_batch({name: as_column(column, stored.path) for name, column in block.items()})


def _defused(text: Any) -> Any:
    """An apostrophe makes a spreadsheet take a cell as text."""
    risky = pc.match_substring_regex(text, _FORMULA)
    if not pc.any(risky).as_py():
        return text
    risky = pc.and_not(risky, pc.match_substring_regex(text, _NEGATIVE_INTEGER))
    return pc.if_else(risky, pc.utf8_replace_slice(text, 0, 0, "'"), text)


def _needs_quotes(text: Any) -> bool:
    return bool(_NEEDS_QUOTES[np.frombuffer(text.buffers()[2] or b"", np.uint8)].any())


def write_delimited(stored: StoredResult, table: str, sink: Any, delimiter: str, raw: bool) -> None:
    sink.write(f"{delimiter.join(stored.datasets(table))}\n".encode())
    for batch in batches(stored, table):
        texts = [place for place, field in enumerate(batch.schema) if field.type == pa.large_string()]
        quoting = "needed" if any(_needs_quotes(batch[place]) for place in texts) else "none"
        for place in () if raw else texts:
            batch = batch.set_column(place, batch.field(place), _defused(batch[place]))
        _write_rows(batch, sink, delimiter, quoting)


def _write_rows(batch: Any, sink: Any, delimiter: str, quoting: str) -> None:
    options = csv.WriteOptions(
        include_header=False, batch_size=1 << 14, delimiter=delimiter, quoting_style=quoting
    )
    csv.write_csv(batch, sink, options)


def write_parquet(stored: StoredResult, table: str, sink: Any) -> None:
    import pyarrow.parquet as pq

    schema = next(batches(stored, table, size=1)).schema
    repetitive = [name for name in schema.names if name not in ("id", "from", "to", "order")]
    with pq.ParquetWriter(sink, schema, compression="zstd", use_dictionary=repetitive) as file:
        for batch in batches(stored, table):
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
