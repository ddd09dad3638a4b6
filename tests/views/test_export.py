import csv
import gzip
from collections import Counter

import networkx as nx
import pyarrow.parquet as pq
import pytest

import mpiapp
from mpiapp.views.export import reread
from tests.views import samples


def read_rows(path, delimiter=","):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def exported_graph(result, folder, **options):
    written = mpiapp.export(result, folder / "g.graphml", **options)
    graph = nx.read_graphml(folder / "g.graphml")
    assert (written["vertices"], written["edges"]) == (len(graph), graph.number_of_edges())
    return graph


def same_edges(found, right):
    return set(found) == set(right) and nx.utils.edges_equal(found.edges, right.edges)


def simple(edges, kind=nx.Graph):
    return kind((str(a), str(b)) for a, b, _ in edges if a != b)


@pytest.mark.parametrize("name", ["screen", "cut", "valves", "apart", "match", "long"])
def test_every_table_comes_back_exactly(made, tmp_path, monkeypatch, name):
    monkeypatch.setattr("mpiapp.results.stored.BLOCK_ROWS", 50)
    stored = mpiapp.load_result(made / f"{name}.h5")
    assert ("cut/vertices" in stored.table_names()) == (name == "valves")
    for table in stored.table_names():
        columns = {column: values.tolist() for column, values in stored[table].items()}
        mpiapp.export(stored, tmp_path / "t.parquet", table=f"/{table}")
        assert pq.read_table(tmp_path / "t.parquet").to_pydict() == columns
        for file, delimiter in (("t.csv", ","), ("t.tsv", "\t")):
            written = mpiapp.export(stored, tmp_path / file, table=table, raw=True)
            rows = read_rows(tmp_path / file, delimiter)
            assert (tmp_path / file).read_text().startswith(delimiter.join(columns) + "\n")
            for column, values in columns.items():
                assert written["rows"] == len(values)
                for row, value in zip(rows, values, strict=True):
                    parse = {"true": True, "false": False}.get if isinstance(value, bool) else type(value)
                    assert parse(row[column]) == value


@pytest.mark.parametrize(("file", "delimiter"), [("t.csv", ","), ("t.tsv", "\t")])
def test_formulas_are_made_safe_and_stay_distinct(made, tmp_path, small_blocks, file, delimiter):
    mpiapp.export(made / "typed.h5", tmp_path / file)
    risky = {*samples.FORMULAS, "=hub", "=shop"}
    right = [tuple("'" * (cell in risky) + cell for cell in row) for row in samples.vertex_types().items()]
    assert [(row["id"], row["type"]) for row in read_rows(tmp_path / file, delimiter)] == right


def test_negative_integers_stay_numbers(made, tmp_path):
    mpiapp.export(made / "numbers.h5", tmp_path / "t.csv.gz")
    lines = gzip.decompress((tmp_path / "t.csv.gz").read_bytes()).decode().splitlines()
    assert lines[1].startswith(f"{-(2**63)},") and lines[2].startswith("-40,")


@pytest.mark.parametrize("core", [None, 0, "3"])
@pytest.mark.parametrize(
    ("name", "edges"), [("typed", samples.typed_edges), ("numbers", samples.number_edges)]
)
def test_a_core_is_that_of_networkx(made, tmp_path, small_blocks, name, edges, core):
    found, graph = exported_graph(made / f"{name}.h5", tmp_path, core=core), simple(edges())
    assert same_edges(found, nx.k_core(graph, None if core is None else int(core)))
    numbers = nx.core_number(graph)
    assert all(data["label"] == v and data["core"] == numbers[v] for v, data in found.nodes.items())


def test_a_graph_that_spells_integers_as_floats_is_the_same(made, tmp_path):
    (tmp_path / "g.txt").write_text("".join(f"{a}.0 {b}.0\n" for a, b, _ in samples.pair_edges()))
    found = exported_graph(made / "sides.h5", tmp_path, core=0, graph=tmp_path / "g.txt")
    assert len(found.edges) == len({edge[:2] for edge in samples.pair_edges()})


def test_a_densest_set_has_its_types(made, tmp_path):
    found = exported_graph(made / "densest.h5", tmp_path)
    assert same_edges(found, nx.complete_graph(samples.AWKWARD))
    assert dict(found.nodes("type")).items() <= samples.vertex_types().items()
    assert found.edges[samples.AWKWARD[:2]]["link_types"] == "calls, funds"


