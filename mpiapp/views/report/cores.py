"""The findings of `kcore` and `densest`."""

from mpiapp.results.stored import StoredResult
from mpiapp.views import queries
from mpiapp.views.queries import records
from mpiapp.views.report.blocks import GREY, ROWS, Findings, Key, Section, number, vertices
from mpiapp.views.report.core_charts import degree_chart, shell_chart
from mpiapp.views.report.drawing import drawn_part, group_section
from mpiapp.views.report.subject import Subject, vertex_in
from mpiapp.views.text import counted, spell

DEGREE_AGAINST_CORE = (
    "A vertex far above the others of its core has many neighbours, few of whom are well connected."
)
_TOP_ROWS = 15


def _degree_section(stored: StoredResult) -> Section:
    limit = queries.top_vertices(stored, 1)[0]["degree"]
    key = Key(f"limit degree {spell(limit)}: the largest in the innermost core", GREY, "dashes")
    chart = degree_chart(stored, [(limit, key)], [])
    return Section("Degree against core", DEGREE_AGAINST_CORE, [chart], half=True)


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
    background = [Section("Shell sizes", shells, [shell_chart(stored)], half=True)]
    if stored.kind == "kcore":
        background.append(_degree_section(stored))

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
