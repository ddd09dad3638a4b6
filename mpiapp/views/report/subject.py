"""A result as a page speaks of it: with its vertices' names, and one colour for each type."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from mpiapp.results.stored import StoredResult
from mpiapp.views import queries
from mpiapp.views.export.lookup import rows_where
from mpiapp.views.queries import SIDE_NAMES, Record, kind_of, records
from mpiapp.views.report.blocks import (
    COLOURS,
    GREY,
    PALE,
    PLAIN,
    ROWS,
    Bars,
    Cell,
    HtmlTable,
    Key,
    Names,
    kind_name,
    number,
    percent,
    short,
)
from mpiapp.views.report.names import NameTable
from mpiapp.views.text import spell

#: A vertex: its id space, and its id as text.
Vertex = tuple[int, str]

_ID_COLUMNS = ("id", "from", "to", "source", "sink", "vertex")
#: A scan reads about so many rows of /vertices in the time of one binary search.
_ROWS_A_SEARCH = 20_000
_ROUNDED = ("anomaly_score", "score", "density", "lift")


def vertex_in(row: Record, column: str = "id", side: int = 0) -> Vertex:
    """The vertex that a column names. `side` is its id space if the row does not say."""
    return int(row.get(f"{column}_side", row.get("side", side)) or 0), str(row[column])


def isolated(text: str) -> str:
    """The marks keep a name that runs right to left from reordering its sentence."""
    return f"\u2068{text}\u2069"


def listed(items: Sequence[str], total: int = 0) -> str:
    """As in "a, b and c", or "a, b and 7 more"."""
    *first, last = [*items, f"{total - len(items):,} more"] if total > len(items) else items
    return f"{', '.join(first)} and {last}" if first else last


class Subject:
    def __init__(
        self, stored: StoredResult, names: NameTable, graph: Sequence[Any], cases: int | None
    ) -> None:
        """`graph` is the input, if it was given. `cases` is how many get a section."""
        self.stored, self.summary, self.graph, self.cases = stored, stored.summary, graph, cases or ROWS
        #: What the page lacks, and why.
        self.notes = [names.note] * bool(names.note)
        self._table = names
        self._names: dict[Vertex, str] = {}
        #: The vertices of each type.
        self.kinds = {kind: total for kind, (_, total) in queries.count_by_kind(stored).items()}
        # The colours follow from the graph alone, so all pages about one graph agree.
        commonest = sorted(self.kinds, key=lambda kind: -self.kinds[kind])[: len(COLOURS)]
        self._colours = dict(zip(sorted(commonest), COLOURS, strict=False))

    def colour(self, kind: str) -> str:
        return self._colours.get(kind, GREY) if self.kinds else PLAIN

    def keys(self, vertices: Iterable[Record]) -> list[Key]:
        """The legend of a figure that has these vertices."""
        kinds = set(map(kind_of, vertices)) if self.kinds else set()
        keys = [Key(kind_name(kind), colour) for kind, colour in self._colours.items() if kind in kinds]
        return keys + [Key("other types", GREY)] * bool(kinds - set(self._colours))

    def names(self, vertices: Sequence[Vertex]) -> list[str]:
        """Each one's name in the vertex table, or its id. Ask for many at once: the table is scanned."""
        new = [vertex for vertex in vertices if vertex not in self._names]
        self._names |= {vertex: vertex[1] for vertex in new} | self._table.find(new)
        return [self._names[vertex] for vertex in vertices]

    def call(self, vertex: Vertex, side: bool = True) -> str:
        """For a sentence: the name with the id, or the id. One that both id spaces have gets its `side`."""
        (name,) = self.names([vertex])
        if side and name == vertex[1] and len(self.stored.find(name)) > 1:
            return f"{isolated(short(name, 60))} ({SIDE_NAMES[vertex[0]]})"
        return isolated(short(name, 60)) + f" ({isolated(short(vertex[1], 40))})" * (name != vertex[1])

    def call_some(self, vertices: Sequence[Vertex], total: int = 0, most: int = 3) -> str:
        return listed([self.call(vertex) for vertex in vertices[:most]], total or len(vertices))

    def look_up(self, vertices: Iterable[Vertex]) -> dict[Vertex, Record]:
        """The rows of /vertices, for those that are there."""
        stored, wanted = self.stored, list(dict.fromkeys(vertices))
        if stored.rows() <= _ROWS_A_SEARCH * len(wanted):
            names = pa.array([name for _, name in wanted], pa.large_string())
            kept = rows_where(stored, "vertices", lambda b: pc.is_in(b["id"].cast(names.type), names))
            named = {vertex_in(row): row for row in kept.to_pylist()}
            return {vertex: named[vertex] for vertex in wanted if vertex in named}
        spaces = stored.id_spaces()
        rows = {(side, name): stored.search("vertices/id", name, spaces[side]) for side, name in wanted}
        found = {vertex: row for vertex, row in rows.items() if row is not None}
        return dict(zip(found, records(stored, "vertices", list(found.values())), strict=True))

    def cells(self, vertices: Sequence[Vertex], kinds: Sequence[str] = (), limit: int = 120) -> list[Cell]:
        """Names, with their ids beside them; and their types' colours, if those are given."""
        colours = [self.colour(kind) for kind in kinds] if kinds and self.kinds else [""] * len(vertices)
        return [
            Cell(short(name, limit), short(vertex[1], 40) * (name != vertex[1]), colour)
            for vertex, name, colour in zip(vertices, self.names(vertices), colours, strict=True)
        ]

    def chips(self, rows: list[Record], total: int) -> Names:
        """Rows of /vertices, which are the first of `total`."""
        cells = self.cells(list(map(vertex_in, rows)), list(map(kind_of, rows)), 40)
        return Names(cells, total - len(rows), self.keys(rows))

    def table(self, rows: list[Record], total: int = 0, hidden: Sequence[str] = ()) -> list[HtmlTable]:
        """The rows, which are the first of `total`, as no table or one."""
        if not rows:
            return []
        names = [
            name
            for name in rows[0]
            if name not in hidden and name.removesuffix("_side") not in set(_ID_COLUMNS) - {name}
        ]
        columns = [self._column(rows, name) for name in names]
        headings = [
            (
                name.replace("_", " "),
                name == "share" or not (name in (*_ID_COLUMNS, "side") or _is_text(rows[0][name])),
            )
            for name in names
        ]
        caption = f"{len(rows):,} of {total:,} are shown." if len(rows) < total else ""
        return [HtmlTable(headings, list(zip(*columns, strict=True)), caption)]

    def _column(self, rows: list[Record], name: str) -> list[Cell]:
        values = [row[name] for row in rows]
        if isinstance(values[0], Cell):
            return values
        if name in _ID_COLUMNS:
            # Arcs go from the first id space to the second, unless the table says otherwise.
            side = int(name in ("to", "sink") and "side" in self.stored.tables["vertices"])
            return self.cells([vertex_in(row, name, side) for row in rows])
        if name == "side":
            typed = "type" in self.stored.tables["vertices"]
            return [Cell(SIDE_NAMES[v], colour="" if typed else self.colour(SIDE_NAMES[v])) for v in values]
        if name == "type":
            return [Cell(kind_name(kind), colour=self.colour(kind)) for kind in values]
        return [
            Cell(short(v) if _is_text(v) else number(v) if name in _ROUNDED else spell(v)) for v in values
        ]

    def share_bars(self, counts: Mapping[str, tuple[int, int]]) -> Bars:
        """For each of the largest groups, which share of it is marked. A type's bar has its colour."""
        bars = []
        for name, (part, whole) in sorted(counts.items(), key=lambda item: -item[1][1])[:ROWS]:
            if whole:
                parts = [
                    (part / whole, self.colour(name) if name in self.kinds else PLAIN),
                    (1 - part / whole, PALE),
                ]
                bars.append((kind_name(name), parts, f"{part:,} of {whole:,} ({percent(part, whole)})"))
        return Bars(bars)

    def made_of(self, counts: Mapping[str, int]) -> str:
        """As in " (40 of type user and 6 of type shop)", to follow a count of vertices."""
        largest = sorted((kind for kind in counts if counts[kind]), key=lambda kind: -counts[kind])
        if self.kinds and len(largest) == 1:
            return f" of type {isolated(kind_name(largest[0]))}"
        parts = [f"{counts[kind]:,} of type {isolated(kind_name(kind))}" for kind in largest[:4]]
        parts += [f"{sum(counts[kind] for kind in largest[4:]):,} others"] * (len(largest) > 4)
        return f" ({listed(parts)})" if self.kinds and parts else ""

    def sizes(self, *names: str) -> dict[str, str]:
        return {name: spell(self.summary[name]) for name in names or ("vertices", "edges")}


def _is_text(value: Any) -> bool:
    return isinstance(value, str | Cell)
