"""A synthetic result of any size, as if from many ranks and supersteps."""

import h5py
import numpy as np

from tests.forging import sum_again


def _table(file, name, **columns):
    for column, values in columns.items():
        file[f"{name}/{column}"] = values
    file[name].attrs["columns"] = list(columns)


def write_large(path, count, text=False):
    """A `screen` result with heavy-tailed degrees. Vertex i has the id 3i, or that as padded text."""
    rng = np.random.default_rng(1)
    degree = np.minimum(rng.pareto(0.9, count) + 1, 5e6).astype(np.int64)
    core = np.minimum(degree ** rng.uniform(0.5, 0.9, count), 3000).astype(np.int64)
    ids = 3 * np.arange(count)
    if text:
        digits = np.stack([(ids // 10**place % 10 + 48).astype(np.uint8) for place in range(9, -1, -1)], 1)
        ids = digits.view(h5py.string_dtype("utf-8", 10)).ravel()
    flagged = (degree > 2000) & (core < degree**0.55)
    sizes, rows = np.bincount(core), np.flatnonzero(flagged)
    levels, deep = np.flatnonzero(sizes), np.flatnonzero(core >= np.partition(core, -150)[-150])
    best = deep[np.lexsort((-degree[deep], -core[deep]))]
    tails, heads = (best[end[:3000]] for end in np.tril(rng.random((150, 150)) < 0.3, -1).nonzero())
    with h5py.File(path, "w", libver=("v108", "v110")) as file:
        file.attrs.update(format="mpiapp-result", format_version=1, kind="screen", vertices=count)
        file.attrs.update(edges=degree.sum() // 2, flagged=len(rows), limit_degree=1000)
        file.attrs.update(max_core=levels[-1], max_core_size=max(150, sizes[-1]), max_core_edges=10**6)
        file.create_group("input").attrs.update(factor=2.0)
        file.create_group("run").attrs.update(ranks=1000, graph="large.h5", hosts=["node"] * 500)
        file["run"].attrs.update(
            seconds_load=80.0, seconds_solve=30.0, seconds_write=9.0, seconds_total=120.0
        )
        score = np.log(degree / core)
        _table(file, "vertices", id=ids, core=core, degree=degree, flagged=flagged, anomaly_score=score)
        _table(file, "shells", core=levels, vertices=sizes[levels], edges=sizes[levels] * levels)
        _table(file, "top", id=ids[best[:10]], core=core[best[:10]], degree=degree[best[:10]])
        _table(file, "drawing", **{"from": ids[tails], "to": ids[heads]})
        _table(file, "limits", core=levels[-1:], limit_degree=[1000], flagged=[len(rows)])
        _table(file, "ranked", id=ids[rows], degree=degree[rows], core=core[rows], anomaly_score=score[rows])
        sent = (rng.lognormal(14, 1, 50_000) * np.linspace(2, 0.1, 50_000)).astype(np.int64)
        _table(file, "run/supersteps", seconds=sent / 1e9, bytes_sent=sent, heaviest_rank_bytes=sent // 20)
        shares = rng.integers(8, 12, (2, 1000)) << 27
        _table(file, "run/ranks", bytes_sent=shares[0], peak_memory_bytes=shares[1])
    sum_again(path)
