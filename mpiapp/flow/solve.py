"""The exact minimum cut of a `FlowProblem`: measure it, make a plan, and follow that.

Every method finds the minimum cut with the smallest sink side. The one with the smallest source side is that
of the reversed problem. docs/cuts.md describes the methods.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from mpiapp.bsp import World
from mpiapp.control import Control, State
from mpiapp.errors import InputError
from mpiapp.flow.common.instance import Instance, prepare
from mpiapp.flow.common.sides import SOURCE, as_sides
from mpiapp.flow.common.supersteps import Context
from mpiapp.flow.flows.order import from_saved, to_saved
from mpiapp.flow.flows.recovery import recover_flows
from mpiapp.flow.nested.balls import Chains
from mpiapp.flow.nested.regions import Tree
from mpiapp.flow.plan import MOST_ARCS, UNFIT, Plan, make_plan
from mpiapp.flow.problem import BACKWARD, FORWARD, Cut, FlowProblem, FlowSettings
from mpiapp.flow.sharded.shard import Shard, solve_sharded
from mpiapp.flow.statistics import measure
from mpiapp.shards.blocks import marks, own_vertices
from mpiapp.shards.memory import refuse_unless_fits
from mpiapp.shards.partition import Partition
from mpiapp.shards.transfer import respread


def solve(
    world: World, problem: FlowProblem, settings: FlowSettings, control: Control, *, flows: bool = False
) -> Cut:
    """The minimum cut that `settings.cut` names and, with `flows`, a maximum flow. Collective.

    A finished solve goes into the checkpoint, so that a run which stops later does not repeat it.
    """
    saved = control.resume(settings.solved_stage)
    if saved is None or (settings.trace and saved.values["trace"] is None):
        cut = _solve(world, problem, settings, control, flows)
        control.worked()
    else:
        cut = _restored(world, problem, saved)
    control.complete(settings.solved_stage, partial(_state, world, problem if flows else None, cut))
    return cut


def _solve(world: World, problem: FlowProblem, settings: FlowSettings, control: Control, flows: bool) -> Cut:
    control.phase("cutting", unit="supersteps")
    saved, vertices = control.resume(settings.stage), int(problem.vertices)
    name = "block" if settings.partition == "auto" else settings.partition
    name, ranks = (saved.values["partition"], saved.values["ranks"]) if saved else (name, world.size)
    partition = Partition(name, vertices, ranks)

    # Merge the sources into one vertex and the sinks into another, and reverse the arcs for `near-source`.
    direction = BACKWARD if settings.cut == "near-source" else FORWARD
    original = prepare(problem, partition, direction)
    context, instance = Context.start(world, settings, control, partition, original, saved)
    tree = Tree(context, instance)

    def plan_for(instance: Instance, earlier: Plan | None) -> Plan:
        lists = {
            c.ctypes.data: c.nbytes for c in (problem.tails, problem.heads, *original.arcs, *instance.arcs)
        }
        statistics = measure(world, instance, tree.starts, sum(lists.values()), settings.memory_limit)
        return make_plan(
            replace(statistics, is_resumed=context.is_resumed, wants_flows=flows), settings, earlier
        )

    plan = plan_for(instance, None)
    if plan.wants_hash and settings.partition == "auto" and saved is None:
        return _solve(world, problem, replace(settings, partition="even"), control, flows)

    # Each level of the tree decides some vertices, and leaves a smaller problem on the others.
    before_tree = instance, context.sides
    while plan.kind == "tree":
        _begin(context, plan)
        instance = tree.solve_level(instance)
        if not instance.vertices:
            return _cut(problem, context, direction, None)
        plan = plan_for(instance, plan)
    if plan.restarts:
        instance, context.sides = before_tree

    # One last step decides all that is left.
    _begin(context, plan)
    if plan.kind == "shards":
        shard = solve_sharded(context, instance, plan.starts_inside)
        side = as_sides(shard.source_side())
    else:
        tree.close()
        chains = Chains(context, instance, plan.places)
        side, winner, graph = chains.solve()
        side = side if world.rank == winner else side[:0]
        if flows:  # they are recovered from the winner's graph, as if it were the only shard
            shard = Shard.on_one_rank(context, instance, winner, graph, chains.algorithm)
    flow = recover_flows(shard, original, side == SOURCE) if flows else None
    context.sides = context.sides.after(side)
    return _cut(problem, context, direction, flow)


def _begin(context: Context, plan: Plan) -> None:
    """Refuse a step that does not fit, and record one that does."""
    if plan.need == UNFIT:
        raise InputError(f"a rank can hold at most {MOST_ARCS:,} arcs of a flow network; use more ranks")
    refuse_unless_fits(plan.need, context.settings.memory_limit, plan.purpose)
    context.record.plans.append(plan)


def _cut(problem: FlowProblem, context: Context, direction: int, flow: np.ndarray | None) -> Cut:
    world, sides, vertices = context.world, context.sides, int(problem.vertices)
    source_side = sides.in_problem_order(sides.side) == SOURCE
    if direction == BACKWARD:
        source_side = ~source_side
    # The terminals had no arcs in any residual graph, so they are on whichever side ties go to.
    source_side |= marks(world, vertices, problem.sources)
    source_side &= ~marks(world, vertices, problem.sinks)
    run = context.record.values() | {"partition": sides.partition.name}
    trace = context.trace.as_json() if context.trace and world.is_root else None
    return Cut(source_side, run, context.record.tables(world), flow, trace)


def _state(world: World, problem: FlowProblem | None, cut: Cut) -> State:
    """Only a flow needs the problem, whose arcs can otherwise be freed."""
    tables = {"vertices": {"source_side": cut.source_side}}
    if problem is not None and cut.flows is not None:
        tables["arcs"] = {"flow": to_saved(world, problem, cut.flows)}
    return State({"run": cut.run, "trace": world.broadcast(cut.trace)}, tables)


def _restored(world: World, problem: FlowProblem, saved: State) -> Cut:
    count = len(own_vertices(world, problem.vertices))
    side = respread(world, saved.tables["vertices"]["source_side"], count)
    flow = from_saved(world, problem, saved.tables["arcs"]["flow"]) if "arcs" in saved.tables else None
    return Cut(side, saved.values["run"], {}, flow, saved.values["trace"] if world.is_root else None)
