"""Minimum cuts against OR-Tools, thinhpf and PyMaxflow, with ids in order, shuffled and as text."""

import os
import subprocess
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

import mpiapp
from mpiapp.bsp import World, connect
from mpiapp.flow import plan
from scripts.bench.flow import FAMILIES, HELD_OUT, NETWORKS, PEERS, real_networks
from scripts.bench.harness import Bench, Table, geometric_mean, require_equal, seconds, timed, times
from scripts.bench.networks import Problem, shuffled

_TINY = (np.array([0, 1]), np.array([1, 2]), np.array([1, 1]), 0, 2)


class _Race(NamedTuple):
    peer: str
    #: Seconds: of that peer, and of mpiapp on two ranks and on one.
    theirs: float
    two: float
    one: float


def store_problem(path: Path, problem: Problem) -> None:
    np.savez(path, *problem[:3], np.array(problem[3:]))


def stored_problem(path: str, as_text: bool = False) -> tuple:
    """Text ids are Arrow arrays of names such as `v1234`."""
    tails, heads, capacities, terminals = np.load(path).values()
    if not as_text:
        return tails, heads, capacities, *terminals.tolist()
    import pyarrow as pa

    names = pa.array([f"v{number}" for number in range(max(tails.max(), heads.max()) + 1)])
    return names.take(tails), names.take(heads), capacities, *names.take(terminals).to_pylist()


def _numbered(tails: Any, heads: Any, capacities: np.ndarray, source: str, sink: str) -> Problem:
    """What a peer's user must do with text ids first. Arrow does it faster than pandas."""
    import pyarrow as pa

    numbers = (
        pa.concat_arrays([tails, heads, pa.array([source, sink])]).dictionary_encode().indices.to_numpy()
    )
    return *np.split(numbers[:-2], 2), capacities, *numbers[-2:].tolist()


def _peer(name: str, repeats: int, as_text: bool = False) -> tuple[float, int]:
    problem = stored_problem("flow.npz", as_text)
    PEERS[name](*_TINY)  # imports are not timed, on either side
    return timed(lambda: int(PEERS[name](*(_numbered(*problem) if as_text else problem))), repeats)


def time_on_ranks(
    columns: tuple, solve: Callable, repeats: int, warm: bool = True, **options: bool
) -> tuple[float, Any]:
    """From arrays, of which each rank has an even run, to the summary of `solve(graph)` on all ranks."""
    world: World = connect()
    start, stop = (len(columns[0]) * rank // world.size for rank in (world.rank, world.rank + 1))
    own = [column[start:stop] for column in columns]

    def work() -> dict:
        result = solve(mpiapp.from_arrays(*own, **options))
        return world.allgather(result.summary | {"run": result.run})[0]

    if warm:
        work()
    return timed(work, repeats)


def take_turns(path: str, settings: list[tuple[dict, dict]], repeats: int) -> list[tuple[float, dict]]:
    """The best time and the summary for each pair of the plan's thresholds and the cut's options.

    They take turns in one process, so that a slow spell of the machine touches all alike.
    """
    *columns, source, sink = stored_problem(path)
    runs: list[list] = [[] for _ in settings]
    for _ in range(repeats + 1):
        for (thresholds, options), made in zip(settings, runs, strict=True):
            with patch.dict(vars(plan), thresholds):
                solve = partial(mpiapp.mincut, source=source, sink=sink, **options)
                made.append(time_on_ranks(tuple(columns), solve, 1, warm=False))
    require_equal(path, *(made[0][1]["flow_value"] for made in runs))
    return [min(made, key=lambda run: run[0]) for made in runs]


def _ours(repeats: int, as_text: bool) -> tuple[float, int]:
    *columns, source, sink = stored_problem("flow.npz", as_text)
    best, summary = time_on_ranks(tuple(columns), lambda graph: mpiapp.mincut(graph, source, sink), repeats)
    return best, summary["flow_value"]


def _race(bench: Bench, name: str, peers: Iterable[str], as_text: bool = False) -> _Race:
    """On the stored problem. Each peer runs once, and the two best of them again."""
    (one, alone), (two, value) = (bench.call(_ours, bench.repeats, as_text, ranks=r) for r in (1, 2))
    results, limit = {}, None
    for peer in peers:
        with suppress(subprocess.TimeoutExpired):
            wall, results[peer] = timed(partial(bench.call, _peer, peer, 1, as_text, timeout=limit), 1)
            limit = min(limit or np.inf, 0.3 + 1.25 * wall)  # a slower one cannot be the best
    for peer in sorted(results, key=results.__getitem__)[:2]:
        if results[peer][0] < 1.25 * min(results.values())[0]:
            results[peer] = min(results[peer], bench.call(_peer, peer, bench.repeats, as_text))
    require_equal(name, value, alone, *(answer for _, answer in results.values()))
    best = min(results, key=results.__getitem__)
    return _Race(best, results[best][0], two, one)


def _races(bench: Bench, name: str, problem: Problem) -> list[_Race]:
    """With its own ids, with shuffled ones, and with those as text, where the same peer is the best."""
    races = []
    for version in (problem, shuffled(problem, bench.seed)):
        store_problem(bench.folder / "flow.npz", version)
        races.append(_race(bench, name, PEERS))
    return [*races, _race(bench, name, [races[-1].peer], as_text=True)]


def _groups(bench: Bench) -> Iterator[tuple[str, Iterable[tuple[str, Problem]]]]:
    real = os.environ.get("MPIAPP_BENCH_REAL")
    for group, makers in (("The generator's", FAMILIES), ("Like users'", NETWORKS), ("Held out", HELD_OUT)):
        made = ((name, make(bench.size, bench.seed)) for name, make in makers.items())
        has_real = real and makers is not FAMILIES
        yield (
            group,
            chain(made, real_networks(Path(real), bench.seed, makers is HELD_OUT) if has_real else ()),
        )


def _means(name: str, races: list[_Race]) -> list[str]:
    columns = [race.theirs / race.two for race in races], [race.one / race.two for race in races]
    return [name, str(len(races)), *(times(f(ratios)) for ratios in columns for f in (geometric_mean, min))]


def cuts(bench: Bench) -> list[Table]:
    """The means, and a table for each group. $MPIAPP_BENCH_REAL names a folder of real networks."""
    means, tables, every = [["Networks", "Runs", "Speed-up", "Least", "2 ranks over 1", "Least"]], [], []
    for group, problems in _groups(bench):
        tables.append([["Network", "Arcs", "Best peer", "Own ids", "Shuffled", "Text", "2 ranks over 1"]])
        for name, problem in problems:
            races = _races(bench, name, problem)
            peers = ", ".join(dict.fromkeys(race.peer.split()[0] for race in races))
            cells = [f"**{times(r.theirs / r.two)}** ({seconds(r.theirs)} / {seconds(r.two)})" for r in races]
            gains = ", ".join(times(race.one / race.two) for race in races)
            tables[-1].append([name, f"{len(problem[0]):,}", peers, *cells, gains])
            print(*tables[-1][-1], sep=" | ", flush=True)
            every += races
        means.append(_means(group, every[-3 * (len(tables[-1]) - 1) :]))
    means += [_means(f"All, {ids}", every[at::3]) for at, ids in enumerate(("own ids", "shuffled", "text"))]
    return [[*means, _means("**All**", every)], *tables]