@pytest.mark.parametrize("name", ["in", "total"])
def test_a_directed_core_keeps_its_arcs(made, tmp_path, name):
    found = exported_graph(made / f"{name}.h5", tmp_path)
    assert set(found.edges) == set(simple(samples.number_edges(), nx.DiGraph).subgraph(found).edges) != set()


def test_a_weighted_core_adds_repeats(made, tmp_path):
    found, weights = exported_graph(made / "weighted.h5", tmp_path, core="20.25"), Counter()
    for tail, head, weight in samples.number_edges():
        if tail != head and str(tail) in found and str(head) in found:
            weights[frozenset(map(str, (tail, head)))] += weight
    assert {frozenset((a, b)): weight for a, b, weight in found.edges(data="weight")} == weights
    assert min(degree for _, degree in found.degree(weight="weight")) >= 20.25


def test_two_id_spaces_stay_apart(made, tmp_path):
    graph = nx.Graph((f"left:{a}", f"right:{b}") for a, b, _ in samples.pair_edges())
    assert same_edges(exported_graph(made / "sides.h5", tmp_path, core=2), nx.k_core(graph, 2))
    pairs = exported_graph(made / "match.h5", tmp_path)
    assert nx.is_matching(graph, set(pairs.edges)) and len(pairs) == 2 * len(pairs.edges)
    assert len(pairs.edges) == len(nx.max_weight_matching(graph))


@pytest.mark.parametrize("name", ["cut", "names", "sides-cut", "back", "twins", "apart"])
def test_a_cut_has_every_arc_and_its_sides(made, tmp_path, name):
    stored, found = mpiapp.load_result(made / f"{name}.h5"), exported_graph(made / f"{name}.h5", tmp_path)
    cut, nodes = stored["cut"], found.nodes
    right = [(str(a), str(b), c) for a, b, c in zip(cut["from"], cut["to"], cut["capacity"], strict=True)]
    arcs = list(found.edges(data="capacity"))
    assert sorted((nodes[a]["label"], nodes[b]["label"], c) for a, b, c in arcs) == sorted(right)
    assert all(nodes[a]["source_side"] and not nodes[b]["source_side"] for a, b, _ in arcs)


def test_cut_vertices_are_marked(made, tmp_path):
    found = exported_graph(made / "valves.h5", tmp_path)
    assert dict(found.nodes("cut_vertex")) == {"=a": True, "s": False, "t": False}


def test_a_core_is_whole_or_refused(made, tmp_path, copy_of):
    result, output = copy_of("typed.h5", files=["/no/such/graph.csv"]), tmp_path / "g.graphml"
    assert same_edges(exported_graph(result, tmp_path), nx.complete_graph(samples.AWKWARD))  # from /drawing
    earlier = output.read_bytes()
    with pytest.raises(mpiapp.InputError, match="give it with graph"):
        mpiapp.export(result, output, core=1)
    (tmp_path / "other.csv").write_text("from,to,kind\nv1,v2,calls\n")
    with pytest.raises(mpiapp.InputError, match="is not the graph of"):
        mpiapp.export(result, output, core=1, graph=tmp_path / "other.csv")
    assert output.read_bytes() == earlier and not list(tmp_path.glob(".*"))
    found = exported_graph(result, tmp_path, core=1, graph=[made / "typed.csv"] * 2)
    assert same_edges(found, simple(samples.typed_edges()))


@pytest.mark.parametrize("name", ["numbers", "in", "weighted"])
def test_another_graph_with_as_many_edges_is_refused(made, tmp_path, name):
    """Two ids change places or, for weighted cores, every weight is ten times as large."""
    swap, scale = ({}, 10) if name == "weighted" else ({1: 2, 2: 1}, 1)
    rows = (f"{swap.get(a, a)} {swap.get(b, b)} {scale * w}\n" for a, b, w in samples.number_edges())
    (tmp_path / "g.txt").write_text("".join(rows))
    with pytest.raises(mpiapp.InputError, match="is not the graph of"):
        mpiapp.export(made / f"{name}.h5", tmp_path / "g.graphml", core=0, graph=tmp_path / "g.txt")


def test_a_dimacs_solution_is_a_maximum_flow(made, tmp_path):
    mpiapp.export(made / "cut.h5", tmp_path / "flow.sol")
    _, (mark, value), *arcs = (line.split() for line in (tmp_path / "flow.sol").read_text().splitlines())
    network, balance = nx.DiGraph(), Counter()
    for tail, head, weight in samples.number_edges():
        network.add_edge(tail, head, capacity=weight + network.edges.get((tail, head), {}).get("capacity", 0))
    for _, tail, head, flow in arcs:
        balance[int(tail)] -= float(flow)
        balance[int(head)] += float(flow)
    assert (mark, float(value)) == ("s", nx.maximum_flow_value(network, -1, 2))
    assert [arc[0] for arc in arcs] == ["f"] * len(samples.number_edges())
    assert {v: amount for v, amount in balance.items() if amount} == {-1: -float(value), 2: float(value)}


