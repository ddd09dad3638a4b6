"""`verify` approves nothing that it has not proved, even if the checksums were made to fit."""

import re
import shutil

import h5py
import numpy as np
import pytest

import mpiapp
from tests.forging import make_old, sum_again
from tests.results.kinds import KINDS, solve, write_inputs

OTHER_WORDS = {"near-sink": "near-source", "kcore": "screen", "screen": "kcore", "in": "out"}


def changed(value):
    if isinstance(value, np.ndarray):
        value = value.copy()
        value[-1] = changed(value[-1])
        return value
    if isinstance(value, bytes):
        return b"b" if value != b"b" else b"c"
    if isinstance(value, str):
        return OTHER_WORDS.get(value, value + "x")
    return not value if isinstance(value, np.bool_) else 2 * value + 1


def retyped(value):
    """As nearly the same as another type allows."""
    value = np.asarray(value)
    return np.zeros(value.shape) if value.dtype.kind in "SOU" else value.astype("S30")


def put(file, name, values):
    del file[name]
    file[name] = values


def list_columns(group, edit):
    group.attrs["columns"] = np.array(edit(list(group.attrs.get("columns", []))), h5py.string_dtype())


def drop_column(file, name):
    group, _, leaf = name.rpartition("/")
    list_columns(file[group], lambda names: [other for other in names if other != leaf])
    del file[name]


def add_column(group, listed):
    sizes = [len(item) for item in group.values() if isinstance(item, h5py.Dataset)]
    group["invented"] = np.ones(sizes[0] if sizes else 1)
    if listed:
        list_columns(group, lambda names: [*names, "invented"])


def edits_of(path, odd_forms):
    """For every attribute, dataset and group, ways to change it, delete it and add to it, by name.

    The `odd_forms`, such as links and ragged tables, are refused whatever the kind of result.
    """
    edits, odd = {}, {}

    def note(n, item):
        odd[f"{n}: add an attribute"] = lambda f: f[n].attrs.create("invented", 1)
        if n in ("/", "input"):
            edits.update([odd.popitem()])
        for key, value in item.attrs.items():
            into = odd if key == "columns" else edits
            into[f"{n}: delete {key}"] = lambda f, key=key: f[n].attrs.pop(key)
            for way in (changed, retyped) if np.size(value) else ():
                new = {key: way(value)}
                into[f"{n}: {way.__name__} {key}"] = lambda f, new=new: f[n].attrs.update(new)
        if n != "/":
            (edits if isinstance(item, h5py.Group) else odd)[f"{n}: delete"] = lambda f: f.pop(n)
            odd[f"{n}: link"] = lambda f: f.update({f"{n}2": f[n]})
        if isinstance(item, h5py.Group):
            edits[f"{n}: add a dataset"] = lambda f: add_column(f[n], listed=False)
            edits[f"{n}: add a column"] = lambda f: add_column(f[n], listed=True)
            odd[f"{n}: add a group"] = lambda f: f[n].create_group("invented")
            odd[f"{n}: add a soft link"] = lambda f: f[n].update(invented=h5py.SoftLink("/vertices/id"))
            if n in ("/", "input", "cut"):
                edits[f"{n}: add a table"] = lambda f: add_column(f[n].create_group("invented"), listed=True)
            if len(item.attrs.get("columns", ())) > 1:
                edits[f"{n}: reorder"] = lambda f: list_columns(f[n], lambda names: names[::-1])
        elif n != "run/checksums":
            values = item[:]
            edits[f"{n}: drop"] = lambda f: drop_column(f, n)
            # Floats are the nearest other type to integers, and so the likeliest to pass.
            (odd if values.dtype.kind in "biu" else edits)[f"{n}: retype"] = lambda f: put(
                f, n, retyped(values)
            )
            odd[f"{n}: fold"] = lambda f: put(f, n, values[:, None])
            if values.dtype.kind in "biu":
                edits[f"{n}: floats"] = lambda f: put(f, n, values.astype(float))
            if len(values):
                edits[f"{n}: change"] = lambda f: put(f, n, changed(values))
                odd[f"{n}: shorten"] = lambda f: put(f, n, values[:-1])

    with h5py.File(path) as file:
        note("/", file)
        file.visititems(note)
    return edits | odd if odd_forms else edits


def is_worth_trying(name, what):
    """Every kind has each of its values changed. An edit that shared code refuses is tried once."""
    path, _, edit = what.partition(": ")
    if path.startswith("run") and not path.startswith("run/duals"):
        return name == "mincut" and edit.startswith(("change", "delete", "add an attribute"))
    if name in ("paths", "vertex-cut"):  # The rest is as in any other cut.
        is_new = re.search("paths|critical|_in_|vertex_cut|unit|cut/vertices", what)
        return is_new and edit.startswith(("change", "delete"))
    if re.search(r"^vertices/(id|type):|^(/|input): \w+ (format|rows_|fingerprint|type_column)", what):
        return name in ("kcore", "mincut") or (edit.startswith("change") and "format" not in edit)
    if name in ("screen", "limit") and path.split("/")[0] in ("shells", "top", "core_links", "drawing"):
        return name == "screen" and edit == "change"  # The same code proves these tables of `kcore`.
    if name in ("weighted", "limit", "pairs-sides"):  # Their form is that of another in KINDS.
        return edit.startswith("change") or path == "input" or path.endswith("_side")
    return True


def forge(source, edit, finish=sum_again):
    target = shutil.copy(source, source.with_name("forged.h5"))
    with h5py.File(target, "r+") as file:
        edit(file)
    if finish:
        finish(target)
    return target


@pytest.fixture
def folder(tmp_path):
    write_inputs(tmp_path)
    return tmp_path


