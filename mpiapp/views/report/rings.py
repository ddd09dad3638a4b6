"""The findings of `rings`: a case for each of the best."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from mpiapp.views.export.findings import in_groups
from mpiapp.views.queries import Record, kind_column, kind_of, records
from mpiapp.views.report.blocks import Case, Cell, Findings, Section, number, percent, times, vertices
from mpiapp.views.report.drawing import Part, group_section
from mpiapp.views.report.evidence import Evidence, read_evidence
from mpiapp.views.report.subject import Subject, vertex_in
from mpiapp.views.text import counted, spell

#: Of a ring's members, so many are in its table, and so many in its list and at hand for its drawing.
_ROWS, _LISTED = 17, 400
_WARNING = "A ring is a lead, not a verdict: a club or a small town keeps to itself too."


def rings(subject: Subject) -> Findings:
    stored, count = subject.stored, subject.summary["rings"]
    tiles = subject.sizes("vertices", "edges", "rings") | {
        "their members": spell(subject.summary["ring_members"])
    }
    if not count:
        sentences = ["No ring was found.", "No group is far denser than its members' degrees explain."]
        return Findings("Rings", sentences, tiles, [])
    best = records(stored, "rings", slice(subject.cases))
    found = in_groups(stored, "ring", len(best))
    evidence, numbers = read_evidence(subject, found), np.asarray(found.nodes["ring"])
    members = [found.nodes.filter(numbers == ring["ring"]) for ring in best]
    cases = [
        _case(subject, ring, own, evidence.get(ring["ring"])) for ring, own in zip(best, members, strict=True)
    ]
    rows = [
        {"ring": Cell(f"Ring {ring['ring']}", case=ring["ring"]), "members": ring["vertices"]}
        | {name: ring[name] for name in ("edges", "weight", "density", "lift") if name in ring}
        | ({"records": evidence[ring["ring"]].records} if evidence else {})
        for ring in best
    ]
    text = (
        "Best evidence first. Density is edges a member. Lift is how many times more the members deal with "
        "each other than their degrees predict; 1 would be no more."
    )
    sentences = [
        f"{counted(count, 'ring')} {'were' if count > 1 else 'was'} found, "
        f"with {counted(subject.summary['ring_members'], 'member')}{' in all' * (count > 1)}.",
        "A ring is a group whose members deal with each other far more than their activity explains.",
        f"{'The clearest' if count > 1 else 'It'} has {vertices(best[0]['vertices'])}"
        f"{_made_of(subject, members[0])}, with {times(best[0]['lift'])} the expected dealings among them.",
    ]
    sections = [Section("Ranked list", text, subject.table(rows, count))]
    return Findings("Rings", sentences, tiles, sections, _WARNING, cases)


def _made_of(subject: Subject, members: Any) -> str:
    return subject.made_of(Counter(map(kind_of, members.select(kind_column(subject.stored)).to_pylist())))


def _busiest(members: Any) -> np.ndarray:
    """The rows that have most edges inside the ring."""
    return np.argsort(-np.asarray(members["ring_degree"]), kind="stable")[:_LISTED]


def _part(evidence: Evidence) -> Part:
    shown = np.sort(_busiest(evidence.nodes))
    pairs = evidence.pairs[np.isin(evidence.pairs, shown).all(axis=1)]
    return evidence.nodes.take(shown).to_pylist(), np.searchsorted(shown, pairs)


def _case(subject: Subject, ring: Record, members: Any, evidence: Evidence | None) -> Case:
    size, edges, rows = ring["vertices"], ring["edges"], members.take(_busiest(members)).to_pylist()
    subject.names(list(map(vertex_in, rows)))
    inside = f"a weight of {spell(ring['weight'])}" if "weight" in ring else counted(edges, "edge")
    expected = ring.get("weight", edges) / ring["lift"]
    reasons = [
        f"Its members have {inside} among them: {times(ring['lift'])} the {number(expected)} "
        "that their degrees predict.",
        f"A member has on average {2 * edges / size:,.1f} neighbours in the ring, which are "
        f"{percent(2 * edges, np.asarray(members['degree']).sum())} of the members' neighbours.",
        f"The busiest inside it are {subject.call_some(list(map(vertex_in, rows[:3])))}.",
    ]
    listed = [
        {name: row[name] for name in ("id", "side", "type") if name in row}
        | {"neighbours inside": row["ring_degree"], "in all": row["degree"]}
        for row in rows[:_ROWS]
    ]
    table = subject.table(listed, size, ["side"] * ("type" in rows[0]))
    sections = [Section("Members", "Most neighbours inside first.", table, half=True)]
    if evidence:
        drawing = group_section(subject, "Who deals with whom", _part(evidence), size)
        sections = [drawing, *sections, evidence.section("inside this ring")]
    if size > _ROWS:
        everyone = Section("All members", "Most neighbours inside first.", [subject.chips(rows, size)])
        sections.append(replace(everyone, folded=True))
    return Case(f"Ring {ring['ring']}: {vertices(size)}{_made_of(subject, members)}", reasons, sections)
