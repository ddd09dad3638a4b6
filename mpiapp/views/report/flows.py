"""The findings of `mincut` and `match`."""

from bisect import bisect_left
from itertools import pairwise

import numpy as np

from mpiapp.results.stored import StoredResult
from mpiapp.views import queries
from mpiapp.views.queries import SIDE_NAMES, Record, kind_of, records
from mpiapp.views.report.blocks import (
    PALE,
    PLAIN,
    ROWS,
    Bars,
    Cell,
    Findings,
    Key,
    Routes,
    Section,
    percent,
    short,
    vertices,
)
from mpiapp.views.report.drawing import crossing
from mpiapp.views.report.subject import Subject, vertex_in
from mpiapp.views.text import counted, exact_value, spell

_ARCS, _EXAMPLES = 15, 40
#: Of a longer path, a page names half so many vertices at each end.
_STOPS = 16


def call_arc(subject: Subject, arc: Record, directed: bool = True) -> str:
    one, other = (subject.call(vertex_in(arc, end)) for end in ("from", "to"))
    return f"from {one} to {other}" if directed else f"between {one} and {other}"


def _cut_vertices(subject: Subject) -> list[Record]:
    stored = subject.stored
    rows = records(stored, "cut/vertices", slice(_EXAMPLES))
    if "cut/vertices_side" in stored.lengths:
        for row, side in zip(
            rows, stored.column("cut/vertices_side", slice(_EXAMPLES)).tolist(), strict=True
        ):
            row["side"] = side
    return list(subject.look_up(map(vertex_in, rows)).values())


def _bottleneck(subject: Subject) -> tuple[list[str], list[Section]]:
    stored, count, value = subject.stored, subject.summary["cut_arcs"], subject.summary["flow_value"]
    sentences, sections = [], []
    if total := stored.lengths.get("cut/vertices"):
        rows = _cut_vertices(subject)
        sentences.append(f"The cut takes {subject.call_some(list(map(vertex_in, rows)), total)}.")
        text = "The flow fills these vertices' own capacities."
        sections.append(Section("Cut vertices", text, [subject.chips(rows, total)]))
    if arcs := queries.widest_arcs(stored, _ARCS):
        rows = [arc | {"share": percent(arc["capacity"], value)} for arc in arcs]
        widest = call_arc(subject, arcs[0])
        sentences.append(f"The cut's widest arc runs {widest}, and carries {rows[0]['share']} of the flow.")
        text = "Every path from source (left) to sink (right) crosses the cut, and the flow fills its arcs."
        carried = percent(sum(arc["capacity"] for arc in arcs), value)
        order = "Widest first." + f" These {len(arcs)} carry {carried} of the flow." * (len(arcs) < count)
        sections += [
            Section(
                "The bottleneck", text, [crossing(subject, arcs, "capacity", "The widest cut arcs")], True
            ),
            Section("Cut arcs", order, subject.table(rows, count), half=True),
        ]
    empty = Section("The bottleneck", "No path leads from source to sink, so the cut is empty.")
    return sentences, sections or [empty]


def _critical(subject: Subject) -> tuple[list[str], list[Section]]:
    stored, sentences, sections = subject.stored, [], []
    for name, one, what in ("critical", "arc", "arcs"), ("critical_vertices", "vertex", "vertices"):
        if name in stored.tables and (total := stored.rows(name)):
            every, rows = stored.summary[f"{what}_in_every_cut"], queries.most_critical(stored, name, ROWS)
            first = (
                f"the one {call_arc(subject, rows[0])}" if one == "arc" else subject.call(vertex_in(rows[0]))
            )
            first = "first, " * (every > 1) + first
            sentences.append(
                f"More capacity raises the flow at {counted(every, one, what)}: {first}."
                if every
                else f"No single {one} raises the flow if it is given more capacity."
            )
            text = (
                "Less capacity at any of these lowers the flow. More capacity at one alone raises it only "
                f"if that one is in every minimum cut, as {every:,} of the {total:,} are."
            )
            sections.append(Section(f"Critical {what}", text, subject.table(rows, total)))
    return sentences, sections


