"""A FlowNetwork after one change, against a fresh solve; and the hops of --paths, against the least."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

import mpiapp
from scripts.bench import networks
from scripts.bench.flow import FAMILIES
from scripts.bench.harness import Bench, Table, require_equal, seconds, timed, times
from scripts.bench.networks import Problem

_CHANGES, _PAIRS = 21, 10


def _real(pattern: str) -> list[Path]:
    folder = os.environ.get("MPIAPP_BENCH_REAL")
    return sorted(Path(folder).glob(pattern)) if folder else []


def _inner(problem: Problem) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The arcs at no terminal."""
    kept = ~np.isin(problem[0], problem[3:]) & ~np.isin(problem[1], problem[3:])
    return problem[0][kept], problem[1][kept], problem[2][kept]


def _stroke(side: int, random: np.random.Generator) -> np.ndarray:
    """The pixels under a straight stroke, three wide and an eighth of the picture long."""
    angle, along = random.uniform(0, np.pi), np.arange(0, side / 8, 0.5)
    rows, columns = (
        (random.uniform(side / 8, 7 * side / 8 - 3) + along * f(angle)).astype(int) for f in (np.sin, np.cos)
    )
    return np.unique([(rows + down) * side + columns + right for down, right in np.ndindex(3, 3)])


class _Reuse:
    """PyMaxflow, which keeps its search trees. A stroke is a wide terminal arc at each of its pixels."""

    def __init__(self, problem: Problem) -> None:
        import maxflow

        tails, heads, capacities, source, sink = problem
        self._graph = maxflow.GraphFloat(source, len(tails))
        self._pixels, (*ends, inner) = self._graph.add_grid_nodes(min(source, sink)), _inner(problem)
        self._graph.add_edges(*ends, inner, np.zeros_like(inner))
        self._pin(heads[tails == source], capacities[tails == source], 0)
        self._pin(tails[heads == sink], 0, capacities[heads == sink])
        self._graph.maxflow()

    def _pin(self, pixels: np.ndarray, supply: Any, demand: Any) -> None:
        self._graph.add_grid_tedges(pixels, supply, demand)

    def stroke(self, pixels: np.ndarray, is_sink: bool) -> float:
        self._pin(pixels, networks.WIDE * (not is_sink), networks.WIDE * is_sink)
        self._graph.mark_grid_nodes(pixels)
        value = self._graph.maxflow(reuse_trees=True)
        self._graph.get_grid_segments(self._pixels)
        return value


def _compare(network: Any, terminals: list, ours: float, cut: Any) -> list[float]:
    fresh, again = timed(partial(mpiapp.mincut, network.graph, *terminals), 1)
    require_equal("a change", *((c.summary, c.gather()["source_side"].tobytes()) for c in (cut, again)))
    return [ours, fresh]


def _strokes(problem: Problem, seed: int, factor: float = 1) -> list[list[float]]:
    """Strokes for the object and for the background in turn, each of which stays."""
    problem, random = (*problem[:2], problem[2] * factor, *problem[3:]), np.random.default_rng(seed)
    network, peer = mpiapp.FlowNetwork(mpiapp.from_arrays(*problem[:3])), _Reuse(problem)
    terminals, side, rows = [np.array([end]) for end in problem[3:]], round(min(problem[3:]) ** 0.5), []
    network.mincut(*terminals)
    for turn in range(_CHANGES):
        pixels = np.setdiff1d(_stroke(side, random), np.concatenate(terminals))
        terminals[turn % 2] = np.concatenate([terminals[turn % 2], pixels])
        ours, cut = timed(partial(network.mincut, *terminals), 1)
        theirs, value = timed(partial(peer.stroke, pixels, turn % 2), 1)
        require_equal("a stroke", True, bool(np.isclose(value, cut.summary["flow_value"], 1e-8)))
        rows.append([*_compare(network, terminals, ours, cut), theirs])
    return rows


def _links(problem: Problem, seed: int) -> list[list[float]]:
    """A link of the present cut fails, or gets thrice its capacity, in turn.

    No other change moves more flow.
    """
    network, random = mpiapp.FlowNetwork(mpiapp.from_arrays(*problem[:3])), np.random.default_rng(seed)
    cut, rows = network.mincut(*problem[3:]), []

    def change(tail: int, head: int, capacity: int) -> Any:
        network.set_capacities([tail, head], [head, tail], [capacity, capacity])
        return network.mincut(*problem[3:])

    for turn in range(_CHANGES):
        tails, heads, capacities = cut.gather("cut").values()
        row = random.choice(np.flatnonzero(capacities))
        ours, cut = timed(partial(change, tails[row], heads[row], capacities[row] * 3 * (turn % 2)), 1)
        rows.append(_compare(network, problem[3:], ours, cut))
    return rows


