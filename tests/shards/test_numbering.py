import numpy as np
import pyarrow as pa
import pytest

import mpiapp
from mpiapp.bsp.numberset import NumberSet
from mpiapp.edges.chunks import EdgeChunk, EdgeStream, VertexChunk
from mpiapp.edges.numbers import INFINITE
from mpiapp.shards import ids as id_columns
from mpiapp.shards.load import load_graph
from mpiapp.shards.numbering import positions_of
from mpiapp.shards.ordering import dense_ranks, sort_rows, sum_by_key
from mpiapp.shards.partition import SCHEMES, Partition
from mpiapp.shards.text_table import TextTable, id_table
from mpiapp.shards.textorder import text_order


def column(values):
    return pa.array(values, pa.large_string()) if isinstance(values[0], str) else np.array(values)


def load_chunks(world, chunks, master=False, **options):
    own = chunks * world.is_root if master else chunks[world.rank :: world.size]
    return load_graph(world, EdgeStream(iter(own), "g", master=master, **options))


def everywhere(world, values):
    return [value for part in world.allgather(id_columns.to_list(values)) for value in part]


POOLS = {
    "small": list(range(5, 900, 3)),
    "any int64": [-(2**63), -1, 0, 7, 2**28, 2**53 + 1, 2**63 - 1, *range(10**12, 10**12 + 300)],
    "text": ["007", "7", "Núñez", "商户1", "a", "ab", "a" * 300, *(f"account-{i}" for i in range(300))],
}


@pytest.mark.parametrize("master", [False, True])
@pytest.mark.parametrize("kinds", [["small"], ["small", "any int64"], ["any int64", "text", "small"]])
@pytest.mark.parametrize("bipartite", [False, True])
def test_records_keep_their_ids_and_the_directory_is_sorted(world, kinds, master, bipartite):
    rng = np.random.default_rng(0)
    ends = [
        [[POOLS[kind][i] for i in rng.integers(0, len(POOLS[kind]), 400)] for _ in "th"] for kind in kinds
    ]
    graph = load_chunks(
        world, [EdgeChunk(column(t), column(h)) for t, h in ends], master, bipartite=bipartite
    )
    spell = str if "text" in kinds else int
    tails, heads = ([spell(x) for pair in ends for x in pair[end]] for end in (0, 1))
    ids = everywhere(world, graph.directory.ids)
    assert ids == (sorted(set(tails)) + sorted(set(heads)) if bipartite else sorted({*tails, *heads}))
    assert len(graph.directory) == graph.directory.blocks.size(world.rank)
    got = (
        everywhere(world, graph.directory.ids_at(end)) for end in (graph.links().tails, graph.links().heads)
    )
    assert sorted(zip(*got, strict=True)) == sorted(zip(tails, heads, strict=True))
    found = positions_of(graph.directory, column([tails[0], spell(4)])).tolist()
    assert found == graph.directory.find([tails[0], 4])[:, 0].tolist() == [ids.index(tails[0]), -1]


def test_spelled_whole_numbers_merge_only_if_no_id_is_a_name(world):
    chunks = [EdgeChunk(column([1]), column([100000])), EdgeChunk(column(["1.0"]), column(["1e+05"]))]
    assert everywhere(world, load_chunks(world, chunks).directory.ids) == [1, 100000]
    found = load_chunks(world, chunks).directory.find(["1e+05", 1.0, "01", "1.5"])
    assert found[:, 0].tolist() == [
        1,
        0,
        -1,
        -1,
    ]
    chunks.append(EdgeChunk(column(["x"]), column([1])))
    assert everywhere(world, load_chunks(world, chunks).directory.ids) == ["1", "1.0", "100000", "1e+05", "x"]


def test_text_ids_with_one_hash_stay_apart(world, monkeypatch):
    entries = TextTable._entries
    monkeypatch.setattr(TextTable, "_entries", lambda *a: (entries(*a)[0], np.zeros(len(a[1]), np.uint32)))
    names = ["a", "b", "a\0", "12345678", "123456789", "123456780", "b", "123456789"]
    table = TextTable()
    assert table.number(column(names)).tolist() == [0, 1, 2, 3, 4, 5, 1, 4]
    assert table.distinct().to_pylist() == names[:6]


def test_a_table_that_grows_keeps_its_numbers(world):
    ids = np.random.default_rng(4).integers(-50_000, 50_000, 100_000) * 10**9
    for given in (ids, id_columns.as_text(ids)):
        table = id_table(id_columns.is_text(given))
        numbers = table.number(given)
        assert id_columns.to_list(table.distinct().take(numbers)) == id_columns.to_list(given)
        assert table.count == len(set(ids.tolist()))


