"""`screen --rule neighbours` and `rings`, on small markets with planted fraud."""

import functools
import itertools
import math
import shutil

import h5py
import networkx as nx
import numpy as np
import pytest

import mpiapp
from mpiapp.analysis.neighbours import excess
from mpiapp.analysis.rings import search
from scripts.bench import markets
from tests.forging import sum_again
from tests.graphs import PARTITIONS, by_id, load, simple_graph, table

FAKE, HIDING, VIRAL = 9001, 9002, 9003
RINGS = [(range(20_000, 20_060), range(21_000, 21_020)), (range(100, 140), range(22_000, 22_015))]


@functools.cache
def orders(fraud=True):
    """Buyers and shops, whose ids differ. The second ring's accounts are stolen; the first has camouflage."""
    rng = np.random.default_rng(7)
    buyers = np.repeat(np.arange(4000), 1 + rng.poisson(3 * rng.lognormal(0, 0.8, 4000)))

    def popular(count):
        return 5000 + (300 * rng.random(count) ** 2.5).astype(int)

    parts = [(buyers, popular(len(buyers)))]
    shops = [(VIRAL, 500, 200), *[(FAKE, 300, 210), (HIDING, 100, 200)] * fraud]
    for number, (shop, honest, new) in enumerate(shops):
        accounts = 10_000 + 1000 * number + np.arange(new)
        parts.append((np.concatenate([rng.choice(buyers, honest), accounts]), np.full(honest + new, shop)))
        if shop == HIDING:
            parts.append((accounts, popular(new)))
    for accounts, sellers in RINGS * fraud:
        rows, columns = np.nonzero(rng.random((len(accounts), len(sellers))) < 0.7)
        parts.append((accounts[0] + rows, sellers[0] + columns))
    if fraud:
        parts.append((np.repeat(RINGS[0][0], 6), popular(360)))
    return tuple(np.concatenate(parts, axis=1))


def marked(result, column, value=True):
    return {vertex for vertex, found in by_id(result, column).items() if found == value}


@pytest.mark.parametrize("bipartite", [True, False])
def test_screen_flags_the_fake_shops_with_true_evidence(world, bipartite):
    result = mpiapp.screen(load(world, *orders(), bipartite=bipartite))
    ranked, oracle = table(result, "ranked"), simple_graph(*orders())
    assert marked(result, "flagged") == {FAKE, HIDING} and ranked["id"][:3] == [HIDING, FAKE, VIRAL]
    assert ranked["flagged"] == [True] * 2 + [False] * 18
    assert ranked["score"] == sorted(table(result)["score"], reverse=True)[:20]
    assert ranked["excess"][:3] == pytest.approx([2 / 3, 0.42, 0.3], abs=0.04)
    cores = nx.core_number(oracle)
    level = {v: cores[v] if cores[v] <= 2 else oracle.degree[v] for v in oracle}
    for vertex, cut, early in zip(ranked["id"], ranked["early_cut"], ranked["early"], strict=True):
        assert early == sum(level[other] <= cut for other in oracle[vertex])


def test_an_honest_market_has_leaders_but_no_finding(world, shared_tmp):
    graph = load(world, *orders(fraud=False), bipartite=True)
    screened, rings = mpiapp.screen(graph), mpiapp.rings(graph, output=shared_tmp / "r.h5")
    assert screened.summary["flagged"] == 0 and table(screened, "ranked")["id"][0] == VIRAL
    assert rings.summary["rings"] == 0 and not any(table(rings)["ring"])
    assert mpiapp.verify(shared_tmp / "r.h5", graph)["verified"]


def test_the_only_shop_of_a_village_is_no_fraud():
    """Its buyers are drawn evenly, and not by their orders. So they are lighter, at every level."""
    buyers, shops = orders(fraud=False)
    villagers = np.random.default_rng(2).choice(4000, 1500, replace=False)
    buyers, shops = np.r_[buyers, villagers], np.r_[shops, [9004] * 1500]
    shops[np.unique(buyers, return_index=True)[1][villagers]] = 9004
    oracle = simple_graph(buyers, shops)
    early, usual = (np.mean([oracle.degree[v] <= 4 for v in oracle[shop]]) for shop in (9004, 5001))
    assert (early - usual) / (1 - usual) > 0.35
    assert mpiapp.screen(mpiapp.from_arrays(buyers, shops, bipartite=True)).summary["flagged"] == 0


