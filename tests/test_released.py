"""Results that a release wrote still open whole, and are still proven right."""

from pathlib import Path

import pytest

import mpiapp
from mpiapp.views.report.trace import read_trace
from tests.graphs import load

RELEASED = Path(__file__).parent / "released"
EDGES = (["a", "a", "b", "c", "é"], ["b", "c", "c", "é", "z"], [0.5, 1.25, 2, 3, 1.5])


@pytest.mark.parametrize(
    ("kind", "column", "values"),
    [
        ("kcore", "core", [2, 2, 2, 1, 1]),
        ("mincut", "source_side", [True, True, True, False, True]),
        ("checksums", "core", [2, 2, 2, 1, 1]),
        ("components", "component", [1, 1, 1, 1, 1]),
        ("truss", "truss", [3, 3, 3, 2, 2]),
        ("rings", "ring", [0, 0, 0, 0, 0]),
        ("globalcut", "member", [False, False, False, True, False]),
        ("cuttree", "id", ["a", "b", "c", "z", "é"]),
        ("pairs", "id", ["a", "b", "c", "z", "é"]),
    ],
)
def test_a_version_1_result(world, kind, column, values):
    stored = mpiapp.load_result(RELEASED / f"result-v1-{kind}.h5")
    assert stored.is_old == (kind in ("kcore", "mincut"))
    assert stored["vertices"]["id"].tolist() == ["a", "b", "c", "z", "é"]
    assert stored["vertices"][column].tolist() == values
    assert mpiapp.show(stored)["vertices"] == 5
    assert mpiapp.verify(stored.path, load(world, *EDGES))["verified"]


def test_a_version_1_trace():
    snapshots = read_trace(mpiapp.load_result(RELEASED / "result-v1-mincut.h5"), RELEASED / "trace-v1.json")
    assert snapshots.label.shape == snapshots.excess.shape == (len(snapshots.supersteps), 5)
    assert snapshots.label[7].tolist() == [3, 0, 1, 3, 2]