@pytest.mark.parametrize(
    ("name", "output", "options", "cause"),
    [
        ("typed", "t.xlsx", {}, "cannot tell the format"),
        ("typed", "t.csv", {"output_format": "xlsx"}, "must be one of"),
        ("typed", "t.parquet.gz", {}, "compressed already"),
        ("typed", "absent/t.csv", {}, "cannot write"),
        ("typed", "t.csv", {"table": "cut"}, "has no table 'cut'; it has core_links"),
        ("typed", "t.csv", {"core": 2}, "for GraphML"),
        ("typed", "t.graphml", {"table": "top"}, "table is for"),
        ("typed", "t.graphml", {"core": 99}, "no 99-core"),
        ("typed", "t.graphml", {"core": "nan"}, "takes a number"),
        ("typed", "t.graphml", {"graph": "absent.csv"}, "absent.csv"),
        ("long", "t.graphml", {}, "control character"),
        ("cut", "t.graphml", {"core": 1}, "needs a kcore"),
        ("apart", "t.sol", {}, "--flows"),
        ("names", "t.sol", {}, "integer ids"),
    ],
)
def test_bad_requests_leave_no_file(made, tmp_path, name, output, options, cause):
    with pytest.raises(mpiapp.InputError, match=cause):
        mpiapp.export(made / f"{name}.h5", tmp_path / output, **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["typed.h5", "typed.csv", "types.csv"])
def test_no_input_is_replaced(made, name):
    with pytest.raises(mpiapp.InputError, match="is an input"):
        mpiapp.export(made / "typed.h5", made / name, output_format="csv")
    with pytest.raises(mpiapp.InputError, match="is an input"):
        mpiapp.report(made / "typed.h5", made / name)


def test_a_folder_of_parts_is_read_again_and_gains_no_part(tmp_path, run):
    for kind, rows in (("calls", "1,2\n2,3\n"), ("funds", "3,1\n")):
        (tmp_path / f"parts/kind={kind}").mkdir(parents=True)
        (tmp_path / f"parts/kind={kind}/0.csv").write_text(f"from,to\n{rows}")
    run("kcore", tmp_path / "parts", "--type-column", "kind", "-o", "r.h5")
    found = exported_graph(tmp_path / "r.h5", tmp_path)
    assert sorted(found.edges(data="link_types")) == [
        ("1", "2", "calls"),
        ("1", "3", "funds"),
        ("2", "3", "calls"),
    ]
    with pytest.raises(mpiapp.InputError, match="would become a part"):
        mpiapp.export(tmp_path / "r.h5", tmp_path / "parts/cores.csv")


@pytest.mark.parametrize("options", [{}, {"direction": "total"}, {"bipartite": True}, {"weighted": True}])
def test_a_graph_too_large_to_hold_is_checked_in_shares(tmp_path, monkeypatch, options):
    def write(name, rows):
        (tmp_path / name).write_text("".join(f"{a} {b} {w}\n" for a, b, w in rows))
        return tmp_path / name

    rows, held = samples.pair_edges(), []
    mpiapp.kcore(write("g.txt", rows), output=tmp_path / "r.h5", **options)
    at_once = exported_graph(tmp_path / "r.h5", tmp_path, core=2)
    monkeypatch.setattr(reread, "default_memory_limit", lambda world: 1 << 30)
    monkeypatch.setattr(reread, "_BYTES_A_RECORD", (4 << 30) // len(rows))
    load = reread.load_graph
    monkeypatch.setattr(reread, "load_graph", lambda *a, **k: held.append(load(*a, **k)) or held[-1])
    assert nx.utils.graphs_equal(exported_graph(tmp_path / "r.h5", tmp_path, core=2), at_once)
    assert sum(graph.records for graph in held) == len(rows) > 2 * max(graph.records for graph in held)
    other = write("other.txt", [({1: 2, 2: 1}.get(a, a), b, w) for a, b, w in rows])
    with pytest.raises(mpiapp.InputError, match="is not the graph of"):
        mpiapp.export(tmp_path / "r.h5", tmp_path / "g.graphml", graph=other)
