"""A folder stands for its parts, each once, with the columns that its sub-folders name."""

import os
import shutil

import pyarrow as pa
import pytest
from pyarrow import parquet

import mpiapp
from mpiapp.edges.options import ReadOptions
from mpiapp.edges.readers import open_graph
from mpiapp.errors import InputError
from tests.edges.reading import Alone, read, write

PART = "source,target,weight\na,b,3\n"


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write(folder, text, name)
    return str(folder)


@pytest.mark.parametrize(
    "by", [["source"], ["target", "source"], ["weight"], ["_day", "directed"], ["source", "target", "weight"]]
)
def test_partition_columns_are_columns(tmp_path, by):
    columns = {
        "source": ["a b", "c/d"],
        "target": ["c/d", "é"],
        "weight": [3, 4],
        "directed": [True, False],
        "_day": [1, 2],
    }
    parquet.write_to_dataset(pa.table(columns), tmp_path, partition_cols=by)
    found = read(str(tmp_path))
    assert (found.edges, found.undirected, found.fault) == ([("a b", "c/d", 3), ("c/d", "é", 4)], 1, None)


def test_folder_columns_beside_text(tmp_path):
    ends = fill(tmp_path / "ends", {"source=a/p.csv": "target\nb\nc\n", "source=b/p.csv": "target\nc\n"})
    assert read(ends).pairs == [("a", "b"), ("a", "c"), ("b", "c")]
    amounts = fill(tmp_path / "amounts", {"source=a/p.csv": "target,amount\nb,10\n"})
    assert read(amounts).edges == [("a", "b", 10)]
    unrelated = fill(
        tmp_path / "year=2020/source=crm", {"p.csv": "from,to,tonnes\na,b,3\n", "q.txt": "1 2 4\n"}
    )
    assert read(unrelated).edges == [("1", "2", 4), ("a", "b", 3)]
    with pytest.raises(InputError, match="--from-column payer --to-column payee"):
        read(fill(tmp_path / "roles", {"payer=a/p.csv": "payee,amount\nb,10\n"}))


@pytest.mark.parametrize(
    "log", ["_delta_log/0.json", ".hoodie/hoodie.properties", "metadata/v1.metadata.json"]
)
def test_a_table_with_a_log_is_refused(tmp_path, log):
    fill(tmp_path / "t", {log: "{}", "data/part-0.csv": PART})
    for path in (tmp_path, tmp_path / "t", tmp_path / "t/data"):
        with pytest.raises(InputError, match="files that no longer count"):
            read(str(path))
    assert read(str(tmp_path / "t/data/part-0.csv")).edges == [("a", "b", 3)]


def test_what_gathers_in_a_folder_is_no_part(tmp_path):
    litter = [
        "g.csv~",
        "g.csv.bak",
        "#g.csv#",
        "g.vertices.csv",
        "g.ids.csv",
        "g.truth.csv",
        "_tmp/g.csv",
        "Thumbs.db",
    ]
    folder = fill(tmp_path, dict.fromkeys(["g.csv", *litter], PART) | {"people.csv": "id,type\na,shop\n"})
    found = read(folder, vertices=str(tmp_path / "people.csv"))
    assert (found.edges, len(found.vertices)) == ([("a", "b", 3)], 1)
    with pytest.raises(InputError, match=r"people\.csv.*--vertices"):
        read(folder)


@pytest.mark.parametrize(
    "copy",
    [
        "g copy.csv",
        "g (1).csv",
        "Copy of g.csv",
        "g - Copy.csv",
        "g_old.csv",
        "g.csv.gz",
        "g.parquet",
        "backup/g.csv",
    ],
)
def test_a_copy_of_a_part_is_refused(tmp_path, copy):
    with pytest.raises(InputError, match="two copies"):
        read(fill(tmp_path, {"g.csv": PART, copy: PART}))


def test_a_file_that_is_reached_twice_counts_once(tmp_path):
    folder = fill(tmp_path, {"link_type=x/g.csv": PART, "link_type=y/g.csv": PART})
    (tmp_path / "latest").symlink_to("link_type=y")
    (tmp_path / "link_type=x/loop").symlink_to("..")
    os.link(tmp_path / "link_type=x/g.csv", tmp_path / "link_type=x/same.csv")
    assert read([folder, f"{folder}/./link_type=x/g.csv"]).types == ["x", "y"]


def test_parts_must_agree(tmp_path):
    assert (
        "2.csv has no weights"
        in read(fill(tmp_path / "a", {"1.csv": PART, "2.csv": "source,target\nb,c\n"})).fault
    )
    assert read(fill(tmp_path / "b", {"1.csv": PART, "2.csv": "source,target\n"})).fault is None
    with pytest.raises(InputError, match="another order"):
        read(fill(tmp_path / "c", {"1.csv": "ego,alter\n1,2\n", "2.csv": "alter,ego\n3,2\n"}))


def test_a_run_does_not_add_to_its_own_input(world, shared_tmp):
    folder = world.on_root(lambda: fill(shared_tmp, {"g.csv": PART}))
    for _ in range(2):
        assert mpiapp.mincut(folder, "a", "b", output=shared_tmp / "cut.out").summary["flow_value"] == 3
    for source in (folder, mpiapp.read(folder)):
        for write_to in (mpiapp.convert, lambda graph, path: mpiapp.screen(graph, cleaned=path)):
            with pytest.raises(InputError, match="would become a part"):
                write_to(source, shared_tmp / "all.csv")
            write_to(source, shared_tmp / "_all.csv")
    assert mpiapp.read(folder).records == 1


@pytest.mark.parametrize("name", ["g.txt", "g.parquet"])
@pytest.mark.parametrize("change", ["cut", "replaced", "removed"])
def test_a_file_that_changes_while_it_is_read_is_refused(tmp_path, name, change):
    path = tmp_path / name
    if name == "g.txt":
        write(tmp_path, "1 2\n" * 1000)
    else:
        parquet.write_table(pa.table({"x": [1, 2], "src": [1, 2], "dst": [2, 3]}), path, row_group_size=1)
    stream = open_graph(Alone(), [path], ReadOptions())
    if change == "cut":
        os.truncate(path, 400)
    elif change == "replaced":
        parquet.write_table(pa.table({"src": [1]}), tmp_path / "new")
        shutil.move(tmp_path / "new", path)
    else:
        path.unlink()
    with pytest.raises(InputError, match="changed while it was being read"):
        list(stream.chunks)
