"""The findings of `mincut` and `match`."""

import numpy as np

from mpiapp.results.stored import StoredResult
from mpiapp.views import queries
from mpiapp.views.queries import SIDE_NAMES, Record, records
from mpiapp.views.report.blocks import (
    BLUE,
    GREY,
    ORANGE,
    ROWS,
    Bars,
    Findings,
    Key,
    Names,
    Section,
    percent,
    share_bars,
    short,
    table,
)
from mpiapp.views.report.drawing import crossing
from mpiapp.views.text import counted, exact_value, spell

_ARCS, _EXAMPLES, _TERMINALS = 15, 40, 3
_PALE = "#dde2e8"


def _terminals(names: list[str]) -> str:
    more = f" and {len(names) - _TERMINALS:,} more" * (len(names) > _TERMINALS)
    # The marks keep a name that runs right to left from reordering the sentence.
    isolated = (f"\u2068{short(name, 40)}\u2069" for name in names[:_TERMINALS])
    return ", ".join(isolated) + more


def _names(vertices: list[Record], total: int) -> Names:
    sides = [f" ({SIDE_NAMES[vertex['side']]})" if "side" in vertex else "" for vertex in vertices]
    names = [short(vertex["id"], 40) + side for vertex, side in zip(vertices, sides, strict=True)]
    return Names(names, total - len(names))


def _bottleneck(stored: StoredResult) -> list[Section]:
    count, value = stored.summary["cut_arcs"], stored.summary["flow_value"]
    arcs, sections = queries.widest_arcs(stored, _ARCS), []
    if arcs:
        text = "Every path from source to sink crosses the cut, and the maximum flow fills each of its arcs."
        rows = [arc | {"share": percent(arc["capacity"], value)} for arc in arcs]
        carried = percent(sum(arc["capacity"] for arc in arcs), value)
        order = "Widest first." + f" These {len(arcs)} carry {carried} of the flow." * (len(arcs) < count)
        sections += [
            Section("The bottleneck", text, [crossing(arcs)], half=True),
            Section("Cut arcs", order, table(rows, count, hidden=["from_side", "to_side"]), half=True),
        ]
    if total := stored.lengths.get("cut/vertices"):
        text = "The flow fills these vertices' own capacities."
        sections.append(
            Section("Cut vertices", text, [_names(records(stored, "cut/vertices", slice(_EXAMPLES)), total)])
        )
    return sections or [Section("The bottleneck", "No path leads from source to sink, so the cut is empty.")]


def _critical(stored: StoredResult) -> list[Section]:
    sections = []
    for name, what in ("critical", "arcs"), ("critical_vertices", "vertices"):
        if name in stored.tables and (total := stored.rows(name)):
            every = stored.summary[f"{what}_in_every_cut"]
            text = (
                "Less capacity at any of these lowers the flow. More capacity at one alone raises it only "
                f"if that one is in every minimum cut, as {every:,} of the {total:,} are."
            )
            rows = table(
                queries.most_critical(stored, name, ROWS), total, ["from_side", "to_side", "id_side"]
            )
            sections.append(Section(f"Critical {what}", text, rows))
    return sections


def _paths(stored: StoredResult) -> list[Section]:
    if not (total := stored.summary.get("paths")):
        return []
    text = "Together they carry the maximum flow. The shortest come first."
    return [Section("Paths", text, table(queries.first_routes(stored, _ARCS), total))]