@pytest.mark.parametrize("name", KINDS)
def test_every_edit_is_refused(folder, name):
    solve(folder, name)
    right, approved = folder / f"{name}.h5", []
    assert mpiapp.verify(forge(right, lambda file: None), folder / "g.csv")["unproved"] == []
    for what, edit in edits_of(right, odd_forms=name == "mincut").items():
        # Only the checksums vouch for the record of the run, which is alike in every kind of result.
        of_the_run = what.startswith("run") and not what.startswith("run/duals")
        if not is_worth_trying(name, what):
            continue
        try:
            mpiapp.verify(forge(right, edit, None if of_the_run else sum_again), folder / "g.csv")
            approved.append(what)
        except mpiapp.VerificationError:
            pass
        except mpiapp.InputError:  # the file is no result any more, or its options do not fit the input
            assert what.startswith(("input", "/: ", "run: delete")), what
    # Without this option the same column is taken, or none is needed: the result is still true.
    assert set(approved) <= {"input: delete type_column"}


@pytest.mark.parametrize("finish", [sum_again, make_old])
@pytest.mark.parametrize("files", [None, ["elsewhere.csv"]])
def test_a_claim_of_more_records_does_not_excuse_the_links(folder, finish, files):
    def edit(file):
        file["core_links/links"][0] += 5
        file.attrs["duplicates_merged"] += 5
        file["run"].attrs["records"] += 5
        file["run"].attrs.update({"files": files} if files else {})

    solve(folder, "kcore")
    with pytest.raises(mpiapp.VerificationError, match="/core_links/links of row 0"):
        mpiapp.verify(forge(folder / "kcore.h5", edit, finish), folder / "g.csv")


def test_counts_of_records_are_proved_on_the_input_and_named_on_another_listing(tmp_path):
    def edit(file):
        file.attrs["duplicates_merged"] += 5
        file["run"].attrs["records"] += 5

    (tmp_path / "g.txt").write_text("% sym\n1 2\n2 3\n3 1\n3 3\n")
    mpiapp.kcore(tmp_path / "g.txt", output=tmp_path / "r.h5", ids="integer")
    (tmp_path / "both-ways.txt").write_text("1 2\n2 1\n2 3\n3 2\n3 1\n1 3\n3 3\n")
    assert mpiapp.verify(tmp_path / "r.h5", tmp_path / "both-ways.txt")["unproved"] == ["duplicates_merged"]
    assert mpiapp.verify(tmp_path / "r.h5", mpiapp.read(tmp_path / "g.txt"))["unproved"] == ["/input/ids"]
    with pytest.raises(mpiapp.VerificationError, match="duplicates_merged is 5, but should be 0"):
        mpiapp.verify(forge(tmp_path / "r.h5", edit), tmp_path / "g.txt")


def test_a_vertex_table_does_not_make_the_input_another_listing(folder, monkeypatch):
    monkeypatch.chdir(folder)
    mpiapp.kcore("g.csv", vertices="v.csv", output="r.h5")
    forged = forge(folder / "r.h5", lambda file: file.attrs.update(rows_skipped=3))
    with pytest.raises(mpiapp.VerificationError, match="rows_skipped is 3, but should be 0"):
        mpiapp.verify(forged, "g.csv", vertices="v.csv")


def test_pairs_must_be_sorted(folder):
    def edit(file):
        for end in ("matching/from", "matching/to"):
            file[end][:] = file[end][:][::-1]

    solve(folder, "match")
    with pytest.raises(mpiapp.VerificationError, match="row 1 of /matching is out of order"):
        mpiapp.verify(forge(folder / "match.h5", edit), folder / "g.csv")


@pytest.mark.parametrize(
    ("name", "edit", "complaint"),
    [
        ("mincut", lambda file: file.pop("flows"), "/flows is missing"),
        ("mincut", lambda file: file["input"].attrs.pop("unit"), "/input lacks `unit`"),
        ("mincut", lambda file: file.attrs.update(flow_value_exact="6"), "flow_value_exact is '6', but"),
        ("sides", lambda file: add_column(file["cut"], listed=True), "it has /cut/invented"),
        ("screen", lambda file: file.attrs.update(kind="kcore"), "/input lacks `onion`"),
        ("densest", lambda file: file.attrs.update(max_core=4), "it has max_core"),
        ("heaviest", lambda file: file["run"].attrs.update(ranks=99), "no wrong value was found, but it is"),
    ],
)
def test_every_rank_names_what_was_edited(world, shared_tmp, name, edit, complaint):
    world.on_root(lambda: write_inputs(shared_tmp))
    solve(shared_tmp, name)
    assert mpiapp.verify(shared_tmp / f"{name}.h5", shared_tmp / "g.csv")["verified"]
    forged = world.on_root(lambda: forge(shared_tmp / f"{name}.h5", edit, None))
    with pytest.raises(mpiapp.VerificationError, match=complaint):
        mpiapp.verify(forged, shared_tmp / "g.csv")


def test_a_sum_of_integers_beside_a_decimal_has_every_digit(tmp_path):
    graph, result = tmp_path / "g.txt", tmp_path / "r.h5"
    graph.write_text(f"1 2 {2**53 - 1}\n1 2 {2**53 - 2}\n2 3 0.5\n")
    assert mpiapp.mincut(graph, 1, 2, output=result).summary["flow_value_exact"] == str(2**54 - 3)
    assert mpiapp.verify(result, graph)["verified"]
    released = forge(result, lambda file: file.attrs.update(flow_value_exact=repr(2.0**54 - 3)), make_old)
    assert mpiapp.verify(released, graph)["verified"]
    with pytest.raises(mpiapp.VerificationError, match="flow_value_exact"):
        mpiapp.verify(forge(result, lambda file: file.attrs.update(flow_value_exact=str(2**54 - 4))), graph)
