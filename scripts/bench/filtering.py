"""What --where adds to a load."""

from datetime import date
from pathlib import Path

import numpy as np

from scripts.bench.harness import Bench, Table, require_equal, seconds, times

_FIRST_DAY, _DAYS = date(2026, 3, 1), 30
#: The least day and amount of the rows that are kept. The first keeps nearly all, which costs the most.
_BOUNDS = ((date(2026, 3, 2), 1), (date(2026, 3, 24), 100))


def _write_orders(stem: str, rows: int, seed: int) -> list[int]:
    """Payments between numbered accounts, as Parquet and as CSV. Returns the rows that each filter drops."""
    import pyarrow as pa
    from pyarrow import csv, parquet

    random = np.random.default_rng(seed)
    ends = {end: (rows // 10 * random.random(rows) ** 2).astype(np.int64) for end in ("source", "target")}
    days = np.datetime64(_FIRST_DAY) + random.integers(_DAYS, size=rows)
    amounts = random.lognormal(4, 1.5, rows).round(2)
    table = pa.table({"day": days, **ends, "amount": amounts})
    if not Path(f"{stem}.csv").exists():
        parquet.write_table(table, f"{stem}.parquet")
        csv.write_csv(table, f"{stem}.partial", csv.WriteOptions(quoting_style="none"))
        Path(f"{stem}.partial").rename(f"{stem}.csv")
    return [rows - int(((days >= np.datetime64(day)) & (amounts > least)).sum()) for day, least in _BOUNDS]


def _loads(bench: Bench, path: str, dropped: list[int]) -> list[float]:
    """The best time without a filter, and with each. They take turns, so that a busy host slows all alike."""
    options = [[], *(["--where", f"day >= '{day}' AND amount > {least}"] for day, least in _BOUNDS)]
    rounds = [[bench.once("kcore", path, *own) for own in options] for _ in range(bench.repeats + 1)]
    require_equal(path, [0, *dropped], [run["rows_filtered"] for run in rounds[-1]])
    return [min(run["seconds"]["load"] for run in runs) for runs in zip(*rounds, strict=True)]


def filters(bench: Bench) -> list[Table]:
    rows = bench.count(20_000_000)
    stem = f"orders-{rows}-{bench.seed}"
    dropped = bench.call(_write_orders, stem, rows, bench.seed)
    table = [["Format", "Rows", "Kept", "No filter", "`--where`", "Ratio"]]
    for name in ("Parquet", "CSV"):
        plain, *filtered = _loads(bench, f"{stem}.{name.lower()}", dropped)
        for load, count in zip(filtered, dropped, strict=True):
            cells = f"{rows:,}", f"{1 - count / rows:.0%}", seconds(plain), seconds(load), times(load / plain)
            table.append([name, *cells])
    return [table]
