"""What `screen` and `rings` find of synthetic fraud, in generated markets and real graphs, and how fast."""

from collections import Counter

import numpy as np

import mpiapp
from scripts.bench import bazaars, markets
from scripts.bench.cores import real_graphs
from scripts.bench.harness import Bench, Table, seconds, times
from scripts.bench.markets import Planted

_KINDS = {kind.__name__: kind for kind in markets.KINDS}
_SEEDS, _REAL_SEEDS = 10, 2
#: An account's mean orders in a ring, for the rings that are too sparse to be sure of.
_FEW_LINKS = (3, 4, 6)


def _findings(planted: Planted | bazaars.Bazaar, *, two_sides: bool = True) -> Counter:
    """Counts of what was planted, what was found, and what is both: in all, and for each disguise."""
    graph = mpiapp.from_arrays(*planted.orders(), bipartite=two_sides)
    vertices = mpiapp.screen(graph).gather()
    flagged = set(vertices["id"][vertices["flagged"]].tolist())
    tally = Counter({"flagged": len(flagged), "with a flag": int(bool(flagged))})
    for shop, burners in planted.fakes.items():
        for name in ("fakes", burners):
            tally.update({name: 1, f"{name} found": int(shop in flagged)})
    vertices = mpiapp.rings(graph).gather()
    ids, ring = (vertices[name][vertices["ring"] > 0] for name in ("id", "ring"))
    tally.update({"in rings": len(ids), "with a ring": int(len(ids) > 0), "rings": int(ring.max(initial=0))})
    for disguise, members in planted.rings:
        for name in ("members", disguise):
            tally.update({name: len(members), f"{name} found": int(np.isin(members, ids).sum())})
    return tally


def _in_markets(name: str, seeds: range, fraud: bool) -> Counter:
    if name in bazaars.KINDS:
        return sum((_findings(bazaars.bazaar(name, s, fraud=fraud)) for s in seeds), Counter())
    return sum((_findings(markets.market(_KINDS[name], s).add_all(fraud=fraud)) for s in seeds), Counter())


def _sparse_rings(links: int, seeds: range) -> Counter:
    tally: Counter = Counter()
    for turn, seed in enumerate(seeds):
        planted = markets.market(markets.KINDS[turn % len(markets.KINDS)], seed)
        for disguise in markets.DISGUISES:
            planted.add_ring(disguise, links)
        tally += _findings(planted)
    return tally


def _in_real_graph(seeds: range, fraud: bool) -> Counter:
    ends = np.load("edges.npy").astype(np.int64)
    graphs = (Planted.of(np.random.default_rng(seed), *ends, two_sides=False) for seed in seeds)
    return sum((_findings(g.add_all(fraud=True) if fraud else g, two_sides=False) for g in graphs), Counter())


def _share(tally: Counter, planted: str, among: str | None = None) -> str:
    return f"{tally[f'{planted} found'] / max(1, tally[among or planted]):.1%}"


def _quality(tally: Counter) -> list[str]:
    pairs = ("fakes", "flagged"), ("fakes", None), ("members", "in rings"), ("members", None)
    return [_share(tally, *pair) for pair in pairs]


_QUALITY = ["`screen`, precision", "recall", "`rings`, precision", "recall"]


def detection(bench: Bench) -> list[Table]:
    seeds, everything = range(1000 * bench.seed, 1000 * bench.seed + _SEEDS), Counter[str]()
    by_market = [["Market", *_QUALITY, "Honest markets with a flag (flags)", "with a ring"]]
    for name in (*bazaars.KINDS, *_KINDS):
        planted, honest = (Counter(bench.call(_in_markets, name, seeds, fraud)) for fraud in (True, False))
        alarms = [f"{honest['with a flag']} ({honest['flagged']})", str(honest["with a ring"])]
        by_market.append([name + ", held out" * (name in bazaars.KINDS), *_quality(planted), *alarms])
        if name in _KINDS:
            everything += planted
    by_disguise = [["Fraud", "Recall"]]
    by_disguise += [[f"shop whose accounts buy {way}", _share(everything, way)] for way in markets.BURNERS]
    by_disguise += [[f"ring: {way}", _share(everything, way)] for way in markets.DISGUISES]
    for links in _FEW_LINKS:
        tally = Counter(bench.call(_sparse_rings, links, seeds[: len(_KINDS)]))
        by_disguise.append([f"ring of only {links} orders an account", _share(tally, "members")])
    return [by_market, by_disguise]


def real_detection(bench: Bench) -> list[Table]:
    seeds = range(1000 * bench.seed, 1000 * bench.seed + _REAL_SEEDS)
    table = [["Graph", *_QUALITY, "Flags with nothing planted", "rings"]]
    for name, edges in real_graphs(bench):
        if "generated" not in name and not name.startswith("road"):
            np.save(bench.folder / "edges.npy", edges)
            planted = Counter(bench.call(_in_real_graph, seeds, True))
            bare = Counter(bench.call(_in_real_graph, seeds[:1], False))
            table.append([name, *_quality(planted), f"{bare['flagged']:,}", f"{bare['rings']:,}"])
    return [table]


def _write_market(name: str, seed: int, users: int) -> int:
    orders = markets.market(_KINDS[name], seed, users).add_all(fraud=True).orders()
    mpiapp.convert(mpiapp.from_arrays(*orders), f"{name}.csv")
    return len(orders[0])


def detection_speed(bench: Bench) -> list[Table]:
    table = [["Market", "Orders", "`kcore`", "`screen`", "Against `kcore`", "`rings`", "Against `kcore`"]]
    for name in ("independent", "regions"):
        orders = bench.call(_write_market, name, bench.seed, bench.count(500_000))
        base, *others = (
            bench.best(command, f"{name}.csv", "--bipartite")["seconds"]["wall"]
            for command in ("kcore", "screen", "rings")
        )
        cells = [cell for took in others for cell in (seconds(took), times(took / base))]
        table.append([name, f"{orders:,}", seconds(base), *cells])
    return [table]
