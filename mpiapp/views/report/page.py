"""Putting the page together."""

import os

import jinja2
import matplotlib.style

from mpiapp.version import VERSION
from mpiapp.views.report import charts, cores, flows, groups, leads, questions, rings
from mpiapp.views.report.blocks import short
from mpiapp.views.report.run import details, run_sections
from mpiapp.views.report.subject import Subject
from mpiapp.views.report.trace import trace_sections
from mpiapp.views.text import reading_lines

_FINDINGS = {
    "kcore": cores.kcore,
    "screen": leads.screen,
    "rings": rings.rings,
    "densest": cores.densest,
    "components": groups.components,
    "truss": groups.truss,
    "mincut": flows.mincut,
    "pairs": questions.pairs,
    "globalcut": questions.globalcut,
    "cuttree": questions.cuttree,
    "match": flows.match,
}


def render(subject: Subject, title: str | None, trace: str | os.PathLike[str] | None) -> str:
    stored = subject.stored
    with matplotlib.style.context(["default", charts.STYLE]):
        traced = trace_sections(stored, trace)
        findings = _FINDINGS[stored.kind](subject)
        solve = [*flows.nested_subgraphs(stored), *traced, *run_sections(stored)]
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("mpiapp.views"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("report.html").render(
        title=short(title, 200) if title else "",
        findings=findings,
        solve=solve,
        notes=[short(line, 300) for line in (*reading_lines(stored.run), *subject.notes)],
        details=details(stored),
        graph=short(os.path.basename(os.path.normpath(stored.run.get("graph", "a graph")))),
        result=short(os.path.basename(stored.path)),
        version=VERSION,
    )
