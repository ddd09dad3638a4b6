"""What a notebook passes in, and gets back."""

import inspect
import pydoc
from dataclasses import dataclass, fields
from html.parser import HTMLParser

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import mpiapp
from mpiapp.api.options import RunOptions
from mpiapp.api.signatures import Keywords
from mpiapp.cli.program import program
from mpiapp.edges.options import ReadOptions
from tests.results.kinds import KINDS, solve, write_inputs

EDGES = [(1, 2, 5), (2, 3, 4), (1, 3, 1), (3, 4, 9)]


@dataclass(frozen=True)
class Stop:
    number: int


def by_id(result, column):
    frame = result.world.broadcast(result.to_pandas())
    return dict(zip(frame["id"], frame[column], strict=True))


@pytest.mark.parametrize(
    "make",
    [
        list,
        iter,
        set,
        np.array,
        lambda edges: np.array(edges, float),
        lambda edges: np.array(edges, object),
        lambda edges: [list(edge) for edge in edges],
        lambda edges: [(u, v, {"capacity": c, "colour": "red"}) for u, v, c in edges],
    ],
)
def test_lists_and_arrays_of_edges_load(world, make):
    assert mpiapp.mincut(make(EDGES), 1, 4).summary["flow_value"] == 5
    assert by_id(mpiapp.kcore(make(EDGES)), "core") == {1: 2, 2: 2, 3: 2, 4: 1}


def test_pairs_and_edge_views(world):
    pairs = [edge[:2] for edge in EDGES]
    for edges in (pairs, np.array(pairs), np.array(pairs).astype(str)):
        assert mpiapp.mincut(edges, 1, 3).summary["flow_value"] == 2
        assert mpiapp.mincut(edges, 3, 1).summary["flow_value"] == 0
    assert mpiapp.mincut(nx.Graph(pairs).edges, 3, 1).summary["flow_value"] == 2
    assert mpiapp.match([("ann", "x"), ("bo", "x"), ("bo", "y")]).summary["vertices"] == 4


@pytest.mark.parametrize(
    "nodes",
    [
        [(0, 1), (0, 2), ("a", (1,)), ()],
        [7, "s", (1, 2), -3],
        [1, 2, 3, 2**70],
        [10, 2, "x", "y"],
        list(map(Stop, range(4))),
    ],
)
@pytest.mark.parametrize("form", ["networkx", "list", "columns", "frame", "parts"])
def test_nodes_come_back_as_they_went_in(world, nodes, form):
    a, b, c, d = nodes
    edges = [(a, b), (b, c), (a, c), (c, d)]
    graph = {
        "networkx": lambda: mpiapp.read(nx.DiGraph(edges)),
        "list": lambda: mpiapp.read(edges),
        "columns": lambda: mpiapp.from_arrays(*zip(*edges, strict=True)),
        "frame": lambda: mpiapp.read(pd.DataFrame(edges, columns=["from", "to"], dtype=object)),
        "parts": lambda: mpiapp.read(edges[world.rank :: world.size]),
    }[form]()
    assert by_id(mpiapp.kcore(graph), "core") == {a: 2, b: 2, c: 2, d: 1}
    assert by_id(mpiapp.kcore(mpiapp.extract(graph, core=2)), "core") == {a: 2, b: 2, c: 2}
    cut, back = mpiapp.mincut(graph, [a], [d], paths=True), graph.to_networkx()
    arcs, paths = cut["cut"], cut["paths"]
    if world.is_root:
        assert [*arcs["from"], *arcs["to"]] == [c, d] and list(paths["vertex"]) == [a, c, d]
        assert set(back.edges) == set(edges)


@pytest.mark.parametrize("kind", [nx.MultiGraph, nx.MultiDiGraph])
def test_a_multigraphs_keys_are_no_weights(kind):
    edges = kind([(1, 2, {"weight": 5}), (1, 2, {"weight": 7})]).edges
    views = edges, edges(), edges(keys=True), edges(data="weight"), edges(keys=True, data=True)
    assert [mpiapp.mincut(view, 1, 2).summary["flow_value"] for view in views] == [2, 2, 2, 12, 12]


def test_columns_that_arrow_has_no_type_for():
    frame = pd.DataFrame({"from": [1, "a"], "to": [(0, 1), (0, 2)]}).astype("category")
    frame["weight"] = pd.arrays.SparseArray([3, 0])
    assert mpiapp.read(frame).to_pandas().values.tolist() == [[1, (0, 1), 3], ["a", (0, 2), 0]]


