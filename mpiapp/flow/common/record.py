"""What a solve did, for the result's /run group. Nothing in it steers the solve."""

from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import numpy as np

from mpiapp.bsp import World
from mpiapp.flow.plan import Plan
from mpiapp.shards.answer import Table

_METHODS = {"surroundings": "nested", "tree": "nested", "chains": "nested", "shards": "sharded"}


@dataclass
class SubgraphRow:
    rank: int
    vertices: int
    #: The vertices that it was the first to decide.
    decided: int
    #: A row number, or -1.
    parent: int = -1


@dataclass
class Record:
    """The same on every rank."""

    #: The steps that were followed, in order, and the algorithms that ended them.
    plans: list[Plan] = field(default_factory=list)
    algorithms: list[str] = field(default_factory=list)
    subgraphs: list[SubgraphRow] = field(default_factory=list)
    contractions: int = 0
    gaps: int = 0
    #: Whether balls decided every vertex before any whole graph was solved.
    early_stop: bool = False

    def values(self) -> dict[str, Any]:
        steps = [step for step, _ in groupby(plan.kind for plan in self.plans)]
        methods = [_METHODS[step] for step in steps if step in _METHODS] or steps
        return {
            "method": methods[-1],
            "plan": ", then ".join(steps),
            "reason": self.plans[0].reason,
            "kernel": self.algorithms[0].removeprefix("flat-").removeprefix("shallow-"),
            **{name: getattr(self, name) for name in ("contractions", "gaps", "early_stop")},
        }

    def tables(self, world: World) -> dict[str, Table]:
        rows = self.subgraphs if world.is_root else []
        names = "parent", "rank", "vertices", "decided"
        table = {name: np.array([getattr(row, name) for row in rows], np.int64) for name in names}
        return {"run/subgraphs": table} if self.subgraphs else {}
