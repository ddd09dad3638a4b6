"""The snapshots of `mincut --trace`, as heat maps."""

import json
import os
import zlib
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from matplotlib.colors import LogNorm, Normalize

from mpiapp.errors import InputError
from mpiapp.results.origin import named_files
from mpiapp.results.stored import StoredResult
from mpiapp.views.report import charts
from mpiapp.views.report.blocks import Chart, Section
from mpiapp.views.text import counted

FORMAT, FORMAT_VERSION = "mpiapp-trace", 1
_MOST_BYTES = 1 << 26


class Snapshots(NamedTuple):
    vertices: int
    supersteps: list[int]
    #: A row for each snapshot, and a column for each run of vertices.
    label: np.ndarray
    excess: np.ndarray


def read_trace(stored: StoredResult, path: str | os.PathLike[str]) -> Snapshots:
    """The trace, unless it is seen to be of another run. Results of release 0.1.0 have no checksum of it."""
    try:
        with open(path, "rb") as file:
            text = file.read(_MOST_BYTES + 1)
        if len(text) > _MOST_BYTES:
            raise ValueError("it is larger than 64 MiB")
        trace = json.loads(text)
        if trace["format"] != FORMAT:
            raise ValueError("it has another format")
        if trace["format_version"] != FORMAT_VERSION:
            raise InputError(f"{path}: trace format {trace['format_version']} needs a newer mpiapp")
        shots = trace["snapshots"]
        label, excess = (
            np.array([shot[name] for shot in shots], float).reshape(len(shots), trace["bins"])
            for name in ("label", "excess")
        )
        if not (np.isfinite(label).all() and np.isfinite(excess).all()):
            raise ValueError("a value is not a finite number")
        traced, supersteps = int(trace["vertices"]), [int(shot["superstep"]) for shot in shots]
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        raise InputError(f"{path}: this is not a trace from `mincut --trace` ({error})") from None
    vertices = stored.summary["vertices"]
    if traced not in (vertices, vertices * (1 + ("cut/vertices" in stored.lengths))):
        raise InputError(f"{path} traces a graph of {traced:,} vertices, and {stored.path} has {vertices:,}")
    if stored.run.get("trace_crc32") not in (None, zlib.crc32(text)):
        raise InputError(f"{path} is not the trace that the run of {stored.path} wrote")
    return Snapshots(traced, supersteps, label, excess)


def trace_sections(stored: StoredResult, given: str | os.PathLike[str] | None) -> list[Section]:
    """A trace that was asked for must be right. The run's own is left out, saying so, if it no longer is."""
    title = "Labels and excess over the solve"
    if given is not None and stored.kind != "mincut":
        raise InputError(f"--trace goes with a mincut result, and {stored.path} is from {stored.kind}")
    if given is None and not stored.run.get("trace"):
        return []
    trace = None if given is None else read_trace(stored, given)
    for path in named_files(stored, "trace") if given is None else ():
        with suppress(InputError):
            trace = read_trace(stored, path)
    if trace is None:
        return [Section(title, "The run's trace is gone or was replaced. Name a copy with --trace.")]
    if not trace.label.size:
        return [Section(title, "The solve ended before its first snapshot.")]
    text = (
        f"{counted(len(trace.supersteps), 'snapshot')}, from top to bottom. Excess is flow that waits to be "
        "passed on. A label estimates how far it has to go, and is highest where it can go no further."
    )
    return [Section(title, text, [_heat_maps(trace)])]


def _heat_maps(trace: Snapshots) -> Chart:
    made, panels = charts.figure(charts.WHOLE, 3.8, 2)
    count, positive = len(trace.supersteps), trace.excess[trace.excess > 0]
    least = positive.min() if positive.size else 1
    maps = (
        ("mean label", trace.label, "viridis", Normalize(0, max(1, trace.label.max()))),
        ("excess", trace.excess, "YlOrRd", LogNorm(least, positive.max(initial=10 * least))),
    )
    for axes, (name, values, colours, norm) in zip(panels, maps, strict=True):
        extent = (0, trace.vertices, count - 0.5, -0.5)
        image = axes.imshow(values, colours, norm, aspect="auto", interpolation="nearest", extent=extent)
        charts.colour_scale(made, image)
        rows = np.arange(0, count, count // 8 + 1)
        axes.set_yticks(rows, [f"{trace.supersteps[row]:,}" for row in rows])
        axes.set(title=name, xlabel="vertices, in order of id", ylabel="superstep")
        axes.grid(False)
        charts.integer_ticks(axes.xaxis)
    return Chart(charts.data_uri(made), "Heat maps of labels and of excess, by vertex and superstep")
