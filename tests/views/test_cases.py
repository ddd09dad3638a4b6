"""The part of a page that its reader acts on: sentences, names, and a case for each finding."""

import random
import re
import shutil
from html import unescape

import pandas as pd
import pytest

import mpiapp
from mpiapp.views.report import evidence
from mpiapp.views.report.blocks import COLOURS
from tests.views.test_records import exported, write
from tests.views.test_report import Page, check_self_contained

SHOP = "<i>Café</i> & co"
RING = [(f"r{buyer}", f"t{shop}") for buyer in range(30) for shop in range(9) if (buyer + shop) % 5]


@pytest.fixture(scope="module")
def market(tmp_path_factory):
    """Honest trade, a ring, and a shop whose 300 buyers order nothing else."""
    folder, rng = tmp_path_factory.mktemp("market"), random.Random(1)
    pairs = [(f"u{buyer}", f"s{shop}") for buyer in range(1200) for shop in rng.sample(range(200), 12)]
    pairs += [*RING, RING[0], *((f"b{buyer}", "fake") for buyer in range(300))]
    rows = [[f"<b>{number}", *pair] for number, pair in enumerate(pairs)]
    write(folder / "orders.csv", rows, ["order", "from", "to"])
    kinds = {end: kind for pair in pairs for end, kind in zip(pair, ("buyer", "shop"), strict=True)}
    names = {"fake": SHOP, "t0": "First of the ring"}
    described = [[name, kind, names.get(name, "")] for name, kind in kinds.items()]
    write(folder / "v.csv", described, ["id", "type", "name"])
    given = {"vertices": folder / "v.csv"}
    mpiapp.screen(folder / "orders.csv", factor=2, output=folder / "limit.h5", **given)
    for command in ("screen", "rings", "components", "truss"):
        getattr(mpiapp, command)(folder / "orders.csv", output=folder / f"{command}.h5", **given)
    return folder


@pytest.fixture(autouse=True)
def blank_charts(monkeypatch):
    """Rendering them takes most of a page's time, and `test_report` looks at them."""
    monkeypatch.setattr(
        "mpiapp.views.report.charts.data_uri", lambda made: "data:image/svg+xml;base64,PHN2Zy8+"
    )


def page(result, **options):
    """The page, and its text in order."""
    mpiapp.report(result, result.with_suffix(".html"), **options)
    html = result.with_suffix(".html").read_text(encoding="utf-8")
    check_self_contained(parsed := Page(html))
    text = unescape(re.sub("<[^>]*>", " ", html.partition("<body>")[2]))
    return parsed, " ".join(re.sub("[\u2068\u2069]", "", text).split())


@pytest.mark.parametrize(
    ("name", "reason"), [("screen", "300 of its 300 neighbours (100%)"), ("limit", "It has 300 neighbours")]
)
def test_a_flagged_vertex_has_its_name_its_reason_and_its_records(market, name, reason):
    parsed, text = page(market / f"{name}.h5", title="<u>March</u>")
    assert text.startswith("<u>March</u> Screening of orders.csv 1 vertex of type shop is flagged.")
    order = [f"It is {SHOP} (fake)", reason, "· 1", "300 records at it", "b7 fake", "Time by phase"]
    assert [text.index(part) for part in order] == sorted(text.index(part) for part in order)
    assert "b8 fake" not in text and len(parsed.all("article")) == 1
    assert not parsed.all("u") and not any("Café" in str(tag) for tag in parsed.tags)


def test_a_ring_has_its_members_its_edges_and_its_records(market):
    parsed, text = page(market / "rings.h5")
    assert "1 ring was found, with 39 members." in text
    assert "Ring 1: 39 vertices (30 of type buyer and 9 of type shop)" in text
    assert f"Its members have {len(RING)} edges among them" in text
    assert f"{len(RING) + 1} records inside this ring" in text and "<b>14400 r0 t1" in text
    assert "First of the ring t0" in text and all(f" {end} " in text for pair in RING for end in pair)
    # The grid has 26 of the buyers, who all have 7 or 8 edges: first the 6 that have 8.
    dark, light = (area["d"].count("M") for area in parsed.all("path") if area.get("class") == "area")
    assert (dark, dark + light) == (6 * 8 + 20 * 7, 26 * 9)


def test_frames_give_the_page_that_files_give(market):
    frames = {"graph": pd.read_csv(market / "orders.csv"), "vertices": pd.read_csv(market / "v.csv")}
    assert page(market / "rings.h5", **frames)[1] == page(market / "rings.h5")[1]


def test_the_records_of_rings_and_of_flags_are_the_planted_ones(market):
    header, rows = exported(market / "rings.h5")
    assert header == ["order", "from", "to", "ring"]
    assert rows == [[f"<b>{14400 + n}", *pair, "1"] for n, pair in enumerate([*RING, RING[0]])]
    rows = exported(market / "screen.h5")[1]
    assert [row[1:] for row in rows] == [[f"b{buyer}", "fake", "fake"] for buyer in range(300)]


