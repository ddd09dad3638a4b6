"""The findings of `screen`: a case for each of the leading flagged vertices."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from mpiapp.analysis.neighbours.early import SHALLOW, early_levels
from mpiapp.views import queries
from mpiapp.views.export.findings import at_vertices
from mpiapp.views.export.lookup import places
from mpiapp.views.queries import Record, kind_of, records
from mpiapp.views.report import cores
from mpiapp.views.report.blocks import (
    GREY,
    PALE,
    RED,
    ROWS,
    Bars,
    Case,
    Findings,
    Key,
    Names,
    Section,
    kind_name,
    percent,
    times,
    vertices,
)
from mpiapp.views.report.core_charts import degree_chart
from mpiapp.views.report.drawing import fan
from mpiapp.views.report.evidence import Evidence, read_evidence
from mpiapp.views.report.subject import Subject, isolated, vertex_in
from mpiapp.views.text import LEAD_NOT_VERDICT, counted, spell

#: The types whose limits are on the chart, the vertices that are numbered on it, and a drawing's neighbours.
_MARKED_TYPES, _NUMBERED, _NEIGHBOURS = 4, 10, 24
_BY_NEIGHBOURS = (
    "Highest score first; 1 or more is a flag. An early neighbour has few other dealings, like a throwaway "
    "account. Usual is how many of those a vertex of this kind and size would have."
)
_BY_LIMIT = "Highest anomaly score first. It grows as a vertex ranks higher by degree than by core."


def screen(subject: Subject) -> Findings:
    stored, graph, flagged = subject.stored, cores.kcore(subject), subject.summary["flagged"]
    by_neighbours = "score" in stored.tables["vertices"]
    ranked = records(stored, "ranked", slice(max(ROWS, subject.cases)))
    leads = ranked[: min(flagged, subject.cases)]
    subject.names(list(map(vertex_in, ranked)))
    evidence = _evidence(subject, leads)
    cases = [_case(subject, place, lead, evidence[place - 1]) for place, lead in enumerate(leads, 1)]

    rows = [
        {"place": place} | (_plainly(row) if by_neighbours else row) for place, row in enumerate(ranked, 1)
    ]
    for place, (row, cell) in enumerate(zip(rows, subject.cells(list(map(vertex_in, ranked))), strict=True)):
        row["id"] = replace(cell, case=place + 1) if place < len(leads) else cell
    hidden = ["side"] * ("type" in stored.tables["ranked"])
    text = _BY_NEIGHBOURS if by_neighbours else _BY_LIMIT
    sections = [Section("Ranked list", text, subject.table(rows[:flagged], flagged, hidden))] * bool(flagged)
    if others := subject.table(rows[flagged : flagged + _NUMBERED], hidden=hidden):
        text = "These come next, and are not flagged. " + _BY_NEIGHBOURS * (not flagged)
        sections.append(Section("Next in line", text, others, folded=bool(flagged)))

    counts = queries.count_by_kind(stored, "flagged")
    who = (
        vertices(flagged) + subject.made_of({kind: n for kind, (n, _) in counts.items()})
        if flagged
        else "No vertex"
    )
    if by_neighbours:
        why, limits = (
            "unusually many neighbours with few other dealings, like throwaway accounts",
            [],
        )
    else:
        limits = records(stored, "limits", queries.largest_rows(stored, "limits", ("flagged", "core"), ROWS))
        why = f"a degree of more than {spell(_factor(subject))} times the limit"
        why += " for the type" * ("type" in limits[0])
    sentences = [f"{who} {'are' if flagged > 1 else 'is'} flagged."]
    sentences.append(f"{'Each' if flagged > 1 else 'It' if flagged else 'None'} has {why}.")
    if leads:
        first = "The clearest are" if len(leads) > 1 else "The clearest is" if flagged > 1 else "It is"
        sentences.append(f"{first} {subject.call_some(list(map(vertex_in, leads[:3])))}.")
    if flagged > len(leads):
        sentences.append(f"The first {len(leads):,} have a section below.")
    background = [_degree_section(subject, limits, ranked[: min(flagged, _NUMBERED)]), graph.background[0]]
    background += graph.sections
    if limits and "type" in limits[0]:
        text = "A type's limit is its largest degree in the innermost core that holds the type."
        background.append(Section("Limit degrees", text, subject.table(limits, stored.rows("limits"))))
    tiles = subject.sizes() | {"flagged": spell(flagged)}
    return Findings("Screening", sentences, tiles, sections, LEAD_NOT_VERDICT, cases, background)


def _factor(subject: Subject) -> float:
    return subject.stored.input.get("factor", 2.0)


def _plainly(row: Record) -> Record:
    named = {name: row[name] for name in ("id", "side", "type", "score") if name in row}
    return named | {"neighbours": row["degree"], "early": row["early"], "usual": round(row["expected"])}


def _degree_section(subject: Subject, limits: list[Record], numbered: list[Record]) -> Section:
    lines = []
    for row in limits[:_MARKED_TYPES]:
        limit, owner = row["limit_degree"], f"{kind_name(row['type'])}: " if "type" in row else ""
        colour = subject.colour(row["type"]) if "type" in row else RED
        lines.append((limit, Key(f"{owner}limit {limit:,}", colour, "dashes")))
        threshold = _factor(subject) * max(limit, 1)
        if row["flagged"] or len(limits) == 1:
            lines.append((threshold, Key(f"{owner}flagged above {spell(threshold)}", colour, "line")))
    text = cores.DEGREE_AGAINST_CORE + " Numbers are places in the ranked list." * bool(numbered)
    return Section("Degree against core", text, [degree_chart(subject.stored, lines, numbered)], half=True)


def _evidence(subject: Subject, leads: list[Record]) -> list[Evidence | None]:
    if not leads:
        return []
    order = sorted(range(len(leads)), key=lambda place: leads[place].get("side", 0))
    nodes = pa.table({name: [leads[at][name] for at in order] for name in ("id", "side") if name in leads[0]})
    if isinstance(leads[0]["id"], str):
        nodes = nodes.set_column(0, "id", nodes["id"].cast(pa.large_string()))
    found = read_evidence(subject, at_vertices(nodes))
    return [found.get(row) for row in np.argsort(order).tolist()]


def _case(subject: Subject, place: int, lead: Record, evidence: Evidence | None) -> Case:
    degree = lead["degree"]
    if "early" in lead:
        early, expected = lead["early"], lead["expected"]
        reasons = [
            f"{early:,} of its {degree:,} neighbours ({percent(early, degree)}) have few other dealings.",
            f"For a vertex of its kind and size, {percent(expected, degree)} is usual.",
            f"If the surplus are throwaway accounts, they are about {lead['excess']:.0%} of its neighbours.",
        ]
        bars = [
            (name, [(count / degree, colour), (1 - count / degree, PALE)], percent(count, degree))
            for name, count, colour in (("this one", early, RED), ("usual", expected, GREY))
        ]
        title, text = "Early neighbours", f"The share that have {_early_means(lead['early_cut'])}."
    else:
        limit = lead.get("limit_degree", subject.summary["limit_degree"])
        reasons = [
            f"It has {counted(degree, 'neighbour')}: {times(degree / max(limit, 1))} the limit of {limit:,}.",
            f"Yet its core number is only {lead['core']:,}, so few of them are well connected.",
        ]
        longest = max(degree, limit)
        bars = [
            (name, [(count / longest, colour)], spell(count))
            for name, count, colour in (("this one", degree, RED), ("limit", limit, GREY))
        ]
        title, text = "Neighbours", "The limit is the largest degree in the innermost core."
    sections = [Section(title, text, [Bars(bars)])]
    if evidence and len(evidence.pairs):
        drawn, members = _neighbours(subject, lead, evidence)
        sections = [drawn, Section(title, text, [Bars(bars), members], half=True), evidence.section("at it")]
    kind = f", of type {isolated(kind_name(kind_of(lead)))}" * bool(subject.kinds)
    return Case(f"{place}. {subject.call(vertex_in(lead), side=False)}{kind}", reasons, sections)


def _early_means(cut: int) -> str:
    shallow = f"a core number of {min(cut, SHALLOW)}{' or less' * (cut > 1)}"
    return shallow if cut <= SHALLOW else f"at most {cut} neighbours, or {shallow}"


def _neighbours(subject: Subject, lead: Record, evidence: Evidence) -> tuple[Section, Names]:
    """A drawing of a sample, and a list of the least connected."""
    nodes = evidence.nodes
    own = int(places(nodes, pa.array([lead["id"]]), lead.get("side", 0))[0])
    others = np.delete(np.arange(len(nodes)), own)
    core, degree = (np.asarray(nodes[name])[others] for name in ("core", "degree"))
    level = early_levels(core, degree)
    cut = lead.get("early_cut") or int(np.median(level))
    order = np.lexsort((degree, level))
    others, early = others[order], int(np.count_nonzero(level <= cut))
    picked = np.unique(((np.arange(_NEIGHBOURS) + 0.5) * len(others) / _NEIGHBOURS).astype(np.int64))
    centre, *sample = nodes.take([own, *others[picked]]).to_pylist()
    left = np.count_nonzero(picked < early)
    text = f"An even sample of {len(sample)}." if len(sample) < len(others) else "All of them."
    text += f" Those on the left have {_early_means(cut)}. After a name comes its number of neighbours."
    drawing = fan(subject, centre, sample[:left], sample[left:], "A flagged vertex and its neighbours")
    members = subject.chips(nodes.take(others[: min(early, 2 * _NEIGHBOURS)]).to_pylist(), early)
    return Section("Its neighbours", text, [drawing], half=True), replace(
        members, title="The least connected"
    )