def _changing(bench: Bench) -> Iterator[tuple[str, Any, tuple]]:
    photograph = FAMILIES["photograph"](bench.size, bench.seed)
    yield "a stroke on a photograph", _strokes, (photograph, bench.seed)
    yield "the same, with floats", _strokes, (photograph, bench.seed, np.pi)
    yield (
        "a stroke, with no colour model",
        _strokes,
        (networks.scribbles(bench.size / 2, bench.seed), bench.seed),
    )
    yield "a link of a mesh", _links, (networks.mesh(bench.size / 2, bench.seed), bench.seed)
    yield "a link of a unit grid", _links, (networks.unit_grid(bench.size / 2, bench.seed), bench.seed)
    for path in _real("road*.max.zst"):
        yield f"a link of {path.name.split('.')[0]}", _links, (networks.dimacs(path), bench.seed)
    for path in _real("soc*.txt.zst"):
        hubs = networks.pair(networks.edge_list(path), bench.seed, hubs=True)
        yield f"a link of {path.name.split('.')[0]}, between hubs", _links, (hubs, bench.seed)


def changes(bench: Bench) -> list[Table]:
    """On one rank, in milliseconds at the median. $MPIAPP_BENCH_REAL names a folder of real networks."""
    table = [["Change", "Arcs", "Fresh", "FlowNetwork", "Speed-up", "Least", "PyMaxflow's reuse"]]
    for name, series, arguments in _changing(bench):
        ours, fresh, *peer = zip(*bench.call(series, *arguments)[1:], strict=True)  # The first may compile.
        ratios = np.divide(fresh, ours)
        shown = [f"{1000 * median(column):.1f}" for column in (fresh, ours, *peer)] + [""]
        gains = f"**{times(median(ratios))}**", times(ratios.min())
        table.append([name, f"{len(arguments[0][0]):,}", *shown[:2], *gains, shown[2]])
    return [table]


def _least_hops(tails: np.ndarray, heads: np.ndarray, sources: np.ndarray, sinks: np.ndarray) -> int:
    """By successive shortest paths with SciPy's Dijkstra. OR-Tools takes up to 40 s for one pair on roads."""
    from scipy.sparse import csgraph, csr_array

    size = int(max(tails.max(), heads.max())) + 1
    merged, potential = np.arange(size), np.zeros(size)
    merged[sources], merged[sinks] = sources[0], sinks[0]
    tails, heads, cost = merged[tails], merged[heads], np.ones(len(tails))
    while True:
        # A matrix holds one of several parallel arcs, which must be the cheapest, and none of length 0.
        order = np.argsort(2 * (tails * size + heads) + (cost > 0))
        keys, firsts = np.unique((tails * size + heads)[order], return_index=True)
        rows = order[firsts]
        lengths = cost[rows] + potential[tails[rows]] - potential[heads[rows]] + 1e-7
        matrix = csr_array((lengths, (tails[rows], heads[rows])), (size, size))
        distance, before = csgraph.dijkstra(matrix, indices=sources[0], return_predecessors=True)
        if distance[sinks[0]] == np.inf:
            return int(np.count_nonzero(cost < 0))
        potential += np.minimum(distance, distance[sinks[0]]).round()
        path = [int(sinks[0])]
        while path[-1] != sources[0]:
            path.append(int(before[path[-1]]))
        used = rows[np.searchsorted(keys, np.array(path[1:]) * size + path[:-1])]
        tails[used], heads[used], cost[used] = heads[used], tails[used], -cost[used]


def _routes(tails: np.ndarray, heads: np.ndarray, questions: list[tuple]) -> list[list[float]]:
    """For each question: the hops of a plain flow and of the paths, and the seconds of both."""
    graph, rows = mpiapp.from_arrays(tails, heads), []
    for terminals in [questions[0], *questions]:  # The first may compile.
        plain, flow = timed(partial(mpiapp.mincut, graph, *terminals, unit=True, flows=True), 1)
        taken, routes = timed(partial(mpiapp.mincut, graph, *terminals, unit=True, paths=True), 1)
        if paths := routes.gather("paths"):
            hops = len(paths["path"]) - routes.summary["paths"]
        rows.append([sums["flow"].sum().item(), hops, plain, taken] if (sums := flow.gather("flows")) else [])
    return rows[1:]


def _road_questions(bench: Bench) -> Iterator[tuple[str, str, tuple]]:
    roads = [("unit grid", networks.unit_grid(bench.size / 4, bench.seed))]
    for name, problem in roads + [(p.name.split(".")[0], networks.dimacs(p)) for p in _real("road*.max.zst")]:
        (tails, heads, _), random = _inner(problem), np.random.default_rng(bench.seed)
        pairs = [tuple(pair) for pair in random.choice(np.unique(tails), (_PAIRS, 2, 1), replace=False)]
        yield name, f"{_PAIRS} random pairs", (tails, heads, pairs)
        ends = problem[1][problem[0] == problem[3]], problem[0][problem[1] == problem[4]]
        yield name, "two regions", (tails, heads, [tuple(np.intersect1d(side, tails) for side in ends)])


def detours(bench: Bench) -> list[Table]:
    """Hops of `--unit --paths` over those of a minimum-cost flow, at worst."""
    table = [["Network", "Terminals", "Hops of `--flows`", "Hops of `--paths`", "`--flows`", "`--paths`"]]
    for name, what, (tails, heads, questions) in _road_questions(bench):
        least = np.maximum([_least_hops(tails, heads, *terminals) for terminals in questions], 1)
        plain, hops, *taken = np.array(bench.call(_routes, tails, heads, questions, ranks=2)).T
        worst = [f"{(np.maximum(found, 1) / least).max():.2f}x" for found in (plain, hops)]
        table.append([name, what, *worst, *(seconds(median(column)) for column in taken)])
    return [table]
