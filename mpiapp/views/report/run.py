"""How a run went: time by phase, traffic by superstep, and balance across ranks."""

from typing import Any

import numpy as np
from matplotlib.ticker import EngFormatter

from mpiapp.results.stored import StoredResult
from mpiapp.views.queries import summary_in_order
from mpiapp.views.report import charts
from mpiapp.views.report.blocks import (
    GREY,
    PLAIN,
    Bars,
    Chart,
    Facts,
    Key,
    Section,
    percent,
    short,
    size,
)
from mpiapp.views.text import counted, spell, worth_saying

_STEPS, _RANKS, _LISTED = 240, 128, 8
#: The columns that show how the work was shared, and their units.
_SHARES = {
    "run/shards/vertices": ("vertices held", ""),
    "run/shards/arcs": ("arcs held", ""),
    "run/ranks/bytes_sent": ("bytes sent", "B"),
    "run/ranks/peak_memory_bytes": ("peak memory", "B"),
}


def _seconds(value: float) -> str:
    return f"{value * 1000:.3g} ms" if value < 0.9995 else f"{value:,.2f} s"


def _binned(stored: StoredResult, dataset: str, most: int, combine: np.ufunc) -> tuple[np.ndarray, int]:
    """A column with equal runs of its rows combined into at most `most` values, and the runs' length."""
    table, _, name = dataset.rpartition("/")
    width = max(1, -(-stored.rows(table) // most))
    values = np.zeros(-(-stored.rows(table) // width))
    for start, block in stored.blocks(table, name):
        combine.at(values, (start + np.arange(len(block[name]))) // width, block[name].astype(float))
    return values, width


def _phases(stored: StoredResult) -> Section:
    seconds = stored.run["seconds"]
    phases = {name: seconds.get(name, 0.0) for name in ("load", "solve", "write")}
    total = max(seconds.get("total", 0.0), sum(phases.values()))
    phases["other"] = total - sum(phases.values())
    bars = []
    for name, spent in phases.items():
        parts = [(spent / (total or 1), GREY if name == "other" else PLAIN)]
        bars.append((name, parts, f"{_seconds(spent)} ({percent(spent, total)})"))
    text = f"{_seconds(total)} in all, on {counted(stored.run.get('ranks', 1), 'rank')}."
    if stored.run.get("resumed"):
        text += " The run went on from a checkpoint; the earlier work is not counted."
    return Section("Time by phase", text, [Bars(bars)])


def _traffic(stored: StoredResult) -> Section:
    title = "Traffic by superstep"
    if "run/supersteps" not in stored.tables or not (count := stored.rows("run/supersteps")):
        return Section(title, "The solve needed no superstep.")
    (sent, width), (heaviest, _), (seconds, _) = (
        _binned(stored, f"run/supersteps/{name}", _STEPS, np.add)
        for name in ("bytes_sent", "heaviest_rank_bytes", "seconds")
    )
    steps, panels, keys = counted(count, "superstep"), [("time", "s", [(seconds, GREY)])], []
    text = f"Nothing passed between ranks in {steps}."
    if total := stored.run.get("bytes_sent", sent.sum()):
        text = f"{size(total)} passed between ranks in {steps}."
    if sent.any():
        panels.insert(0, ("bytes sent", "B", [(sent, PLAIN), (heaviest, GREY)]))
        keys = [Key("all ranks", PLAIN), Key("the rank that sent most", GREY)]
    text += f" A step of the chart adds up {width:,} of them." * (width > 1)
    made, grid = charts.figure(charts.WHOLE, 2.6, len(panels))
    edges = np.minimum(np.arange(len(sent) + 1) * width, count) + 0.5
    for axes, (name, unit, series) in zip(grid, panels, strict=True):
        for values, colour in series:
            axes.stairs(values, edges, fill=True, color=colour)
        axes.set(title=name, xlabel="superstep", xlim=(edges[0], edges[-1]))
        axes.yaxis.set_major_formatter(EngFormatter(unit))
        charts.integer_ticks(axes.xaxis)
    return Section(title, text, [Chart(charts.data_uri(made), "Bytes and time in each superstep", keys)])


def _balance(stored: StoredResult) -> Section:
    ranks, shares = stored.run.get("ranks", 1), [name for name in _SHARES if stored.lengths.get(name)]
    if ranks == 1 or not shares:
        peak = np.max(stored.run.get("peak_memory_bytes", 0))
        return Section(
            "Balance across ranks", f"One rank did all the work, in {size(peak)} of memory at its peak."
        )
    made, panels = charts.figure(charts.WHOLE, 2.4, len(shares))
    for axes, dataset in zip(panels, shares, strict=True):
        (name, unit), (values, width) = _SHARES[dataset], _binned(stored, dataset, _RANKS, np.maximum)
        mean = _binned(stored, dataset, 1, np.add)[0][0] / stored.lengths[dataset]
        middles = np.arange(len(values)) * width + (width - 1) / 2
        axes.bar(middles, values, width * (0.8 if len(values) < 40 else 1.0), color=PLAIN, linewidth=0)
        axes.axhline(mean, color=charts.INK, linestyle="--", linewidth=1)
        title = f"{name}\nmost: {values.max() / mean:.2f} × mean" if mean else f"{name}\nnone"
        axes.set(title=title, xlabel="rank", ylim=(0, 1.05 * values.max() or 5))
        axes.yaxis.set_major_formatter(EngFormatter(unit))
        charts.integer_ticks(axes.xaxis)
    text = "Each superstep waits for its slowest rank, so even bars are best."
    text += f" A bar is the largest of {width} ranks." * (width > 1)
    chart = Chart(charts.data_uri(made), "The share of each rank", [Key("mean", charts.INK, "dashes")])
    return Section("Balance across ranks", text, [chart])


def run_sections(stored: StoredResult) -> list[Section]:
    return [_phases(stored), _traffic(stored), _balance(stored)]


def details(stored: StoredResult) -> list[Facts]:
    """Every value of the result's three sets of attributes."""

    def spelled(value: Any) -> str:
        if isinstance(value, list):
            more = f" and {len(value) - _LISTED:,} more" * (len(value) > _LISTED)
            return "; ".join(map(spelled, value[:_LISTED])) + more
        return short(value, 300) if isinstance(value, str) else spell(value)

    run = {name: value for name, value in stored.run.items() if name not in ("seconds", "reading")}
    return [
        Facts(title, {name.replace("_", " "): spelled(v) for name, v in values.items() if v not in ("", [])})
        for title, values in (
            ("Summary", worth_saying(summary_in_order(stored))),
            ("Input", stored.input),
            ("Run", run),
        )
    ]
