"""Paths and critical arcs in `show`, `export` and `report`."""

import pytest

import mpiapp
from mpiapp.views.show import as_text


@pytest.fixture(scope="module")
def routes(tmp_path_factory):
    """Two paths from 0 to 99: one through 50 that has a narrowest arc, and a long one whose arcs all tie."""
    tails, heads = [0, 50, *range(14)], [50, 99, *range(1, 14), 99]
    path = tmp_path_factory.mktemp("routes") / "r.h5"
    graph = mpiapp.from_arrays(tails, heads, [7, 2.5, *[1] * 14])
    mpiapp.mincut(graph, 0, 99, paths=True, critical=True, output=path)
    return path


def test_show_has_a_line_for_each_path_and_the_arcs_in_every_cut_first(routes):
    facts = mpiapp.show(routes, top=2)
    assert [list(row.values()) for row in facts["tables"]["paths"]] == [
        [1, 2.5, 2, "0 -> 50 -> 99"],
        [2, 1, 14, "0 -> 1 -> 2 -> 3 -> 4 -> (5 more) -> 10 -> 11 -> 12 -> 13 -> 99"],
    ]
    assert [list(row.values()) for row in facts["tables"]["critical"]] == [
        [50, 99, 2.5, True],
        [0, 1, 1, False],
    ]
    assert "Paths, shortest first (1 of 2):" in as_text(mpiapp.show(routes, top=1))


def test_a_vertex_has_its_paths_and_critical_arcs(routes):
    tables = mpiapp.show(routes, vertex=7)["tables"]
    assert [row["path"] for row in tables["paths"]] == [2]
    assert [(row["from"], row["to"]) for row in tables["critical"]] == [(6, 7), (7, 8)]


def test_export_and_report_have_them(routes, tmp_path):
    assert mpiapp.export(routes, tmp_path / "p.csv", table="paths")["rows"] == 18
    assert (
        (tmp_path / "p.csv").read_text().startswith("path,vertex,flow\n1,0,2.5\n1,50,2.5\n1,99,2.5\n2,0,1\n")
    )
    mpiapp.report(routes, tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert "Path 1 carries 2.5" in page and "<bdi>50</bdi>" in page and "as 1 of the 15 are" in page
