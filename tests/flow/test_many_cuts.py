"""What pairs, global cuts and cut trees share: resuming, proofs that find a wrong answer, and views."""

from contextlib import nullcontext, suppress

import networkx as nx
import numpy as np
import pytest

import mpiapp
from mpiapp.errors import Stopped, VerificationError
from mpiapp.flow import plan
from mpiapp.flow.questions import cuttree, dealing, globalcut
from mpiapp.shards.transfer import marks
from mpiapp.views.show import as_text
from tests.cluster.support import after
from tests.flow.many_cuts import clustered, mesh, some, table_of
from tests.flow.support import Interrupter, graph_of, roomy

WEAK_PAIR = nx.parse_edgelist(["a b 5", "b c 5", "c a 5", "c d 1", "b e 2", "d e 9"], data=[("weight", int)])
PAIRS = {"pairs": [(v, 11 - v) for v in range(3)], "undirected": True}
#: A command, its graph, its options, and the most vertices that fit on a rank.
RUNS = {
    "pairs": ("mincut", clustered(1, 12), PAIRS, 0),
    "tree": ("cuttree", clustered(1, 7), {}, 0),
    "growth": ("globalcut", mesh(8, 1), {}, 64),
    "contraction": ("globalcut", clustered(0, 60), {}, 20),
    "huge": ("globalcut", ([0, 1, 2, 3], [1, 2, 3, 0], 2**61 + np.array([3, 1, 4, 2])), {}, 4),
    "rounding": ("globalcut", ([0, 1, 2, 3], [1, 2, 3, 0], [1e30, 1 / 3, 1e29, 1 / 7]), {}, 4),
}


@pytest.mark.parametrize("name", some(RUNS))
def test_stops_and_other_ranks_change_no_value(world, shared_tmp, monkeypatch, name):
    command, edges, options, most = RUNS[name]
    due = getattr(mpiapp, command)(graph_of(world, *edges), **options)
    monkeypatch.setattr(dealing, "need_of_copy", lambda world, vertices, *more: (vertices > most) << 50)
    monkeypatch.setattr(dealing, "step_work", lambda: 40)
    monkeypatch.setattr(plan, "SLICE_SECONDS", 0)
    options = options | {"checkpoint": shared_tmp / "saved"}
    for turn in range(40):
        ranks, result = world if turn % 2 else world.alone(), None
        if ranks is world or world.is_root:
            with suppress(Stopped):
                result = getattr(mpiapp, command)(
                    graph_of(ranks, *edges), stop_reason=after(turn**2), **options
                )
        if world.broadcast(result is not None):
            break
    summary, resumed = world.broadcast(result and (result.summary, result.run["resumed"]))
    assert resumed
    assert all(
        summary[key] == value for key, value in due.summary.items() if key not in ("cut_edges", "side_size")
    )
    if command == "mincut":
        found = world.broadcast(result and table_of(result, "bottlenecks"))
        np.testing.assert_equal(found, table_of(due, "bottlenecks"))


class StopAt(Interrupter):
    """Stops a tree once so many of its edges are known."""

    def __init__(self, world, saved, edges):
        super().__init__(world, saved)
        self.edges, self.done = edges, 0

    def keep(self, stage, state):
        if stage == "cut-tree":
            self.kept = stage, state

    def advance(self, done):
        self.done = done

    def wants_pause(self):
        return self.done >= self.edges

    def pause(self, stage, state):
        super().pause(*self.kept)


def test_a_tree_goes_on_whether_or_not_the_graph_fits_next_time(world, shared_tmp, monkeypatch):
    """Only a rank that holds the graph finds its bridges."""
    network = nx.barbell_graph(8, 1)
    monkeypatch.setattr(dealing, "step_work", lambda: 40)
    monkeypatch.setattr(plan, "SLICE_SECONDS", 0)
    saved = {}
    for need, done in ((1 << 50, 1), (0, 3), (0, 7), (1 << 50, 1), (0, 99)):
        monkeypatch.setattr(dealing, "need_of_copy", lambda *_, need=need: need)
        control = StopAt(world, saved, done)
        with pytest.raises(Stopped) if done < 99 else nullcontext():
            tree = cuttree.cut_tree(graph_of(world, *np.array(network.edges).T), roomy(), control)
        saved = control.saved
    assert tree.summary["tree_weight"] == 14 * 7 + 2 * 1 and tree.run["cuts_dealt"] < 9


