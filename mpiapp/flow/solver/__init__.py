"""Exact minimum cuts of a `FlowProblem`.

Every method finds the cut with the smallest sink side. The other one is that of the reversed problem.
"""

from functools import partial

import numpy as np

from mpiapp.bsp import World
from mpiapp.control import Control, State
from mpiapp.flow.flows.order import from_saved, to_saved
from mpiapp.flow.problem import Cut, FlowProblem, FlowSettings
from mpiapp.flow.solver.instance import Instance, prepare, remainder
from mpiapp.flow.solver.job import Job
from mpiapp.flow.solver.ledger import SOURCE, Ledger
from mpiapp.flow.solver.local.network import Arcs
from mpiapp.flow.solver.local.part import SOLVERS
from mpiapp.flow.solver.plan import Planner
from mpiapp.shards.blocks import marks, own_vertices
from mpiapp.shards.partition import Partition
from mpiapp.shards.transfer import respread

__all__ = ["KERNELS", "solve"]

KERNELS = tuple(SOLVERS)


def _start(
    world: World,
    problem: FlowProblem,
    settings: FlowSettings,
    control: Control,
    partition: Partition,
    saved: State | None,
) -> tuple[Planner, Instance]:
    """A planner for what is left to solve, and the whole problem in the same numbering."""
    instance = original = prepare(problem, partition, reverse=settings.cut == "near-source")
    verdict = np.zeros(len(own_vertices(world, original.vertices)), np.uint8)
    if saved is not None:
        instance = remainder(saved.values["vertices"], Arcs(**saved.tables["arcs"]))
        verdict = respread(world, saved.tables["vertices"]["verdict"], len(verdict))
    arcs = world.total(len(instance.arcs.tails))
    job = Job(settings, control, Ledger(world, partition, verdict), arcs, resumed=saved is not None)
    return Planner(job, instance, [problem.tails, problem.heads, *original.arcs]), original


def solve(
    world: World, problem: FlowProblem, settings: FlowSettings, control: Control, *, flows: bool = False
) -> Cut:
    """The minimum cut that `settings.cut` names and, with `flows`, a maximum flow. Collective."""
    saved = control.resume(settings.solved_stage)
    if saved is None or (settings.trace and saved.values["trace"] is None):
        cut = _solve(world, problem, settings, control, flows)
        control.worked()
    else:
        cut = _restored(world, problem, saved)
    control.complete(settings.solved_stage, partial(_state, world, problem if flows else None, cut))
    return cut


def _state(world: World, problem: FlowProblem | None, cut: Cut) -> State:
    """Only a flow needs the problem, whose arcs can otherwise be freed."""
    tables = {"vertices": {"source_side": cut.source_side}}
    if problem is not None and cut.flows is not None:
        tables["arcs"] = {"flow": to_saved(world, problem, cut.flows)}
    return State({"run": cut.run, "trace": world.broadcast(cut.trace)}, tables)


def _restored(world: World, problem: FlowProblem, saved: State) -> Cut:
    side = respread(
        world, saved.tables["vertices"]["source_side"], len(own_vertices(world, problem.vertices))
    )
    flow = from_saved(world, problem, saved.tables["arcs"]["flow"]) if "arcs" in saved.tables else None
    return Cut(side, saved.values["run"], {}, flow, saved.values["trace"] if world.is_root else None)


def _solve(world: World, problem: FlowProblem, settings: FlowSettings, control: Control, flows: bool) -> Cut:
    vertices, saved = int(problem.vertices), control.resume(settings.stage)
    control.phase("cutting", unit="supersteps")
    name, ranks = "block" if settings.partition == "auto" else settings.partition, world.size
    if saved is not None:
        name, ranks = saved.values["partition"], saved.values["ranks"]
    planner, original = _start(world, problem, settings, control, Partition(name, vertices, ranks), saved)
    if saved is None and settings.partition == "auto" and planner.would_hash():
        name = "even"
        planner, original = _start(world, problem, settings, control, Partition(name, vertices, ranks), None)

    job, flow = planner.job, None
    if flows:
        flow = planner.flow(original)
    else:
        planner.cut()

    side = (job.ledger.restore_order(job.ledger.verdict) == SOURCE) != (settings.cut == "near-source")
    # The terminals had no arcs in any network, so they are on whichever side ties go to.
    side = (side | marks(world, vertices, problem.sources)) & ~marks(world, vertices, problem.sinks)
    trace = job.trace.as_json() if job.trace and world.is_root else None
    return Cut(side, job.run | {"partition": name}, job.tables(), flow, trace)
