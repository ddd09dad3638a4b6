import itertools
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
from scipy.stats import rankdata

import mpiapp
from tests.graphs import by_id, load, random_records, simple_graph, table


def write(world, path, text):
    world.on_root(lambda: path.write_text(text))
    return path


@pytest.fixture
def typed(world, shared_tmp):
    """A random graph of users and shops, with amounts and two kinds of link, as files."""
    tails, heads = (50 * np.random.default_rng(11).random((2, 130)) ** 2).astype(int)
    rows = [f"v{u},v{v},{i}.25,{'ab'[i % 2]}\n" for i, (u, v) in enumerate(zip(tails, heads, strict=True))]
    oracle = nx.relabel_nodes(simple_graph(tails, heads), "v{}".format)
    types = {vertex: "shop" if int(vertex[1:]) % 3 == 0 else "user" for vertex in oracle}
    edges = write(world, shared_tmp / "g.csv", "source,target,weight,kind\n" + "".join(rows))
    listed = write(world, shared_tmp / "v.csv", "id,type\n" + "".join(f"{v},{t}\n" for v, t in types.items()))
    return mpiapp.read(edges, vertices=listed, type_column="kind"), oracle, types, rows


@pytest.mark.parametrize("seed", [1, 2, 4])
def test_anomaly_scores_and_flags(world, seed):
    tails, heads = random_records(seed)
    oracle, result = simple_graph(tails, heads), mpiapp.screen(load(world, tails, heads), factor=0.5)
    ids, cores = sorted(oracle), nx.core_number(oracle)
    core, degree = np.array([[cores[v], oracle.degree[v]] for v in ids]).T
    scores = np.log(rankdata(-(core * 1000 + degree))) - np.log(rankdata(-degree))
    limit = degree[core == core.max()].max()
    assert table(result)["anomaly_score"] == pytest.approx(scores.tolist())
    assert table(result)["flagged"] == (degree > 0.5 * limit).tolist()
    assert (result.summary["limit_degree"], result.summary["flagged"]) == (
        limit,
        (degree > 0.5 * limit).sum(),
    )
    ranked = table(result, "ranked")
    assert sorted(ranked["id"]) == [v for v in ids if oracle.degree[v] > 0.5 * limit]
    assert ranked["anomaly_score"] == sorted(ranked["anomaly_score"], reverse=True)


def test_limits_by_type_and_the_cleaned_graph(world, shared_tmp, typed):
    graph, oracle, types, _ = typed
    result, cores = mpiapp.screen(graph, factor=0.9, cleaned=shared_tmp / "c.h5"), nx.core_number(oracle)
    limits = {
        t: max((cores[v], oracle.degree[v]) for v in oracle if types[v] == t)[1] for t in ("shop", "user")
    }
    assert table(result, "limits")["limit_degree"] == list(limits.values())
    flagged = {v for v in oracle if oracle.degree[v] > 0.9 * limits[types[v]]}
    assert {v for v, flag in by_id(result, "flagged").items() if flag} == flagged != set()
    kept = oracle.subgraph(set(oracle) - flagged - {u for v in flagged for u in oracle[v]})
    assert by_id(mpiapp.kcore(shared_tmp / "c.h5"), "degree") == dict(kept.degree)


def test_features_by_type(typed):
    graph, oracle, types, rows = typed
    result, cores, innermost = mpiapp.kcore(graph), nx.core_number(oracle), nx.k_core(oracle)
    assert by_id(result, "type") == types
    ranking = sorted(oracle, key=lambda v: (-cores[v], -oracle.degree[v], v))
    tops = [[v for v in ranking if types[v] == kind][:10] for kind in ("shop", "user")]
    assert table(result, "top")["id"] == tops[0] + tops[1]
    inside = [row.strip()[-1] for row in rows if innermost.has_edge(*row.split(",")[:2])]
    assert table(result, "core_links") == {
        "type": ["a", "b"],
        "links": [inside.count("a"), inside.count("b")],
    }


@pytest.mark.parametrize(
    ("part", "level"), [("core", 2), ("core", "max"), ("shell", 2), ("crust", 1), ("corona", 2)]
)
def test_extract_matches_networkx(world, shared_tmp, typed, part, level):
    graph, oracle, types, rows = typed
    wanted = getattr(nx, f"k_{part}")(oracle, None if level == "max" else level)
    assert mpiapp.extract(graph, shared_tmp / "p.csv", **{part: level})["vertices"] == len(wanted) > 0
    written = (shared_tmp / "p.csv").read_text().splitlines()[1:]
    assert sorted(written) == sorted(r.strip() for r in rows if set(r.split(",")[:2]) <= set(wanted))
    assert by_id(mpiapp.kcore(mpiapp.extract(graph, **{part: level})), "type") == {
        v: types[v] for v in wanted
    }


def test_thresholds_by_type(typed):
    graph, oracle, types, _ = typed
    minima = {"user": 2, "shop": 3}
    while weak := [v for v in oracle if oracle.degree[v] < minima[types[v]]]:
        oracle.remove_nodes_from(weak)
    assert by_id(mpiapp.kcore(mpiapp.extract(graph, min_degree=minima)), "degree") == dict(oracle.degree)
    with pytest.raises(mpiapp.InputError, match="no vertex has the type 'bank'"):
        mpiapp.extract(graph, min_degree={"bank": 1})


def test_thresholds_by_side(world):
    graph = load(world, [1, 1, 2, 2, 3, 3], [1, 2, 1, 2, 1, 3], bipartite=True)
    part = table(mpiapp.kcore(mpiapp.extract(graph, min_degree={"left": 2, "right": 2})))
    assert (part["side"], part["id"]) == ([0, 0, 1, 1], [1, 2, 1, 2])


def test_each_side_has_its_own_limit_degree(world, shared_tmp):
    """Nine users share two shops. User 9 has seven shops to itself, which is ordinary only for a shop."""
    users, shops = [*range(9), *range(9), *[9] * 7], [*[0] * 9, *[1] * 9, *range(2, 9)]
    graph = load(world, users, shops, bipartite=True)
    result = mpiapp.screen(graph, rule="limit", output=shared_tmp / "r.h5")
    limits, ranked = table(result, "limits"), table(result, "ranked")
    assert (limits["type"], limits["limit_degree"], limits["flagged"]) == (["left", "right"], [2, 9], [1, 0])
    assert (ranked["id"], ranked["side"], ranked["type"]) == ([9], [0], ["left"])
    assert mpiapp.verify(shared_tmp / "r.h5", graph)["verified"]


@pytest.mark.parametrize("seed", [1, 2, 3, 4])
def test_densest_matches_brute_force(world, seed):
    tails, heads = random_records(seed, most=11)
    oracle = simple_graph(tails, heads)
    subsets = (set(s) for size in range(len(oracle)) for s in itertools.combinations(oracle, size + 1))
    density, _, best = max(
        (Fraction(sum(u in s and v in s for u, v in oracle.edges), len(s)), len(s), s) for s in subsets
    )
    result = mpiapp.densest(load(world, tails, heads))
    assert result.summary["density"] == float(density)
    assert {v for v, member in by_id(result, "member").items() if member} == best


def test_a_graph_of_loops_is_its_own_densest_part(world, shared_tmp):
    graph = load(world, [1, 2], [1, 2])
    assert table(mpiapp.densest(graph, output=shared_tmp / "r.h5"))["member"] == [True, True]
    assert mpiapp.verify(shared_tmp / "r.h5", graph)["verified"]