def test_a_true_cut_that_is_not_the_least_is_refused(world, monkeypatch):
    with monkeypatch.context() as wrong:
        wrong.setattr(globalcut, "_least_side", lambda *_: (marks(world, 5, np.array([0])), 0))
        result = mpiapp.globalcut(WEAK_PAIR)
    with pytest.raises(VerificationError, match="the value 10, but there is one of 3"):
        mpiapp.verify(result, WEAK_PAIR)


@pytest.mark.parametrize(
    ("parents", "message"),
    [
        ([0, 0, 0, 0, 0], "has the value 12, but a cut of 10 parts its ends"),
        ([0, 2, 1, 4, 1], "not one tree"),
    ],
)
def test_a_tree_of_true_cuts_that_are_not_minimum_is_refused(world, monkeypatch, parents, message):
    describe, star = cuttree.describe_tree, np.zeros(5, np.uint32)

    def describe_another(graph, edges, *found):
        return describe(graph, edges, np.array(parents), *cuttree.tree_cuts(graph.world, star, edges))

    with monkeypatch.context() as wrong:
        wrong.setattr(cuttree, "describe_tree", describe_another)
        result = mpiapp.cuttree(WEAK_PAIR)
    with pytest.raises(VerificationError, match=message):
        mpiapp.verify(result, WEAK_PAIR)


def test_a_flow_is_proved_against_the_input_and_not_the_solver(world, monkeypatch):
    build = dealing.whole_graph

    def with_more_room(*arguments, **options):
        graph = build(*arguments, **options)
        graph.arcs["residual"] += 1
        graph.arcs["reverse"] += 1
        return graph

    result = mpiapp.mincut(WEAK_PAIR, pairs=[("a", "d")])
    monkeypatch.setattr(dealing, "whole_graph", with_more_room)
    with pytest.raises(VerificationError, match="is not feasible"):
        mpiapp.verify(result, WEAK_PAIR)


@pytest.mark.parametrize(
    ("command", "options", "shown", "told", "edges"),
    [
        (
            "mincut",
            {"pairs": [("a", "d"), ("e", "c")]},
            "Bottlenecks",
            "The weakest of 2 pairs is \u2068a\u2069 to \u2068d\u2069, with a flow of 3.",
            4,
        ),
        (
            "globalcut",
            {},
            "Members",
            "The weakest point is 2 edges, with a total capacity of 3.",
            2,
        ),
        ("cuttree", {}, "Edges of the tree", "the minimum cut is at least 3 and at most 11.", 4),
    ],
)
def test_results_are_shown_exported_and_reported(tmp_path, command, options, shown, told, edges):
    result = tmp_path / "r.h5"
    getattr(mpiapp, command)(WEAK_PAIR, output=result, **options)
    assert shown in as_text(mpiapp.show(result))
    rows = [row for table in mpiapp.show(result, vertex="e")["tables"].values() for row in table]
    assert rows and all("e" in row.values() for row in rows)
    mpiapp.export(result, tmp_path / "r.graphml")
    exported = nx.read_graphml(tmp_path / "r.graphml")
    assert (len(exported.edges), exported.is_directed()) == (edges, command == "mincut")
    written = mpiapp.export(result, tmp_path / "r.csv")["table"]
    assert written == {"mincut": "pairs", "globalcut": "vertices", "cuttree": "tree"}[command]
    mpiapp.report(result, tmp_path / "r.html")
    assert told in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize("unit", [1 / 3, 2**55 + 1])
def test_floats_and_huge_integers_are_contracted_too(world, monkeypatch, unit):
    tails, heads, counts = clustered(0, 60)
    due = mpiapp.globalcut(graph_of(world, tails, heads, counts)).summary["cut_value"] * unit
    monkeypatch.setattr(dealing, "need_of_copy", lambda world, vertices, *more: (vertices > 20) << 50)
    result = mpiapp.globalcut(graph_of(world, tails, heads, counts * unit))
    assert result.run["rounds"] and result.summary["cut_value"] == pytest.approx(due, rel=1e-9)
