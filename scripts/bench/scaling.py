"""More edges, more ranks, the worst case for supersteps, and the price of checkpoints."""

import mpiapp
from mpiapp.api.options import CHECKPOINT_EVERY
from scripts.bench.harness import Bench, Table, require_equal, seconds, times


def billion(bench: Bench) -> list[Table]:
    sizes = ["Scale", "Records", "Vertices", "Supersteps"]
    table = [[*sizes, "Whole process", "ns a record", "Peak bytes a record", "`verify`"]]
    for scale in (bench.scale(22), bench.scale(26)):
        path, records = bench.graph(".h5", "rmat", scale=scale), 16 << scale
        result = bench.best("kcore", path) if scale < 24 else bench.once("kcore", path)
        wall, peak = result["seconds"]["wall"], sum(result["run"]["peak_memory_bytes"])
        proof = bench.once("verify", "r.h5", path)["seconds"]["wall"]
        counts = [f"{count:,}" for count in (scale, records, result["vertices"], result["run"]["supersteps"])]
        costs = [seconds(wall), f"{wall / records * 1e9:.0f}", f"{peak / records:.1f}", seconds(proof)]
        table.append([*counts, *costs])
    return [table]


def path(bench: Bench) -> list[Table]:
    graph = bench.graph(".h5", "path", vertices=bench.count(5_000_000), shuffle=True)
    one, two = (bench.best("kcore", graph, ranks=ranks) for ranks in (1, 2))
    require_equal("the path", one["max_core_size"], two["max_core_size"])
    table = [["Time", "1 rank", "2 ranks", "Ratio"]]
    for name, phase in (("peel", "solve"), ("whole process", "wall")):
        alone, both = one["seconds"][phase], two["seconds"][phase]
        table.append([name, seconds(alone), seconds(both), times(both / alone)])
    return [table]


def ranks(bench: Bench) -> list[Table]:
    """Counts only: with more ranks than cores, times mean nothing."""
    header = ["Job", "Ranks", "Supersteps", "MB sent", "Heaviest sender", "Rank 0", "Heaviest peak memory"]
    table = [header]
    for command, graph in (
        ("kcore", bench.graph(".h5", "rmat", scale=bench.scale(20))),
        ("mincut", bench.graph(".h5", "image", side=bench.count(1000, 2))),
    ):
        summaries = []
        for count in (2, 4, 8, 16, 32):
            run = bench.once(command, graph, ranks=count)["run"]
            stored = mpiapp.load_result(bench.folder / "r.h5")
            summaries.append(stored.summary)
            sent, peaks = stored["run/ranks"]["bytes_sent"], run["peak_memory_bytes"]
            shares = [sent.max() / sent.mean(), sent[0] / sent.mean(), max(peaks) * count / sum(peaks)]
            counts = [f"{run['supersteps']:,}", f"{run['bytes_sent'] / 1e6:,.1f}"]
            table.append([f"`{command}`, {graph.split('-')[0]}", str(count), *counts, *map(times, shares)])
        require_equal(graph, *summaries)
    return [table]


def checkpoints(bench: Bench) -> list[Table]:
    """These jobs end long before the default interval, so checkpoints are forced and each one is timed."""
    table = [["Job", "Checkpoints", "Seconds each", f"Cost at one in {CHECKPOINT_EVERY:.0f} s"]]
    for command, graph in (
        ("kcore", bench.graph(".h5", "rmat", scale=bench.scale(22))),
        ("mincut", bench.graph(".h5", "rmf", side=bench.count(256, 2), frames=12)),
    ):
        plain, paused = bench.once(command, graph), bench.once(command, graph, "--checkpoint-every", 0.1)
        require_equal(
            graph, *({k: v for k, v in r.items() if k not in ("run", "seconds")} for r in (plain, paused))
        )
        count = paused["run"]["checkpoints"]
        each = paused["run"]["checkpoint_seconds"] / max(count, 1)
        cost = [seconds(each), f"{each / CHECKPOINT_EVERY:.3%}"] if count else ["", ""]
        table.append([f"`{command}`, {plain['vertices']:,} vertices", str(count), *cost])
    return [table]
