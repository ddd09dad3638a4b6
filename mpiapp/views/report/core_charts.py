"""The charts of a core decomposition, from counts in a fixed number of bins."""

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.patheffects import withStroke

from mpiapp.results.stored import StoredResult
from mpiapp.views.queries import Record
from mpiapp.views.report import charts
from mpiapp.views.report.blocks import PLAIN, RED, Chart, Key

_SHELL_BINS, _CELLS = 200, 160
_CROWDING = LinearSegmentedColormap.from_list("crowding", ["#93a1b3", "#10161f"])


def shell_chart(stored: StoredResult) -> Chart:
    """Past `_SHELL_BINS` core numbers, or with weights that are not integers, a bar is a run of shells."""
    top = stored.summary["max_core"]
    integer = isinstance(top, int)
    width = top // _SHELL_BINS + 1 if integer else top / (_SHELL_BINS // 2) or 1
    counts = np.zeros(_SHELL_BINS)
    for _, block in stored.blocks("shells", "core", "vertices"):
        counts += np.bincount((block["core"] // width).astype(np.int64), block["vertices"], _SHELL_BINS)
    bins = np.flatnonzero(counts)
    made, (axes,) = charts.figure(charts.HALF, 4.2)
    middles = bins * float(width) + (width - integer) / 2
    axes.bar(middles, counts[bins], width * (0.8 if bins[-1] < 60 else 1.0), color=PLAIN, linewidth=0)
    charts.log_from_zero(axes, "y", 1, counts.max())
    if integer:
        charts.integer_ticks(axes.xaxis)
    axes.set_xlim(-0.8 * width, max(top + width, 4 * width))
    axes.set_ylim(bottom=0)
    axes.set(xlabel="core number" + f" (a bar spans {width:.4g})" * (width != 1), ylabel="vertices")
    return Chart(charts.data_uri(made), "The number of vertices in each shell")


def _ranges(stored: StoredResult) -> tuple[float, float]:
    """The degree below which the axes need not be logarithmic, and the largest."""
    unit, top = np.inf, 0.0
    for _, block in stored.blocks("vertices", "degree"):
        degree = block["degree"]
        top = max(top, float(degree.max()))
        unit = min(unit, degree.min(initial=np.inf, where=degree > 0)) if degree.dtype.kind == "f" else 1
    return (10.0 ** max(-300, np.floor(np.log10(max(unit, top / 1e9)))), top) if top else (1, 1)


def _crowds(stored: StoredResult, unit: float, tops: list[float]) -> list[tuple[np.ndarray, ...]]:
    """For plain vertices, then flagged ones: the core, the degree and the count of each cell that has any."""
    steps = [float(np.arcsinh(top / unit)) / (_CELLS - 1) for top in tops]
    marks = ("flagged",) * (stored.kind == "screen")
    counts = np.zeros(2 * _CELLS**2, np.int64)
    for _, block in stored.blocks("vertices", "core", "degree", *marks):
        cells = block["flagged"].astype(np.int32) if marks else np.zeros(len(block["core"]), np.int32)
        for name, step in zip(("core", "degree"), steps, strict=True):
            places = np.arcsinh((block[name] / unit).astype(np.float32)) / step + 0.5
            cells = cells * _CELLS + places.astype(np.int32).clip(0, _CELLS - 1)
        counts += np.bincount(cells, minlength=len(counts))
    return [
        (*(np.sinh(at * step) * unit for at, step in zip(grid.nonzero(), steps, strict=True)), grid[grid > 0])
        for grid in counts.reshape(2, _CELLS, _CELLS)
    ]


def degree_chart(stored: StoredResult, limits: list[tuple[float, Key]], ranked: list[Record]) -> Chart:
    """`limits` are degrees to mark with a line. The `ranked` vertices are numbered."""
    unit, top_degree = _ranges(stored)
    top_core = max(stored.summary["max_core"], unit)
    (cores, degrees, counts), flagged = _crowds(stored, unit, [top_core, top_degree])
    made, (axes,) = charts.figure(charts.HALF, 4.2)
    many = len(counts) > 400
    crowding = {"c": counts, "cmap": _CROWDING, "norm": LogNorm(1, max(10, counts.max(initial=1)))}
    dots = axes.scatter(cores, degrees, 7 if many else 20, linewidths=0, rasterized=many, **crowding)
    charts.colour_scale(made, dots, "vertices at a point")
    axes.scatter(*flagged[:2], 26, RED, linewidths=0.4, edgecolors="white", rasterized=len(flagged[0]) > 400)
    for place, (degree, key) in enumerate(limits):
        # The dashes of the lines are out of step, so that equal limits all show.
        style = (2 * place, (4, 3)) if key.shape == "dashes" else "-"
        axes.axhline(degree, color=key.colour, linestyle=style, linewidth=1.2)
    highest = max([top_degree, *(min(degree, 10 * top_degree) for degree, _ in limits)])
    charts.log_from_zero(axes, "x", unit, top_core)
    charts.log_from_zero(axes, "y", unit, highest)
    axes.set(xlabel="core number", ylabel="summed weight" if stored.input.get("weighted") else "degree")
    numbered: list[np.ndarray] = []
    for place, vertex in enumerate(ranked, 1):
        point = vertex["core"], vertex["degree"]
        spot = axes.transData.transform(point)
        if all(np.abs(spot - other).max() > 18 for other in numbered):
            label = axes.annotate(str(place), point, (-4, 3), textcoords="offset points", ha="right", size=9)
            label.set_path_effects([withStroke(linewidth=2.5, foreground="white")])
            numbered.append(spot)
    keys = [Key("flagged", RED)] * bool(len(flagged[0])) + [key for _, key in limits]
    return Chart(charts.data_uri(made), "Each vertex's degree against its core number", keys)
