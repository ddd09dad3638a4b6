"""The other commands: their time against `kcore` or SciPy."""

import numpy as np

import mpiapp
from mpiapp.edges.generators import whole_graph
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
