"""Bounded snapshots of labels and excess, by runs of vertex numbers."""

import time
from typing import Any

import numpy as np

from mpiapp.flow.common.sides import SOURCE, Sides
from mpiapp.flow.residual.arrays import NONE

MOST_BINS = MOST_SNAPSHOTS = 128


class Trace:
    def __init__(self, vertices: int) -> None:
        self._vertices, self._bins = vertices, min(vertices, MOST_BINS)
        self._started, self._stride = time.perf_counter(), 1
        self._snapshots: list[dict[str, Any]] = []

    def is_due(self, superstep: int) -> bool:
        return superstep % self._stride == 0

    def record(self, superstep: int, sides: Sides, label: np.ndarray, excess: np.ndarray) -> None:
        """Takes the instance's labels and excess, in rank order. Collective.

        A vertex that can reach no deficit is shown one above the highest label.
        """
        world = sides.world
        decided = np.where(sides.side == SOURCE, np.uint32(NONE), np.uint32(0))
        label = sides.in_problem_order(sides.fill_in(label, decided))
        excess = sides.in_problem_order(sides.fill_in(excess, np.zeros(len(decided), np.int64)))
        top = world.maximum(label.max(initial=0, where=label != NONE)) + 1
        bins = (world.exscan(len(label)) + np.arange(len(label))) * self._bins // self._vertices
        columns = None, np.minimum(label, top), np.maximum(excess, 0)
        sums = world.reduce(np.array([np.bincount(bins, column, self._bins) for column in columns], float))
        if len(self._snapshots) == MOST_SNAPSHOTS:
            self._snapshots, self._stride = self._snapshots[::2], 2 * self._stride
        self._snapshots.append(
            {
                "superstep": superstep,
                "seconds": time.perf_counter() - self._started,
                "label": (sums[1] / sums[0]).round(3).tolist(),
                "excess": sums[2].tolist(),
            }
        )

    def as_json(self) -> dict[str, Any]:
        header = {"format": "mpiapp-trace", "format_version": 1, "vertices": self._vertices}
        return header | {"bins": self._bins, "snapshots": self._snapshots}