def test_a_few_odd_neighbours_are_no_campaign():
    buyers, shops = orders(fraud=False)
    buyers, shops = np.r_[buyers, 30_000 + np.arange(60)], np.r_[shops, [9004] * 20, [9005] * 40]
    assert marked(mpiapp.screen(mpiapp.from_arrays(buyers, shops, bipartite=True)), "flagged") == {9005}


def test_one_huge_fraud_hides_neither_itself_nor_the_others():
    buyers, shops = orders()
    buyers, shops = np.r_[buyers, 30_000 + np.arange(150_000)], np.r_[shops, [9004] * 150_000]
    result = mpiapp.screen(mpiapp.from_arrays(buyers, shops, bipartite=True))
    assert table(result, "ranked")["id"][:3] == [9004, HIDING, FAKE] and result.summary["flagged"] == 3


def fit_by_brute_force(counts, shares, costs):
    """The excess and the evidence, from the multinomial likelihood of every tilt and every set of bins."""
    heaps = np.array(sorted(([*bins] + [0] * 6 for bins in itertools.product([0, 1], repeat=4)), key=sum)) > 0
    honest = (~heaps @ counts) / (shares @ ~heaps.T)  # by tilt and heap
    expected = honest[:, :, None] * shares[:, None]
    is_heap = np.where(heaps, counts > expected, counts <= expected + 2 * np.sqrt(expected))[:, :, :4].all(2)
    likelihood = np.log(np.where(heaps, counts, expected)) @ counts - costs[:, None]
    least = is_heap.argmax(axis=1)  # the fewest bins that leave no other standing out
    tilt = likelihood[np.arange(len(shares)), least].argmax()
    best = tilt, least[tilt]
    return 1 - honest[best] / counts.sum(), likelihood[best] - likelihood[:, 0].max()


def test_the_excess_is_that_of_the_likeliest_fit():
    """But for a rare later peak, which is higher by at most 2 for each of the four bins."""
    rng, rows = np.random.default_rng(0), np.arange(600)
    audiences = excess.Audiences.around(
        rng.dirichlet([3] * 10, len(rows)), rng.uniform(0.025, 0.4, len(rows))
    )
    honest = audiences.shares[rows, rng.choice([0, 5, 20], len(rows))]
    counts = 1 + rng.multinomial(rng.integers(10, 3000, len(rows)), honest).astype(np.int32)
    counts[:, :4] += rng.multinomial(counts.sum(axis=1), rng.dirichlet([0.5] * 4, len(rows)))
    fitted = excess.fit(audiences, rows, np.ones_like(rows), counts)
    brute = np.array([*map(fit_by_brute_force, counts, audiences.shares, audiences.costs)])
    missed = brute[:, 1] - fitted.evidence
    is_exact = abs(missed) < 1e-6
    assert is_exact.mean() > 0.98 and missed.min() > -1e-6 and missed.max() < 8
    assert fitted.excess[is_exact] == pytest.approx(brute[is_exact, 0])
    assert np.median(fitted.excess) == pytest.approx(0.5, abs=0.02)


def test_a_ring_with_a_third_of_all_edges():
    buyers, shops = orders(fraud=False)
    accounts, sellers = np.divmod(np.arange(200 * 60), 60)
    result = mpiapp.rings(mpiapp.from_arrays(np.r_[buyers, accounts], np.r_[shops, 30_000 + sellers]))
    assert marked(result, "ring", 1) == {*range(200), *range(30_000, 30_060)}


def test_a_ring_with_many_hangers_on():
    buyers, shops = orders(fraud=False)
    links = np.repeat([0.6, 0.1], 100)
    accounts, sellers = np.nonzero(np.random.default_rng(3).random((200, 25)) < links[:, None])
    result = mpiapp.rings(
        mpiapp.from_arrays(np.r_[buyers, 30_000 + accounts], np.r_[shops, 31_000 + sellers])
    )
    assert {*range(30_000, 30_100), *range(31_000, 31_025)} <= marked(result, "ring", 1)


