"""From the start of a file to its layout. Content decides; a name only settles what content leaves open."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from mpiapp.edges.columns import EdgeColumns, Table, VertexColumns
from mpiapp.edges.columns.roles import edge_roles, vertex_roles
from mpiapp.edges.columns.sample import is_number
from mpiapp.edges.options import ReadOptions
from mpiapp.edges.readers.arrow import read_parquet_footer
from mpiapp.edges.readers.attributes import has_attributes, read_attribute_names
from mpiapp.edges.readers.delimited import Dialect
from mpiapp.edges.readers.dialect import BLANKS, find_delimiter, is_csv
from mpiapp.edges.readers.dimacs import is_dimacs, read_dimacs_header
from mpiapp.edges.readers.header import Shape, find_shape
from mpiapp.edges.readers.layout import FileLayout, Head
from mpiapp.edges.readers.matrix import banner, is_matrix, read_matrix_header
from mpiapp.edges.readers.metis import is_metis, read_metis_header
from mpiapp.edges.readers.samples import more_samples
from mpiapp.edges.readers.sources import InputFile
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
    rb"MATLAB \d": "a MATLAB file; load it with scipy.io.loadmat, and pass the matrix to mpiapp.read",
    rb"SQLite format 3": "an SQLite database; save the table as CSV",
    rb"\x80[\x02-\x05]": "a Python pickle; pass the object to mpiapp.read, or save it as CSV",
    rb"RD[AX]\d\n|X\n\x00\x00": "an R data file; save the table with write.csv",
    rb"ORC[\x00-\x1f]|Obj\x01": "ORC or Avro; save the table as Parquet",
    rb"7z\xbc\xaf|Rar!\x1a|\x04\x22\x4d\x18": "a 7z, RAR or LZ4 archive; unpack it",
    rb"%PDF-|\x89PNG|\xff\xd8\xff": "a document or a picture, and no graph",
    rb"\xff\xfe|\xfe\xff": "not UTF-8; give its --encoding, probably utf-16",
    rb"(?s)\x00?([^\x00]\x00{1,3}){2}": "not UTF-8 text; give its --encoding, such as utf-16-le",
    rb"(?s).*\x00": "binary data in a format that is not read, or text that needs its --encoding",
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


def is_native(source: InputFile, options: ReadOptions) -> bool:
    return options.format == "h5" or source.signature.startswith(b"\x89HDF\r\n\x1a\n")


def recognise_edges(source: InputFile, options: ReadOptions, others: Sequence[InputFile]) -> FileLayout:
    if _is_parquet(source, options):
        layout = read_parquet_footer(source, options, vertices=False)
        assert isinstance(layout.columns, EdgeColumns)
        return replace(layout, bipartite=layout.columns.bipartite, symmetric=layout.columns.symmetric)
    head = _text_head(source)
    form = options.format or _format_of(head)
    if form in (None, "edgelist") and options.delimiter in (None, " ") and has_attributes(head):
        return read_attribute_names(head, options)
    if form not in _NUMBERED:
        return _text_table(head, replace(options, format=form), others)
    for option in ("from_column", "to_column", "weight_column", "type_column", "link_type", "where"):
        if getattr(options, option):
            raise InputError(
                f"{source.name} is in {form} format, to which --{option.replace('_', '-')} does not apply"
            )
    return _NUMBERED[form][1](head, options)


def _format_of(head: Head) -> str | None:
    """None for a plain table."""
    if not head.records:
        return "mtx" if banner(head) else None
    numbered = (name for name, (fits, _) in _NUMBERED.items() if fits(head))
    return "konect" if _konect_words(head) else next(numbered, None)


def recognise_vertices(source: InputFile, options: ReadOptions) -> FileLayout:
    """The options that describe the edges' layout do not describe this file's."""
    kept = "encoding", "weights", "vertex_id_column", "vertex_type_column"
    own = ReadOptions(**{name: getattr(options, name) for name in kept})
    if _is_parquet(source, own):
        return read_parquet_footer(source, own, vertices=True)
    head = _text_head(source)
    if not head.records:
        raise InputError(f"{source.name}: the vertex table is empty")
    is_long = len(options.delimiter or "") > 1 and str(options.delimiter) in head.records[0].text
    delimiter = find_delimiter(head, options if is_long else own)
    if len(head.records[0].text.split()) == 1 and delimiter in (BLANKS, " "):
        delimiter = options.delimiter or ","  # one column, whose ids may hold spaces
    headed = replace(own, header=True, from_column=own.vertex_id_column or "id")
    shape = find_shape(head, delimiter, delimiter == BLANKS, headed, ())
    columns = vertex_roles(Table(source.name, shape.names, shape.sample, constants=source.constants), own)
    return _layout(head, shape, columns, Dialect(delimiter, shape.width, delimiter == BLANKS))


def _is_parquet(source: InputFile, options: ReadOptions) -> bool:
    magic = source.signature.startswith((b"PAR1\x15", b"PAR1\x00")) or source.signature == b"PAR1"
    return options.format == "parquet" or (options.format is None and magic)


def _text_head(source: InputFile) -> Head:
    start = bytearray(512)
    with source.open() as stream:
        del start[stream.readinto(memoryview(start)) :]
    for pattern, what in _UNREADABLE.items():
        if re.match(pattern, start.removeprefix(b"\xef\xbb\xbf")):
            raise InputError(f"{source.name} is {what}")
    return Head(source)


def _konect_words(head: Head) -> list[str]:
    """KONECT's first line: the structure, and then the kind of weights."""
    first = next((line.text for line in head.lines if line.text.strip()), "")
    found = re.fullmatch(r"\s*%\s*((sym|asym|bip)(\s+[\w-]+){0,2})\s*", first)
    return found[1].split() if found else []


