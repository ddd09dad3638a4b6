"""The findings of `kcore`, `screen` and `densest`."""

import numpy as np

from mpiapp.results.stored import StoredResult
from mpiapp.views import queries
from mpiapp.views.queries import Record, kind_of, records
from mpiapp.views.report.blocks import (
    BLUE,
    GREY,
    RED,
    ROWS,
    Findings,
    Key,
    Section,
    colours_of,
    kind_name,
    number,
    share_bars,
    table,
)
from mpiapp.views.report.core_charts import degree_chart, shell_chart
from mpiapp.views.report.drawing import drawn_part, network
from mpiapp.views.text import LEAD_NOT_VERDICT, counted, spell

_TOP_ROWS, _MARKED_TYPES, _NUMBERED = 15, 4, 10


def _vertices(count: int) -> str:
    return counted(count, "vertex", "vertices")


def _sizes(stored: StoredResult) -> dict[str, str]:
    return {name: spell(stored.summary[name]) for name in ("vertices", "edges")}


def _drawn(
    title: str, part: tuple[list[Record], np.ndarray], colours: dict[str, str], size: int, edges: int
) -> Section:
    vertices, pairs = part
    if not len(pairs):
        cause = "No edge joins its vertices of highest degree" if edges else "It has no edge"
        return Section(title, f"{cause}, so there is nothing to draw.", half=True)
    text = f"All {_vertices(size)}."
    if len(vertices) < size:
        text = f"{len(vertices):,} of its {_vertices(size)}, chosen by degree, and the edges among them."
    text += " A larger dot has a higher degree; point at one for its name."
    drawing = network(vertices, pairs, colours, title)
    drawing.keys += [Key("flagged", RED, "ring")] * any(node.flagged for node in drawing.nodes)
    return Section(title, text, [drawing], half=True)


def _limits(stored: StoredResult) -> list[Record]:
    """The types with most flags first."""
    if stored.kind != "screen":
        return []
    return records(stored, "limits", queries.largest_rows(stored, "limits", ("flagged", "core"), ROWS))


def _degree_section(stored: StoredResult, limits: list[Record], colours: dict[str, str]) -> Section:
    text = "A vertex far above the others of its core has many neighbours, few of whom are well connected."
    if stored.kind == "kcore":
        limit = queries.top_vertices(stored, 1)[0]["degree"]
        lines = [
            (limit, Key(f"limit degree {spell(limit)}: the largest in the innermost core", GREY, "dashes"))
        ]
        return Section("Degree against core", text, [degree_chart(stored, lines, [])], half=True)
    factor, lines = stored.input.get("factor", 2.0), []
    for row in limits[:_MARKED_TYPES]:
        limit, owner = row["limit_degree"], f"{kind_name(row['type'])}: " if "type" in row else ""
        colour = colours.get(row["type"], GREY) if "type" in row else RED
        lines.append((limit, Key(f"{owner}limit {limit:,}", colour, "dashes")))
        threshold = factor * max(limit, 1)
        if row["flagged"] or len(limits) == 1:
            lines.append((threshold, Key(f"{owner}flagged above {spell(threshold)}", colour, "line")))
    ranked = records(stored, "ranked", slice(_NUMBERED))
    text += " Numbers are places in the ranked list." * bool(ranked)
    return Section("Degree against core", text, [degree_chart(stored, lines, ranked)], half=True)


def _top_section(stored: StoredResult) -> Section:
    typed = "type" in stored.tables["top"]
    best = (queries.best_of_each_type if typed else queries.top_vertices)(stored, _TOP_ROWS)
    text = f"By core number, then degree{', for each type' * typed}."
    return Section("Top vertices", text, table(best, hidden=["order"]), half=True)


