"""Weights and capacities from a column to the loaded graph, and out again: no number ever changes."""

import random
from decimal import Decimal
from math import inf, isnan

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

import mpiapp
from mpiapp.edges.chunks import EdgeChunk, EdgeStream
from mpiapp.edges.columns.weights import decimal_point, parse_weights
from mpiapp.edges.numbers import INFINITE, MISSING
from mpiapp.edges.readers import blocks
from mpiapp.errors import InputError
from mpiapp.shards.load import load_graph
from tests.edges.reading import write

#: An int64 holds this, and a float64 does not.
WIDE = 1234567890123456789
FORMATS = ("csv", "tsv", "parquet", "h5", "txt", "mtx", "max")
#: Each cell with its value; None where it is missing.
CELLS = {
    "7": 7,
    "-3": -3,
    "0.5": 0.5,
    "-0.25": -0.25,
    "+4.": 4,
    "1e18": 10**18,
    "inf": inf,
    "-Infinity": -inf,
    str(2**63 - 1): inf,
    str(2**62): 2**62,
    str(2**64): 2**64,
    str(WIDE): WIDE,
    f"+0{WIDE}.00": WIDE,
    str(-WIDE): -WIDE,
    "25000000000000000001": None,
    "1e999": None,
    "": None,
    "nan": None,
    "1e": None,
    "n/a": None,
}


def plain(amounts):
    special = {INFINITE: inf, MISSING: None} if amounts.dtype.kind == "i" else {}
    return [None if isnan(value) else special.get(value, value) for value in amounts.tolist()]


def weights_of(graph):
    """In the order of the tails."""
    links = graph.links()
    parts = graph.world.allgather(list(zip(links.tails.tolist(), plain(links.weights), strict=True)))
    return [weight for _, weight in sorted(pair for part in parts for pair in part)]


def path_with(world, folder, cells, name="in.csv"):
    """The path 1, 2, 3... with these weights."""
    rows = "".join(f"{row},{row + 1},{cell}\n" for row, cell in enumerate(cells, 1))
    return write(folder, f"from,to,weight\n{rows}", name, world)


def flow(graph, source, sink, **options):
    return mpiapp.mincut(graph, source, sink, **options).summary["flow_value"]


def test_a_cell_has_its_own_value_or_none_whatever_stands_beside_it():
    rng = random.Random(1)
    for _ in range(600):
        cells = rng.choices(list(CELLS), k=rng.randint(1, 4))
        values, fault, inexact, _ = parse_weights(pa.array(cells), decimal_point, False)
        floats = any(
            cell in ("0.5", "-0.25", "-Infinity", str(2**64), "25000000000000000001") for cell in cells
        )
        wide = [row for row, cell in enumerate(cells) if str(WIDE) in cell or cell == "25000000000000000001"]
        bad = [row for row, cell in enumerate(cells) if CELLS[cell] is None or CELLS[cell] < 0]
        assert plain(values) == [None if floats and row in wide else CELLS[c] for row, c in enumerate(cells)]
        assert (fault and fault.row, inexact and inexact.row) == (
            min(bad, default=None),
            min(wide, default=None),
        )


@pytest.mark.parametrize("load", ["master", "parallel"])
@pytest.mark.parametrize(
    ("first", "last", "fault"),
    [
        (WIDE, "inf", None),
        (2**62, 0.5, None),
        (WIDE, 0.5, f"line 2: .*{WIDE} cannot be held"),
        (0.5, WIDE, f"line 33: .*{WIDE} cannot be held"),
        (WIDE, 2**64, f"line 2: .*{WIDE} cannot be held"),
        (WIDE, 25000000000000000001, "line 33: .*25000000000000000001 cannot be held"),
    ],
)
def test_chunks_and_ranks_round_no_integer(world, shared_tmp, monkeypatch, load, first, last, fault):
    path = path_with(world, shared_tmp, [first, *[3] * 30, last])
    for size in (64, 4096):
        monkeypatch.setattr(blocks, "BLOCK_BYTES", size)
        graph = mpiapp.read(path, load=load)
        if not fault:
            assert (graph.weight_fault, weights_of(graph)) == (None, [first, *[3] * 30, float(last)])
            continue
        with pytest.raises(InputError, match=fault):
            graph.require_weights()
        with pytest.raises(InputError, match=r"changing a number.*line.*--unit"):
            mpiapp.convert(graph, shared_tmp / "g.h5")
    assert mpiapp.convert(graph, shared_tmp / "g.csv", unit=True)["records"] == 32
    assert flow(shared_tmp / "g.csv", 1, 33) == 1


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pa.array([WIDE, 2**63 - 1], pa.uint64()), [WIDE, inf]),
        (pa.array([2**63, 1], pa.uint64()), [2**63, 1]),
        (pa.array([2**63, WIDE], pa.uint64()), f"row 2: .*{WIDE}"),
        (pa.array([1, 2**64 - 1], pa.uint64()), f"row 2: .*{2**64 - 1}"),
        (pa.array([Decimal(WIDE), Decimal(0)], pa.decimal128(38, 10)), [WIDE, 0]),
        (pa.array([Decimal(WIDE), Decimal("1.250")], pa.decimal128(38, 3)), f"row 1: .*{WIDE}"),
        (pa.array([Decimal(10**30 + 1), Decimal(1)], pa.decimal128(38, 0)), f"row 1: .*{10**30 + 1}"),
    ],
)
def test_parquet_rounds_no_integer(world, shared_tmp, column, expected):
    table, path = pa.table({"from": [1, 2], "to": [2, 3], "weight": column}), shared_tmp / "g.parquet"
    for rows in (1, 2):
        world.on_root(lambda rows=rows: parquet.write_table(table, path, row_group_size=rows))
        graph = mpiapp.read(path, load="parallel")
        if isinstance(expected, list):
            assert (graph.weight_fault, weights_of(graph)) == (None, expected)
        else:
            with pytest.raises(InputError, match=expected):
                graph.require_weights()


