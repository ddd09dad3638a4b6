"""JSON lines: an object a line, whose keys serve as columns. A key inside another is named `outer.inner`."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from mpiapp.edges.chunks import Chunk
from mpiapp.edges.columns import ChunkMaker, EdgeColumns, Rows, Table, VertexColumns
from mpiapp.edges.columns.names import key
from mpiapp.edges.columns.roles import edge_roles, vertex_roles
from mpiapp.edges.columns.table import FIRST_ROWS
from mpiapp.edges.columns.text import shown, texts, to_arrow
from mpiapp.edges.numbers import FLOAT_INTEGERS
from mpiapp.edges.options import ReadOptions
from mpiapp.edges.readers.blocks import TextBlock
from mpiapp.edges.readers.layout import FileLayout, Head, Piece
from mpiapp.errors import InputError

#: Numbers stay as they are spelled.
_decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str).decode
#: The keys that would have had a role, if the first lines had shown them.
_TELLING = {"weight", "capacity", "directed", "isdirected", "undirected", "linktype"}
_ARROW_TYPES: dict[frozenset, str] = {frozenset(kinds): "float64" for kinds in ([float], [float, int])}
_ARROW_TYPES |= {frozenset([str]): "string", frozenset([int]): "int64", frozenset([bool]): "bool"}
_BATCH = 1 << 13


class _List(str):
    """A list as text. A condition may search it, but it is no id."""


def _is_one_document(head: Head) -> bool:
    """A whole document on one line, such as NetworkX's node-link form, has lists in it."""
    text = head.records[0].text.strip("\x1e \t")
    try:
        first = _decode(text)
    except (ValueError, RecursionError):
        is_named = head.source.suffix in (".jsonl", ".ndjson")
        return text.startswith("[") or text == "{" or (text.startswith("{") and not is_named)
    if not isinstance(first, dict):
        return True
    return len(head.records) == 1 and any(isinstance(value, list | dict) for value in first.values())


def _flat(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}.")
        elif isinstance(value, list):
            yield prefix + name, _List(json.dumps(value, ensure_ascii=False))
        elif value is not None:
            yield prefix + name, value if isinstance(value, str) else json.dumps(value)
        else:
            yield prefix + name, ""


def _record(line: bytes, where: Callable[[], str]) -> dict[str, str]:
    try:
        record = _decode(line.decode().lstrip("\ufeff\x1e"))
        if isinstance(record, dict):
            return record if set(map(type, record.values())) == {str} else dict(_flat(record))
        cause = "the line is no JSON object"
    except UnicodeDecodeError:
        cause = "the text is not valid UTF-8; give its --encoding"
    except (ValueError, RecursionError) as error:
        cause = f"the line is no whole JSON object ({getattr(error, 'msg', 'it is nested too deeply')})"
    raise InputError(f"{where()}: {cause}")