def test_the_heart_of_a_village_is_no_ring():
    market = markets.market(markets.villages, 210, users=30_000)
    assert mpiapp.rings(mpiapp.from_arrays(*market.orders())).summary["rings"] == 0


def test_cleaning_keeps_the_buyers_who_also_buy_elsewhere(world, shared_tmp):
    buyers, shops = orders()
    result = mpiapp.screen(load(world, buyers, shops), cleaned=shared_tmp / "c.h5")
    stays = ~np.isin(shops, [FAKE, HIDING])
    left = by_id(mpiapp.kcore(shared_tmp / "c.h5"), "degree")
    assert left == dict(simple_graph(buyers[stays], shops[stays]).degree)
    assert result.run["records_removed"] == (~stays).sum()
    assert f"removed {(~stays).sum()} of {len(shops):,} records" in result.run["notes"][0]


@pytest.mark.parametrize("weighted", [False, True])
def test_rings_and_their_figures(world, weighted):
    buyers, shops = orders()
    amounts = np.random.default_rng(1).integers(100, 900, len(buyers)) / 100
    result = mpiapp.rings(load(world, buyers, shops, amounts, bipartite=True), weighted=weighted)
    oracle = nx.MultiGraph() if weighted else simple_graph(buyers, shops)
    if weighted:
        oracle.add_weighted_edges_from(zip(buyers.tolist(), shops.tolist(), amounts, strict=True))
    rings, inside = table(result, "rings"), by_id(result, "ring_degree")
    assert rings["ring"] == [1, 2] and result.summary["rings"] == 2
    listed = table(result, "members")
    assert listed["id"] == [vertex for sides in RINGS for side in sides for vertex in side]
    assert listed["type"] == ["left"] * 60 + ["right"] * 20 + ["left"] * 40 + ["right"] * 15
    for row, (accounts, sellers) in enumerate(RINGS):
        members = marked(result, "ring", row + 1)
        assert members == {*accounts, *sellers}
        part = oracle.subgraph(members)
        edges, volume = nx.Graph(part).size(), nx.volume(oracle, members, "weight")
        lift = part.size("weight") / (volume**2 / (4 * oracle.size("weight")))
        found = [rings[name][row] for name in ("vertices", "edges", "density", "lift")]
        assert found == pytest.approx([len(members), edges, edges / len(members), lift])
        assert all(inside[vertex] == len(part[vertex]) for vertex in members)
        assert not weighted or rings["weight"][row] == pytest.approx(part.size("weight"))


def test_a_ring_that_only_its_weights_show(world):
    tails, heads = np.array(nx.gnp_random_graph(500, 0.6, seed=1).edges).T
    graph = load(world, tails, heads, np.where((tails < 25) & (heads < 25), 20, 1))
    assert mpiapp.rings(graph).summary["rings"] == 0
    assert marked(mpiapp.rings(graph, weighted=True), "ring", 1) == set(range(25))


def test_only_a_ring_that_stands_out_counts_among_very_many_cliques(world):
    cliques = nx.disjoint_union_all([nx.complete_graph(size) for size in [5] * 60 + [40]])
    cliques.add_edges_from(nx.path_graph(range(340, 20_000)).edges)
    tails, heads = np.array(cliques.edges).T
    result = mpiapp.rings(load(world, tails, heads))
    assert table(result, "rings")["vertices"] == [40] and "60 lesser ones" in result.run["notes"][0]
    alike = (tails < 300) | (tails >= 340)
    assert mpiapp.rings(load(world, tails[alike], heads[alike])).summary["rings"] == 60


def test_even_degrees_are_searched_only_once(monkeypatch):
    sweeps, settle = [], search.settle
    monkeypatch.setattr(search, "settle", lambda *given: sweeps.append(1) or settle(*given))
    assert mpiapp.rings(nx.circulant_graph(2000, [1, 2])).summary["rings"] == 0 and len(sweeps) == 1


def test_top_keeps_the_best_ring(world):
    result = mpiapp.rings(load(world, *orders()), top=1)
    assert table(result, "rings")["vertices"] == [80] == [np.count_nonzero(table(result)["ring"])]


