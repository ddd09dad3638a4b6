"""Loading text ids against pandas and SciPy, and starting up."""

import os
import sys
import tempfile

import numpy as np

from scripts.bench.cores import core_graphs
from scripts.bench.harness import Bench, Table, require_equal, seconds, timed, times


def _write_payments(path: str, records: int, seed: int) -> None:
    """Heavy-tailed payments from accounts to merchants, with one id for every ten records."""
    import pyarrow as pa
    import pyarrow.compute as pc
    from pyarrow import csv

    random = np.random.default_rng(seed)
    columns = {}
    for column, kind, count in (("source", "account-", records // 12), ("target", "商户-", records // 60)):
        names = pc.binary_replace_slice(
            pa.array(random.permutation(10 * count)[:count]).cast("string"), 0, 0, kind
        )
        columns[column] = names.take((count * random.random(records) ** 2).astype(np.int64))
    csv.write_csv(pa.table(columns), path, csv.WriteOptions(quoting_style="none"))


def _pandas(path: str, repeats: int) -> tuple[float, list[int]]:
    import pandas
    from scipy.sparse import csr_array

    def load(engine: str) -> list[int]:
        frame = pandas.read_csv(path, engine=engine)
        codes, names = pandas.factorize(pandas.concat([frame["source"], frame["target"]], ignore_index=True))
        ends = codes.astype(np.int32).reshape(2, -1)
        matrix = csr_array((np.ones(len(frame), np.bool_), tuple(ends)), shape=(len(names),) * 2)
        return [len(names), matrix.nnz]

    return [timed(lambda e=engine: load(e), repeats) for engine in ("c", "pyarrow")]


def text(bench: Bench) -> list[Table]:
    header = ["Records", "Ids", "pandas", "pandas, Arrow engine", "mpiapp", "Speed-up", "Peak MB, all ranks"]
    table = [header]
    for records in (bench.count(2_000_000), bench.count(20_000_000)):
        path = f"payments-{records}-{bench.seed}.csv"
        if not (bench.folder / path).exists():
            bench.call(_write_payments, path, records, bench.seed)
        ours = bench.best("kcore", path)
        (plain, counts), (arrow, _) = bench.call(_pandas, path, min(2, bench.repeats))
        require_equal(path, counts, [ours["vertices"], ours["edges"]])
        load, peak = ours["seconds"]["load"], sum(ours["run"]["peak_memory_bytes"])
        row = [*map(seconds, (plain, arrow, load)), f"{times(plain / load)}, {times(arrow / load)}"]
        table.append([f"{records:,}", f"{counts[0]:,}", *row, f"{peak / 1e6:,.0f}"])
    return [table]


def _write_wide_ids(small: str, wide: str, seed: int) -> None:
    """The same records, with a random 62-bit number for each id."""
    import pyarrow as pa
    from pyarrow import parquet

    table = parquet.read_table(small)
    ends = [column.to_numpy() for column in table.columns[:2]]
    ids = np.random.default_rng(seed).integers(1 << 62, size=max(map(np.max, ends)) + 1)
    for path, columns in ((small, ends), (wide, [ids[column] for column in ends])):
        parquet.write_table(pa.table(columns, table.column_names[:2]), path)


def wide_ids(bench: Bench) -> list[Table]:
    table = [["Graph", "Small ids", "62-bit ids", "Time", "Peak MB, small", "62-bit", "Memory"]]
    for name, small in core_graphs(bench, ".parquet").items():
        bench.call(_write_wide_ids, small, "wide.parquet", bench.seed)
        runs = [bench.best("kcore", path) for path in (small, "wide.parquet")]
        require_equal(name, *([run[key] for key in ("vertices", "edges", "max_core_size")] for run in runs))
        walls, peaks = zip(
            *((r["seconds"]["wall"], sum(r["run"]["peak_memory_bytes"])) for r in runs), strict=True
        )
        row = [name, *map(seconds, walls), times(walls[1] / walls[0])]
        table.append([*row, *(f"{peak / 1e6:,.0f}" for peak in peaks), times(peaks[1] / peaks[0])])
    return [table]


def startup(bench: Bench) -> list[Table]:
    imports = [sys.executable, "-c", "import numpy, numba, h5py, mpi4py.MPI"]
    table = [["Command", "Imports alone", "Warm cache", "Ratio", "First run"]]
    for command, path in (
        ("kcore", bench.graph(".txt", "path", vertices=9)),
        ("mincut", bench.graph(".max", "rmf", side=3, frames=3)),
    ):
        base = timed(lambda: bench.launch(imports), 2 * bench.repeats)[0]
        warm = bench.best(command, path, ranks=0)["seconds"]["wall"]
        earlier = dict(os.environ)
        with tempfile.TemporaryDirectory() as os.environ["MPIAPP_CACHE"]:
            cold = bench.once(command, path)["seconds"]["wall"]
        del os.environ["MPIAPP_CACHE"]
        os.environ.update(earlier)
        table.append([f"`{command}`", seconds(base), seconds(warm), times(warm / base), seconds(cold)])
    return [table]