@dataclass(kw_only=True)
class JsonLines(FileLayout):
    """Arrow reads a block whose values have the types that the first lines show, and `json` any other."""

    columns: EdgeColumns | VertexColumns
    #: The keys that the first lines have.
    names: list[str]
    #: Arrow's type for each key that is read. Empty if some key has none that keeps its values.
    types: dict[str, str]

    def read(self, piece: Piece, maker: ChunkMaker) -> Iterator[Chunk]:
        for block in self.blocks_of(piece):
            typed = self._typed(block)
            for rows in self._spelled(block) if typed is None else [typed]:
                yield from maker.chunks(rows, self.columns)

    def _typed(self, block: TextBlock) -> Rows | None:
        import pyarrow as pa
        import pyarrow.json

        text = bytes(memoryview(block.buffer)[: block.size])
        lacking, lowered = _TELLING.difference(map(key, self.names)), text.lower().translate(None, b"_- ")
        if not self.types or any(f'"{name}":'.encode() in lowered for name in lacking):
            return None
        reading = pyarrow.json.ReadOptions(use_threads=False, block_size=len(text))
        parsing = pyarrow.json.ParseOptions(pa.schema(self.types), unexpected_field_behavior="ignore")
        try:
            table = pyarrow.json.read_json(pa.BufferReader(text), reading, parsing)
            table.validate(full=True)
        except pa.ArrowException:
            return None
        columns = {at: to_arrow(table[self.names[at]]) for at in self.columns.used}
        for at, column in columns.items():
            if column.type == pa.float64():
                if (np.abs(np.frombuffer(column.buffers()[1], np.float64)) >= FLOAT_INTEGERS).any():
                    return None  # It may have been an integer, which must not be rounded.
            elif column.type == pa.int64() and not column.null_count:
                columns[at] = np.from_dlpack(column)
            else:
                columns[at] = column.cast(pa.large_string())
        return Rows(columns, block.where) if len(table) == block.lines else None

    def _spelled(self, block: TextBlock) -> Iterator[Rows]:
        lines = block.split()
        filled = [at for at, line in enumerate(lines) if line.strip()[:1] not in b"#"]
        for start in range(0, len(filled), _BATCH):
            some = np.array(filled[start : start + _BATCH])
            records = [_record(lines[at], partial(block.where, at)) for at in some.tolist()]
            cells = {at: [record.get(self.names[at], "") for record in records] for at in self.columns.used}
            rows = Rows({at: texts(column) for at, column in cells.items()}, partial(_place, block, some))
            for at in self.columns.ids:
                if _List in (types := list(map(type, cells[at]))):
                    cause = f"{shown(self.names[at])} holds a list, and no id; save a line for each item"
                    raise rows.error(types.index(_List), cause)
            for name in sorted(set().union(*records).difference(self.names)):
                if key(name) in _TELLING:
                    row = next(row for row, record in enumerate(records) if name in record)
                    cause = f"the key {shown(name)} is in none of the first {FIRST_ROWS} lines"
                    raise rows.error(row, f"{cause}; add it to the first line, with null if need be")
            yield rows


def _place(block: TextBlock, lines: np.ndarray, row: int) -> str:
    return block.where(int(lines[row]))


def _arrow_types(
    lines: list[bytes], names: list[str], columns: EdgeColumns | VertexColumns
) -> dict[str, str]:
    """`JsonLines.types`. A float loses its spelling, which only an amount can spare."""
    try:
        records = [json.loads(line) for line in lines]
    except ValueError:
        return {}
    amounts = set(columns.amounts)
    if isinstance(columns, EdgeColumns):
        amounts = set() if columns.keeps_records else (amounts | columns.tested).difference(columns.ids)
    types = {}
    for at in columns.used:
        seen = frozenset(type(record.get(names[at])) for record in records) - {type(None)}
        if seen not in _ARROW_TYPES or (float in seen and at not in amounts):
            return {}
        types[names[at]] = _ARROW_TYPES[seen]
    return types


def read_keys(head: Head, options: ReadOptions, vertices: bool = False) -> FileLayout:
    source = head.source
    if not head.records:
        return FileLayout(source=source)
    if options.format != "jsonl" and _is_one_document(head):
        raise InputError(
            f"{source.name} is one JSON document, and only JSON lines are read; save an object a line "
            "for each edge, or save the graph as GraphML or CSV"
        )
    places = (partial(head.place, line) for line in head.records)
    lines = [line.text.encode(errors="surrogateescape") for line in head.records]
    records = list(map(_record, lines, places))
    names = list(dict.fromkeys(name for record in records for name in record))
    sample = [[record.get(name, "").strip() for record in records] for name in names]
    table = Table(source.name, names, sample, constants=source.constants)
    columns = vertex_roles(table, options) if vertices else edge_roles(table, options)
    types = _arrow_types(lines, names, columns)
    layout = JsonLines(source=source, first=head.records[0], columns=columns, names=names, types=types)
    if isinstance(columns, EdgeColumns):
        layout.bipartite, layout.symmetric = columns.bipartite, columns.symmetric
    return layout
