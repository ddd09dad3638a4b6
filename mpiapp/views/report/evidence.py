"""What the input holds about each case of a page. A result has no records, so the input is read again."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from mpiapp.errors import InputError
from mpiapp.views.export import lookup
from mpiapp.views.export.findings import Findings
from mpiapp.views.export.tables import as_cells
from mpiapp.views.report.blocks import Cell, HtmlTable, Section, short
from mpiapp.views.report.subject import Subject
from mpiapp.views.text import counted

#: Of a case's records, a page shows so many rows and columns.
_SAMPLE_ROWS, _SAMPLE_COLUMNS = 8, 12
#: An input of more records takes minutes to read on one core, so it is read only if it is named.
MOST_RECORDS = 50_000_000


@dataclass
class Evidence:
    records: int = 0
    #: The first of those, as Arrow tables.
    sample: list[Any] = field(default_factory=list)
    #: The rows of /vertices that the records name, and the distinct edges among them as pairs of indices.
    nodes: Any = None
    pairs: np.ndarray = field(default_factory=lambda: np.empty((0, 2), np.int64))

    def section(self, where: str) -> Section:
        rows = pa.concat_tables(
            [pa.table(list(map(as_cells, part.columns)), part.column_names) for part in self.sample],
            promote_options="default",
        )
        names = rows.column_names[:_SAMPLE_COLUMNS]
        cells = [[Cell(short(row[name] or "", 60)) for name in names] for row in rows.to_pylist()]
        text = f"The input has {counted(self.records, 'record')} {where}."
        caption = f"The first {len(rows)} are shown" if len(rows) < self.records else "All are shown"
        caption += f", in {len(names)} of {rows.num_columns:,} columns" * (len(names) < rows.num_columns)
        table = HtmlTable([(short(name, 40), False) for name in names], cells, f"{caption}.")
        return Section("Records", text, [table])


def read_evidence(subject: Subject, findings: Findings) -> dict[int, Evidence]:
    """By finding, which must be a number. Without the input there is none, and the page says why."""
    lacking = "The cases have no drawings or records"
    if not len(findings.nodes):
        return {}
    if not subject.graph and subject.stored.run.get("records", 0) > MOST_RECORDS:
        subject.notes.append(f"{lacking}, since the input is large; name it with --graph to have it read.")
        return {}
    try:
        return _read(subject, findings)
    except InputError as error:
        if subject.graph:
            raise
        subject.notes.append(f"{lacking}: {error}")
        return {}


def _read(subject: Subject, findings: Findings) -> dict[int, Evidence]:
    from mpiapp.views.export.records import Found, find_records

    cases: dict[int, Evidence] = {}
    links: list[Any] = []

    def take(found: Found) -> None:
        ends = {"from": found.links.tails, "to": found.links.heads}
        links.append(pa.table(ends | {"case": found.values}))
        rows, values = found.rows()
        for number in np.unique(values).tolist():
            case, own = cases.setdefault(number, Evidence()), np.flatnonzero(np.asarray(values) == number)
            if case.records < _SAMPLE_ROWS:
                case.sample.append(rows.take(own[: _SAMPLE_ROWS - case.records]))
            case.records += len(own)

    find_records(subject.stored, findings, subject.graph, take)
    if not cases:
        return {}
    ids = findings.nodes["id"].type
    schema = pa.schema({"from": ids, "to": ids, "case": pa.int64()})
    arcs = pa.concat_tables([part.cast(schema) for part in links])
    nodes = lookup.vertices_named(subject.stored, arcs["from"], arcs["to"])
    tails, heads = lookup.ends_in(nodes, arcs).values()
    edges = np.minimum(tails, heads) << 32 | np.maximum(tails, heads)
    for number, case in cases.items():
        own = np.unique(edges[(np.asarray(arcs["case"]) == number) & (tails != heads)])
        named, pairs = np.unique([own >> 32, own & 0xFFFFFFFF], return_inverse=True)
        case.nodes, case.pairs = nodes.take(named), pairs.reshape(2, -1).T
    return cases