@pytest.mark.parametrize("command", ["screen", "rings"])
def test_ranks_and_partitions_change_nothing(world, command):
    planted = markets.market(markets.regions, 1, users=6000).add_all(fraud=True)
    solve, partition = getattr(mpiapp, command), PARTITIONS[world.size % 3]
    alone = solve(mpiapp.from_arrays(*planted.orders(), comm=world.alone().comm))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mpiapp.cores.peel.LEAST_GATHERED", math.inf)
        spread = solve(load(world, *planted.orders()), partition=partition)
    assert alone.summary == spread.summary and alone.summary.get("rings", alone.summary.get("flagged")) > 1
    for name in ("vertices", "ranked" if command == "screen" else "rings"):
        assert table(spread, name) == table(alone, name)


@pytest.mark.parametrize("records", [([1], [1]), ([1], [2]), ([0] * 9, range(1, 10))])
def test_graphs_too_small_for_a_finding(world, records):
    graph = load(world, *map(np.array, records))
    for result in mpiapp.screen(graph), mpiapp.rings(graph):
        assert not result.summary.get("rings", result.summary.get("flagged"))
        assert mpiapp.verify(result, graph)["verified"]


@pytest.mark.parametrize(
    ("command", "options", "message"),
    [
        ("screen", {"rule": "neighbours", "factor": 2}, "factor belongs to rule limit"),
        ("screen", {"rule": "median"}, "neighbours"),
        ("rings", {"top": 0}, "an integer from 1"),
    ],
)
def test_bad_options(command, options, message):
    with pytest.raises(mpiapp.InputError, match=message):
        getattr(mpiapp, command)("unread.csv", **options)


@pytest.mark.parametrize("command", ["screen", "rings"])
def test_verify_rejects_a_change_to_any_finding(tmp_path, command):
    graph = mpiapp.from_arrays(*orders(), bipartite=True)
    result = getattr(mpiapp, command)(graph, output=tmp_path / "r.h5")
    assert mpiapp.verify(tmp_path / "r.h5", graph)["verified"]
    name = "ranked" if command == "screen" else "rings"
    columns = [f"vertices/{c}" for c in ("score", "flagged", "ring", "ring_degree") if c in table(result)]
    for path in [*columns, *(f"{name}/{column}" for column in table(result, name) if column != "type")]:
        with h5py.File(shutil.copy(tmp_path / "r.h5", tmp_path / "forged.h5"), "r+") as file:
            column = file[path][:]
            row = int(column.argmax())
            file[path][row] = column[row] * 1.000001 if column.dtype.kind == "f" else int(column[row]) - 1
        sum_again(tmp_path / "forged.h5")
        with pytest.raises(mpiapp.VerificationError):
            mpiapp.verify(tmp_path / "forged.h5", graph)


def test_sides_are_types_in_show_and_export(tmp_path):
    result, output = mpiapp.rings(mpiapp.from_arrays(*orders(), bipartite=True)), tmp_path / "shops.csv"
    shops = [shop for _, sellers in RINGS for shop in sellers]
    assert mpiapp.export(result, output, table="members", type="right")["rows"] == len(shops)
    assert [int(line.split(",")[1]) for line in output.read_text().splitlines()[1:]] == shops
    assert [row["id"] for row in mpiapp.show(result, type="right")["tables"]["members"]] == shops[:10]
    for options in {"type": "shop"}, {"type": "left", "table": "rings"}:
        with pytest.raises(mpiapp.InputError, match="type"):
            mpiapp.export(result, output, **options)


def test_verify_notices_a_ring_that_was_left_out(tmp_path):
    graph = mpiapp.from_arrays(*orders())
    mpiapp.rings(graph, top=1, output=tmp_path / "r.h5")
    assert mpiapp.verify(tmp_path / "r.h5", graph)["verified"]
    with h5py.File(tmp_path / "r.h5", "r+") as file:
        del file["input"].attrs["top"]
    sum_again(tmp_path / "r.h5")
    with pytest.raises(mpiapp.VerificationError, match="/vertices/ring of vertex 100 is 0, but should be 2"):
        mpiapp.verify(tmp_path / "r.h5", graph)
