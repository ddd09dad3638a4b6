"""Generated graphs have the structure that their family promises, at any rank count."""

import subprocess
import sys
from collections import Counter

import igraph
import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import maximum_bipartite_matching, maximum_flow

from mpiapp.edges.chunks import EdgeChunk
from mpiapp.edges.generators import FAMILIES, blocks, generate, ground_truth, whole_graph
from mpiapp.edges.generators.images import picture_graph
from mpiapp.edges.generators.shuffle import Shuffle
from mpiapp.edges.writers import write_graph
from mpiapp.errors import InputError

SMALL = {
    "rmat": {"scale": 7},
    "grid": {"side": 30},
    "path": {"vertices": 1500, "shuffle": True},
    "buyers": {"buyers": 200, "shops": 20},
    "rmf": {"side": 7, "frames": 9},
    "level": {"rows": 50, "levels": 12},
    "image": {"side": 8, "dimensions": 3},
    "rmat-flow": {"scale": 7},
    "matching": {"side": 400},
    "marketplace": {"users": 400},
}


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK", 500)


def pairs(graph):
    return list(zip(graph.tails.tolist(), graph.heads.tolist(), strict=True))


@pytest.mark.parametrize("family", FAMILIES)
def test_the_written_file_is_that_of_one_process(world, shared_tmp, small_blocks, family):
    write_graph(world, generate(world, family, seed=5, **SMALL[family]), shared_tmp / "g.csv")
    if not world.is_root:
        return
    written = [tuple(line.split(",")[:2]) for line in (shared_tmp / "g.csv").read_text().splitlines()[1:]]
    assert written == [
        (str(tail), str(head)) for tail, head in pairs(whole_graph(family, seed=5, **SMALL[family]))
    ]


def test_flow_families_fit_dimacs(world, shared_tmp):
    for family in ("rmf", "level", "image", "rmat-flow", "matching"):
        report = write_graph(world, generate(world, family, **SMALL[family]), shared_tmp / "g.max")
        assert (report["notes"], report["records"]) == ([], len(whole_graph(family, **SMALL[family]).tails))