def _sides(stored: StoredResult) -> list[Section]:
    size, everyone = stored.summary["source_side_size"], stored.summary["vertices"]
    counts = {"all vertices": (size, everyone)} | queries.count_by_kind(stored, "source_side")
    smallest = "source" if stored.input.get("cut") == "near-source" else "sink"
    text = (
        f"The counts are of the source side. Of all minimum cuts, this one has the smallest {smallest} side."
    )
    sections = [
        Section(
            "The two sides", text, [share_bars(counts, Key("source side", BLUE), Key("sink side", ORANGE))]
        )
    ]
    for name, value, total in (("Source side", True, size), ("Sink side", False, everyone - size)):
        rows = queries.marked_vertices(stored, "source_side", _EXAMPLES, value)
        text = f"{counted(total, 'vertex', 'vertices')}{', in order of id' * (total > 1)}."
        sections.append(Section(name, text, [_names(rows, total)], half=True))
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
            [(row["decided"] / widest, BLUE), (max(0, row["vertices"] - row["decided"]) / widest, _PALE)],
            f"{row['decided']:,} of {row['vertices']:,} ({percent(row['decided'], row['vertices'])})",
        )
        for index, row in zip(rows.tolist(), subgraphs, strict=True)
    ]
    text = (
        "A bar is a subgraph's size at its start. Each settles the side of some vertices, "
        "which the subgraph around it then need not solve."
    )
    text += f" Of {total:,} subgraphs, the {len(bars)} that decided most are shown." * (len(bars) < total)
    keys = [Key("decided here", BLUE), Key("left to others", _PALE)]
    return [Section("What each nested subgraph decided", text, [Bars(bars, keys)])]


def mincut(stored: StoredResult) -> Findings:
    summary, flow = stored.summary, short(exact_value(stored.summary), 40)
    sources, sinks = (_terminals(stored.input.get(name, [])) for name in ("sources", "sinks"))
    cut = counted(summary["cut_arcs"], "arc")
    if severed := stored.lengths.get("cut/vertices"):
        cut += f" and {counted(severed, 'vertex', 'vertices')}"
    headline = f"The maximum flow from {sources} to {sinks} is {flow}. The minimum cut has {cut}."
    tiles = {name: spell(summary[name]) for name in ("vertices", "arcs")}
    tiles |= {"maximum flow": flow, "cut arcs": spell(summary["cut_arcs"])}
    if stored.input.get("vertex_cut"):
        removed = counted(severed or 0, "vertex", "vertices")
        headline = (
            f"Removing {removed}, at a cost of {flow}, parts {sources} from {sinks}. Nothing cheaper does."
        )
        tiles = {name: tiles[name] for name in ("vertices", "arcs")}
        tiles |= {"cost": flow, "cut vertices": spell(severed or 0)}
    sections = [*_bottleneck(stored), *_critical(stored), *_paths(stored), *_sides(stored)]
    return Findings("Minimum cut", headline, tiles, sections)


def match(stored: StoredResult) -> Findings:
    summary, pairs = stored.summary, stored.summary["matching_size"]
    spaces = dict(zip(SIDE_NAMES, stored.id_spaces(), strict=True))
    matched = share_bars(
        {name: (pairs, len(space)) for name, space in spaces.items()},
        Key("matched", BLUE),
        Key("unmatched", _PALE),
    )
    listed = table(records(stored, "matching", slice(_ARCS)), pairs)
    sections = [
        Section("Who is matched", "The first column of the input is the left side.", [matched]),
        Section(
            "Matched pairs", "In order of the left id." if pairs else "There are none.", listed, half=True
        ),
    ]
    tiles = {name: spell(summary[name]) for name in ("vertices", "edges")} | {"pairs": spell(pairs)}
    if "matching_weight" in summary:
        tiles["total weight"] = weight = spell(summary["matching_weight"])
        headline = f"The heaviest matching weighs {weight}, and has {counted(pairs, 'pair')}."
        return Findings("Matching", headline, tiles, sections)
    text = (
        "Every edge touches one of these vertices, and there are as many of them as pairs. "
        "So no matching is larger, and only a new edge that avoids them all can add a pair."
    )
    cover = table(queries.marked_vertices(stored, "cover", _ARCS), pairs)
    by_kind = share_bars(
        queries.count_by_kind(stored, "cover"), Key("in the cover", ORANGE), Key("others", GREY)
    )
    sections += [Section("The cover that proves it", text, [by_kind, *cover], half=True)]
    return Findings("Matching", f"The largest matching has {counted(pairs, 'pair')}.", tiles, sections)