def test_python_lists_round_no_integer(world):
    def graph(weights):
        return mpiapp.from_arrays(*(part[world.rank :: world.size] for part in ([1, 2], [2, 3], weights)))

    assert weights_of(graph([WIDE, inf])) == [WIDE, inf]
    assert weights_of(graph([2.0, WIDE])) == [2, WIDE]
    for weights in ([WIDE, 0.5], [0.5, np.int64(WIDE)], [2**64, WIDE], [np.uint64(WIDE), np.float32(0.5)]):
        with pytest.raises(InputError, match=str(WIDE)):
            graph(weights).require_weights()


@pytest.mark.parametrize("cells", [[WIDE, "inf", 0], [2**62, 0.1, 2**70, 1e30, 2**53 + 2]])
def test_converting_keeps_every_digit(world, shared_tmp, cells):
    graph = mpiapp.read(path_with(world, shared_tmp, cells))
    for extension in FORMATS:
        mpiapp.convert(graph, path := shared_tmp / f"g.{extension}")
        assert weights_of(mpiapp.read(path)) == [inf if cell == "inf" else cell for cell in cells]
    written = [line.split(",")[2] for line in sorted((shared_tmp / "g.csv").read_text().split()[1:])]
    assert list(map(Decimal, written)) == [Decimal(str(cell)) for cell in cells]


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        (f"from,to,weight\n1,2,{WIDE}\n2,3,-4\n3,4,n/a\n4,5,\n", [WIDE, -4, None, None]),
        ("from,to,weight\n1,2,0.5\n2,3,?\n3,4,-1\n", [0.5, None, -1]),
        ("from,to,tonnes,price\n1,2,4,5\n2,3,6,7\n", None),
    ],
)
def test_converting_carries_a_fault(world, shared_tmp, text, kept):
    graph = mpiapp.read(write(shared_tmp, text, "in.csv", world))
    for extension in FORMATS:
        path = shared_tmp / f"g.{extension}"
        assert "in.csv" in mpiapp.convert(graph, path)["notes"][0]
        back = mpiapp.read(path)
        assert back.records == graph.records
        with pytest.raises(InputError, match="weight"):
            flow(back, 1, 3)
        assert kept is None or weights_of(back) == kept


def test_a_part_has_a_fault_only_if_it_has_a_bad_value(world, shared_tmp):
    text = "from,to,weight,link_type\n1,2,5,a\n2,3,6,a\n3,1,7,a\n3,4,-1,b\n"
    path = write(shared_tmp, text, "in.csv", world)
    mpiapp.convert(path, shared_tmp / "g.h5")
    mpiapp.extract(path, shared_tmp / "core.h5", core=2)
    assert flow(shared_tmp / "g.h5", 1, 3, link_type="a") == flow(shared_tmp / "core.h5", 1, 3) == 5
    assert flow(mpiapp.extract(path, core=2), 1, 3) == 5
    mpiapp.screen(path, factor=9, cleaned=shared_tmp / "clean.csv")
    for whole in (mpiapp.extract(path, core=1), shared_tmp / "clean.csv"):
        with pytest.raises(InputError, match="negative"):
            flow(whole, 1, 3)


def test_numbers_in_doubt_are_never_written_as_weights(world, shared_tmp):
    ids, none = np.array([1, 2]), np.empty(0, np.int64)
    chunks = [EdgeChunk(ids, ids + 1, ids), EdgeChunk(none, none, weight_fault="these may be times")]
    mpiapp.convert(load_graph(world, EdgeStream(iter(chunks), "test")), shared_tmp / "g.csv")
    with pytest.raises(InputError, match="NaN"):
        flow(shared_tmp / "g.csv", 1, 3)


def test_a_part_without_weights_does_not_weigh_1(world, shared_tmp):
    path = path_with(world, shared_tmp, [300])
    mpiapp.convert(path, shared_tmp / "a.h5")
    mpiapp.convert(path, shared_tmp / "b.h5", unit=True)
    graph = mpiapp.read(shared_tmp / "a.h5", shared_tmp / "b.h5")
    with pytest.raises(InputError, match="weights that others lack"):
        flow(graph, 1, 2)
    assert flow(graph, 1, 2, unit=True) == 2


