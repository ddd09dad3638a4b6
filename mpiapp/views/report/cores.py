"""The findings of `kcore`, `screen` and `densest`."""

from mpiapp.results.stored import StoredResult
from mpiapp.views import queries
from mpiapp.views.queries import Record, records
from mpiapp.views.report.blocks import GREY, RED, ROWS, Findings, Key, Section, kind_name, number, vertices
from mpiapp.views.report.core_charts import degree_chart, shell_chart
from mpiapp.views.report.drawing import drawn_part, group_section
from mpiapp.views.report.subject import Subject, vertex_in
from mpiapp.views.text import LEAD_NOT_VERDICT, counted, spell

_TOP_ROWS, _MARKED_TYPES, _NUMBERED = 15, 4, 10


def _limits(stored: StoredResult) -> list[Record]:
    """The types with most flags first."""
    if stored.kind != "screen":
        return []
    return records(stored, "limits", queries.largest_rows(stored, "limits", ("flagged", "core"), ROWS))


def _degree_section(subject: Subject) -> Section:
    stored, limits = subject.stored, _limits(subject.stored)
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
        colour = subject.colour(row["type"]) if "type" in row else RED
        lines.append((limit, Key(f"{owner}limit {limit:,}", colour, "dashes")))
        threshold = factor * max(limit, 1)
        if row["flagged"] or len(limits) == 1:
            lines.append((threshold, Key(f"{owner}flagged above {spell(threshold)}", colour, "line")))
    ranked = records(stored, "ranked", slice(_NUMBERED))
    text += " Numbers are places in the ranked list." * bool(ranked)
    return Section("Degree against core", text, [degree_chart(stored, lines, ranked)], half=True)


def _top_section(subject: Subject) -> Section:
    typed = "type" in subject.stored.tables["top"]
    best = (queries.best_of_each_type if typed else queries.top_vertices)(subject.stored, _TOP_ROWS)
    text = f"By core number, then degree{', for each type' * typed}."
    return Section("Top vertices", text, subject.table(best, hidden=["order"]), half=True)


def kcore(subject: Subject) -> Findings:
    stored, summary = subject.stored, subject.summary
    size, edges, level = summary["max_core_size"], summary["max_core_edges"], spell(summary["max_core"])
    shells = (
        "The k-core is what remains when vertices of degree under k are removed, again and again. "
        "A shell holds the vertices that are in one core but not the next."
    )
    sections = [
        group_section(subject, "The innermost core", drawn_part(subject), size),
        _top_section(subject),
    ]
    if "core_links" in stored.tables:
        links = records(stored, "core_links", queries.largest_rows(stored, "core_links", ("links",), ROWS))
        rows = [{"link_type": row["type"], "links": row["links"]} for row in links]
        text = "The input's records between two of its vertices, by link type."
        sections.append(
            Section("Links in the innermost core", text, subject.table(rows, stored.rows("core_links")))
        )
    background = [Section("Shell sizes", shells, [shell_chart(stored)], half=True), _degree_section(subject)]

    counts = queries.count_by_kind(stored, "core", summary["max_core"])
    made_of = subject.made_of({kind: inside for kind, (inside, _) in counts.items()})
    each = (
        f"a summed weight of at least {level}"
        if stored.input.get("weighted")
        else f"a degree of at least {level}"
    )
    sentences = [
        f"The best connected group has {vertices(size)}{made_of} and {counted(edges, 'edge')}.",
        f"It is the {level}-core: each member has {each} within it.",
    ]
    if (pieces := summary.get("max_core_components", 1)) > 1:
        sentences.append(f"It is in {pieces:,} separate pieces.")
    best = queries.top_vertices(stored, 1)[0]
    sentences.append(
        f"Its member of highest degree is {subject.call(vertex_in(best))}, with {spell(best['degree'])}."
    )
    tiles = subject.sizes() | {"largest core number": level, "vertices in that core": spell(size)}
    return Findings("Cores", sentences, tiles, sections, background=background)


def screen(subject: Subject) -> Findings:
    stored, cores, flagged = subject.stored, kcore(subject), subject.summary["flagged"]
    factor, typed = spell(stored.input.get("factor", 2.0)), "type" in stored.tables["limits"]
    ranked = [{"place": i} | row for i, row in enumerate(records(stored, "ranked", slice(ROWS)), 1)]
    order = "Highest anomaly score first. It grows as a vertex ranks higher by degree than by core."
    rule = (
        "The limit is the largest degree in the innermost core"
        f"{' that holds the type' * typed}. "
        f"A vertex is flagged if its degree is over {factor} times its limit."
    )
    sections = [
        Section("Ranked list", order if ranked else "No vertex is flagged.", subject.table(ranked, flagged))
    ]
    limits = subject.table(_limits(stored), stored.rows("limits")) if typed else []
    background = [*cores.background[::-1], *cores.sections, Section("Limit degrees", rule, limits, half=True)]
    headline = (
        f"{vertices(flagged) if flagged else 'No vertex'} {'have' if flagged > 1 else 'has'} "
        f"a degree of more than {factor} times the limit{' for the type' * typed}."
    )
    tiles = subject.sizes() | {"flagged": spell(flagged)}
    return Findings("Screening", [headline], tiles, sections, LEAD_NOT_VERDICT, background=background)


def densest(subject: Subject) -> Findings:
    stored, summary, part = subject.stored, subject.summary, drawn_part(subject)
    size, edges = summary["densest_size"], summary["densest_edges"]
    members, text = queries.marked_vertices(stored, "member", _TOP_ROWS), "In order of id."
    if len(part[0]) >= len(members) and "degree" in members[0]:
        members, text = (
            sorted(part[0], key=lambda v: -v["degree"])[:_TOP_ROWS],
            "By degree in the whole graph.",
        )
    sections = [
        group_section(subject, "The densest subgraph", part, size),
        Section("Members", text, subject.table(members, size, hidden=["member"]), half=True),
    ]
    if counts := queries.count_by_kind(stored, "member"):
        sections.append(
            Section("Members by type", "Of all the vertices of each type.", [subject.share_bars(counts)])
        )
    made_of = subject.made_of({kind: inside for kind, (inside, _) in counts.items()})
    density, overall = number(summary["density"]), number(summary["edges"] / summary["vertices"])
    sentences = [
        f"The densest group has {vertices(size)}{made_of} and {counted(edges, 'edge')}.",
        f"That is {density} edges a vertex, against {overall} in the whole graph.",
        "No set of vertices is denser.",
    ]
    tiles = subject.sizes() | {"members": spell(size), "edges a member": density}
    return Findings("Densest subgraph", sentences, tiles, sections)