def test_a_weighted_ring_has_its_weight(market, tmp_path):
    rows = [[*line.split(",")[1:], 2.5] for line in (market / "orders.csv").read_text().splitlines()[1:]]
    path = write(tmp_path / "g.csv", rows, ["from", "to", "weight"])
    mpiapp.rings(path, weighted=True, output=(result := tmp_path / "r.h5"))
    parsed, text = page(result)
    assert (
        f"have a weight of {2.5 * (len(RING) + 1)} among them" in text and "records inside this ring" in text
    )
    # There are no types here, and still the buyers have the rows and the shops the columns.
    dark, light = (area["d"].count("M") for area in parsed.all("path") if area.get("class") == "area")
    assert (dark, dark + light) == (6 * 8 + 20 * 7, 26 * 9)


def test_a_name_in_wide_characters_fits_its_drawing(market, tmp_path):
    names = write(tmp_path / "v.csv", [["t0", "東京商店" * 4], ["t1", "abcd" * 4]], ["id", "name"])
    page(market / "rings.h5", vertices=names)
    labels = re.findall(r"([^>]*)</text>", (market / "rings.html").read_text(encoding="utf-8"))
    assert {"東京商店東京商店…", "abcd" * 4} <= set(labels)


def test_a_type_keeps_its_colour_on_every_page(market):
    for name in ("screen", "rings", "components"):
        page(market / f"{name}.h5")
        html = (market / f"{name}.html").read_text(encoding="utf-8")
        dots = re.findall(r'class="dot" style="color:(#\w+)"></i>\s*<bdi>(buyer|shop)<', html)
        assert set(dots) == {(COLOURS[0], "buyer"), (COLOURS[1], "shop")}


def test_a_page_does_without_an_input_that_is_gone_changed_or_large(market, tmp_path, monkeypatch):
    orders = shutil.copy(market / "orders.csv", tmp_path)
    mpiapp.screen(orders, factor=2, output=(result := tmp_path / "r.h5"))
    assert "300 records at it" in page(result)[1]
    with monkeypatch.context() as patch:
        patch.setattr(evidence, "MOST_RECORDS", 1000)
        assert "since the input is large" in page(result)[1]
        assert "300 records at it" in page(result, graph=orders)[1]
    with open(orders, "a") as file:
        file.write("x,u1,fake\n")
    text = page(result)[1]
    assert "is not the graph of" in text and "It has 300 neighbours" in text and "records at it" not in text
    with pytest.raises(mpiapp.InputError, match="is not the graph of"):
        page(result, graph=orders)
    (tmp_path / "orders.csv").unlink()
    assert "is not at hand" in page(result)[1]


def test_cases_in_two_id_spaces_that_share_their_numbers(tmp_path):
    """Left 7 and right 7 are both hubs."""
    pairs = [(a, b) for a in range(3) for b in range(3)]
    pairs += [(7, 10 + n) for n in range(20)] + [(10 + n, 7) for n in range(30)]
    path, result = write(tmp_path / "g.csv", pairs, ["from", "to"]), tmp_path / "r.h5"
    mpiapp.screen(path, bipartite=True, factor=2, output=result)
    cases = re.findall(r"\d\. 7, of type (\w+) It has (\d+) neighbours.*?has (\d+) records", page(result)[1])
    assert sorted(cases) == [("left", "20", "20"), ("right", "30", "30")]
    parsed, text = page(result, top=1)
    assert len(parsed.all("article")) == 1 and "7 (right)" in text


def test_names_come_from_the_table_and_column_that_are_asked_for(market, tmp_path):
    table = write(tmp_path / "owners.csv", [["fake", "x", "Its owner"]], ["id", "label", "owner"])
    assert "It is x (fake)" in page(market / "limit.h5", vertices=table)[1]
    assert "It is Its owner (fake)" in page(market / "limit.h5", vertices=table, name_column="owner")[1]
    with pytest.raises(mpiapp.InputError, match="name_column"):
        page(market / "limit.h5", name_column="owner")


def test_the_pages_of_groups_and_of_questions_begin_with_their_answers(market, tmp_path):
    assert "The graph falls into 3 separate groups." in page(market / "components.h5")[1]
    assert "The graph has no triangle" in page(market / "truss.h5")[1]
    edges = [(*pair, 5) for pair in ("ab", "ac", "ad", "bc", "bd", "cd")] + [("d", "e", 2), ("e", "f", 9)]
    path, result = write(tmp_path / "g.csv", edges, ["from", "to", "capacity"]), tmp_path / "r.h5"
    for command, options, answer in [
        ("truss", {}, "has 4 vertices and 6 edges. It is the 4-truss"),
        ("globalcut", {}, "is 1 edge, with a total capacity of 2. Losing it cuts off e and f."),
        ("cuttree", {}, "at least 2 and at most 15."),
        (
            "mincut",
            {"pairs": [("a", "d"), ("a", "f")]},
            "The weakest of 2 pairs is a to f, with a flow of 2.",
        ),
        ("rings", {}, "No ring was found."),
    ]:
        getattr(mpiapp, command)(path, output=result, **options)
        assert answer in page(result)[1][:200]
