"""Writing GraphML."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mpiapp.errors import InputError
from mpiapp.views.export.lookup import sided_ids

_ROWS = 1 << 16
#: XML 1.0 has no way to write these.
_UNWRITABLE = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]"
#: A parser would turn plain tabs and line ends in an attribute into spaces.
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\t": "&#9;", "\n": "&#10;", "\r": "&#13;"}


@dataclass
class ExportedGraph:
    #: An Arrow table: rows of /vertices, in their order.
    nodes: Any
    #: An Arrow table: `tail` and `head`, which are rows of `nodes`, and any attributes.
    edges: Any
    directed: bool


def write_graphml(part: ExportedGraph, sink: Any) -> None:
    names = _node_names(part.nodes)
    # Gephi shows the attribute `label` beside a node.
    labels = part.nodes["id"].cast(pa.large_string())
    nodes = part.nodes.drop_columns("id").add_column(0, "label", labels)
    edges = part.edges.drop_columns(["tail", "head"])
    head = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">',
    ]
    for owner, table in (("node", nodes), ("edge", edges)):
        head += [
            f'<key id="{field.name}" for="{owner}" attr.name="{field.name}" attr.type="{_type(field.type)}"/>'
            for field in table.schema
        ]
    head.append(f'<graph edgedefault="{"directed" if part.directed else "undirected"}">\n')
    sink.write("\n".join(head).encode())
    for start in range(0, len(names), _ROWS):
        attributes = _data(nodes.slice(start, _ROWS))
        _write_lines(sink, '<node id="', names.slice(start, _ROWS), '">', *attributes, "</node>\n")
    for start in range(0, len(part.edges), _ROWS):
        rows = part.edges.slice(start, _ROWS)
        tails, heads = names.take(rows["tail"]), names.take(rows["head"])
        attributes = _data(rows.select(edges.column_names))
        _write_lines(sink, '<edge source="', tails, '" target="', heads, '">', *attributes, "</edge>\n")
    sink.write(b"</graph>\n</graphml>\n")


def _node_names(nodes: Any) -> Any:
    """The ids themselves, unless one of them is in both id spaces."""
    shared = "side" in nodes.column_names and len(pc.unique(nodes["id"])) < len(nodes)
    return _escaped((sided_ids(nodes) if shared else nodes["id"]).combine_chunks())


def _type(kind: Any) -> str:
    if pa.types.is_integer(kind):
        return "long"
    return "boolean" if pa.types.is_boolean(kind) else "double" if pa.types.is_floating(kind) else "string"


def _escaped(column: Any) -> Any:
    text = column.cast(pa.large_string())
    if _type(column.type) != "string":
        return text
    if len(bad := text.filter(pc.match_substring_regex(text, _UNWRITABLE))):
        raise InputError(
            f"GraphML cannot hold the control character in {bad[0].as_py()[:60]!r}; export a table instead"
        )
    for character, escape in _ESCAPES.items():
        text = pc.replace_substring(text, character, escape)
    return text


def _data(table: Any) -> list[Any]:
    return [
        piece
        for name in table.column_names
        for piece in (f'<data key="{name}">', _escaped(table[name]), "</data>")
    ]


def _joined(*pieces: Any) -> Any:
    words = [pa.scalar(p, pa.large_string()) if isinstance(p, str) else p for p in (*pieces, "")]
    return pc.binary_join_element_wise(*words)


def _write_lines(sink: Any, *pieces: Any) -> None:
    for lines in pa.chunked_array(_joined(*pieces)).chunks:
        _, offsets, data = lines.buffers()
        ends = np.frombuffer(offsets, np.int64)[[lines.offset, lines.offset + len(lines)]]
        sink.write(data[int(ends[0]) : int(ends[1])])