def _paths(subject: Subject) -> tuple[list[str], list[Section]]:
    stored = subject.stored
    if not (total := stored.summary.get("paths")):
        return [], []
    with stored.open() as file:
        starts = [bisect_left(file["paths/path"], number) for number in range(1, min(total, _ARCS) + 2)]
    spans = [range(start, stop) for start, stop in pairwise(starts)]
    shown = [
        span if len(span) <= _STOPS + 1 else [*span[: _STOPS // 2], *span[-_STOPS // 2 :]] for span in spans
    ]
    paths = [records(stored, "paths", rows) for rows in shown]
    found = subject.look_up(vertex_in(row, "vertex") for rows in paths for row in rows)
    subject.names(list(found))
    routes = []
    for span, rows in zip(spans, paths, strict=True):
        stops, flow = [vertex_in(row, "vertex") for row in rows], rows[0]["flow"]
        cells = subject.cells(stops, [kind_of(found.get(stop, {})) for stop in stops], 40)
        if len(rows) < len(span):
            cells.insert(_STOPS // 2, Cell("", f"{len(span) - len(rows):,} more"))
        share = percent(flow, stored.summary["flow_value"])
        routes.append(
            (
                f"Path {rows[0]['path']} carries {spell(flow)} ({share}) in {counted(len(span) - 1, 'hop')}",
                cells,
            )
        )
    sentence = (
        f"The flow takes {counted(total, 'path')}. The shortest has {counted(len(spans[0]) - 1, 'hop')}."
    )
    text = "Together they carry the maximum flow. The shortest come first, and time plays no part."
    text += f" {len(routes)} of {total:,} are shown." * (len(routes) < total)
    return [sentence], [Section("Paths", text, [Routes(routes, subject.keys(found.values()))])]


def _sides(subject: Subject) -> list[Section]:
    stored = subject.stored
    size, everyone = stored.summary["source_side_size"], stored.summary["vertices"]
    counts = {"all vertices": (size, everyone)} | queries.count_by_kind(stored, "source_side")
    smallest = "source" if stored.input.get("cut") == "near-source" else "sink"
    text = f"The bars show the source side. Of all minimum cuts, this one has the smallest {smallest} side."
    sections = [Section("The two sides", text, [subject.share_bars(counts)])]
    for name, value, total in (("Source side", True, size), ("Sink side", False, everyone - size)):
        rows = queries.marked_vertices(stored, "source_side", _EXAMPLES, value)
        text = f"{vertices(total)}{', in order of id' * (total > 1)}."
        sections.append(Section(name, text, [subject.chips(rows, total)], half=True))
    return sections


def nested_subgraphs(stored: StoredResult) -> list[Section]:
    """The methods `single` and `race` have rows too, but each of those is the whole graph."""
    total = stored.lengths.get("run/subgraphs/decided")
    if stored.kind != "mincut" or stored.run.get("method") != "nested" or not total:
        return []
    rows = np.sort(queries.largest_rows(stored, "run/subgraphs", ("decided", "vertices"), ROWS))
    subgraphs = records(stored, "run/subgraphs", rows)
    widest = max(max(row["vertices"], row["decided"]) for row in subgraphs) or 1
    bars = [
        (
            f"#{index} on rank {row['rank']}" + f", within #{row['parent']}" * (row["parent"] >= 0),
            [(row["decided"] / widest, PLAIN), (max(0, row["vertices"] - row["decided"]) / widest, PALE)],
            f"{row['decided']:,} of {row['vertices']:,} ({percent(row['decided'], row['vertices'])})",
        )
        for index, row in zip(rows.tolist(), subgraphs, strict=True)
    ]
    text = (
        "A bar is a subgraph's size at its start. Each settles the side of some vertices, "
        "which the subgraph around it then need not solve."
    )
    text += f" Of {total:,} subgraphs, the {len(bars)} that decided most are shown." * (len(bars) < total)
    keys = [Key("decided here", PLAIN), Key("left to others", PALE)]
    return [Section("What each nested subgraph decided", text, [Bars(bars, keys)])]


def mincut(subject: Subject) -> Findings:
    stored, summary, flow = subject.stored, subject.summary, short(exact_value(subject.summary), 40)
    sources, sinks = (
        subject.call_some([(side, name) for name in stored.input.get(role, ["?"])])
        for role, side in (("sources", 0), ("sinks", len(stored.id_spaces()) - 1))
    )
    cut = counted(summary["cut_arcs"], "arc")
    if severed := stored.lengths.get("cut/vertices", 0):
        cut += f" and {vertices(severed)}"
    sentences = [f"The maximum flow from {sources} to {sinks} is {flow}.", f"The minimum cut has {cut}."]
    tiles = {"maximum flow": flow, "cut arcs": spell(summary["cut_arcs"])}
    if stored.input.get("vertex_cut"):
        sentences = [f"Removing {vertices(severed)}, at a cost of {flow}, parts {sources} from {sinks}."]
        sentences.append("Nothing cheaper does.")
        tiles = {"cost": flow, "cut vertices": spell(severed)}
    sections = []
    for part in _bottleneck, _critical, _paths:
        said, shown = part(subject)
        sentences += said
        sections += shown
    tiles = subject.sizes("vertices", "arcs") | tiles
    return Findings("Minimum cut", sentences, tiles, sections, background=_sides(subject))


def match(subject: Subject) -> Findings:
    stored, summary, pairs = subject.stored, subject.summary, subject.summary["matching_size"]
    left, right = spaces = list(map(len, stored.id_spaces()))
    matched = subject.share_bars({name: (pairs, size) for name, size in zip(SIDE_NAMES, spaces, strict=True)})
    listed = subject.table(records(stored, "matching", slice(_ARCS)), pairs)
    sections = [
        Section("Who is matched", "The first column of the input is the left side.", [matched]),
        Section(
            "Matched pairs", "In order of the left id." if pairs else "There are none.", listed, half=True
        ),
    ]
    tiles = subject.sizes() | {"pairs": spell(pairs)}
    rest = f"That leaves {left - pairs:,} on the left and {right - pairs:,} on the right without a partner."
    if "matching_weight" in summary:
        tiles["total weight"] = weight = spell(summary["matching_weight"])
        headline = f"The heaviest matching weighs {weight}, and has {counted(pairs, 'pair')}."
        return Findings("Matching", [headline, rest], tiles, sections)
    text = (
        "Every edge touches one of these vertices, and there are as many of them as pairs. "
        "So no matching is larger, and only a new edge that avoids them all can add a pair."
    )
    cover = subject.table(queries.marked_vertices(stored, "cover", _ARCS), pairs)
    by_kind = subject.share_bars(queries.count_by_kind(stored, "cover"))
    sections += [Section("The cover that proves it", text, [by_kind, *cover], half=True)]
    return Findings(
        "Matching", [f"The largest matching has {counted(pairs, 'pair')}.", rest], tiles, sections
    )
