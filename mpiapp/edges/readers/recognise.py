"""From the start of a file to its layout. Content decides; a name only settles what content leaves open."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mpiapp.edges.columns import EdgeColumns, VertexColumns, pick_edge_columns, pick_vertex_columns
from mpiapp.edges.columns.names import is_number
from mpiapp.edges.options import ReadOptions
from mpiapp.edges.readers.arrow import read_parquet_footer
from mpiapp.edges.readers.attributes import has_attributes, read_attribute_names
from mpiapp.edges.readers.delimited import Dialect
from mpiapp.edges.readers.dialect import BLANKS, find_delimiter, is_csv
from mpiapp.edges.readers.dimacs import is_dimacs, read_dimacs_header
from mpiapp.edges.readers.header import Shape, find_shape
from mpiapp.edges.readers.layout import Head, Layout
from mpiapp.edges.readers.matrix import banner, is_matrix, read_matrix_header
from mpiapp.edges.readers.metis import is_metis, read_metis_header
from mpiapp.edges.readers.sources import Source
from mpiapp.edges.readers.tables import DelimitedTable, SpacedTable
from mpiapp.edges.readers.tokenizer import MOST_FIELDS
from mpiapp.errors import InputError

_UNREADABLE = {
    rb"PK\x03\x04": "a zip archive or an Excel workbook; unpack it, or save the sheet as CSV",
    rb"\xd0\xcf\x11\xe0": "an Excel workbook; save the sheet as CSV",
    rb"\xfd7zXZ": "compressed with xz; unpack it, or pipe it in from xzcat",
    rb"(?s).{257}ustar": "a tar archive; unpack it",
    rb"PAR1\x15|\x89HDF": "Parquet or HDF5 inside an archive; unpack it",
    rb"ARROW1\x00": "an Arrow or Feather file; save the table as Parquet",
    rb"\x93NUMPY": "a NumPy array; save it with savetxt, or pass its columns to mpiapp.from_arrays",
    rb"\xff\xfe|\xfe\xff": "not UTF-8; give its --encoding, probably utf-16",
    rb"(?s).*\x00": "not UTF-8 text; if it is text, give its --encoding, such as utf-16-le",
    rb"(?i)\s*<(\?xml|!doctype|html|graphml|gexf)": "XML or HTML; save the graph as an edge list or CSV",
    rb"(?i)\s*(\*(vertices|network)\s|(creator .*\s+)?graph\s*\[)": (
        "Pajek or GML; save the graph as an edge list or CSV"
    ),
    rb"(?i)\s*(/\*.*\*/\s*)?(strict )?(di)?graph\b.*\{\s": "DOT; save the graph as an edge list or CSV",
    rb"#.*\n# GMT .*\n#": "a NetworkX adjacency list; save the graph with write_edgelist",
    rb"\(('.*'|-?\d+), .*\)( \{.*\})?\r?\n": "made of Python tuples; save the graph as CSV",
    rb"\s*(\[\s*[\[{]|\{\s*\")": "JSON; save the graph as an edge list or CSV",
}
_NUMBERED = {
    "mtx": (is_matrix, read_matrix_header),
    "dimacs": (is_dimacs, read_dimacs_header),
    "metis": (is_metis, read_metis_header),
}


def is_native(source: Source, options: ReadOptions) -> bool:
    return options.format == "h5" or source.signature.startswith(b"\x89HDF\r\n\x1a\n")


def recognise_edges(source: Source, options: ReadOptions, others: Sequence[Source]) -> Layout:
    if _is_parquet(source, options):
        return replace(
            read_parquet_footer(source, options, vertices=False), bipartite=bool(options.bipartite)
        )
    head = _text_head(source)
    form = options.format
    if form is None and not head.records:
        form = "mtx" if banner(head) else None
    elif form is None and _konect_kind(head):
        form = "konect"
    elif form is None:
        form = next((name for name, (fits, _) in _NUMBERED.items() if fits(head)), None)
    if form in (None, "edgelist") and _is_attribute_list(head, options):
        return read_attribute_names(head, options)
    if form not in _NUMBERED:
        return _text_table(head, replace(options, format=form), others)
    for option in ("from_column", "to_column", "weight_column", "type_column", "link_type"):
        if getattr(options, option):
            raise InputError(
                f"{source.name} is in {form} format, to which --{option.replace('_', '-')} does not apply"
            )
    return _NUMBERED[form][1](head, options)


def recognise_vertices(source: Source, options: ReadOptions) -> Layout:
    """The options that describe the edges' layout do not describe this file's."""
    own = ReadOptions(encoding=options.encoding, weights=options.weights)
    if _is_parquet(source, own):
        return read_parquet_footer(source, own, vertices=True)
    head = _text_head(source)
    if not head.records:
        raise InputError(f"{source.name}: the vertex table is empty")
    delimiter = find_delimiter(head, own)
    if len(head.records[0].text.split()) == 1 and delimiter in (BLANKS, " "):
        delimiter = options.delimiter or ","  # one column, whose ids may hold spaces
    shape = find_shape(head, delimiter, delimiter == BLANKS, replace(own, header=True, from_column="id"), ())
    columns = pick_vertex_columns(source.name, shape.names or [], own)
    return _layout(head, shape, columns, Dialect(delimiter, shape.width, delimiter == BLANKS))


def _is_parquet(source: Source, options: ReadOptions) -> bool:
    magic = source.signature.startswith((b"PAR1\x15", b"PAR1\x00")) or source.signature == b"PAR1"
    return options.format == "parquet" or (options.format is None and magic)


def _text_head(source: Source) -> Head:
    start = bytearray(512)
    with source.open() as stream:
        del start[stream.readinto(memoryview(start)) :]
    for pattern, what in _UNREADABLE.items():
        if re.match(pattern, start.removeprefix(b"\xef\xbb\xbf")):
            raise InputError(f"{source.name} is {what}")
    return Head(source)


def _is_attribute_list(head: Head, options: ReadOptions) -> bool:
    return bool(head.records) and options.delimiter in (None, " ") and has_attributes(head)


def _is_dense_matrix(shape: Shape) -> bool:
    """Square as far as is seen, with no loops. A table of edges has no such diagonal of zeros."""
    rows = len(shape.sample[0])
    diagonal = [column[at] for at, column in enumerate(shape.sample[:rows])]
    square = shape.width == rows > 3 or shape.width > rows > 30
    return square and not shape.names and all(re.fullmatch(r"0(\.0*)?(e\+00)?", cell) for cell in diagonal)


def _konect_kind(head: Head) -> str | None:
    first = next(line.text for line in head.lines if line.text.strip())
    found = re.fullmatch(r"\s*%\s*(sym|asym|bip)(\s+[\w-]+){0,2}\s*", first)
    return found[1] if found else None


def _text_table(head: Head, options: ReadOptions, others: Sequence[Source]) -> Layout:
    if not head.records:
        if not head.whole:
            raise head.error(head.end, "the comments before the first record are past the limit")
        return Layout(source=head.source)
    delimiter = find_delimiter(head, options)
    konect = options.format == "konect"
    if konect:
        options = replace(options, header=bool(options.header))
    comments = delimiter in (BLANKS, " ") or (delimiter == "\t" and not is_csv(head, options))
    shape = find_shape(head, delimiter, comments, options, others)
    if not shape.width:
        return Layout(source=head.source)
    if shape.width < 2:
        raise head.error(
            shape.first, "an edge needs two fields; if they were not told apart, give --delimiter"
        )
    if not (options.format or options.from_column) and _is_dense_matrix(shape):
        raise InputError(
            f"{head.source.name} looks like an adjacency matrix; save it as an edge list, or give --format "
            "edgelist if each row is an edge"
        )
    if konect:  # what follows the third field is known to be no id
        shape.sample[3:] = [[] for _ in shape.sample[3:]]
    columns = pick_edge_columns(head.source.name, shape.names, shape.sample, options)
    kind, found = _konect_kind(head), banner(head)
    if kind == "sym" or (found and "symmetric" in found.text.lower().split()):
        columns = replace(columns, undirected=True)
    comments = comments and not (shape.names and delimiter == "\t")
    layout = _layout(head, shape, columns, Dialect(delimiter, shape.width, comments))
    if isinstance(layout, SpacedTable):
        layout.konect = konect
    layout.bipartite = options.bipartite or kind == "bip"
    return layout


def _layout(head: Head, shape: Shape, columns: EdgeColumns | VertexColumns, dialect: Dialect) -> Layout:
    common: dict[str, Any] = {
        "source": head.source,
        "first": shape.first,
        "columns": columns,
        "dialect": dialect,
        "names": shape.names,
        "first_weights": [] if columns.weight is None else shape.sample[columns.weight],
    }
    reachable = max(columns.used) < MOST_FIELDS
    if dialect.delimiter != BLANKS:
        numbers = all(is_number(cell) and " " not in cell for column in shape.sample for cell in column)
        return DelimitedTable(**common, numeric=dialect.delimiter == "\t" and reachable and numbers)
    if not reachable:
        raise InputError(
            f"{head.source.name}: only the first {MOST_FIELDS} fields between blanks can be read"
        )
    return SpacedTable(**common)