def kcore(stored: StoredResult) -> Findings:
    summary, part, limits = stored.summary, drawn_part(stored), _limits(stored)
    size, edges, level = summary["max_core_size"], summary["max_core_edges"], spell(summary["max_core"])
    colours = colours_of([*map(kind_of, part[0]), *(row["type"] for row in limits if "type" in row)])
    shells = (
        "The k-core is what remains when vertices of degree under k are removed, again and again. "
        "A shell holds the vertices that are in one core but not the next."
    )
    sections = [
        _drawn("The innermost core", part, colours, size, edges),
        _top_section(stored),
        Section("Shell sizes", shells, [shell_chart(stored)], half=True),
        _degree_section(stored, limits, colours),
    ]
    if "core_links" in stored.tables:
        links = records(stored, "core_links", queries.largest_rows(stored, "core_links", ("links",), ROWS))
        text = "The input's records between two of its vertices, by link type."
        sections.append(
            Section("Links in the innermost core", text, table(links, stored.rows("core_links")), True)
        )
    tiles = _sizes(stored) | {"largest core number": level, "vertices in that core": spell(size)}
    headline = f"The innermost core is the {level}-core, with {_vertices(size)} and {counted(edges, 'edge')}"
    if (pieces := summary.get("max_core_components", 1)) > 1:
        headline += f", in {pieces:,} separate pieces"
    return Findings("Cores", f"{headline}.", tiles, sections)


def screen(stored: StoredResult) -> Findings:
    cores, flagged = kcore(stored), stored.summary["flagged"]
    factor, typed = spell(stored.input.get("factor", 2.0)), "type" in stored.tables["limits"]
    ranked = [{"place": i} | row for i, row in enumerate(records(stored, "ranked", slice(ROWS)), 1)]
    order = "Highest anomaly score first. It grows as a vertex ranks higher by degree than by core."
    rule = (
        "The limit is the largest degree in the innermost core"
        f"{' that holds the type' * typed}. "
        f"A vertex is flagged if its degree is over {factor} times its limit."
    )
    drawing, top, shells, degrees, *links = cores.sections
    sections = [
        Section("Ranked list", order if ranked else "No vertex is flagged.", table(ranked, flagged)),
        *(degrees, drawing, shells, top),
        Section(
            "Limit degrees", rule, table(_limits(stored), stored.rows("limits")) if typed else [], half=True
        ),
        *links,
    ]
    headline = (
        f"{_vertices(flagged) if flagged else 'No vertex'} {'have' if flagged > 1 else 'has'} "
        f"a degree of more than {factor} times the limit{' for the type' * typed}."
    )
    tiles = _sizes(stored) | {
        "flagged": spell(flagged),
        "largest core number": spell(stored.summary["max_core"]),
    }
    if not typed:
        tiles["limit degree"] = spell(stored.summary["limit_degree"])
    return Findings("Screening", headline, tiles, sections, LEAD_NOT_VERDICT)


def densest(stored: StoredResult) -> Findings:
    summary, part = stored.summary, drawn_part(stored)
    size, edges = summary["densest_size"], summary["densest_edges"]
    members, text = queries.marked_vertices(stored, "member", _TOP_ROWS), "In order of id."
    if len(part[0]) >= len(members) and "degree" in members[0]:
        members, text = (
            sorted(part[0], key=lambda v: -v["degree"])[:_TOP_ROWS],
            "By degree in the whole graph.",
        )
    sections = [
        _drawn("The densest subgraph", part, colours_of(map(kind_of, part[0])), size, edges),
        Section("Members", text, table(members, size, hidden=["member"]), half=True),
    ]
    if counts := queries.count_by_kind(stored, "member"):
        bars = share_bars(counts, Key("members", BLUE), Key("others", GREY))
        sections.append(Section("Members by type", "Of all the vertices of each type.", [bars]))
    density, overall = number(summary["density"]), number(summary["edges"] / summary["vertices"])
    headline = (
        f"The densest subgraph has {_vertices(size)} and {counted(edges, 'edge')}: {density} edges a vertex, "
        f"against {overall} in the whole graph. No set of vertices is denser."
    )
    tiles = _sizes(stored) | {"members": spell(size), "edges a member": density}
    return Findings("Densest subgraph", headline, tiles, sections)