def test_text_is_ordered_by_its_bytes(world):
    rng = np.random.default_rng(5)
    stems = ["", "account", "account-", "x" * 69, "x" * 90]
    letters = np.array(["a", "é", "商", "\0"], object)
    names = sorted({stems[i % 5] + "".join(rng.choice(letters, 1 + i % 7)) for i in range(900)})
    shuffled = column(names).take(rng.permutation(len(names)))
    assert shuffled.take(text_order(shuffled)).to_pylist() == sorted(names, key=str.encode)


def test_weights_take_one_type(world):
    chunks = [EdgeChunk(column([1]), column([2]), w) for w in (np.array([INFINITE]), np.array([0.5]))]
    assert sorted(everywhere(world, load_chunks(world, chunks).links().weights)) == [0.5, np.inf]


def test_a_vertex_table_finds_its_id_space(world):
    edges = EdgeChunk(column(["u", "x"]), column(["s", "x"]))
    listed = VertexChunk(column(["s", "u", "new"]), None, column(["shop", "user", "user"]))
    columns = load_chunks(world, [edges, listed], bipartite=True).directory.columns()
    assert everywhere(world, columns["id"]) == ["new", "u", "x", "s", "x"]
    assert everywhere(world, columns["type"]) == ["user", "user", "", "shop", ""]
    with pytest.raises(mpiapp.InputError, match="both id spaces"):
        load_chunks(world, [edges, VertexChunk(column(["x"]), None, column(["user"]))], bipartite=True)


def test_a_vertex_with_two_types_and_an_empty_graph_are_refused(world):
    with pytest.raises(mpiapp.InputError, match="vertex 4 two different types"):
        load_chunks(world, [VertexChunk(column([4]), 0, column([kind])) for kind in "ab"])
    with pytest.raises(mpiapp.InputError, match="empty"):
        load_chunks(world, [])


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize(("vertices", "ranks"), [(1, 3), (64, 4), (1001, 7), (2**32 - 2, 255)])
def test_partitions_are_even_and_invertible(world, scheme, vertices, ranks):
    partition = Partition(scheme, vertices, ranks)
    positions = np.unique(np.arange(-2000, 2000) % vertices)
    owners, indices = partition.locate(positions)
    for rank in range(ranks):
        assert partition.size(rank) - vertices // ranks in (0, 1)
        assert (indices[owners == rank] < partition.size(rank)).all()
    for rank in {int(owners[0]), int(owners[-1])} if ranks > 100 else range(ranks):  # each lists all its own
        assert (partition.positions(rank)[indices[owners == rank]] == positions[owners == rank]).all()


@pytest.mark.parametrize(("start", "stop"), [(0, 0), (3, 9), (60, 200), (64, 128), (0, 300)])
def test_number_sets(world, start, stop):
    numbers = np.random.default_rng(start).integers(0, 300, 150).astype(np.uint32)
    members = NumberSet(300)
    members.add(numbers[world.rank :: world.size].copy())
    members.unite(world).discard_range(start, stop)
    wanted = sorted(set(numbers.tolist()) - set(range(start, stop)))
    assert members.close().members().tolist() == wanted
    assert members.members(7).tolist() == wanted[7:]


@pytest.mark.parametrize("scale", [1, 2**60, 0.5])
def test_sorting_across_ranks(world, scale):
    first, second = np.random.default_rng(2).integers(-3, 4, (2, 700)) * scale
    rows = list(zip(first.tolist(), second.tolist(), strict=True))
    own = slice(world.rank, None, world.size)
    keys = [first[own], second[own]]
    assert list(zip(*(everywhere(world, c) for c in sort_rows(world, keys)), strict=True)) == sorted(rows)
    assert dense_ranks(world, keys).tolist() == [sorted(set(rows)).index(row) for row in rows[own]]
    counted = sum_by_key(world, [abs(keys[0])], np.ones(len(keys[0]), np.int64))
    assert [everywhere(world, c) for c in counted] == [
        c.tolist() for c in np.unique(abs(first), return_counts=True)
    ]


@pytest.mark.parametrize("name", ["{}", "v{}"])
def test_the_records_of_a_hub_are_shared_by_all_ranks(world, shared_tmp, name):
    lines = "".join(f"{name.format(0)} {name.format(leaf)}\n" for leaf in range(1, 1201))
    world.on_root(lambda: (shared_tmp / "star.txt").write_text(lines))
    graph = mpiapp.read(shared_tmp / "star.txt", load="master", header=False)
    assert world.allgather(sum(map(len, graph.blocks))) == [1200 // world.size] * world.size
