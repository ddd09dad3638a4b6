"""What each threshold of the cut's plan is worth: the time with another value, over that with its own."""

from mpiapp.flow import plan
from scripts.bench.cuts import store_problem, take_turns
from scripts.bench.flow import FAMILIES, NETWORKS
from scripts.bench.harness import Bench, Table, geometric_mean, times
from scripts.bench.networks import mesh, shuffled, two_junctions

_MAKERS = FAMILIES | NETWORKS
_MAKERS["shuffled photograph"] = lambda factor, seed: shuffled(FAMILIES["photograph"](factor, seed), seed)
_MAKERS["two junctions"] = lambda factor, seed: two_junctions(mesh(factor, seed), seed)
#: For each threshold: two other values, the networks on which it matters, and any options that bring it into
#: play.
_TRIALS: dict[str, tuple[tuple, tuple[str, ...], dict]] = {
    "TERMINAL_SHARE": ((0, 2), ("image-2d", "scribbles"), {}),
    "WEAK_LINKS": ((0, 1e9), ("image-2d", "photograph"), {}),
    "NARROW_BORDERS": ((0, 1e9), ("photograph", "image-2d"), {}),
    "WIDE_LINKS": ((1, 1e9), ("image-2d", "ring"), {}),
    "SPARSE": ((0, 6), ("streets", "scribbles"), {}),
    "DENSE": ((0, 1e9), ("rmat-flow", "level"), {}),
    "LAYOUT_ARCS": ((0, 1e12), ("shuffled photograph", "mesh, corners"), {}),
    "BALL_SHARE": ((0.51, 0.8), ("rmf-long", "level"), {"method": "nested"}),
    "CONTRACTION_SHARE": ((0.02, 0.5), ("rmf-long", "level"), {"method": "nested"}),
    "STEP": ((1 << 12, 1 << 20), ("rmf-long", "level"), {}),
    "SHARD_PASS_SHARE": ((1 / 8, 4), ("photograph", "mesh, corners"), {"method": "sharded"}),
    "RELABEL_SUPERSTEPS": (((0, 4), (8, 32)), ("photograph", "mesh, corners"), {"method": "sharded"}),
    "SHARD_RELABEL_PASSES": ((1, 16), ("photograph", "mesh, corners"), {"method": "sharded"}),
    "BORDER_TOLL": ((0, 64), ("shuffled photograph", "mesh, corners"), {"method": "sharded"}),
    "GAP_LABELS": ((1, 1 << 15), ("photograph", "mesh, corners"), {"method": "sharded"}),
    "FIFO_PASSES": ((0.2, 3), ("matching", "unit grid"), {"kernel": "fifo"}),
    "PUSH_RELABEL_PASSES": ((0.5, 8), ("level", "photograph"), {"kernel": "push-relabel"}),
    "SHALLOW_PASSES": ((0, 2), ("two hubs",), {}),
    "SWEEPS": ((0, 6), ("ring",), {}),
    "THIN_SHARE": ((-1, 1), ("rmf-long", "two junctions"), {}),
    "SURROUNDED_SHARE": ((-1, 1), ("two small vertices", "two hubs"), {}),
    "REGION_PASSES": ((2, 1e9), ("image-3d", "image-2d"), {}),
    "FEW_TERMINALS_SHARE": ((0, 2), ("rmf-long", "level", "image-2d"), {}),
    "SPREAD_EXCESS": ((0, 1e9), ("rmf-wide", "level"), {}),
    "MERGER_REACH": ((4, 1 << 20), ("rmf-long", "rmf-wide"), {}),
    "MERGER_CHOICES": ((1, 64), ("rmf-wide", "level"), {}),
    "BOTTOM_UP_SHARE": ((0.001, 1e9), ("rmat-flow", "two hubs"), {}),
}


def _ratios(name: str, repeats: int) -> list[float]:
    values, networks, options = _TRIALS[name]
    settings = [({name: value}, options) for value in (getattr(plan, name), *values)]
    runs = [take_turns(f"{network}.npz", settings, repeats) for network in networks]
    return [geometric_mean(run[at][0] / run[0][0] for run in runs) for at in (1, 2)]


def thresholds(bench: Bench) -> list[Table]:
    for network in {network for _, networks, _ in _TRIALS.values() for network in networks}:
        store_problem(bench.folder / f"{network}.npz", _MAKERS[network](bench.size, bench.seed))
    table = [["Threshold", "Its value", "Lower", "Time", "Higher", "Time", "Networks"]]
    for name, ((lower, higher), networks, _) in _TRIALS.items():
        below, above = map(times, bench.call(_ratios, name, bench.repeats, ranks=2))
        own, lower, higher = (
            f"{v:.3g}" if isinstance(v, float) else str(v) for v in (getattr(plan, name), lower, higher)
        )
        table.append([f"`{name}`", own, lower, below, higher, above, "; ".join(networks)])
    return [table]
