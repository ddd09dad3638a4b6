"""The other commands: their time against `kcore` or SciPy, and what they find in synthetic marketplaces."""

import numpy as np

import mpiapp
from mpiapp.edges.generators import ground_truth, whole_graph
from scripts.bench import matching
from scripts.bench.cuts import time_on_ranks
from scripts.bench.harness import Bench, Table, require_equal, seconds, timed, times


def _write_weighted(path: str, scale: int, seed: int) -> None:
    tails, heads, *_ = whole_graph("rmat", scale=scale, seed=seed)
    cents = np.random.default_rng(seed).integers(1, 100_000, len(tails))
    mpiapp.convert(mpiapp.from_arrays(tails, heads, cents / 100), path)


def commands(bench: Bench) -> list[Table]:
    plain, weighted = bench.graph(".h5", "rmat", scale=bench.scale(20)), "weighted.h5"
    bench.call(_write_weighted, weighted, bench.scale(20), bench.seed)
    table, base = [["Command", "Solve", "Whole process", "Against `kcore`"]], 0.0
    for line in (
        "kcore",
        "screen",
        "extract --core max -o part.h5",
        "kcore --direction in",
        "kcore --direction total",
        "kcore --weighted",
        "kcore --onion",
        "kcore --order",
        "densest",
    ):
        command, *options = line.split()
        took = bench.best(command, weighted if "--weighted" in options else plain, *options)["seconds"]
        base = base or took["wall"]
        name = f"`{line.partition(' -o ')[0]}`"
        table.append([name, seconds(took["solve"]), seconds(took["wall"]), times(took["wall"] / base)])
    return [table]


def _pairs(family: str, side: int, weighted: bool, seed: int) -> tuple:
    lefts, rights = matching.FAMILIES[family](side, seed=seed)
    return (lefts, rights, matching.random_weights(len(lefts), seed=seed)) if weighted else (lefts, rights)


def _match(problem: tuple, repeats: int) -> tuple[float, int]:
    weighted = problem[2]
    best, summary = time_on_ranks(
        _pairs(*problem), lambda g: mpiapp.match(g, weighted=weighted), repeats, bipartite=True
    )
    return best, summary["matching_weight" if weighted else "matching_size"]


def _scipy(problem: tuple, repeats: int) -> tuple[float, int]:
    columns, solve = (
        _pairs(*problem),
        matching.scipy_matching_weight if problem[2] else matching.scipy_matching_size,
    )
    return timed(lambda: solve(*columns), repeats)


def matchings(bench: Bench) -> list[Table]:
    table = [["Graph", "Ids a side", "SciPy", "mpiapp", "Speed-up"]]
    for weighted, side in ((False, bench.count(500_000)), (True, bench.count(50_000))):
        for family in matching.FAMILIES:
            problem = (family, side, weighted, bench.seed)
            ours, answer = bench.call(_match, problem, bench.repeats, ranks=2)
            theirs, right = bench.call(_scipy, problem, min(2, bench.repeats))
            require_equal(family, answer, right)
            name = f"{family}{', weighted' * weighted}"
            table.append([name, f"{side:,}", seconds(theirs), seconds(ours), times(theirs / ours)])
    return [table]


def _detect(seeds: range) -> dict[str, list[int]]:
    """For each method, over all seeds: the vertices found, those planted, and those that are both."""
    tallies = {"`screen`: fake shops": [0, 0, 0], "`densest`: the largest ring": [0, 0, 0]}
    for seed in seeds:
        graph, truth = mpiapp.generate("marketplace", seed=seed), ground_truth("marketplace", seed=seed)
        for tally, method, column, role in zip(
            tallies.values(),
            (mpiapp.screen, mpiapp.densest),
            ("flagged", "member"),
            ("fake-shop", "ring-1"),
            strict=True,
        ):
            vertices = method(graph).gather()
            found = set(vertices["id"][vertices[column]])
            planted = {name for name, kind in zip(truth["id"], truth["role"], strict=True) if kind == role}
            tally[:] = np.add(tally, [len(found), len(planted), len(found & planted)]).tolist()
    return tallies


def detection(bench: Bench) -> list[Table]:
    seeds = range(1000 * bench.seed, 1000 * bench.seed + 50)
    table = [["Method", "Seeds", "Planted", "Found", "Precision", "Recall"]]
    for method, (found, planted, both) in bench.call(_detect, seeds).items():
        shares = [f"{both / max(found, 1):.1%}", f"{both / planted:.1%}"]
        table.append([method, f"{seeds[0]} to {seeds[-1]}", str(planted), str(found), *shares])
    return [table]
