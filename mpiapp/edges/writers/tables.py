"""Tables with named columns: CSV, TSV, Parquet, and the vertex table that goes beside a graph."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mpiapp.edges.chunks import EdgeChunk, Ids, VertexChunk, as_arrow
from mpiapp.edges.numbers import as_floats, is_missing, is_usable
from mpiapp.edges.writers.base import Writer
from mpiapp.edges.writers.text import TextWriter, spelled, spelled_weights, word

ENDPOINTS = ("source", "target")


def _attributes(writer: Writer) -> dict[str, Any]:
    """The columns after the endpoints, with their types in Parquet.

    `type` is Gephi's: Directed or Undirected. `bipartite` or `symmetric`, if there, is true in every row.
    """
    schema, stream, text = writer.schema, writer.stream, pa.large_string()
    amounts = {"weight": schema.weights, "capacity": schema.capacities}
    kinds = {name: pa.float64() if kind == "f" else pa.int64() for name, kind in amounts.items() if kind}
    kinds |= {name: text for name, has in (("link_type", schema.types), ("type", schema.directions)) if has}
    if stream.bipartite or stream.reading.symmetric:
        kinds["bipartite" if stream.bipartite else "symmetric"] = pa.bool_()
    return kinds


def _attribute_columns(writer: Writer, chunk: EdgeChunk, amounts: Callable, types: Callable) -> Iterator[Any]:
    """The chunk's values of `_attributes`. The functions put amounts and link types in the file's form."""
    yield from (amounts(column) for column in (chunk.weights, chunk.capacities) if column is not None)
    if writer.schema.types:
        yield types(chunk.link_types)
    if writer.schema.directions:
        yield pc.if_else(np.full(len(chunk), chunk.undirected), word("Undirected"), word("Directed"))
    if writer.stream.bipartite or writer.stream.reading.symmetric:
        yield pa.repeat(True, len(chunk))


class _Table(TextWriter):
    """Readers skip a row whose ids repeat the header, so the header takes names that no row has."""

    delimiter = ","
    #: Choices for the names of the id columns.
    id_names: tuple[tuple[str, ...], ...]

    def name_columns(self, others: list[str]) -> None:
        self.header_is_late = self.schema.text_ids
        self._headers = {names: self.delimiter.join([*names, *others]) + "\n" for names in self.id_names}
        self.header = self._headers[self.id_names[0]]

    def id_cells(self, *columns: Ids) -> list[Any]:
        for names in list(self._headers) if self.schema.text_ids else ():
            if pc.any(reduce(pc.and_, map(pc.equal, columns, map(word, names)))).as_py():
                del self._headers[names]
        return list(map(self.cells, columns))

    def cells(self, column: Any) -> Any:
        """Quoted where a value could be taken for a delimiter, a line's end or a comment."""
        text = spelled(column)
        if isinstance(column, np.ndarray):
            return text
        awkward = pc.match_substring_regex(text, r'[",;:|\x01\t\r\n]|^[#%]')
        if not pc.any(awkward).as_py():
            return text
        # No quoting helps where Spark's \" would end the field, or a line of it begins like a comment.
        hopeless = rf'^[^"]*\\" *[{self.delimiter}\r\n]|[\r\n][ \t]*[#%]'
        self.require_none(text.filter(awkward), hopeless, "text")
        doubled = pc.replace_substring(text, '"', '""')
        quoted = pc.binary_join_element_wise(word('"'), doubled, word('"'), word(""))
        return pc.if_else(awkward, quoted, text)

    def rows(self, fields: list[Any]) -> bytes:
        """Readers take a first row that begins with two runs of dashes for a rule under the header."""
        if self.schema.text_ids and pc.any(dashed := pc.starts_with(fields[0], "--")).as_py():
            starts = pc.binary_join_element_wise(*fields[:2], word(",")).filter(dashed)
            self.require_none(starts, "^--+(,--+)?$", "row")
        return self.lines(fields, self.delimiter)

    def end(self) -> None:
        everywhere = set.intersection(*self.world.allgather(set(self._headers)))
        if not (free := [names for names in self.id_names if names in everywhere]):
            raise self.refusal("ids that repeat every header that it could have", ".h5")
        self.header = self._headers[free[0]]


class Csv(_Table):
    title = "a CSV file"
    id_names = (ENDPOINTS, ("from", "to"), ("SRC", "DST"), ("Origin_", "Destination_"))

    def begin(self) -> None:
        self.note_terminals()
        self.name_columns(list(_attributes(self)))

    def encode(self, chunk: EdgeChunk) -> bytes:
        attributes = _attribute_columns(self, chunk, spelled_weights, self.cells)
        return self.rows([*self.id_cells(chunk.tails, chunk.heads), *map(spelled, attributes)])


class Tsv(Csv):
    title, delimiter = "a TSV file", "\t"


class Parquet(Writer):
    title = "a Parquet file"

    def begin(self) -> None:
        self.note_terminals()
        ends = dict.fromkeys(ENDPOINTS, pa.large_string() if self.schema.text_ids else pa.int64())
        self._arrow_schema = pa.schema(ends | _attributes(self))

    def encode(self, chunk: EdgeChunk) -> Any:
        def with_nulls(amounts: np.ndarray) -> Any:
            return amounts if is_usable(amounts) else pa.array(amounts, mask=is_missing(amounts))

        columns = [chunk.tails, chunk.heads, *_attribute_columns(self, chunk, with_nulls, spelled)]
        columns = [as_arrow(column) if isinstance(column, np.ndarray) else column for column in columns]
        # Serialized, because a pickle of a slice holds all of the array that it was cut from.
        return pa.record_batch(columns, schema=self._arrow_schema).serialize()

    @contextmanager
    def open(self, temporary: Path) -> Iterator[Callable[[Any], None]]:
        import pyarrow.parquet as pq

        def add(block: Any) -> None:
            if len(block):
                file.write_batch(pa.ipc.read_record_batch(block, self._arrow_schema))

        repetitive = ["link_type", "type"]
        with pq.ParquetWriter(
            temporary, self._arrow_schema, compression="zstd", use_dictionary=repetitive
        ) as file:
            yield add


class VertexTable(_Table):
    title = "a vertex table"
    id_names = (("id",), ("ID",), ("Id_",), ("_iD_",))

    def begin(self) -> None:
        has = {"type": self.schema.types, "capacity": self.schema.weights, "side": self.stream.bipartite}
        self.name_columns([name for name in has if has[name]])

    def encode(self, chunk: VertexChunk) -> bytes:
        fields = self.id_cells(chunk.ids)
        if self.schema.types:
            fields.append(word("") if chunk.types is None else self.cells(chunk.types))
        if self.schema.weights:
            fields.append(word("") if chunk.capacities is None else _vertex_capacities(chunk))
        if self.stream.bipartite:
            fields.append(word("" if chunk.side is None else str(chunk.side)))
        return self.rows(fields)


def _vertex_capacities(chunk: VertexChunk) -> Any:
    """A vertex that was given no capacity gets an empty cell."""
    assert chunk.capacities is not None
    left_out = as_floats(chunk.capacities) == np.inf
    if chunk.unlimited is not None:
        left_out &= ~chunk.unlimited
    return pc.if_else(left_out, word(""), spelled_weights(chunk.capacities))
