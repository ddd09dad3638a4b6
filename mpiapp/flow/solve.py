"""The exact minimum cut of a `FlowProblem`: measure it, make a plan, and follow that.

Every method finds the minimum cut with the smallest sink side. The one with the smallest source side is that
of the reversed problem. docs/cuts.md describes the methods.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from mpiapp.bsp import World
from mpiapp.budget import refuse_unless_fits
from mpiapp.control import Control, State
from mpiapp.errors import InputError
from mpiapp.flow.common.instance import Instance, laid_out, layout_of, prepare, remainder
from mpiapp.flow.common.sides import SOURCE, Sides, as_sides
from mpiapp.flow.common.supersteps import Context
from mpiapp.flow.flows.order import from_saved, to_saved
from mpiapp.flow.flows.recovery import recover_flows
from mpiapp.flow.nested.balls import Chains
from mpiapp.flow.nested.regions import RegionTree
from mpiapp.flow.nested.surroundings import Surroundings
from mpiapp.flow.plan import MOST_ARCS, UNFIT, VERTEX_BYTES, WIDE_BYTES, Plan, make_plan, obvious_plan
from mpiapp.flow.problem import BACKWARD, FORWARD, Arcs, Cut, FlowProblem, FlowSettings
from mpiapp.flow.sharded.shard import Shard, solve_sharded
from mpiapp.flow.statistics import measure
from mpiapp.shards.partition import Partition
from mpiapp.shards.transfer import marks, own_vertices, respread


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
    saved = control.resume(settings.stage)
    # Merge the sources into one vertex and the sinks into another, and reverse the arcs for `near-source`.
    direction = BACKWARD if settings.cut == "near-source" else FORWARD
    sides = _first_sides(world, problem, settings, saved)
    instance = original = prepare(world, problem, sides.partition, direction)
    if saved is not None:
        if flows and sides.layout is not None:
            original = laid_out(world, original, sides.layout)
        instance = remainder(saved.values["vertices"], Arcs(**saved.tables["arcs"]))
    arcs = world.total(len(instance.arcs.tails))
    context = Context(settings, control, sides, arcs, saved is not None)

    def plan_for(instance: Instance, starts: np.ndarray, earlier: Plan | None = None) -> Plan:
        held = world.budget.held(WIDE_BYTES * arcs + VERTEX_BYTES * instance.vertices)
        if not held and (obvious := obvious_plan(world.size, instance.vertices, arcs, settings)):
            return obvious
        # Arrays that share their memory count once.
        columns = problem.tails, problem.heads, *original.arcs, *instance.arcs
        held = max(held, sum({column.ctypes.data: column.nbytes for column in columns}.values()))
        statistics = measure(world, instance, starts, held, settings.memory_limit)
        return make_plan(
            replace(statistics, is_resumed=saved is not None, wants_flows=flows), settings, earlier
        )

    plan, planned_for = plan_for(instance, instance.even_runs(world)), instance
    if (
        saved is None
        and plan.surroundings
        and (rest := Surroundings(context, instance, plan.surroundings).solve())
    ):
        context.record.plans.append(
            Plan("surroundings", "the terminals have few arcs, and short paths join them")
        )
        instance = rest
    elif saved is None and settings.partition == "auto":
        instance = original = _renumbered(context, plan, problem, original, direction)
    if not instance.vertices:
        return _cut(problem, context, direction, None)
    if instance is not planned_for:
        plan = plan_for(instance, instance.even_runs(world))
    flow = _follow(context, plan, instance, plan_for, original if flows else None)
    return _cut(problem, context, direction, flow)


def _first_sides(world: World, problem: FlowProblem, settings: FlowSettings, saved: State | None) -> Sides:
    """Nothing decided, or else what a checkpoint holds."""
    vertices = int(problem.vertices)
    count = len(own_vertices(world, vertices))
    if saved is None:
        name = "block" if settings.partition == "auto" else settings.partition
        return Sides(world, Partition(name, vertices, world.size), np.zeros(count, np.uint8))
    stored = {name: respread(world, column, count) for name, column in saved.tables["vertices"].items()}
    partition = Partition(saved.values["partition"], vertices, saved.values["ranks"])
    # Checkpoints call a vertex's side its verdict.
    return Sides(world, partition, stored["verdict"], stored.get("layout"))


def _renumbered(
    context: Context, plan: Plan, problem: FlowProblem, instance: Instance, direction: int
) -> Instance:
    """Runs of vertices become regions and shards, so their numbers should follow the graph's shape."""
    world = context.world
    if plan.wants_layout and (layout := layout_of(world, instance)) is not None:
        context.sides = replace(context.sides, layout=layout)
        return laid_out(world, instance, layout)
    if plan.wants_hash:
        context.sides = replace(context.sides, partition=Partition("even", instance.vertices, world.size))
        return prepare(world, problem, context.sides.partition, direction)
    return instance


def _follow(
    context: Context,
    plan: Plan,
    instance: Instance,
    plan_for: Callable[[Instance, np.ndarray, Plan], Plan],
    flows_on: Instance | None,
) -> np.ndarray | None:
    """Each level of the tree decides some vertices, and leaves a smaller problem on the others."""
    tree, first, sides = RegionTree(context, instance), instance, context.sides
    while plan.kind == "tree":
        _begin(context, plan)
        instance = tree.solve_level(instance, plan.passes)
        if not instance.vertices:
            return None
        plan = plan_for(instance, tree.starts, plan)
    if plan.restarts:
        instance, context.sides = first, sides
    if plan.kind != "shards":
        tree.close()
    return _decide_the_rest(context, plan, instance, flows_on)


def _decide_the_rest(
    context: Context, plan: Plan, instance: Instance, flows_on: Instance | None
) -> np.ndarray | None:
    """The last step. Returns the flow on this rank's arcs of `flows_on`, if that is given."""
    _begin(context, plan)
    if plan.kind == "shards":
        shard = solve_sharded(context, instance, plan.starts_inside)
        side = as_sides(shard.source_side())
    else:  # a single solve, and a race, are chains without balls
        side, winner, graph = Chains(context, instance, plan.places).solve()
        side = side if context.world.rank == winner else side[:0]
        if flows_on:  # flows are recovered from the winner's graph, as if it were the only shard
            shard = Shard.on_one_rank(context, instance, winner, graph)
    flow = recover_flows(shard, flows_on, side == SOURCE) if flows_on else None
    context.sides = context.sides.after(side)
    return flow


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
    run = context.record.values() | {"partition": sides.partition.name if sides.layout is None else "layout"}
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
