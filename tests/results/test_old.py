"""A result of release 0.1.0 verifies, unless that release misread its input."""

import h5py
import pytest

import mpiapp
from tests.forging import make_old

MISREAD = r"Release 0\.1\.0 wrote .* may have misread this input; if so, solve again\. The input is now"


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "g.txt").write_text("1 2\n1 2\n2 3\n2 3\n")
    (tmp_path / "v.csv").write_text("id,capacity\n1,3\n")
    (tmp_path / "r.csv").write_text("userId,movieId\n1,1\n1,2\n2,1\n")


def test_vertex_capacities_that_a_cut_left_out():
    mpiapp.mincut("g.txt", 1, 3, unit=True, output="r.h5")
    make_old("r.h5")
    assert mpiapp.verify("r.h5", "g.txt")["verified"]
    with pytest.raises(mpiapp.VerificationError, match=f"{MISREAD} read as: .*; vertex capacities"):
        mpiapp.verify("r.h5", "g.txt", vertices="v.csv")


def test_vertex_capacities_that_a_matching_loaded_and_ignored(monkeypatch):
    monkeypatch.setattr("mpiapp.matching._refuse_other_capacities", lambda graph: None)
    mpiapp.match("g.txt", weighted=True, vertices="v.csv", output="r.h5")
    make_old("r.h5")
    with pytest.raises(mpiapp.VerificationError, match=f"capacity other than 1.* {MISREAD}"):
        mpiapp.verify("r.h5", "g.txt")


def test_one_limit_for_both_sides():
    mpiapp.screen("r.csv", rule="limit", bipartite=True, output="r.h5")
    make_old("r.h5")
    with h5py.File("r.h5", "r+") as file:
        del file["limits/type"]
        file["limits"].attrs["columns"] = ["core", "limit_degree", "flagged"]
    with pytest.raises(mpiapp.VerificationError, match=f"one limit degree.* {MISREAD}"):
        mpiapp.verify("r.h5", "r.csv")


def test_columns_that_are_now_refused():
    mpiapp.kcore("r.csv", bipartite=False, output="r.h5")
    make_old("r.h5")
    with h5py.File("r.h5", "r+") as file:
        del file["input"].attrs["bipartite"]
    with pytest.raises(mpiapp.InputError, match=f"{MISREAD} refused: .*two kinds"):
        mpiapp.verify("r.h5", "r.csv")
    assert mpiapp.verify("r.h5", "r.csv", bipartite=False)["verified"]


def test_a_wrong_value_or_a_missing_file_is_no_misreading():
    mpiapp.kcore("g.txt", output="r.h5")
    make_old("r.h5")
    with h5py.File("r.h5", "r+") as file:
        file.attrs["max_core"] = 2
    with pytest.raises(mpiapp.VerificationError, match=r"max_core is 2, but should be 1$"):
        mpiapp.verify("r.h5", "g.txt")
    with pytest.raises(mpiapp.InputError, match=r"^(?!Release).*absent\.txt"):
        mpiapp.verify("r.h5", "absent.txt")
