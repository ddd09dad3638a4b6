"""Exact minimum cuts of a `FlowProblem`.

Every method finds the cut with the smallest sink side. The other one is that of the reversed problem.
"""

import numpy as np

from mpiapp.bsp import World
from mpiapp.control import Control
from mpiapp.flow.columns import marks
from mpiapp.shards.transfer import respread
from mpiapp.flow.problem import Cut, FlowProblem, FlowSettings
from mpiapp.flow.solver.instance import prepare, remainder
from mpiapp.flow.solver.job import Job
from mpiapp.flow.solver.ledger import SOURCE, Ledger
from mpiapp.flow.solver.local.network import Arcs
from mpiapp.flow.solver.local.part import SOLVERS
from mpiapp.flow.solver.plan import Planner
from mpiapp.shards.partition import Partition

__all__ = ["KERNELS", "solve"]

KERNELS = tuple(SOLVERS)


def solve(
    world: World, problem: FlowProblem, settings: FlowSettings, control: Control, *, flows: bool = False
) -> Cut:
    """The minimum cut that `settings.cut` names and, with `flows`, a maximum flow. Collective."""
    reverse, vertices = settings.cut == "near-source", int(problem.vertices)
    saved = control.resume(settings.stage)
    control.phase("cutting", unit="supersteps")
    if saved is None:
        partition = Partition(
            "block" if settings.partition == "auto" else settings.partition, vertices, world.size
        )
    else:
        partition = Partition(saved.values["partition"], vertices, saved.values["ranks"])
    instance = original = prepare(problem, partition, reverse)
    verdict = np.zeros(Partition("block", vertices, world.size).size(world.rank), np.uint8)
    if saved is not None:
        instance = remainder(saved.values["vertices"], Arcs(**saved.tables["arcs"]))
        verdict = respread(world, saved.tables["vertices"]["verdict"], len(verdict))

    job = Job(settings, control, Ledger(world, partition, verdict), resumed=saved is not None)
    planner = Planner(job, [problem.tails, problem.heads, *original.arcs])
    flow = planner.flow(instance, original) if flows else planner.cut(instance)

    # The terminals had no arcs in any network, so they are on whichever side ties go to.
    side = (job.ledger.restore_order(job.ledger.verdict) == SOURCE) != reverse
    side = (side | marks(world, vertices, problem.sources)) & ~marks(world, vertices, problem.sinks)
    trace = job.trace.as_json() if job.trace and world.is_root else None
    return Cut(side, job.run | {"partition": partition.name}, job.tables(), flow, trace)
