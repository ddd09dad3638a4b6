"""The tables beside a graph replace nothing but their own earlier versions, and never outlast their graph."""

import pytest

import mpiapp
from mpiapp.errors import InputError
from tests.edges.reading import write


@pytest.fixture
def folder(world, shared_tmp):
    world.on_root((shared_tmp / "out").mkdir)
    return shared_tmp / "out"


@pytest.fixture(params=["vertices", "ids", "truth"])
def kind(request):
    return request.param


@pytest.fixture
def make(world, shared_tmp, folder, kind):
    """Write a graph with a table of that kind, which depends on `seed`, and return the table's name."""

    def written(name, seed=1):
        if kind == "truth":
            return mpiapp.generate("marketplace", folder / name, output_format="h5", users=200, seed=seed)
        path = write(shared_tmp, f"from,to\n7,{seed}\n", "in.csv", world)
        if kind == "ids":
            return mpiapp.convert(path, folder / name, output_format="mtx", renumber=True)
        table = write(shared_tmp, f"id,type\n{seed},shop\n", "types.csv", world)
        return mpiapp.convert(path, folder / name, output_format="csv", vertices=table)

    return lambda *arguments: written(*arguments)["files"][1].rpartition("/")[2]


def listing(world, folder):
    return world.on_root(lambda: {path.name: path.read_bytes() for path in folder.iterdir()})


def test_the_same_command_keeps_the_name(world, folder, kind, make):
    assert make("g.a") == f"g.{kind}.csv"
    first = listing(world, folder)
    assert make("g.a", 2) == f"g.{kind}.csv"
    second = listing(world, folder)
    assert set(first) == set(second) and first[f"g.{kind}.csv"] != second[f"g.{kind}.csv"]


def test_a_file_of_the_user_is_never_replaced(world, folder, kind, make):
    short, long = f"g.{kind}.csv", f"g.a.{kind}.csv"
    write(folder, "mine", short, world)
    assert make("g.a") == make("g.a") == long
    write(folder, "edited", long, world)
    before = listing(world, folder)
    with pytest.raises(InputError, match=f"{long}.*rename"):
        make("g.a", 2)
    assert listing(world, folder) == before
    mpiapp.generate("path", folder / "g.a", output_format="csv", vertices=3)
    after = listing(world, folder)
    assert (after[short], after[long]) == (b"mine", b"edited")


def test_two_graphs_share_no_table_and_none_outlasts_its_graph(world, folder, kind, make):
    assert [make("g.a"), make("g.b"), make("g.a")] == [f"g.{kind}.csv", f"g.b.{kind}.csv", f"g.{kind}.csv"]
    mpiapp.generate("path", folder / "g.b", output_format="csv", vertices=3)
    assert set(listing(world, folder)) == {"g.a", "g.b", f"g.{kind}.csv", f".g.{kind}.csv.owner"}
    mpiapp.generate("path", folder / "g.a", output_format="csv", vertices=3)
    assert set(listing(world, folder)) == {"g.a", "g.b"}


def test_a_table_that_became_an_input_stays(world, shared_tmp, folder):
    path = write(shared_tmp, "1 2\n", "in.txt", world)
    types = write(shared_tmp, "id,type\n1,shop\n", "types.csv", world)
    table = mpiapp.convert(path, folder / "g.csv", vertices=types)["files"][1]
    assert mpiapp.convert(path, folder / "g.csv", vertices=table)["files"][1].endswith("g.csv.vertices.csv")
    mpiapp.convert(path, folder / "g.csv")
    assert set(listing(world, folder)) == {"g.csv", "g.vertices.csv"}


def test_a_named_truth_file_is_replaced(world, folder):
    truth = write(folder, "earlier", "planted.csv", world)
    assert mpiapp.generate("marketplace", folder / "g.h5", users=200, truth=truth)["files"][1:] == [truth]
    assert listing(world, folder)["planted.csv"].startswith(b"id,role\n")


def test_no_graph_joins_the_folder_that_it_was_read_from(world, folder):
    write(folder, "1 2\n", "part.txt", world)
    with pytest.raises(InputError, match="input folder"):
        mpiapp.extract(folder, folder / "core.csv", core=1)
    assert set(listing(world, folder)) == {"part.txt"}
