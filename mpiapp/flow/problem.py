"""A flow problem as the solvers take it: integer capacities on numbered vertices."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from mpiapp.shards.answer import Table

#: The capacities of a problem, over all ranks, add up to less than this, so no excess can overflow.
CAPACITY_BUDGET = 1 << 62
#: The directions of a graph: as given, or with every arc turned round and the terminals swapped.
FORWARD, BACKWARD = 1, -1


class Arcs(NamedTuple):
    tails: np.ndarray  # uint32
    heads: np.ndarray
    capacities: np.ndarray  # int64

    def facing(self, direction: int) -> "Arcs":
        return self if direction == FORWARD else Arcs(self.heads, self.tails, self.capacities)

    def take(self, rows: np.ndarray | slice) -> "Arcs":
        return Arcs(*(column[rows] for column in self))


def join_arcs(blocks: list[Arcs]) -> Arcs:
    return blocks[0] if len(blocks) == 1 else Arcs(*map(np.concatenate, zip(*blocks, strict=True)))


def empty_arcs(count: int) -> Arcs:
    return Arcs(np.empty(count, np.uint32), np.empty(count, np.uint32), np.empty(count, np.int64))


@dataclass
class FlowProblem:
    """Any rank may hold any arc. Loops, parallel, opposite and empty arcs are allowed. Nothing is changed."""

    vertices: int
    tails: np.ndarray  # uint32, contiguous
    heads: np.ndarray
    capacities: np.ndarray  # int64, contiguous, not negative
    #: int64, the same on every rank, neither empty, and disjoint.
    sources: np.ndarray
    sinks: np.ndarray

    def merge_terminals(self, ends: np.ndarray) -> None:
        """Overwrite every source among these vertices with the first source, and likewise for the sinks."""
        for terminals in (self.sources, self.sinks):
            ends[np.isin(ends, terminals)] = terminals[0]


def without_terminals(vertices: int, arcs: Arcs) -> FlowProblem:
    """For each cut to give its own."""
    return FlowProblem(vertices, *arcs, np.empty(0, np.int64), np.empty(0, np.int64))


@dataclass
class FlowSettings:
    #: Bytes that a rank may use, above what an idle process takes. All ranks must be given the same.
    memory_limit: int
    method: str = "auto"  # auto, nested or sharded
    cut: str = "near-sink"  # or near-source
    partition: str = "auto"  # auto, even, random or block
    kernel: str = "auto"  # auto, or the name of an algorithm
    #: Keep bounded snapshots of labels and excess.
    trace: bool = False
    #: Names this solve among the checkpoint stages of one run.
    stage: str = "cut"
    #: The most bytes that a rank will need for the flows later, so that a refusal can come first.
    bytes_reserved: int = 0

    def substage(self, name: str) -> "FlowSettings":
        """The settings for one of several solves, each of which has its own checkpoint."""
        return replace(self, stage=f"{self.stage}-{name}")

    @property
    def solved_stage(self) -> str:
        """The checkpoint stage that holds this solve's cut and flow, once it has ended."""
        return f"{self.stage}-solved"


@dataclass
class Cut:
    #: A bool for each vertex that the `block` partition gives this rank.
    source_side: np.ndarray
    #: What was chosen ("method", "partition", "kernel") and why; the same on every rank.
    run: dict[str, Any] = field(default_factory=dict)
    #: Tables for the result's /run group, such as "run/subgraphs".
    tables: dict[str, Table] = field(default_factory=dict)
    #: If asked for: a feasible maximum flow, for each of this rank's arcs. It may hold cycles.
    flows: np.ndarray | None = None
    #: If asked for, on rank 0: a JSON object.
    trace: dict[str, Any] | None = None
