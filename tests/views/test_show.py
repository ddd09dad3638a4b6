import h5py
import networkx as nx
import numpy as np
import pytest

import mpiapp
from mpiapp.views.show import as_text
from mpiapp.views.text import LEAD_NOT_VERDICT, table_lines
from tests.views import samples
from tests.views.large import write_large


def simple(edges):
    graph = nx.Graph(edge[:2] for edge in edges)
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    return graph


@pytest.mark.parametrize("top", [1, 7, 10, 11, 40, 10**30])
@pytest.mark.parametrize(("name", "kind"), [("numbers", None), ("typed", None), ("typed", "=shop")])
def test_top_vertices_are_those_of_networkx(made, small_blocks, name, kind, top):
    graph = simple(samples.number_edges() if name == "numbers" else samples.typed_edges())
    core, types = nx.core_number(graph), samples.vertex_types()
    best = sorted((-core[v], -graph.degree[v], v) for v in graph if kind is None or types[v] == kind)[:top]
    rows = mpiapp.show(made / f"{name}.h5", top=top, type=kind)["tables"]["top"]
    assert [(-row["core"], -row["degree"], row["id"]) for row in rows] == best


def test_every_type_is_listed_by_default(made):
    assert {row["type"] for row in mpiapp.show(made / "typed.h5")["tables"]["top"]} == set(samples.TYPES)


def test_every_text_id_is_found(made):
    graph, stored = simple(samples.typed_edges()), mpiapp.load_result(made / "typed.h5")
    core = nx.core_number(graph)
    for name in [*samples.AWKWARD, min(graph), max(graph), "v7"]:
        (found,) = mpiapp.show(stored, vertex=name)["matches"]
        assert (found["id"], found["core"], found["degree"]) == (name, core[name], graph.degree[name])
    assert mpiapp.show(made / "long.h5", vertex="x" * 5000)["matches"][0]["core"] == 2


@pytest.mark.parametrize("name", [-(2**63), 2**63 - 1, 2**53 + 1, -3, 0])
def test_integer_ids_are_found_exactly(made, name):
    assert mpiapp.show(made / "numbers.h5", vertex=f" {name}")["matches"][0]["id"] == name


@pytest.mark.parametrize(
    ("result", "name"),
    [("numbers", name) for name in (2**53, 2**63, "9" * 5000, "07", "-0", "x", "", "٣")]
    + [("typed", name) for name in (7, "", "v", "\U0010ffff", "\udcff")],
    ids=lambda value: ascii(value)[:20],
)
def test_an_unknown_vertex_is_refused(made, result, name):
    with pytest.raises(mpiapp.InputError, match="has no vertex"):
        mpiapp.show(made / f"{result}.h5", vertex=name)


def test_an_id_is_found_in_both_spaces_with_its_pairs(made, small_blocks):
    stored, spaces = mpiapp.load_result(made / "match.h5"), list(zip(*samples.pair_edges(), strict=True))
    pairs = list(zip(*stored["matching"].values(), strict=True))
    for name in {*spaces[0], *spaces[1]}:
        facts = mpiapp.show(stored, vertex=name)
        assert [row["side"] for row in facts["matches"]] == [side for side in (0, 1) if name in spaces[side]]
        assert [tuple(row.values()) for row in facts["tables"]["matching"]] == [p for p in pairs if name in p]


def test_cut_arcs_come_widest_first(made, small_blocks):
    stored = mpiapp.load_result(made / "sides-cut.h5")
    arcs = sorted(
        zip(*(stored["cut"][c] for c in ("from", "to", "capacity")), strict=True), key=lambda a: -a[2]
    )

    def listed(**options):
        return [(a["from"], a["to"], a["capacity"]) for a in mpiapp.show(stored, **options)["tables"]["cut"]]

    assert len(arcs) > 5
    assert listed(top=5) == arcs[:5]
    assert listed(vertex=arcs[0][1]) == [arc for arc in arcs if arcs[0][1] in arc[:2]]
    assert mpiapp.show(made / "valves.h5", vertex="=a")["tables"]["cut/vertices"] == [{"id": "=a"}]


def test_a_lookup_reads_few_rows(tmp_path, monkeypatch):
    write_large(tmp_path / "r.h5", 200_000, text=True)
    sizes, read = [], h5py.Dataset.__getitem__

    def counting(*arguments, **options):
        sizes.append(np.size(values := read(*arguments, **options)))
        return values

    monkeypatch.setattr(h5py.Dataset, "__getitem__", counting)
    assert mpiapp.show(tmp_path / "r.h5", vertex="0000300003")["matches"][0]["id"] == "0000300003"
    assert len(mpiapp.show(tmp_path / "r.h5")["tables"]["top"]) == 10
    assert 0 < sum(sizes) < 10_000


def test_the_text_has_the_findings(made):
    def text(name, **options):
        return as_text(mpiapp.show(made / f"{name}.h5", **options))

    assert "=hub" in text("screen") and LEAD_NOT_VERDICT in text("screen")
    other = next(kind for kind in samples.TYPES if kind != samples.vertex_types()["=hub"])
    assert "=hub" not in text("screen", type=other)
    assert f"Members (3 of {len(samples.AWKWARD)})" in text("densest", top=3)
    assert "2.5" in text("valves") and "=a" in text("valves")
    assert "Cut arcs" not in text("apart")
    assert "y\\x07" in text("long") and "\x07" not in text("long")
    assert "東京\u3000商店" in text("typed", top=20) and "می\u200cخواهم" in text("typed", top=20)


def test_columns_line_up_in_wide_scripts():
    assert table_lines([{"id": "東京", "n": 1}, {"id": "abcd", "n": 2}]) == [
        "  id    n",
        "  東京  1",
        "  abcd  2",
    ]


def test_other_files_are_refused(made, tmp_path, copy_of):
    (tmp_path / "short.h5").write_bytes((made / "typed.h5").read_bytes()[:3000])
    with h5py.File(copy_of("typed.h5"), "r+") as file:
        del file["vertices/core"]
    with h5py.File(copy_of("cut.h5"), "r+") as file:
        del file.attrs["flow_value"]
    for name in ("short.h5", "typed.h5", "cut.h5", "absent.h5", ".", made / "typed.csv"):
        with pytest.raises(mpiapp.InputError, match=r"not a whole mpiapp result|no such file|regular file"):
            mpiapp.show(tmp_path / name)


@pytest.mark.parametrize(
    "options", [{"top": 0}, {"top": 2.5}, {"type": "nobody"}, {"vertex": "v1", "type": "=shop"}]
)
@pytest.mark.parametrize("name", ["typed", "densest"])
def test_bad_options_are_refused(made, name, options):
    with pytest.raises(mpiapp.InputError):
        mpiapp.show(made / f"{name}.h5", **options)