def test_ranks_share_the_work(world, small_blocks):
    records = sum(len(chunk) for chunk in generate(world, "path", vertices=6001).chunks)
    assert world.allgather(records) == [6000 // world.size] * world.size


def test_a_missing_picture_is_refused_on_every_rank(world, shared_tmp):
    with pytest.raises(InputError, match=r"none\.npy"):
        generate(world, "image", picture=shared_tmp / "none.npy")


@pytest.mark.parametrize("family", FAMILIES)
def test_the_seed_matters(family):
    assert pairs(whole_graph(family, seed=1, **SMALL[family])) != pairs(
        whole_graph(family, seed=2, **SMALL[family])
    )


@pytest.mark.parametrize(
    ("family", "parameters", "message"),
    [
        ("tree", {}, "no family"),
        ("rmat", {"side": 3}, "no parameter 'side'"),
        ("rmat", {"scale": 99}, "--scale must be from 1 to 40"),
        ("rmat", {"edge_factor": 1.5}, "--edge-factor must be of type int"),
        ("rmat", {"seed": -1}, "--seed"),
        ("grid", {"missing": float("nan")}, "--missing"),
        ("matching", {"side": 3}, "--degree"),
        ("marketplace", {"users": 200, "rings": 9}, "--users"),
    ],
)
def test_bad_parameters(family, parameters, message):
    with pytest.raises(InputError, match=message):
        whole_graph(family, **parameters)


def test_the_table_of_families_is_cheap_to_import():
    code = "import sys, mpiapp.edges.generators; print({'numba', 'pyarrow', 'mpi4py'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("size", [1, 2, 3, 64, 65, 1000])
def test_shuffles_are_permutations(size):
    assert sorted(Shuffle(size, 3, "ids")(np.arange(size))) == list(range(size))


@pytest.mark.parametrize("scale", [3, 7])
def test_rmat_has_the_quadrant_probabilities(scale):
    graph = whole_graph("rmat", scale=scale, edge_factor=(1 << 19) >> scale)
    original = np.argsort(Shuffle(1 << scale, 1, "ids")(np.arange(1 << scale)))
    tails, heads = original[graph.tails], original[graph.heads]
    for bit in range(scale):
        shares = np.bincount(2 * (tails >> bit & 1) + (heads >> bit & 1)) / len(tails)
        assert shares == pytest.approx([0.57, 0.19, 0.19, 0.05], abs=0.003)
    assert np.mean((tails == 0) & (heads == 0)) == pytest.approx(0.57**scale, rel=0.05)


def test_a_shuffled_path_is_one_path(small_blocks):
    path = igraph.Graph(pairs(whole_graph("path", vertices=1234, shuffle=True)))
    assert (path.vcount(), path.ecount(), path.diameter()) == (1234, 1233, 1233)


def test_a_full_grid_is_a_lattice(small_blocks):
    grid = whole_graph("grid", side=25, missing=0, diagonals=0)
    assert sorted(pairs(grid)) == sorted(igraph.Graph.Lattice([25, 25], circular=False).get_edgelist())


def test_rmf_frames_are_grids_joined_by_permutations(small_blocks):
    graph = whole_graph("rmf", side=7, frames=9, capacity=50)
    onward = (graph.heads - 1) // 49 - (graph.tails - 1) // 49 == 1
    assert sorted(graph.tails[onward]) == list(range(1, 8 * 49 + 1))
    assert sorted(graph.heads[onward]) == list(range(50, 9 * 49 + 1))
    assert (graph.weights[onward].min(), graph.weights[onward].max()) == (1, 50)
    assert graph.weights[~onward].tolist() == [50 * 49] * (9 * 4 * 7 * 6)
    assert (graph.source, graph.sink) == (1, 9 * 49)


def test_levels_feed_three_different_vertices_of_the_next(small_blocks):
    graph = whole_graph("level", rows=4, levels=100)
    inner = {(tail, head) for tail, head in pairs(graph) if tail != graph.source and head != graph.sink}
    assert len(inner) == 3 * 4 * 99 == len(graph.tails) - 8
    assert {(head - 2) // 4 - (tail - 2) // 4 for tail, head in inner} == {1}


def test_the_flow_of_matching_is_its_maximum_matching():
    graph = whole_graph("matching", side=300, degree=2)
    network = coo_array(
        (graph.weights.astype(np.int32), (graph.tails, graph.heads)), shape=(603, 603)
    ).tocsr()
    matched = (maximum_bipartite_matching(network[1:301, 301:601]) >= 0).sum()
    assert maximum_flow(network, graph.source, graph.sink).flow_value == matched < 300


def test_rmat_flow_has_a_tenth_on_each_terminal():
    graph = whole_graph("rmat-flow", scale=10)
    fed, drained = set(graph.heads[graph.tails == graph.source]), set(graph.tails[graph.heads == graph.sink])
    assert (len(fed), len(drained), fed & drained) == (102, 102, set())


@pytest.mark.parametrize("dimensions", [2, 3])
def test_an_image_does_not_depend_on_its_blocks(monkeypatch, dimensions):
    def records():
        graph = whole_graph("image", side=12, dimensions=dimensions)
        return sorted(zip(pairs(graph), graph.weights.tolist(), strict=True))

    whole = records()
    monkeypatch.setattr(blocks, "BLOCK", 100)
    assert records() == whole
    assert len(whole) == 12**dimensions + 2 * dimensions * 11 * 12 ** (dimensions - 1)


def test_the_cut_of_a_picture_finds_its_object(tmp_path):
    shape = np.zeros((20, 30), bool)
    shape[5:15, 8:20] = True
    pixels = np.random.default_rng(0).normal(60 + 140 * shape, 8).astype(np.uint8)
    np.save(tmp_path / "p.npy", np.asfortranarray(pixels))
    graph = whole_graph("image", picture=tmp_path / "p.npy")
    assert np.array_equal(graph.weights, picture_graph(pixels).weights)
    cut = igraph.Graph(pairs(graph), directed=True).mincut(graph.source, graph.sink, graph.weights.tolist())
    assert np.array_equal(np.array(cut.membership[1:601]) == cut.membership[graph.source], shape.ravel())


@pytest.mark.parametrize(
    "pixels", [np.arange(4), np.ones((2, 2)), np.array([[0, np.nan]]), np.array([["a"]])]
)
def test_unusable_pictures(pixels):
    with pytest.raises(InputError, match="the picture must"):
        picture_graph(pixels)


def test_the_marketplace_plants_what_its_truth_says():
    truth = ground_truth("marketplace", seed=3)
    role = dict(zip(truth["id"], truth["role"], strict=True))
    assert [Counter(truth["role"])[name] for name in ("fake-shop", "ring-1", "ring-2")] == [4, 32, 19]
    graph = igraph.Graph.TupleList(pairs(whole_graph("marketplace", seed=3))).simplify()
    found = [
        (role.get(v["name"]), v.degree(), core) for v, core in zip(graph.vs, graph.coreness(), strict=True)
    ]
    assert {degree for name, degree, _ in found if name == "fake-buyer"} == {1}
    assert all(degree > 100 * core for name, degree, core in found if name == "fake-shop")
    innermost = max(core for _, _, core in found)
    assert {name for name, _, core in found if core == innermost} == {"ring-1"}
    assert ground_truth("path") is None


def test_every_vertex_of_the_marketplace_has_a_type(world):
    chunks = [
        chunk
        for part in world.allgather(list(generate(world, "marketplace", users=400).chunks))
        for chunk in part
    ]
    typed = {
        pair
        for c in chunks
        if not isinstance(c, EdgeChunk)
        for pair in zip(c.ids.tolist(), c.types.tolist(), strict=True)
    }
    linked = {
        name for c in chunks if isinstance(c, EdgeChunk) for name in c.tails.tolist() + c.heads.tolist()
    }
    assert {(name, name.split("-")[0]) for name in linked} <= typed
