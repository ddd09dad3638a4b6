"""What each threshold of the cut's plan is worth: the time with another value, over that with its own."""

from functools import partial

import numpy as np

import mpiapp
from mpiapp.flow import plan
from scripts.bench.cuts import stored_problem, time_on_ranks
from scripts.bench.flow import FAMILIES, NETWORKS
from scripts.bench.harness import Bench, Table, geometric_mean, times
from scripts.bench.networks import shuffled

_MAKERS = FAMILIES | NETWORKS
_MAKERS["shuffled photograph"] = lambda factor, seed: shuffled(FAMILIES["photograph"](factor, seed), seed)
#: For each threshold: two other values, the networks on which it matters, and any options that bring it into
#: play.
_TRIALS: dict[str, tuple[tuple, tuple[str, ...], dict]] = {
    "TERMINAL_SHARE": ((0, 2), ("image-2d", "scribbles"), {}),
    "WEAK_LINKS": ((0, 1e9), ("image-2d", "photograph"), {}),
    "NARROW_BORDERS": ((0, 1e9), ("photograph", "ring"), {}),
    "DENSE": ((0, 1e9), ("rmat-flow", "level"), {}),
    "LAYOUT_ARCS": ((0, 1e12), ("shuffled photograph", "mesh, corners"), {}),
    "BALL_SHARE": ((0.51, 0.8), ("rmf-long", "level"), {"method": "nested"}),
    "CONTRACTION_SHARE": ((0.02, 0.5), ("rmf-long", "level"), {"method": "nested"}),
    "STEP": ((1 << 12, 1 << 20), ("rmf-long", "level"), {}),
    "RACE_SLICE_SHARE": ((1 / 200, 1 / 2), ("rmf-long", "level"), {}),
    "SHARD_PASS_SHARE": ((1 / 64, 1), ("photograph", "mesh, corners"), {"method": "sharded"}),
    "RELABEL_SUPERSTEPS": (((0, 4), (8, 32)), ("photograph", "mesh, corners"), {"method": "sharded"}),
    "GAP_LABELS": ((1, 1 << 15), ("photograph", "mesh, corners"), {"method": "sharded"}),
    "FIFO_PASSES": ((0.2, 3), ("matching", "unit grid"), {"kernel": "fifo"}),
    "PUSH_RELABEL_PASSES": ((0.5, 8), ("level", "photograph"), {"kernel": "push-relabel"}),
    "SHALLOW_PASSES": ((0, 2), ("two small vertices", "two hubs"), {}),
    "REGION_PASSES": ((2, 1e9), ("image-3d", "ring"), {}),
    "FEW_TERMINALS_SHARE": ((0, 2), ("rmf-long", "level", "image-2d"), {}),
    "SPREAD_EXCESS": ((0, 1e9), ("rmf-wide", "level"), {}),
    "MERGER_REACH": ((4, 1 << 20), ("rmf-long", "rmf-wide"), {}),
    "MERGER_CHOICES": ((1, 64), ("rmf-wide", "level"), {}),
    "BOTTOM_UP_SHARE": ((0.001, 1), ("rmat-flow", "two hubs"), {}),
}


def _ratios(name: str, repeats: int) -> list[float]:
    """The values take turns in one process, so that a slow spell of the machine touches all alike."""
    values, networks, options = _TRIALS[name]
    values, seconds = (getattr(plan, name), *values), []
    for network in networks:
        *columns, source, sink = stored_problem(f"{network}.npz")
        solve = partial(mpiapp.mincut, source=source, sink=sink, **options)
        best = np.full(len(values), np.inf)
        for _ in range(repeats):
            for at, value in enumerate(values):
                setattr(plan, name, value)
                best[at] = min(best[at], time_on_ranks(tuple(columns), solve, 1, warm=False)[0])
        seconds.append(best[1:] / best[0])
    return [geometric_mean(column) for column in zip(*seconds, strict=True)]


def thresholds(bench: Bench) -> list[Table]:
    for network in {network for _, networks, _ in _TRIALS.values() for network in networks}:
        *columns, source, sink = _MAKERS[network](bench.size, bench.seed)
        np.savez(bench.folder / f"{network}.npz", *columns, np.array([source, sink]))
    table = [["Threshold", "Its value", "Lower", "Time", "Higher", "Time", "Networks"]]
    for name, ((lower, higher), networks, _) in _TRIALS.items():
        below, above = map(times, bench.call(_ratios, name, bench.repeats, ranks=2))
        own, lower, higher = (
            f"{v:.3g}" if isinstance(v, float) else str(v) for v in (getattr(plan, name), lower, higher)
        )
        table.append([f"`{name}`", own, lower, below, higher, above, "; ".join(networks)])
    return [table]
