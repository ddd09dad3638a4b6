"""Components and trusses in `show` and `export`."""

import itertools

import networkx as nx
import pytest

import mpiapp
from mpiapp.views.show import as_text


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A clique of a, b, c and d, with a triangle on it and a tail; and a lone edge."""
    folder = tmp_path_factory.mktemp("groups")
    edges = [*itertools.combinations("abcd", 2), "ae", "be", "ef", "xy"]
    (folder / "g.csv").write_text("from,to\n" + "".join(f"{u},{v}\n" for u, v in edges))
    for kind in ("truss", "components"):
        getattr(mpiapp, kind)(folder / "g.csv", output=folder / f"{kind}.h5")
    return folder


def values(facts, table):
    return [tuple(row.values()) for row in facts["tables"][table]]


def test_show_has_the_deepest_trusses_and_a_vertex_has_its_edges(folder):
    facts = mpiapp.show(folder / "truss.h5", top=2)
    assert values(facts, "trusses") == [(4, 4, 6), (3, 5, 8)]
    assert values(facts, "deepest") == [("a", 4, 4), ("b", 4, 4)]
    assert "Trusses, deepest first (2 of 3):" in as_text(facts)
    facts = mpiapp.show(folder / "truss.h5", vertex="e")
    assert values(facts, "edges") == [("a", "e", 3), ("b", "e", 3), ("e", "f", 2)]
    assert "Edges, deepest first:" in as_text(facts)


def test_show_has_the_largest_components_and_a_vertex_has_its_own(folder):
    assert values(facts := mpiapp.show(folder / "components.h5"), "components") == [(1, 6, 9), (2, 2, 1)]
    assert "Components, largest first:" in as_text(facts)
    facts = mpiapp.show(folder / "components.h5", vertex="y", top=1)
    assert (values(facts, "component"), values(facts, "members")) == ([(2, 2, 1)], [("x", 2, 1)])
    assert "Members (1 of 2):" in as_text(facts)


@pytest.mark.parametrize(
    ("kind", "rows", "names", "edges"), [("truss", 10, "abcd", 6), ("components", 8, "abcdef", 9)]
)
def test_export_has_the_usual_table_and_the_leading_subgraph(folder, tmp_path, kind, rows, names, edges):
    assert mpiapp.export(folder / f"{kind}.h5", tmp_path / "t.csv")["rows"] == rows
    mpiapp.export(folder / f"{kind}.h5", tmp_path / "g.graphml")
    graph = nx.read_graphml(tmp_path / "g.graphml")
    assert ("".join(graph), graph.number_of_edges()) == (names, edges)
