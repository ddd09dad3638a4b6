"""Every method, kernel and partition against OR-Tools, on the value, both sides and the flows."""

import itertools
import re
from types import SimpleNamespace

import numpy as np
import pytest

from mpiapp.bsp import connect
from mpiapp.errors import InputError
from mpiapp.flow import plan
from mpiapp.flow.problem import CAPACITY_BUDGET
from tests.flow.solver_support import generated, problem_of, shuffled, solved, subgraphs, tied
from tests.flow.support import EFFORT, cases

KERNELS = plan.KERNELS
METHODS = ("auto", "nested", "sharded")
PARTITIONS = ("block", "even", "random")
CUTS = ("near-sink", "near-source")


@pytest.fixture
def small_steps(monkeypatch):
    """A superstep for every few arcs scanned."""
    monkeypatch.setattr(plan, "STEP", 200)
    monkeypatch.setattr(plan, "SLICE_SECONDS", 0)


@pytest.mark.parametrize("method", METHODS)
def test_graphs_rich_in_ties(world, method):
    choices = list(itertools.product(KERNELS, (False, True), CUTS, PARTITIONS))
    for ranks, seed in cases(world, 4, 3 * len(choices)):
        kernel, flows, cut, partition = choices[seed * 7 % len(choices)]
        options = {"kernel": kernel, "cut": cut, "partition": partition}
        solved(ranks, tied(seed, 24 if ranks is world else 80), flows=flows, method=method, **options)


@pytest.mark.parametrize("kernel", KERNELS)
def test_kernels_on_every_family(world, kernel):
    families = [
        ("rmf", {"side": 8, "frames": 12}),
        ("level", {"rows": 64, "levels": 60}),
        ("image", {"side": 60, "smoothness": 3.0}),
        ("image", {"side": 14, "dimensions": 3}),
        ("rmat-flow", {"scale": 10}),
        ("matching", {"side": 2000}),
    ]
    for family, parameters in families[world.rank :: world.size]:
        for cut in CUTS:
            found = solved(world.alone(), generated(family, **parameters), flows=True, kernel=kernel, cut=cut)
            assert found.run["kernel"] == kernel


