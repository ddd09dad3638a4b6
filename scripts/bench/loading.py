"""Loading text ids against pandas and SciPy, and starting up."""

import os
import sys
import tempfile

import numpy as np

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