def test_a_part_with_one_column_beside_a_part_with_two(world, shared_tmp):
    both = write(shared_tmp, "from,to,weight,capacity\n1,2,3,4\n", "a.csv", world)
    graph = mpiapp.read(both, write(shared_tmp, "from,to,capacity\n2,3,9\n", "b.csv", world))
    for chosen in (graph, graph.for_cuts()):
        with pytest.raises(InputError, match="capacities that others lack"):
            chosen.require_weights()


@pytest.mark.parametrize("bad", [None, "weight", "capacity"])
def test_capacity_is_for_cuts_and_weight_for_the_rest(world, shared_tmp, bad):
    last = {"weight": "2,3,4,-1", "capacity": "2,3,x,1"}.get(bad, "2,3,4,1")
    path = write(shared_tmp, f"from,to,capacity,weight\n1,2,3,10\n{last}\n", "in.csv", world)
    outputs = [shared_tmp / f"g.{extension}" for extension in FORMATS[:4]]
    for output in outputs:
        mpiapp.convert(path, output)
    questions = {
        "capacity": (lambda graph: flow(graph, 3, 1, undirected=True), 3),
        "weight": (lambda graph: mpiapp.match(graph, weighted=True).summary["matching_weight"], 11),
    }
    for graph in (path, mpiapp.read(path), mpiapp.extract(path, core=1), *outputs):
        for column, (ask, answer) in questions.items():
            if column != bad:
                assert ask(graph) == answer
            else:
                with pytest.raises(InputError, match="weight or capacity"):
                    ask(graph)
    if not bad:
        assert [flow(graph, 1, 3, weight_column="weight") for graph in (path, *outputs)] == [1] * 5


@pytest.mark.parametrize(
    ("rows", "fault"),
    [("2,1\n", None), ("2,-1\n", "line 2.*negative"), ("2,x\n", "line 2"), ("2,1\n2,2\n", "two different")],
)
def test_vertex_capacities_bind_every_cut_and_stop_nothing_else(world, shared_tmp, rows, fault):
    path = write(shared_tmp, "1 2 5\n1 2 5\n2 3 5\n2 3 5\n", "in.txt", world)
    table = write(shared_tmp, f"id,capacity\n{rows}", "v.csv", world)
    mpiapp.convert(path, shared_tmp / "g.h5", vertices=table, unit=True)
    beside = mpiapp.convert(path, shared_tmp / "g.txt", vertices=table)["files"][1]
    assert mpiapp.kcore(path, vertices=table, weighted=True).summary["max_core"] == 10
    inputs = [
        (path, table, fault),
        (shared_tmp / "g.h5", None, fault),
        (shared_tmp / "g.txt", beside, "line"),
    ]
    for graph, vertices, message in inputs:
        if fault:
            with pytest.raises(InputError, match=message):
                flow(graph, 1, 3, vertices=vertices, unit=True)
        else:
            assert flow(graph, 1, 3, vertices=vertices, unit=True) == 1


@pytest.mark.parametrize(("arc", "vertex"), [(WIDE, 0.5), (0.5, WIDE)])
def test_arcs_and_vertices_round_no_integer_of_each_other(world, shared_tmp, arc, vertex):
    path, table = (
        path_with(world, shared_tmp, [arc]),
        write(shared_tmp, f"id,capacity\n2,{vertex}\n", "v", world),
    )
    mpiapp.convert(path, shared_tmp / "g.h5", vertices=table)
    for graph in (mpiapp.read(path, vertices=table), mpiapp.read(shared_tmp / "g.h5")):
        graph.require_weights()
        with pytest.raises(InputError, match=f"{WIDE} cannot be held"):
            flow(graph, 1, 2)
        assert flow(graph, 1, 2, unit=True) == min(1, vertex)


@pytest.mark.parametrize("load", ["master", "parallel"])
def test_a_p_edge_file_has_each_edge_once(world, shared_tmp, load):
    listed = np.random.default_rng(2).integers(1, 9, (90, 2)).tolist()
    path = write(shared_tmp, "p edge 8 90\n" + "".join(f"e {a} {b}\n" for a, b in listed), "g.col", world)
    edges = {(min(pair), max(pair)) for pair in listed}
    both_ways = edges | {(b, a) for a, b in edges}
    for bipartite, expected in ((None, edges), (True, both_ways)):
        links = mpiapp.read(path, load=load, bipartite=bipartite).links()
        parts = world.allgather(list(zip(links.tails + 1, links.heads % 8 + 1, strict=True)))
        assert sorted(pair for part in parts for pair in part) == sorted(expected)


@pytest.mark.parametrize(("lists", "line"), [("2 x\n1 5\n", 2), ("2 5\n1 x\n", 3), ("2 5\n1 -5\n", 3)])
def test_a_bad_metis_weight_at_one_end(world, shared_tmp, lists, line):
    graph = mpiapp.read(write(shared_tmp, f"2 1 1\n{lists}", "g.graph", world), load="parallel")
    assert mpiapp.kcore(graph).summary["max_core"] == 1
    with pytest.raises(InputError, match=f"line {line}: the weight"):
        mpiapp.mincut(graph, 1, 2)