@pytest.mark.parametrize("make", [lambda n: (0, n), lambda n: frozenset([n]), Stop])
def test_one_node_stands_for_itself(world, make):
    a, b, c = map(make, range(3))
    network = mpiapp.FlowNetwork([(a, b, 1), (b, c, 2), (a, c, 4)])
    assert network.mincut(a, c).summary["flow_value"] == 5
    network.set_capacities(a, b, 9)
    assert network.mincut(a, c).summary["flow_value"] == 6
    network.set_capacities(a, [b, c], 1)
    assert network.mincut(a, c).summary["flow_value"] == 2


def test_a_verdict_names_no_temporary_file():
    with pytest.raises(mpiapp.VerificationError, match=r"^the result is wrong"):
        mpiapp.verify(mpiapp.kcore(EDGES), EDGES[1:])


def test_text_that_spells_integers_stays_text(world):
    assert by_id(mpiapp.kcore(nx.path_graph(["1", "2"])), "core") == {"1": 1, "2": 1}
    assert by_id(mpiapp.kcore(nx.path_graph(["1", "2"]), ids="integer"), "core") == {1: 1, 2: 1}


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
def test_a_graph_comes_back_whole(world, kind):
    given = kind()
    given.add_nodes_from([("a", {"type": "shop", "capacity": 4}), "alone", ("b", {"capacity": np.inf})])
    given.add_edges_from([("a", "b"), ("a", "b"), ("c", "c")], capacity=2)
    given.add_edge("b", "c", capacity=np.inf)
    graph = mpiapp.read(given)
    frames = [graph.to_pandas(table) for table in ("edges", "vertices")]
    again = mpiapp.read(frames[0], vertices=frames[1])
    backs, arrow = [graph.to_networkx(), again.to_networkx()], graph.to_arrow()
    assert (arrow is not None) == world.is_root
    if world.is_root:
        assert arrow.to_pydict() == frames[0].to_dict("list")
        for back in backs:
            assert type(back) is kind and nx.utils.graphs_equal(back, given)


def test_two_id_spaces_stay_apart(world):
    graph = mpiapp.from_arrays([1, 1], [1, 2], bipartite=True)
    back = graph.to_networkx()
    assert mpiapp.read(graph.to_pandas()).vertices == 3
    assert not world.is_root or set(back.edges) == {((0, 1), (1, 1)), ((0, 1), (1, 2))}


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, text):
        self.texts.append(text)


@pytest.mark.parametrize("name", KINDS)
def test_live_and_stored_results_give_the_same_frames(world, shared_tmp, name):
    if world.size > 2:
        return
    world.on_root(lambda: write_inputs(shared_tmp))
    live, stored = solve(shared_tmp, name), mpiapp.load_result(shared_tmp / f"{name}.h5")
    assert list(live) == list(stored) == live.table_names()
    for table in live:
        frame, arrow = live.to_pandas(table), live.to_arrow(table)
        if world.is_root:
            pd.testing.assert_frame_equal(frame, stored.to_pandas(table))
            assert arrow.equals(stored.to_arrow(table))
            assert frame.to_dict("list") == {column: list(values) for column, values in stored[table].items()}
    assert live.kind in Page(live._repr_html_()).texts
    if world.size == 1:
        assert sorted(Page(live._repr_html_()).texts) == sorted(Page(stored._repr_html_()).texts)


def test_a_page_keeps_text_as_text_and_views_take_a_live_result(world, shared_tmp):
    odd = "<script>alert('$1 & $2')</script>"
    frame = pd.DataFrame({"<i>": [odd, "b"], "<u>": ["b", "c"]})
    cores = mpiapp.kcore(frame, output=shared_tmp / "r.h5")
    page = Page(mpiapp.load_result(shared_tmp / "r.h5")._repr_html_())
    assert odd in page.texts and page.tags <= {"div", "p", "b", "code", "table", "tr", "th", "td"}
    assert mpiapp.show(cores, vertex=odd) == mpiapp.show(shared_tmp / "r.h5", vertex=odd)
    assert mpiapp.export(result=cores, output=shared_tmp / "v.parquet")["rows"] == 3
    assert list(pd.read_parquet(shared_tmp / "v.parquet")["id"]) == [odd, "b", "c"]
    with pytest.raises(mpiapp.InputError, match=r"^the result has no vertex z"):
        mpiapp.show(cores, vertex="z")


