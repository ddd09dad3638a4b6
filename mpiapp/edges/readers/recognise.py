"""From the start of a file to its layout. Content decides; a name only settles what content leaves open."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from mpiapp.budget import Budget
from mpiapp.edges.columns import EdgeColumns, Table, VertexColumns
from mpiapp.edges.columns.roles import edge_roles, vertex_roles
from mpiapp.edges.columns.sample import decimal_marks, is_number
from mpiapp.edges.options import WHOLE_FORMATS, ReadOptions
from mpiapp.edges.readers.archives import unpacked
from mpiapp.edges.readers.attributes import has_attributes, read_attribute_names
from mpiapp.edges.readers.delimited import Dialect
from mpiapp.edges.readers.dialect import BLANKS, find_delimiter, is_csv
from mpiapp.edges.readers.dimacs import is_dimacs, read_dimacs_header
from mpiapp.edges.readers.header import Shape, find_shape
from mpiapp.edges.readers.jsonlines import read_keys
from mpiapp.edges.readers.layout import FileLayout, Head
from mpiapp.edges.readers.matrix_market import banner, is_matrix_market, read_matrix_market_header
from mpiapp.edges.readers.metis import is_metis, read_metis_header
from mpiapp.edges.readers.parquet import read_parquet_footer
from mpiapp.edges.readers.samples import more_samples
from mpiapp.edges.readers.signatures import announced_format, first_bytes, is_json, refuse_unreadable
from mpiapp.edges.readers.sources import InputFile
from mpiapp.edges.readers.tables import DelimitedTable, SpacedTable
from mpiapp.edges.readers.tokenizer import MOST_FIELDS
from mpiapp.edges.readers.whole import read_whole
from mpiapp.edges.readers.whole.grid import is_grid
from mpiapp.edges.readers.whole.lists import is_adjacency_list, is_sif
from mpiapp.edges.readers.workbooks import Sheet
from mpiapp.edges.refusals import SeveralMembers
from mpiapp.errors import InputError

_NUMBERED = {
    "mtx": (is_matrix_market, read_matrix_market_header),
    "dimacs": (is_dimacs, read_dimacs_header),
    "metis": (is_metis, read_metis_header),
}


def is_native(source: InputFile, options: ReadOptions) -> bool:
    return options.format == "h5" or source.signature.startswith(b"\x89HDF\r\n\x1a\n")


def recognise_edges(
    source: InputFile, options: ReadOptions, others: Sequence[InputFile], budget: Budget
) -> FileLayout:
    source, member = unpacked(source, options.member, budget)
    options = _for_sheet(source, replace(options, member=member))
    if _is_parquet(source, options):
        layout = read_parquet_footer(source, options, vertices=False)
        assert isinstance(layout.columns, EdgeColumns)
        return replace(layout, bipartite=layout.columns.bipartite, symmetric=layout.columns.symmetric)
    start = first_bytes(source)
    if (form := options.format or announced_format(start, source.suffix)) in WHOLE_FORMATS:
        return read_whole(source, form, options, budget)
    refuse_unreadable(source, start, by_name=form is None)
    head = Head(source)
    if form == "jsonl" or is_json(start):
        return read_keys(head, options)
    if (form := form or _format_of(head, options)) in WHOLE_FORMATS:
        return read_whole(source, form, options, budget)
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


def _for_sheet(source: InputFile, options: ReadOptions) -> ReadOptions:
    """A sheet has become CSV, whatever its cells hold."""
    if options.format == "xlsx" and not isinstance(source, Sheet):
        raise InputError(f"{source.name} is no .xlsx workbook")
    if not isinstance(source, Sheet):
        return options
    form = None if options.format == "xlsx" else options.format
    return replace(options, format=form, delimiter="," if source.has_columns else options.delimiter)


def _format_of(head: Head, options: ReadOptions) -> str | None:
    """None for a plain table."""
    if not head.records:
        return "mtx" if banner(head) else None
    if _konect_words(head):
        return "konect"
    # An option that names an end says that the file has columns.
    is_table = options.from_column or options.to_column
    suffix = head.source.suffix
    if suffix == ".sif" and is_sif(head):
        return "sif"
    numbered = next((name for name, (fits, _) in _NUMBERED.items() if fits(head)), None)
    is_listed = suffix == ".adjlist" or (suffix in (".adj", ".adjacency") and not numbered)
    if is_listed and not is_table and is_adjacency_list(head):
        return "adjlist"
    if numbered:
        return numbered
    may_be_grid = not is_table and options.header is not False and not has_attributes(head)
    return "matrix" if may_be_grid and is_grid(head, find_delimiter(head, options)) else None


def recognise_vertices(source: InputFile, options: ReadOptions, budget: Budget | None = None) -> FileLayout:
    """The options that describe the edges' layout do not describe this file's."""
    kept = "encoding", "weights", "vertex_id_column", "vertex_type_column"
    try:
        source, _ = unpacked(source, None, budget or Budget())
    except SeveralMembers as error:
        raise InputError(f"{error.problem}. Save the vertex table as a file of its own") from None
    own = _for_sheet(source, ReadOptions(**{name: getattr(options, name) for name in kept}))
    if _is_parquet(source, own):
        return read_parquet_footer(source, own, vertices=True)
    if form := announced_format(start := first_bytes(source), ""):
        raise InputError(f"{source.name} is a graph in {form} format, and no table of vertices")
    refuse_unreadable(source, start, by_name=False)
    head = Head(source)
    if is_json(start):
        return read_keys(head, own, vertices=True)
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
    # An id or a type that is spelled like 2,5 says nothing about numbers.
    words = (*columns.ids, columns.link_type if isinstance(columns, EdgeColumns) else columns.type)
    others = (cells for at, cells in enumerate(shape.sample) if at not in words)
    common: dict[str, Any] = {
        "source": head.source,
        "first": shape.first,
        "columns": columns,
        "dialect": dialect,
        "names": shape.names if shape.has_header else None,
        "first_amounts": [cell for at in columns.amounts for cell in shape.sample[at]],
        "sample_marks": set().union(*map(decimal_marks, others)),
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
