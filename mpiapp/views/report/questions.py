"""The findings of `mincut --pairs`, `globalcut` and `cuttree`."""

import numpy as np

from mpiapp.views import queries
from mpiapp.views.queries import records
from mpiapp.views.questions import weakest
from mpiapp.views.report.blocks import PLAIN, Bars, Findings, Section, percent, short, vertices
from mpiapp.views.report.drawing import crossing
from mpiapp.views.report.flows import call_arc
from mpiapp.views.report.subject import Subject, vertex_in
from mpiapp.views.text import counted, exact_value, spell

_ROWS, _BARS, _EXAMPLES = 15, 10, 60


def _spread(values: np.ndarray) -> Bars:
    """A bar for each value or, of many, for each of some ranges that hold about as many."""
    values = np.sort(values)
    starts = np.unique(values)
    if len(starts) > _BARS:
        starts = np.unique(values[np.arange(_BARS) * len(values) // _BARS])
    groups = np.split(values, np.searchsorted(values, starts[1:]))
    largest, bars = max(map(len, groups)), []
    for group in groups:
        name = " to ".join(dict.fromkeys(spell(value.item()) for value in (group[0], group[-1])))
        count = f"{len(group):,} ({percent(len(group), len(values))})"
        bars.append((name, [(len(group) / largest, PLAIN)], count))
    return Bars(bars)


def pairs(subject: Subject) -> Findings:
    stored, flows = subject.stored, subject.stored.column("pairs/flow_value")
    least, most = spell(flows.min().item()), spell(flows.max().item())
    worst = weakest(stored, "pairs", "flow_value", _ROWS)
    source, sink = (subject.call(vertex_in(worst[0], end)) for end in ("source", "sink"))
    sentences = [
        f"The weakest of {counted(len(flows), 'pair')} is {source} to {sink}, with a flow of {least}."
    ]
    sentences.append("All pairs have that flow." if least == most else f"The strongest has {most}.")
    if apart := int(np.count_nonzero(flows == 0)):
        sentences.append(f"Nothing can flow for {counted(apart, 'pair')}.")
    sections = [
        Section("The weakest pairs", "Least flow first.", subject.table(worst, len(flows)), half=True),
        Section("Maximum flows", "How many pairs have each.", [_spread(flows)], half=True),
    ]
    for name, what in (("bottlenecks", "arcs"), ("bottleneck_vertices", "vertices")):
        if name in stored.tables and (total := stored.rows(name)):
            rows, is_arc = records(stored, name, slice(_ROWS)), what == "arcs"
            first = f"The arc {call_arc(subject, rows[0])}" if is_arc else subject.call(vertex_in(rows[0]))
            sentences.append(f"{first} holds back most pairs: it is in the cuts of {rows[0]['pairs']:,}.")
            text = f"The {what} that are in the cuts of most pairs."
            sections.append(
                Section(name.replace("_", " ").capitalize(), text, subject.table(rows, total), is_arc)
            )
            if is_arc:
                drawing = crossing(subject, rows, "pairs", "The commonest bottlenecks")
                sections.append(
                    Section("Where they lie", "A wider line holds back more pairs.", [drawing], True)
                )
    tiles = subject.sizes("vertices", "arcs", "pairs") | {"least flow": least}
    return Findings("Cuts of many pairs", sentences, tiles, sections)


def globalcut(subject: Subject) -> Findings:
    stored, summary, value = (
        subject.stored,
        subject.summary,
        short(exact_value(subject.summary, "cut_value"), 40),
    )
    size, count = summary["side_size"], summary["cut_edges"]
    members = queries.marked_vertices(stored, "member", _EXAMPLES)
    side = subject.call_some(list(map(vertex_in, members)), size)
    sections = [
        Section("The smaller side", f"{vertices(size)}, in order of id.", [subject.chips(members, size)])
    ]
    sentences = [f"The graph falls apart as it is: no edge joins {side} to the rest."]
    if edges := queries.widest_arcs(stored, _ROWS):
        sentences = [
            f"The weakest point is {counted(count, 'edge')}, with a total capacity of {value}.",
            f"Losing {'them' if count > 1 else 'it'} cuts off {side}. No cut has less capacity.",
            f"{'The widest' if count > 1 else 'It'} runs {call_arc(subject, edges[0], directed=False)}.",
        ]
        drawing = crossing(subject, edges, "capacity", "The widest cut edges")
        sections[:0] = [
            Section("The weakest point", "The smaller side is on the left.", [drawing], half=True),
            Section("Cut edges", "Widest first.", subject.table(edges, count), half=True),
        ]
    tiles = subject.sizes() | {"cut value": value, "cut edges": spell(count)}
    return Findings("Global cut", sentences, tiles, sections)


def cuttree(subject: Subject) -> Findings:
    stored, values = subject.stored, subject.stored.column("tree/value")
    tiles = subject.sizes() | {"tree weight": short(exact_value(subject.summary, "tree_weight"), 40)}
    if not len(values):
        return Findings("Cut tree", ["A single vertex has no cut."], tiles, [])
    least, most = spell(values.min().item()), spell(values.max().item())
    text = "The minimum cut of two vertices is that of the weakest edge on the tree's path between them."
    worst = weakest(stored, "tree", "value", _ROWS)
    sections = [
        Section("The weakest edges", text, subject.table(worst, len(values)), half=True),
        Section("Cut values", "How many edges of the tree have each.", [_spread(values)], half=True),
    ]
    sentences = [
        f"Between any two vertices, the minimum cut is at least {least} and at most {most}.",
        f"It is least {call_arc(subject, worst[0], directed=False)}.",
    ]
    return Findings("Cut tree", sentences, tiles, sections)
