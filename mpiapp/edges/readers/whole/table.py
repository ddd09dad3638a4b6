"""A parsed network as the one form of table: the ends, and then a column for each attribute."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import islice
from typing import Any

import numpy as np

from mpiapp.edges.chunks import Chunk
from mpiapp.edges.columns import ChunkMaker, EdgeColumns, Rows, Table, VertexColumns, as_integers, to_text
from mpiapp.edges.columns.names import AMOUNTS, has_word, key
from mpiapp.edges.columns.roles import edge_roles
from mpiapp.edges.columns.sample import SIDES
from mpiapp.edges.columns.table import FIRST_ROWS
from mpiapp.edges.columns.text import shown, texts
from mpiapp.edges.columns.weights import first_mark_shown_by
from mpiapp.edges.readers.layout import FileLayout, Piece
from mpiapp.edges.readers.whole.network import Columns, Document, Network

_ROWS = 1 << 16


@dataclass(kw_only=True)
class WholeTable(FileLayout):
    columns: EdgeColumns | None
    #: Only the rank that parsed the file has these.
    parts: list[tuple[Rows, EdgeColumns | VertexColumns]]
    is_of_project: bool

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"parts": []}

    @property
    def is_held(self) -> bool:
        return True

    @property
    def is_member(self) -> bool:
        return self.is_of_project or super().is_member

    def read(self, piece: Piece, maker: ChunkMaker) -> Iterator[Chunk]:
        step = self.budget.rows(_ROWS, 200)
        while self.parts:
            rows, columns = self.parts.pop(0)
            for start in range(0, len(rows), step):
                some = {at: column[start : start + step] for at, column in rows.columns.items()}
                where = partial(_later, rows.where, start)
                # `joint_reading` may have given the edges' columns the names of another part's.
                own = self.columns if isinstance(columns, EdgeColumns) else columns
                yield from maker.chunks(Rows(some, where, rows.mark), own or columns)


def _later(where: Callable[[int], str], start: int, row: int) -> str:
    return where(start + row)


def as_table(network: Network, document: Document) -> WholeTable:
    source, options = document.source, document.options
    if options.bipartite and not network.bipartite:
        _split(network, document)
    cells = _named_columns(network)
    document.reserve(sum(24 * len(column) for column in cells.values()) + 100 * len(network.tails))
    roles = _roles(network, cells, document) if network.tails else None
    layout = WholeTable(
        source=source,
        columns=roles,
        parts=[],
        is_of_project=network.is_member,
        bipartite=network.bipartite,
        symmetric=network.symmetric,
    )
    # The vertices are no part of a graph whose ends an option takes from other columns.
    if network.vertices and (roles is None or ({roles.tail, roles.head} == {0, 1} and not roles.kinds)):
        layout.parts.append(_vertex_rows(network, document, is_turned=bool(roles and roles.tail)))
    if roles:
        layout.parts.append((_edge_rows(network, cells, roles, document), roles))
    return layout


def _split(network: Network, document: Document) -> None:
    """Give the network two id spaces, by the attribute with which this program, NetworkX or igraph does."""
    for name in ("side", "bipartite", "type"):
        sides = [SIDES.get((mark or "").lower()) for mark in network.vertex_attributes.get(name, [None])]
        if None in sides:
            continue
        for second in (1, 0):
            ids = {vertex for vertex, side in zip(network.vertices, sides, strict=True) if side == second}
            if (row := network.turn(ids)) is None:
                network.vertex_attributes["side"] = ["01"[side == second] for side in sides]
                network.bipartite = True
                return
        line = network.lines[row or 0]
        raise document.error(line, f"not every edge leads from one `{name}` of vertices to the other")
    if any(network.undirected):
        raise document.error(None, "for two id spaces, give each vertex the attribute `bipartite`, as 0 or 1")


def _named_columns(network: Network) -> Columns:
    """An attribute does not take the name of an end, nor that of the column for edges of both kinds."""
    cells: Columns = dict(zip(network.ends, (network.tails, network.heads), strict=True))
    directions = {}
    if network.is_mixed:
        directions["directed"] = ["false" if both else "true" for both in network.undirected]
    taken = set(map(key, [*cells, *directions]))
    for name, column in network.attributes.items():
        cells[f"{name}_attribute" if key(name) in taken or not name else name] = column
    return cells | directions


def _roles(network: Network, cells: Columns, document: Document) -> EdgeColumns:
    source, given, names = document.source, document.options, list(cells)
    # An attribute may be set on few edges, so its sample is of those that have it.
    sample = [
        [cell.strip() for cell in islice(filter(None, column), FIRST_ROWS)] for column in cells.values()
    ]
    table = Table(source.name, names, sample, constants=source.constants)
    is_typed = network.type_attribute in names and not table.first("linktype") and not given.to_columns[1:]
    is_weighted = network.weight_attribute in names and not table.named("weight", "capacity")
    options = replace(
        given,
        from_column=given.from_column or 1,
        to_column=given.to_column or 2,
        weight_column=given.weight_column or (network.weight_attribute if is_weighted else None),
        type_column=given.type_column or (network.type_attribute if is_typed else None),
    )
    roles = edge_roles(table, options)
    labels = {role: label for role, label in roles.labels.items() if role != "direction"} | network.remarks
    if (
        roles.weight is not None
        and not given.weight_column
        and not has_word(roles.names[roles.weight], AMOUNTS)
    ):
        # Attributes have no order, so it means nothing that one is the third column.
        fault = (
            f"the weights or capacities could be in {labels.pop('weight')}; give --weight-column, or --unit"
        )
        required = tuple(at for at in roles.required if at != roles.weight)
        roles = replace(roles, weight=None, weight_fault=f"{source.name}: {fault}", required=required)
    is_mixed = network.is_mixed
    return replace(
        roles,
        direction=len(names) - 1 if is_mixed else None,
        directions={"true": False, "false": True},
        undirected=not is_mixed and network.undirected[0],
        labels=labels,
        bipartite=False,
        symmetric=False,
    )


def _text(column: list, unset: str = "") -> Any:
    import pyarrow as pa

    pieces = (column[start : start + _ROWS] for start in range(0, len(column), _ROWS))
    return pa.chunked_array([texts([cell or unset for cell in piece]) for piece in pieces])


def _edge_rows(network: Network, cells: Columns, roles: EdgeColumns, document: Document) -> Rows:
    columns = {
        at: _text(column, str(roles.unset(at) or ""))
        for at, column in enumerate(cells.values())
        if at in roles.used
    }
    name, lines = document.source.name, np.array(network.lines, np.int64)
    rows = Rows(columns, lambda row: f"{name}, line {lines[row]}")
    points_may_group = network.points_may_group

    @cache
    def mark(sharing: tuple[int, ...]) -> str | None:
        return first_mark_shown_by((rows.read(at, to_text) for at in sharing), points_may_group)

    return replace(rows, mark=lambda sharing, text: mark(sharing))


def _vertex_rows(network: Network, document: Document, is_turned: bool) -> tuple[Rows, VertexColumns]:
    name, ids, given = document.source.name, _text(network.vertices), network.vertex_attributes
    sides = given["side"] if network.bipartite else None
    if sides and is_turned:
        sides = ["10"[int(side)] for side in sides]
    optional = enumerate((given.get("type"), given.get("capacity"), sides), 1)
    columns = {0: ids} | {at: _text(column) for at, column in optional if column and any(column)}
    rows = Rows(columns, lambda row: f"{name}, vertex {shown(ids[row])}")
    trimmed = rows.read(0, to_text)
    integers = None if document.options.ids == "text" else as_integers(trimmed)
    first: dict[Any, str] = {}
    for row, spelling in enumerate((trimmed if integers is None else integers).tolist()):
        vertex = network.vertices[row]
        if (earlier := first.setdefault((spelling, sides[row]) if sides else spelling, vertex)) != vertex:
            raise document.error(None, f"the vertices {earlier!r} and {vertex!r} would have the same id")
    return rows, VertexColumns.in_order(columns)