def _text_table(head: Head, options: ReadOptions, others: Sequence[InputFile]) -> FileLayout:
    source, declared = head.source, _konect_words(head)
    if not head.records:
        if not head.is_complete:
            raise head.error(head.end, "the comments before the first record are past the limit")
        return FileLayout(source=source, bipartite="bip" in declared or None)
    delimiter = find_delimiter(head, options)
    konect = options.format == "konect"
    if konect:
        options = replace(options, header=bool(options.header))
    comments = delimiter in (BLANKS, " ") or (delimiter == "\t" and not is_csv(head, options))
    shape = find_shape(head, delimiter, comments, options, others)
    if not shape.width:
        return FileLayout(source=source)
    if shape.width < 2 and not (shape.names and source.constants):
        raise head.error(
            shape.first, "an edge needs two fields; if they were not told apart, give --delimiter"
        )
    dialect = Dialect(delimiter, shape.width, comments and not (shape.has_header and delimiter == "\t"))
    more = partial(more_samples, head, shape.first, dialect)
    table = Table(source.name, shape.names, shape.sample, more, source.constants, konect)
    columns = edge_roles(table, options)
    if "sym" in declared or ((found := banner(head)) and "symmetric" in found.text.lower().split()):
        columns = replace(columns, undirected=True)
    layout = _layout(head, shape, columns, dialect)
    if isinstance(layout, SpacedTable):
        layout.konect, layout.dynamic = konect, "dynamic" in declared
    layout.bipartite = columns.bipartite or "bip" in declared
    layout.symmetric = columns.symmetric or "symmetric" in declared
    return layout


def _layout(head: Head, shape: Shape, columns: EdgeColumns | VertexColumns, dialect: Dialect) -> FileLayout:
    common: dict[str, Any] = {
        "source": head.source,
        "first": shape.first,
        "columns": columns,
        "dialect": dialect,
        "names": shape.names if shape.has_header else None,
        "first_weights": [cell for at in columns.amounts for cell in shape.sample[at]],
        "opening": [line for line in head.lines[: shape.first.number - 1] if line.is_comment],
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
