"""Edge lists as NetworkX writes them by default: two ids, then a dictionary. Its keys serve as columns."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from mpiapp.edges.chunks import Chunk
from mpiapp.edges.columns import ChunkMaker, EdgeColumns, Table
from mpiapp.edges.columns.roles import edge_roles
from mpiapp.edges.columns.text import buffers, matches, text_array, to_text
from mpiapp.edges.options import ReadOptions
from mpiapp.edges.readers.layout import FileLayout, Head, Piece
from mpiapp.edges.readers.tokenizer import Tokens, tokenize_columns

_LINE = re.compile(r"\s*(\S+\t\S+\t|[^\s{]+ [^\t{]+ )\{(\}|'.*\})\s*")
# A key and its value, which may be quoted, or wrapped as in np.float64(2.5).
_ENTRY = r"'(?P<key>%s)': (?:np\.\w+\()?(?P<value>'[^']*'|[^,})]*)"
_PLAIN = r""""(?:[^"\\\r\n]|\\.)*"|'(?:[^'\\\r\n]|\\.)*'|[^{}'"\r\n]"""
# A character, a string, or a whole dictionary, of which so many may be inside each other.
_ITEM = reduce(lambda inner, _: rf"{_PLAIN}|\{{(?:{inner})*\}}", range(6), _PLAIN)
# What stands before a key of the edge's own dictionary.
_BEFORE_KEY = rf"^\s*\S+[ \t]+\S+[ \t]+\{{(?:(?:{_ITEM})*? )??"
_WEIGHT_KEY = "'(?i:weight|capacity)': "


def has_attributes(head: Head) -> bool:
    return bool(head.records) and all(_LINE.fullmatch(line.text) for line in head.records)


@dataclass(kw_only=True)
class AttributeList(FileLayout):
    columns: EdgeColumns
    #: Of the two ids, and then of the keys that the first lines have.
    names: list[str]

    def read(self, piece: Piece, maker: ChunkMaker) -> Iterator[Chunk]:
        columns = self.columns
        weightless = maker.options.weights and columns.weight is None and not columns.weight_fault
        for block in self.blocks_of(piece):
            tokens, rows = tokenize_columns(block, (0, 1, 2))
            tokens.require(tokens.counts > 2, "two ids and a dictionary")
            offsets, data = buffers(rows.read(2, to_text))
            if (third_id := data.take(offsets[:-1], mode="clip") != ord("{")).any():
                raise rows.error(third_id.argmax(), "an id holds a space; save the graph with tabs or as CSV")
            rows.columns.update({at: _values(tokens, self.names[at]) for at in columns.used if at > 1})
            chunk = maker.edges(rows, columns)
            late = weightless and block.holds(b"'") and matches(_lines(tokens), f"(?s).*{_WEIGHT_KEY}.*")
            if np.any(late):
                cause = "this edge has a weight or capacity, but the first ones have none; give --unit"
                chunk.weight_fault, weightless = str(rows.error(np.argmax(late), cause)), False
            yield chunk


def _lines(tokens: Tokens) -> Any:
    """Each row's line, with the comments that follow it."""
    return text_array(np.append(tokens.starts, tokens.block.size).astype(np.int64), tokens.block.text)


def _values(tokens: Tokens, key: str) -> Any:
    """Null where a line lacks the key."""
    import pyarrow.compute as pc

    pattern = _BEFORE_KEY + _ENTRY % re.escape(key)
    values = pc.struct_field(pc.extract_regex(_lines(tokens), pattern), "value")
    return pc.ascii_trim(values.view("large_string"), "'")


def read_attribute_names(head: Head, options: ReadOptions) -> AttributeList:
    entries = [dict(re.findall("[{ ]" + _ENTRY % r"[\w -]+", line.text, re.ASCII)) for line in head.records]
    keys = list(dict.fromkeys(key for entry in entries for key in entry))
    sample = [[""], [""], *([entry.get(key, "").strip("'") for entry in entries] for key in keys)]
    names = ["source", "target", *keys]
    source, bipartite = head.source, bool(options.bipartite)
    columns = edge_roles(Table(source.name, names, sample, constants=source.constants), options)
    return AttributeList(
        source=source, first=head.records[0], bipartite=bipartite, columns=columns, names=names
    )
