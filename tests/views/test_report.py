import base64
import json
import os
import shutil
import subprocess
from functools import cache
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread

import mpiapp
from mpiapp.views.report.blocks import COLOURS, RED
from mpiapp.views.report.core_charts import _crowds
from mpiapp.views.report.flows import nested_subgraphs
from mpiapp.views.text import LEAD_NOT_VERDICT, spell
from tests.views import samples

CORES = ["The innermost core", "Top vertices", "Shell sizes", "Degree against core"]
CUT = ["The bottleneck", "The two sides", "Source side", "Sink side"]
RUN = ["Time by phase", "Traffic by superstep", "Balance across ranks"]
TRACE = "Labels and excess over the solve"
BROWSER_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1240,3600 --dump-dom"
)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text)

    def all(self, name):
        return [attributes for tag, attributes in self.tags if tag == name]


@cache
def page_of(result):
    mpiapp.report(result, result.with_suffix(".html"))
    return Page(result.with_suffix(".html").read_text(encoding="utf-8"))


def check_self_contained(page):
    assert not page.all("script") and not page.all("link")
    assert not [name for _, attributes in page.tags for name in attributes if name.startswith("on")]
    places = {f"#{article['id']}" for article in page.all("article")}
    assert {attributes["href"] for _, attributes in page.tags if "href" in attributes} == places
    for image in page.all("img"):
        kind, _, data = image["src"].partition(",")
        assert kind == "data:image/svg+xml;base64" and image["alt"]
        assert ElementTree.fromstring(base64.b64decode(data)).tag.endswith("svg")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "texts"),
    [
        ("screen", [*CORES, "Ranked list", "=hub", LEAD_NOT_VERDICT, *samples.TYPES]),
        ("weighted", CORES),
        ("vast", CORES),
        ("sides", [*CORES, "left", "right"]),
        ("long", ["y\\x07", "x" * 119 + "…"]),
        ("loop", [*CORES, "No vertex is flagged.", "It has no edge, so there is nothing to draw."]),
        ("large", [*CORES, "600,000"]),
        ("densest", ["The densest subgraph", "Members by type", "8.00"]),
        ("loop-densest", ["Members", "7"]),
        ("cut", [*CUT, "Cut arcs", TRACE]),
        ("names", [*CUT, *samples.TYPES]),
        ("valves", ["Cut vertices", "=a", "2.5", "What each nested subgraph decided"]),
        ("apart", [*CUT, "No path leads from source to sink, so the cut is empty."]),
        ("match", ["Matched pairs", "The cover that proves it"]),
        ("heaviest", ["Matched pairs", "total weight"]),
    ],
)
def test_a_page_is_whole_small_and_self_contained(made, name, texts):
    page = page_of(made / f"{name}.h5")
    assert {*texts, *RUN} <= set(page.texts)
    assert (made / f"{name}.html").stat().st_size < 1_000_000
    check_self_contained(page)


def test_the_drawing_is_the_innermost_core_by_type(made):
    page, types = page_of(made / "typed.h5"), samples.vertex_types()
    colours = [COLOURS[sorted(samples.TYPES).index(types[name])] for name in sorted(samples.AWKWARD)]
    assert [dot["fill"] for dot in page.all("circle")] == colours
    assert page.all("path")[0]["d"].count("L") == len(colours) * (len(colours) - 1) // 2
    for name in samples.AWKWARD:
        assert any(text.startswith(f"{spell(name)}, {types[name]}, core 16") for text in page.texts)


def test_the_degree_chart_counts_every_vertex_near_its_place(made):
    stored = mpiapp.load_result(made / "large.h5")
    vertices = stored["vertices"]
    crowds = _crowds(stored, 1, [vertices["core"].max(), vertices["degree"].max()])
    for flagged, (cores, degrees, counts) in enumerate(crowds):
        rows = vertices["flagged"] == flagged
        assert counts.sum() == rows.sum() > 0
        for name, places in (("core", cores), ("degree", degrees)):
            assert np.allclose(
                np.log(places) @ counts / counts.sum(), np.log(vertices[name][rows]).mean(), atol=0.07
            )


def test_a_lost_trace_is_mentioned_and_can_be_named(made, tmp_path, copy_of):
    result = copy_of("cut.h5", trace="gone.json")
    assert any("trace is gone" in text for text in page_of(result).texts)
    mpiapp.report(result, tmp_path / "r.html", trace=made / "trace.json")
    assert "Heat maps of labels" in (tmp_path / "r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "change",
    [{"format": "other"}, {"format_version": 2}, {"vertices": 3}, {"bins": 1}, {"snapshots": [{}]}, None],
)
def test_a_bad_trace_is_refused(made, tmp_path, change):
    trace = json.loads((made / "trace.json").read_text())
    (tmp_path / "t.json").write_text(json.dumps(trace | change) if change else "[1")
    with pytest.raises(mpiapp.InputError, match=r"t\.json"):
        mpiapp.report(made / "cut.h5", tmp_path / "r.html", trace=tmp_path / "t.json")
    assert not (tmp_path / "r.html").exists()


def test_a_browser_draws_the_page_and_runs_nothing(made, tmp_path):
    if not (browser := shutil.which("chromium") or shutil.which("chromium-browser")):
        assert not os.environ.get("MPIAPP_TEST_EVERYTHING"), "chromium is not on PATH"
        pytest.skip("chromium is not on PATH")
    written = page_of(made / "screen.h5")
    flags = BROWSER_FLAGS.split() + ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    places = [f"--user-data-dir={tmp_path / 'profile'}", f"--screenshot={tmp_path / 'page.png'}"]
    line = [browser, *flags, *places, (made / "screen.html").as_uri()]
    shown = Page(subprocess.run(line, capture_output=True, encoding="utf-8", check=True, timeout=120).stdout)
    check_self_contained(shown)
    assert "Screening of typed.csv" in shown.texts and len(shown.all("img")) == len(written.all("img"))
    assert all(any(spell(name) in text for text in shown.texts) for name in samples.AWKWARD)
    pixels = imread(tmp_path / "page.png")[..., :3]

    def area(colour):
        return np.count_nonzero(np.abs(pixels - to_rgb(colour)).max(axis=2) < 0.02)

    # Dots in tables and legends alone would cover less.
    assert all(area(colour) > 900 for colour in COLOURS[:3]) and area(RED) > 20


def test_a_trace_that_a_later_run_overwrote_is_not_drawn(made, tmp_path):
    trace = tmp_path / "trace.json"
    for sink in (2, 3):
        mpiapp.mincut(made / "numbers.csv", -1, sink, trace=trace, output=tmp_path / f"{sink}.h5")
    assert any("was replaced" in text for text in page_of(tmp_path / "2.h5").texts)
    with pytest.raises(mpiapp.InputError, match="is not the trace"):
        mpiapp.report(tmp_path / "2.h5", tmp_path / "r.html", trace=trace)


@pytest.mark.parametrize("method", ["nested", "single", "race"])
def test_subgraphs_are_shown_only_if_they_were_nested(copy_of, method):
    assert bool(nested_subgraphs(mpiapp.load_result(copy_of("cut.h5", method=method)))) == (
        method == "nested"
    )
