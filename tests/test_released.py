"""Results that a release wrote still open whole, and are still proven right."""

from pathlib import Path

import pytest

import mpiapp
from tests.graphs import load

RELEASED = Path(__file__).parent / "released"
EDGES = (["a", "a", "b", "c", "é"], ["b", "c", "c", "é", "z"], [0.5, 1.25, 2, 3, 1.5])


@pytest.mark.parametrize(
    ("kind", "column", "values"),
    [
        ("kcore", "core", [2, 2, 2, 1, 1]),
        ("mincut", "source_side", [True, True, True, False, True]),
        ("checksums", "core", [2, 2, 2, 1, 1]),
    ],
)
def test_a_version_1_result(world, kind, column, values):
    stored = mpiapp.load_result(RELEASED / f"result-v1-{kind}.h5")
    assert stored.is_old == (kind != "checksums")
    assert stored["vertices"]["id"].tolist() == ["a", "b", "c", "z", "é"]
    assert stored["vertices"][column].tolist() == values
    assert mpiapp.verify(stored.path, load(world, *EDGES))["verified"]