def test_kernels_resume_after_any_step(world, small_steps):
    for ranks, seed in cases(world, 1, 60):
        solved(
            ranks,
            tied(seed, 60),
            flows=seed % 2 == 1,
            kernel=KERNELS[seed % 4],
            method=METHODS[seed // 3 % 3],
        )


def test_only_a_large_race_goes_by_the_clock(world, monkeypatch):
    def race(seconds_a_look):
        clock = itertools.count(0, seconds_a_look * (1 + world.rank))
        monkeypatch.setattr(
            "mpiapp.flow.common.supersteps.time", SimpleNamespace(perf_counter=clock.__next__)
        )
        before = len(world.superstep_log)
        flows = solved(world, generated("rmf", side=5, frames=6), flows=True).flows
        return len(world.superstep_log) - before, flows.tolist()

    monkeypatch.setattr(plan, "STEP", 200)
    assert race(1e-4) == race(1.0)
    monkeypatch.setattr(plan, "COUNTED_ARCS", 0)
    assert race(1e-4)[0] < race(1.0)[0]


@pytest.mark.parametrize("method", METHODS)
def test_nothing_to_cut(world, method):
    for tails, heads, capacities in (([], [], []), ([0, 1, 0], [1, 0, 0], [5, 7, 9])):
        solved(world, problem_of(tails, heads, capacities, 0, 1), flows=True, method=method)


def test_opposite_arcs_that_together_pass_32_bits(world):
    big = (1 << 31) - 1
    solved(
        world,
        problem_of([0, 1, 1, 2, 2], [1, 2, 2, 1, 3], [4 * big, big, big, big, 4 * big], 0, 3),
        flows=True,
    )


def chain(capacities):
    return problem_of(range(len(capacities)), range(1, len(capacities) + 1), capacities, 0, len(capacities))


def test_two_balls_that_cover_the_graph_stop_early(world, small_steps, monkeypatch):
    monkeypatch.setattr(plan, "CONTRACTION_SHARE", 1)  # or a contracted parent might end first
    capacities = np.full(400, 9)
    capacities[200] = 1
    for cut in CUTS:
        found = solved(world, chain(capacities), method="nested", cut=cut, kernel="pseudoflow")
        assert found.run["early_stop"]
        table = subgraphs(world, found)
        assert table["decided"].sum() == 401
        assert not table["decided"][table["parent"] < 0].any()


def test_parents_contract_what_children_decide(world, small_steps):
    capacities = np.full(600, 9)
    capacities[[30, 570]] = 1, 2
    found = solved(world, chain(capacities), method="nested", kernel="push-relabel")
    assert not found.run["early_stop"]
    assert found.run["contractions"] > 0


def test_shards_are_the_leaves_on_an_image(world):
    problem = generated("image", side=120)
    for method, cut in zip(("auto", "nested"), CUTS, strict=True):
        found = solved(world, problem, method=method, cut=cut)
        table = subgraphs(world, found)
        assert table["decided"].sum() == problem.vertices
        if world.size > 1:
            assert found.run["plan"].startswith("tree")
            assert table["vertices"].max() <= 1.2 * problem.vertices / world.size
            left = (table["vertices"] - table["decided"])[: world.size]
            assert table["vertices"][table["parent"][0]] == left.sum() < 0.1 * problem.vertices


def test_shards_find_gaps(world):
    found = solved(world, generated("rmf", side=4, frames=6), method="sharded")
    assert found.run["method"] == "sharded"
    assert world.size == 1 or found.run["gaps"] > 0


@pytest.mark.parametrize("toll", [1, 8])
def test_a_toll_at_the_borders_changes_no_cut(world, small_steps, monkeypatch, toll):
    monkeypatch.setattr(plan, "LOCAL_SHARE", 1)
    monkeypatch.setattr(plan, "BORDER_TOLL", toll)
    for seed in range(12):
        solved(world, tied(seed, 60), flows=seed % 2 == 1, method="sharded", cut=CUTS[seed // 2 % 2])
    solved(world, generated("level", rows=12, levels=12), method="sharded", partition="random")


def test_hubs_with_neighbouring_numbers_are_spread_by_hash(world):
    rng = np.random.default_rng(1)
    problem = problem_of(
        rng.integers(0, 10, 300), rng.integers(0, 60, 300), rng.integers(0, 9, 300), 0, 9, 60
    )
    assert solved(world, problem, method="sharded").run["partition"] == (
        "even" if world.size > 1 else "block"
    )
    assert solved(world, generated("image", side=24), method="sharded").run["partition"] == "block"


@pytest.mark.parametrize("method", ["auto", "sharded"])
def test_excess_all_along_a_path_travels_together(world, monkeypatch, method):
    monkeypatch.setattr("mpiapp.flow.plan.SLICE_SECONDS", 0)  # a superstep for each step of work
    n, before = 10_000, len(world.superstep_log)
    path = np.arange(n)
    capacities = np.append(np.full(n, 2 * n), np.ones(n, int))
    problem = problem_of(np.append(path, np.full(n, n + 1)), np.append(path + 1, path), capacities, n + 1, n)
    solved(world, problem, method=method)
    assert len(world.superstep_log) - before < 60


def memory_asked(world, problem, **options):
    with pytest.raises(InputError, match="needs about") as refusal:
        solved(world, problem, memory_limit=1000, **options)
    size, unit = re.search(r"needs about ([\d.]+) (\w+)", str(refusal.value)).groups()
    return int(1.001 * float(size) * 1024 ** ["bytes", "KiB", "MiB"].index(unit))


@pytest.mark.parametrize("flows", [False, True])
def test_a_graph_too_large_for_one_rank(world, flows):
    problem = generated("image", side=48)
    limit = memory_asked(world, problem, flows=flows)
    found = solved(world, problem, flows=flows, memory_limit=limit)
    if world.size > 1:
        assert "does not fit" in found.run["reason"]
        with pytest.raises(InputError, match="needs about"):
            solved(world.alone(), problem, flows=flows, memory_limit=limit)


def test_a_refusal_counts_what_the_flows_need_afterwards(world):
    problem = generated("image", side=24)
    for afterwards in 2000, 1 << 21:
        limit = memory_asked(world, problem, flows=True, bytes_reserved=afterwards)
        assert limit >= afterwards
        solved(world, problem, flows=True, bytes_reserved=afterwards, memory_limit=limit)


def test_tight_limits_give_the_answer_or_a_refusal(world):
    plans = set()
    for seed, an_arc in itertools.product(range(8 * EFFORT), range(30, 110, 10)):
        problem = tied(seed + 100, 50)
        limit = an_arc * len(problem.tails) + 60 * problem.vertices
        try:
            plans.add(
                solved(
                    world, problem, memory_limit=limit, method=METHODS[seed % 2], cut=CUTS[seed // 4 % 2]
                ).run["plan"]
            )
        except InputError as refusal:
            assert "needs about" in str(refusal)
    assert plans - {"single", "race", "chains"}


def test_shards_take_a_remainder_that_does_not_fit(world):
    problem = generated("image", side=max(24, 6 * world.size), smoothness=20.0)
    limit = memory_asked(world, problem)
    run = solved(world, problem, memory_limit=limit).run
    if world.size > 1:
        assert (run["method"], run["plan"]) == ("sharded", "tree, then shards")
        with pytest.raises(InputError, match="leave undecided"):
            solved(world, problem, memory_limit=limit, method="nested")


@pytest.mark.parametrize("method", METHODS)
def test_trace(world, method):
    problem = generated("image", side=12)
    trace = solved(
        world, problem, method=method, trace=True, partition="even" if method == "auto" else "auto"
    ).trace
    assert (trace is not None) == world.is_root
    trace = world.broadcast(trace)
    assert (trace["format"], trace["vertices"], trace["bins"]) == ("mpiapp-trace", problem.vertices, 128)
    snapshots = trace["snapshots"]
    assert 4 <= len(snapshots) <= 128
    assert all(len(each["label"]) == len(each["excess"]) == 128 for each in snapshots)
    assert snapshots[0]["excess"] != snapshots[-1]["excess"]
    assert snapshots[0]["label"] != snapshots[-1]["label"]


def test_a_long_trace_is_thinned(world, monkeypatch):
    monkeypatch.setattr(plan, "STEP", 5)
    snapshots = solved(world.alone(), generated("rmf", side=5, frames=8), trace=True).trace["snapshots"]
    steps = [each["superstep"] for each in snapshots]
    assert len(steps) <= 128 < steps[-1]
    assert len(set(np.diff(steps))) == 1


@pytest.mark.parametrize("method", METHODS)
def test_capacities_that_use_the_whole_budget(world, method):
    for ranks, seed in cases(world, 1, 20):
        problem = tied(seed)
        problem.capacities[:] *= (CAPACITY_BUDGET - 1) // (int(problem.capacities.sum()) + 1)
        solved(ranks, problem, flows=seed % 2 == 1, method=method)


def test_the_tree_is_exact_on_any_graph(world, monkeypatch):
    """Where little is decided, four ranks have a level of subgraphs between the leaves and the root."""
    monkeypatch.setattr(plan, "_is_separable", lambda statistics: True)
    inner = 0
    for seed in range(10 * EFFORT):
        options = {"cut": CUTS[seed % 2], "partition": PARTITIONS[seed % 3], "kernel": KERNELS[seed // 2 % 4]}
        table = subgraphs(world, solved(world, tied(seed + 50, 80), **options))
        parents = table["parent"][table["parent"] >= 0]
        inner += np.count_nonzero(table["parent"][parents] >= 0)
    assert world.size < 3 or inner > 0


def test_a_run_reports_the_plan_that_it_followed(world):
    problem = generated("rmf", side=4, frames=6)
    for ranks, options, method, steps in (
        (world.alone(), {}, "single", "single"),
        (world.alone(), {"method": "nested"}, "nested", "chains"),
        (world, {"method": "sharded"}, "sharded", "shards"),
        (world, {"method": "nested", "flows": True}, *["race" if world.size > 1 else "single"] * 2),
    ):
        run = solved(ranks, problem, **options).run
        assert (run["method"], run["plan"]) == (method, steps)


@pytest.mark.parametrize("method", METHODS)
def test_a_shuffled_image_gets_a_layout(world, monkeypatch, method):
    monkeypatch.setattr(plan, "LAYOUT_ARCS", 0)
    problem = shuffled(generated("image", side=100, smoothness=3.0))
    for cut, flows in zip(CUTS, (False, True), strict=True):
        assert solved(world, problem, method=method, cut=cut, flows=flows).run["partition"] == "layout"
    assert solved(world, generated("image", side=100), method=method).run["partition"] == "block"


def test_a_layout_spares_messages(world):
    problem, sent = shuffled(generated("image", side=100, smoothness=3.0)), []
    for partition in ("auto", "block"):
        before = world.bytes_sent
        solved(world, problem, method="sharded", partition=partition)
        sent.append(world.total(world.bytes_sent - before))
    assert 2 * sent[0] <= sent[1]


def test_attempts_that_give_up_leave_their_flow_to_the_next(world, small_steps, monkeypatch):
    monkeypatch.setattr(plan, "FIRST_PASSES", dict.fromkeys(plan.FIRST_PASSES, 0.3))
    monkeypatch.setattr(plan, "REGION_PASSES", 0.5)
    monkeypatch.setattr(plan, "STEP", 20)
    for ranks, seed in cases(world, 3, 40):
        solved(ranks, tied(seed, 60), flows=seed % 2 == 1, cut=CUTS[seed // 2 % 2])
    solved(world, generated("image", side=30))


@pytest.mark.parametrize("seed", range(4))
def test_a_one_way_ring_takes_a_bounded_number_of_passes(monkeypatch, seed):
    monkeypatch.setattr(plan, "SLICE_SECONDS", 0)  # a superstep for each step of work
    monkeypatch.setattr(plan, "STEP", 1 << 14)
    n, alone = 25_000, connect().alone()
    ring, supply = np.arange(n), np.random.default_rng(seed).integers(-100, 101, n)
    tails, heads = (
        np.r_[ring, np.where(supply > 0, n, ring)],
        np.r_[np.roll(ring, -1), np.where(supply > 0, ring, n + 1)],
    )
    solved(alone, problem_of(tails, heads, np.r_[np.full(n, 1 << 20), abs(supply)], n, n + 1))
    assert len(alone.superstep_log) // 2 * plan.STEP < 8 * 6 * n
