"""The findings of `components` and `truss`."""

import numpy as np

from mpiapp.views import queries
from mpiapp.views.groups import rows_with
from mpiapp.views.queries import records
from mpiapp.views.report.blocks import PLAIN, ROWS, Bars, Findings, Section, percent, vertices
from mpiapp.views.report.drawing import MOST_VERTICES, Part, group_section
from mpiapp.views.report.subject import Subject, vertex_in
from mpiapp.views.text import counted, spell

_ROWS, _COMPONENTS, _EXAMPLES = 15, 10, 24


def _size_bars(subject: Subject) -> Bars:
    """The vertices in components of 1, of 2 to 9, of 10 to 99, and so on."""
    bounds = np.array([1, 2, *10 ** np.arange(1, 11)])
    counts, held = np.zeros((2, len(bounds)), np.int64)
    for _, block in subject.stored.blocks("components", "vertices"):
        bins = np.searchsorted(bounds, block["vertices"], "right") - 1
        np.add.at(counts, bins, 1)
        np.add.at(held, bins, block["vertices"])
    return Bars(
        [
            (
                f"{bounds[at]:,} to {bounds[at + 1] - 1:,}" if at else "1",
                [(held[at] / held.max(), PLAIN)],
                f"{counted(counts[at], 'component')}, {percent(held[at], held.sum())}",
            )
            for at in np.flatnonzero(counts)
        ]
    )


def components(subject: Subject) -> Findings:
    stored, summary = subject.stored, subject.summary
    count, largest, lone = summary["components"], summary["largest_size"], summary["lone_vertices"]
    sentences = ["Everything is connected: the graph is one component."]
    if count > 1:
        sentences = [
            f"The graph falls into {count:,} separate groups.",
            f"The largest has {vertices(largest)}, which is {percent(largest, summary['vertices'])} of all.",
            f"{count - lone:,} of them {'has' if count - lone == 1 else 'have'} more than one vertex.",
        ]
    listed = subject.table(
        records(stored, "components", slice(min(_COMPONENTS, max(1, count - lone)))), count
    )
    sections = [
        Section(
            "The largest components", "A path leads from any vertex of one to any other.", listed, half=True
        ),
        Section(
            "Sizes",
            "Components by their vertices, and their share of all vertices.",
            [_size_bars(subject)],
            half=True,
        ),
    ]
    after = []
    if hubs := summary.get("hubs"):
        rows = records(
            stored, "vertices", queries.largest_rows(stored, "vertices", ("degree",), min(hubs, _ROWS))
        )
        sentences.append(
            f"{vertices(hubs)} of more than {stored.input['max_degree']:,} neighbours joined nothing: "
            f"{subject.call_some(list(map(vertex_in, rows)), hubs)}."
        )
        hidden = ["component"]
        after.append(Section("Hubs", "Each is a component of its own.", subject.table(rows, hubs, hidden)))
    for row in records(stored, "components", slice(min(count - lone, _COMPONENTS, subject.cases))):
        number, size = row["component"], row["vertices"]
        members = records(
            stored, "vertices", rows_with(stored, "vertices", "component", number, min(size, _EXAMPLES))
        )
        counts = queries.count_by_kind(stored, "component", number)
        made_of = subject.made_of({kind: inside for kind, (inside, _) in counts.items()})
        text = f"{vertices(size)}{made_of} and {counted(row['edges'], 'edge')}."
        sections.append(Section(f"Component {number}", text, [subject.chips(members, size)], half=True))
    tiles = subject.sizes("vertices", "edges", "components") | {"vertices in the largest": spell(largest)}
    return Findings("Components", sentences, tiles, sections + after)


def _deepest_part(subject: Subject) -> Part:
    """The deepest truss's vertices of highest degree, and its edges among those."""
    stored, top = subject.stored, subject.summary["max_truss"]
    most = min(MOST_VERTICES, subject.summary["max_truss_size"])
    rows = records(
        stored, "vertices", np.sort(queries.largest_rows(stored, "vertices", ("truss", "degree"), most))
    )
    places = {(row.get("side", 0), stored.stored_id(row["id"])): place for place, row in enumerate(rows)}
    ids, pairs = np.array([name for _, name in places]), []
    for _, block in stored.blocks("edges"):
        inside = np.flatnonzero(block["truss"] == top)
        inside = inside[np.isin(block["from"][inside], ids) & np.isin(block["to"][inside], ids)]
        ends = [
            zip(
                block.get(f"{end}_side", 0 * block["truss"])[inside].tolist(),
                block[end][inside].tolist(),
                strict=True,
            )
            for end in ("from", "to")
        ]
        pairs += [(places[u], places[v]) for u, v in zip(*ends, strict=True) if u in places and v in places]
    return rows, np.array(pairs, np.int64).reshape(-1, 2)


def truss(subject: Subject) -> Findings:
    stored, summary = subject.stored, subject.summary
    top, size, edges = summary["max_truss"], summary["max_truss_size"], summary["max_truss_edges"]
    tiles = subject.sizes("vertices", "edges", "triangles") | {"largest truss number": spell(top)}
    if not summary["triangles"]:
        sentences = ["The graph has no triangle, so no group stands out by its trusses."]
        sentences.append(
            "That is always so if edges only join two sides, such as buyers and shops. Cores suit those."
        )
        return Findings("Trusses", sentences, tiles, [])
    part = _deepest_part(subject)
    members = sorted(part[0], key=lambda row: -row["degree"])[:ROWS]
    counts = queries.count_by_kind(stored, "truss", top)
    made_of = subject.made_of({kind: inside for kind, (inside, _) in counts.items()})
    sentences = [
        f"The most tightly knit group has {vertices(size)}{made_of} and {counted(edges, 'edge')}.",
        f"It is the {top}-truss: any two members that are linked share at least "
        f"{counted(top - 2, 'other member')} as {'neighbours' if top > 3 else 'a neighbour'}.",
        f"Its members of highest degree are {subject.call_some(list(map(vertex_in, members[:3])))}.",
    ]
    sections = [
        group_section(subject, "The deepest truss", part, size),
        Section(
            "Members", "By degree in the whole graph.", subject.table(members, size, ["truss"]), half=True
        ),
    ]
    levels = records(stored, "trusses", np.unique(np.linspace(0, stored.rows("trusses") - 1, _ROWS).round()))
    bars = [
        (
            f"{row['truss']}-truss",
            [(row["edges"] / summary["edges"], PLAIN)],
            f"{counted(row['edges'], 'edge')}, {vertices(row['vertices'])}",
        )
        for row in levels
    ]
    text = "In the k-truss, every edge is in at least k - 2 triangles. Each truss holds the deeper ones."
    return Findings(
        "Trusses", sentences, tiles, sections, background=[Section("Truss sizes", text, [Bars(bars)])]
    )
