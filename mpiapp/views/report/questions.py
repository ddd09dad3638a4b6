"""The findings of `mincut --pairs`, `globalcut` and `cuttree`."""

import numpy as np

from mpiapp.results.stored import StoredResult
from mpiapp.views import queries
from mpiapp.views.queries import records
from mpiapp.views.questions import weakest
from mpiapp.views.report.blocks import BLUE, Bars, Findings, Section, percent, short, table
from mpiapp.views.report.drawing import crossing
from mpiapp.views.text import counted, exact_value, spell

_ROWS, _BARS = 15, 10
_SIDES = [f"{end}_side" for end in ("from", "to", "source", "sink", "id")]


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
        bars.append((name, [(len(group) / largest, BLUE)], count))
    return Bars(bars)


def pairs(stored: StoredResult) -> Findings:
    summary, flows = stored.summary, stored.column("pairs/flow_value")
    least, most = spell(flows.min().item()), spell(flows.max().item())
    listed = table(weakest(stored, "pairs", "flow_value", _ROWS), len(flows), _SIDES)
    sections = [
        Section("Maximum flows", "How many pairs have each.", [_spread(flows)], half=True),
        Section("The weakest pairs", "Least flow first.", listed, half=True),
    ]
    for name, what in (("bottlenecks", "arcs"), ("bottleneck_vertices", "vertices")):
        if name in stored.tables and (total := stored.rows(name)):
            text = f"The {what} that are in the cuts of most pairs."
            rows = table(records(stored, name, slice(_ROWS)), total, _SIDES)
            sections.append(Section(name.replace("_", " ").capitalize(), text, rows))
    flow = f"is {least}" if least == most else f"ranges from {least} to {most}"
    tiles = {name: spell(summary[name]) for name in ("vertices", "arcs", "pairs")} | {"least flow": least}
    headline = f"The maximum flow of {counted(len(flows), 'pair')} {flow}."
    return Findings("Cuts of many pairs", headline, tiles, sections)


def globalcut(stored: StoredResult) -> Findings:
    summary, value = stored.summary, short(exact_value(stored.summary, "cut_value"), 40)
    side, count = counted(summary["side_size"], "vertex", "vertices"), summary["cut_edges"]
    members = table(queries.marked_vertices(stored, "member", _ROWS), summary["side_size"])
    sections = [Section("The smaller side", "In order of id.", members)]
    headline = f"The graph falls apart as it is: no edge joins {side} to the rest."
    if edges := queries.widest_arcs(stored, _ROWS):
        headline = f"The least cut has the value {value}: without {counted(count, 'edge')}, it loses {side}."
        sections[:0] = [
            Section("The weakest point", "The smaller side is on the left.", [crossing(edges)], half=True),
            Section("Cut edges", "Widest first.", table(edges, count, _SIDES), half=True),
        ]
    tiles = {name: spell(summary[name]) for name in ("vertices", "edges")}
    return Findings("Global cut", headline, tiles | {"cut value": value, "cut edges": spell(count)}, sections)


def cuttree(stored: StoredResult) -> Findings:
    summary, values = stored.summary, stored.column("tree/value")
    tiles = {name: spell(summary[name]) for name in ("vertices", "edges")}
    tiles["tree weight"] = short(exact_value(summary, "tree_weight"), 40)
    if not len(values):
        return Findings("Cut tree", "A single vertex has no cut.", tiles, [])
    least, most = spell(values.min().item()), spell(values.max().item())
    text = "The minimum cut of two vertices is that of the weakest edge on the tree's path between them."
    listed = table(weakest(stored, "tree", "value", _ROWS), len(values), _SIDES)
    sections = [
        Section("Cut values", "How many edges of the tree have each.", [_spread(values)], half=True),
        Section("The weakest edges", text, listed, half=True),
    ]
    headline = f"Between any two vertices, the minimum cut is at least {least} and at most {most}."
    return Findings("Cut tree", headline, tiles, sections)