def test_a_live_result_has_a_report(tmp_path):
    mpiapp.report(mpiapp.kcore([("ann", "bo")]), tmp_path / "r.html")
    assert "ann" in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mpiapp.kcore(EDGES, onions=True), "did you mean onion"),
        (lambda: mpiapp.kcore(EDGES, n_jobs=2), "did you mean ranks"),
        (lambda: mpiapp.mincut(EDGES, s=1, t=2), "did you mean source"),
        (lambda: mpiapp.mincut(EDGES, 1, 2, capacity="c"), "did you mean weight_column"),
        (lambda: mpiapp.kcore(EDGES, "r.h5"), r"call it as kcore\(graph, keyword"),
        (lambda: mpiapp.kcore(), "missing a required argument: 'graph'"),
        (lambda: mpiapp.from_arrays(np.array(EDGES)), r"from_arrays\(tails, heads"),
        (lambda: mpiapp.kcore(EDGES, time_limit="5"), "time_limit takes a number, not '5'"),
        (lambda: mpiapp.kcore(EDGES, output=True), "output takes a path, not True"),
        (lambda: mpiapp.extract(EDGES, min_degree=3), "min_degree takes a dict, not 3"),
        (lambda: mpiapp.verify(mpiapp.read(EDGES), mpiapp.kcore(EDGES)), "result takes a path or a Result"),
        (lambda: mpiapp.show(nx.path_graph(3)), "result takes .* not a Graph"),
        (lambda: mpiapp.kcore(mpiapp.kcore(EDGES)), "cannot take a Result for a graph"),
        (lambda: mpiapp.kcore({1: [2], 2: [3]}), "cannot take a dict for a graph"),
        (lambda: mpiapp.kcore((np.arange(2), np.arange(2))), "from_arrays"),
        (lambda: mpiapp.kcore([1, 2, 3]), r"row 1: expected \(tail, head\)"),
        (lambda: mpiapp.kcore([(1, 2), (2, None)]), "an id is empty"),
        (lambda: mpiapp.kcore([(1, 2), (2, pd.NA)]), "an id is empty"),
        (lambda: mpiapp.kcore(pd.DataFrame([((0, 1), 2), (pd.NA, 2)])), "is empty"),
        (lambda: mpiapp.kcore([pd.DataFrame(EDGES)] * 2), "one data frame"),
        (lambda: mpiapp.kcore(pd.DataFrame(EDGES)[[0, 1]].itertuples()), "begin with their index"),
        (lambda: mpiapp.kcore([(1, "1")]), "have the same id"),
        (lambda: mpiapp.kcore(np.ones((2, 5))), r"shape \(2, 5\)"),
        (lambda: mpiapp.kcore(1 - np.eye(3)), "adjacency matrix"),
        (lambda: mpiapp.kcore([]), "the graph is empty"),
        (lambda: mpiapp.kcore(EDGES)["core"], r"result\['vertices'\]\['core'\]"),
        (lambda: mpiapp.read(EDGES).to_pandas("nodes"), "edges and vertices"),
        (lambda: mpiapp.mincut(EDGES, object(), 2), "unknown source"),
        (lambda: mpiapp.FlowNetwork(EDGES, ranks=2), "has no keyword 'ranks'"),
    ],
)
def test_natural_mistakes_are_explained(call, message):
    with pytest.raises(mpiapp.InputError, match=message):
        call()


def test_the_shared_keywords_are_the_options():
    options = {option.name for group in (RunOptions, ReadOptions) for option in fields(group)}
    assert Keywords.__annotations__.keys() == options - {"weights", "records", "needed"} | {"ranks"}


@pytest.mark.parametrize("name", sorted(set(program.list_commands(None)) - {"doctor", "generate"}))
def test_every_option_is_an_explicit_typed_keyword(name):
    function, command = getattr(mpiapp, name), program.get_command(None, name)
    parameters = inspect.signature(function).parameters
    assert {option.name for option in command.params} - {"as_json", "quiet"} <= parameters.keys()
    assert all(p.kind != p.VAR_KEYWORD and p.annotation is not p.empty for p in parameters.values())
    assert all(keyword in pydoc.render_doc(function) for keyword in parameters)
    assert ("ranks" in parameters) == (name not in ("show", "export", "report"))
