"""From statistics of a flow problem to the plan for solving it. Nothing here communicates or keeps state.

Every threshold of the solver is in this file, those by which `residual/schedule.py` chooses algorithms too.
Only a layout has its own, in `shards/layout.py`. Each comment gives the number's unit and what it rests on.
"Measured" is what `scripts/benchmark thresholds` finds when it moves that number alone; docs/performance.md
has the networks and the ratios. "Flat" is within that table's noise.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mpiapp.flow.problem import FlowSettings

# Which method suits a graph

#: Regions are local if at most this share of the inner arcs joins two of them.
#: Runs of a grid have a few hundredths, and two runs of hashed ids a half, so any value between serves.
LOCAL_SHARE = 1 / 8
#: A region decides most of its vertices only if this share of them, or more, has a terminal arc. With fewer,
#: most excess is far from a deficit, and labels had better start as distances.
#: Measured: both always and never splitting cost more.
TERMINAL_SHARE = 1 / 2
#: It also needs a mean inner arc of at most this many mean terminal arcs, or else terminal arcs with this
#: many times the capacity of the borders.
#: Measured: both are flat, since REGION_PASSES bounds what a wrong choice costs.
WEAK_LINKS, NARROW_BORDERS = 4, 12
#: Inner arcs of over this many mean terminal arcs never fill. A region's flow then runs its whole length, and
#: must be undone later: a ring of wide arcs took eight times as long by regions.
WIDE_LINKS = 100
#: Arcs to a vertex. Above this a graph is dense: searches go bottom-up, and a second copy costs more than a
#: race of the two directions can gain.
#: Measured: flat on the networks tried.
DENSE = 12
#: Up to this many it is as sparse as roads are, where pseudoflow's trees grow long and thin.
#: Measured: without the rule, roads take a little longer.
SPARSE = 3

#: Numbers follow the graph's shape if most arcs join two that differ by at most this share of the vertices.
#: With shuffled ids an eighth of the arcs are that near, and in a grid's own order all are.
NEAR_SHARE = 1 / 16
#: Arcs. A smaller graph stays in the cache in any order, and gets a layout only if it must be spread.
#: Measured: without a layout, larger meshes take longer.
LAYOUT_ARCS = 1 << 19

# Surroundings

#: They are searched in a graph of so many arcs or more, if at most this share of them are terminal arcs.
SURROUNDED_ARCS, SURROUNDED_SHARE = 1 << 17, 1 / 512
#: The share of the arcs at which the search gives up, since it builds its subgraph anew in each round.
KNOWN_SHARE = 1 / 8
#: It also gives up after so many rounds, or scans for the sink side. A scan costs a fortieth of a build.
MOST_ROUNDS, MOST_SCANS = 12, 8
#: And after so many rounds that found no flow and under so many times the arcs of the round before.
#: In a mesh that factor is below 3, and in a social graph 10 or more. A slow round of many arcs is no
#: accident, and counts once more for each SLOW_ARCS.
SLOW_ROUNDS, SLOW_GROWTH, SLOW_ARCS = 3, 4, 512
#: The larger frontier is expanded too, if it is within this factor of the smaller, plus so many vertices.
FRONTIER_RATIO, SMALL_FRONTIER = 4, 64

# Balls

#: Ranks that take a subgraph each. A ninth ball would hold 13% of the graph, and decide little.
MOST_BALL_RANKS = 8
#: A ball's share of its parent's vertices. It is above a half so that two opposite balls can cover a graph.
#: Measured on two ranks: about flat from 0.51 to 0.8.
BALL_SHARE = 0.6
#: The share of a subgraph's vertices that others must have decided before it contracts them and starts anew.
#: Measured: flat from 0.02 to 0.5.
CONTRACTION_SHARE = 0.1

# Supersteps. A unit of work is one arc scanned, and a pass is the work of scanning a whole graph.

#: Units of work between two looks at the clock: about a third of a millisecond.
#: Measured: flat from a sixteenth of it to sixteen times.
STEP = 1 << 16
#: Seconds that a rank may compute between two votes, which bounds the delay of a signal.
SLICE_SECONDS = 0.25
#: In a race that goes by counted work, a slice is this share of the work so far. The winner waits no longer.
RACE_SLICE_SHARE = 1 / 20
#: Up to this many arcs, a step is taken to last so many seconds, so that a small solve repeats exactly.
#: Larger ones go by the clock, since ranks that wait for each other's steps lose up to 40% of a race.
COUNTED_ARCS, STEP_SECONDS = 1 << 17, 0.0005
#: A shard does this share of a pass in a superstep, but at most so many steps.
#: Measured: an eighth of this share takes as long, in more supersteps.
SHARD_PASS_SHARE, MOST_SHARD_STEPS = 1, 256
#: Shards relabel globally after this many times the supersteps that the last relabelling took, and so many
#: more.
#: Measured: relabelling every four supersteps costs a little more; waiting longer is flat.
RELABEL_SUPERSTEPS = 2, 8
#: Or after a pass of work; but local shards after so many, since they take their turns in a search.
SHARD_RELABEL_PASSES = 4
#: Arcs that crossing a border adds to a distance, between local shards.
#: Measured: both none and a high one take longer.
BORDER_TOLL = 8
#: Labels among which shards look for a gap. Each costs 8 bytes in every superstep's reduction.
#: Measured: flat on the networks tried.
GAP_LABELS = 2048

# Algorithms

#: The algorithms that --kernel can name.
KERNELS = ("push-relabel", "pseudoflow", "fifo", "search-trees")
#: Passes of work between two global relabellings.
#: Measured: four times as many cost more; a quarter as many are flat.
FIFO_PASSES, PUSH_RELABEL_PASSES = 0.75, 2
#: Passes that an algorithm gets at its first attempt, before another takes over.
#: Not measured by the benchmark. The budgets double, which bounds the cost of a poor first choice.
FIRST_PASSES = {"pseudoflow": 14, "flat-pseudoflow": 48, "fifo": 40}
#: Passes for search trees to open with in a dense graph with few terminals, and the levels at which they give
#: up.
#: Measured: the passes are flat, since a cut near a terminal takes a single step.
SHALLOW_PASSES, SHALLOW_LEVELS = 1 / 8, 32
#: Sweeps from the leaves, in a graph with no more pairs of neighbours than vertices. A forest needs one and a
#: ring two. On a ring with chords, the flow that sweeps leave made the rest up to three times as slow.
SWEEPS = 2
#: Passes for the regions of a graph that one rank could solve as well.
#: Measured: two passes cost far more; no bound is flat where the regions are well chosen.
REGION_PASSES = 16
#: Terminals are few below this share of the vertices, and deficits are far from most excess below that one.
#: Measured for the first: never counting terminals as few takes far longer.
FEW_TERMINALS_SHARE, FEW_DEFICITS_SHARE = 1 / 16, 1 / 1024
#: Excess at fewer than so many vertices meets one wide bottleneck, which flat labels find soonest, if this
#: share of the arcs are thin: it would take so many of them to carry it. Otherwise a few paths will do.
#: Measured: SPREAD_EXCESS is about flat; counting every graph as thin costs more.
SPREAD_EXCESS, THIN_SHARE, THIN_ARCS = 16, 1 / 8, 1000
#: Arcs that excess travels into the tree that it joins. Without a bound, walking deep trees takes most time.
#: Measured: no bound takes far longer; a bound of 4 is flat.
MERGER_REACH = 32
#: With few terminals, a merger takes the widest of this many arcs.
#: Measured: taking the first arc costs more; 64 choices are flat.
MERGER_CHOICES = 8
#: A search of a dense graph goes bottom-up if its frontier's arcs are more than this share of the work that
#: is left. It asks at so many levels, by which a small world's frontier has passed its peak.
#: Measured: about flat for a whole cut, of which searches are a small part.
BOTTOM_UP_SHARE, BOTTOM_UP_LEVELS = 1 / 8, 6

# Memory, from the sizes of the arrays

#: Bytes for an arc in a list, for a vertex with an algorithm's state, and for a border arc's messages.
LISTED_BYTES, VERTEX_BYTES, BORDER_BYTES = 16, 64, 64
#: Bytes for an arc while a residual graph is built, with 32-bit and with 64-bit residual capacities.
NARROW_BYTES, WIDE_BYTES = 40, 60
#: Bytes for an arc while a layout is found: its ends renumbered, their cells, and the ways to their owners.
LAYOUT_BYTES = 40
#: Bytes for a vertex in a search of the surroundings: eight bitmaps, and its number and side on its owner.
SET_BYTES = 9
#: Arcs on one rank. Each has a 32-bit number in both directions, and a sample may miss a sixteenth.
MOST_ARCS = (1 << 31) - (1 << 27)
#: The need of a rank that would get more than MOST_ARCS, for which no memory is enough.
UNFIT = 1 << 63
#: Copies of the graph that a rank may need for a ball: its parent, itself, and both as lists of arcs.
BALL_COPIES = 4


_FITS = "the graph fits on one rank"


class Load(NamedTuple):
    """What each rank would get, if each took a run of the vertices. Arcs are estimated from a sample."""

    vertices: np.ndarray
    #: Arcs with both ends in the run, with one end in it, and between it and a terminal.
    inner: np.ndarray
    border: np.ndarray
    terminal: np.ndarray
    #: How many of those the other ranks hold now.
    arriving: np.ndarray


@dataclass(frozen=True)
class Statistics:
    vertices: int
    #: For each rank: the arcs that it holds, and all the bytes that it holds, which are at least its lists'.
    arcs: np.ndarray
    held: np.ndarray
    #: Whether residual capacities may need 64 bits.
    is_wide: bool
    #: For even runs of the vertices, and for the regions of the tree's next level.
    shards: Load
    regions: Load
    #: Of the even runs: whether none has far more than its share of the arcs, and total capacities.
    is_balanced: bool
    inner_capacity: float
    border_capacity: float
    terminal_capacity: float
    #: The share of the inner arcs whose ends have numbers within NEAR_SHARE of all the vertices.
    near: float = 1.0
    #: Whether the problem comes from a checkpoint, and whether a flow on every arc is wanted.
    is_resumed: bool = False
    wants_flows: bool = False


class Place(NamedTuple):
    """A subgraph's place in a chain of balls. A rank solves its subgraphs one at a time, smallest first."""

    #: 0 for the whole graph, 1 for a ball in it, and so on.
    depth: int
    #: Whether it faces against the direction that `choose_direction` favours.
    is_contrary: bool
    rank: int


@dataclass(frozen=True)
class Plan:
    """One step of a solve. Only a level of the `tree` leaves a smaller problem, which gets the next plan."""

    #: single, race or chains, on a graph that fits one rank; else tree or shards.
    kind: str
    reason: str
    #: The bytes that the step needs on its fullest rank, and for what. Past the limit it is refused.
    need: int = 0
    purpose: str = "a shard of this flow network"
    #: For single, race and chains: the subgraphs.
    places: tuple[Place, ...] = ()
    #: For shards: whether each first moves the flow that crosses no border.
    starts_inside: bool = False
    #: Whether vertices should be dealt to the ranks by a hash, and not in runs.
    wants_hash: bool = False
    #: Whether the vertices should first be numbered by the graph's shape, if it turns out to have one.
    wants_layout: bool = False
    #: For the tree: its level from 1, the vertices of its largest leaf, and the plan for the whole problem
    #: in case a remainder does not fit. That plan has `restarts` set.
    level: int = 0
    leaf: int = 0
    #: For the tree: the work after which a region gives up, and leaves its flow to the next step.
    passes: float = math.inf
    fallback: "Plan | None" = None
    restarts: bool = False
    #: The most arcs in a search of the terminals' surroundings, which comes before all else; 0 for none.
    surroundings: int = 0


def obvious_plan(ranks: int, vertices: int, arcs: int, settings: FlowSettings) -> Plan | None:
    """What `make_plan` gives one rank for any problem that is small, and so need not be measured."""
    need = BALL_COPIES * (WIDE_BYTES * arcs + VERTEX_BYTES * vertices) + settings.bytes_reserved
    is_small = arcs < min(LAYOUT_ARCS, SURROUNDED_ARCS, MOST_ARCS) and need <= settings.memory_limit
    if ranks == 1 and is_small and settings.method == "auto":
        return Plan("single", _FITS, places=(Place(0, False, 0),))
    return None


def make_plan(statistics: Statistics, settings: FlowSettings, earlier: Plan | None = None) -> Plan:
    """`earlier` is the level of the tree that left this problem, if one did."""
    if earlier is not None:
        return _after_level(statistics, settings, earlier)
    plan = _first_step(statistics, settings)
    is_worth = plan.kind == "shards" or plan.need > 0 or statistics.arcs.sum() >= LAYOUT_ARCS
    limit, own = settings.memory_limit, statistics.shards.vertices
    has_room = (statistics.held + LAYOUT_BYTES * statistics.arcs + VERTEX_BYTES * own).max() <= limit
    # The renumbered ends stay in memory, which must not cost a plan that fits now.
    later = _first_step(
        replace(statistics, held=statistics.held + LISTED_BYTES // 2 * statistics.arcs), settings
    )
    has_room = has_room and (later.need <= limit or len(own) > 1)
    wants_layout = bool(statistics.near < 1 / 2 and is_worth and has_room)
    return replace(plan, wants_layout=wants_layout, surroundings=_surroundings(statistics, settings))


def _surroundings(statistics: Statistics, settings: FlowSettings) -> int:
    arcs = int(statistics.arcs.sum())
    is_pair = arcs >= SURROUNDED_ARCS and statistics.shards.terminal.sum() <= SURROUNDED_SHARE * arcs
    if not is_pair or settings.method != "auto" or settings.trace or statistics.wants_flows:
        return 0
    # Each arc may bring a vertex, and is listed as it comes, as it is joined to the others and as it is left.
    room = settings.memory_limit - statistics.held.max() - SET_BYTES * statistics.vertices
    return max(
        0, int(min(KNOWN_SHARE * arcs, MOST_ARCS, room / (WIDE_BYTES + VERTEX_BYTES + 4 * LISTED_BYTES)))
    )


def _first_step(statistics: Statistics, settings: FlowSettings) -> Plan:
    limit, method = settings.memory_limit, settings.method
    fits = _fits_one_rank(statistics, limit)
    reason = _FITS if fits else "the graph does not fit on one rank"
    shards = _shards(statistics, "it was asked for" if method == "sharded" else reason)
    need, leaf = 0 if fits else _need(statistics, statistics.regions), int(statistics.regions.vertices.max())
    tree = Plan(
        "tree", reason, need, level=1, leaf=leaf, fallback=replace(shards, starts_inside=False, restarts=True)
    )

    if statistics.wants_flows and (later := settings.bytes_reserved) > limit:
        plan = replace(shards, need=later, purpose="a flow for every arc")
        if method != "sharded" and _fits_one_rank(statistics, later):
            return plan
        plan = replace(plan, need=max(later, shards.need))
    elif method == "sharded" or (statistics.wants_flows and not fits):
        plan = shards
    elif not fits:
        has_terminals = statistics.shards.terminal.sum() >= FEW_TERMINALS_SHARE * statistics.vertices
        suits_tree = _is_local(statistics) and has_terminals and tree.need <= limit
        plan = tree if method == "nested" or suits_tree else shards
    elif _is_separable(statistics) and len(statistics.arcs) > 1 and not statistics.wants_flows:
        reason = "the shards have small borders and terminal arcs of their own"
        # What a region gives up may not fit beside the input, and only `auto` can then turn to shards.
        return replace(tree, reason=reason, passes=REGION_PASSES if method == "auto" else math.inf)
    else:
        return _on_one_rank(statistics, settings, reason)
    if plan.need > limit and method == "auto" and not fits:  # A refusal names the least limit that would do.
        plan = replace(plan, need=min(plan.need, max(_one_rank_need(statistics), settings.bytes_reserved)))
    # Flow crosses one border in a superstep, so runs are given up only if nothing speaks for them.
    return replace(plan, wants_hash=not (_is_local(statistics) or statistics.is_balanced))


def _after_level(statistics: Statistics, settings: FlowSettings, earlier: Plan) -> Plan:
    limit, is_root = settings.memory_limit, 2**earlier.level >= len(statistics.arcs)
    if (is_root or statistics.vertices <= earlier.leaf) and _fits_one_rank(statistics, limit):
        return _on_one_rank(statistics, settings, earlier.reason)
    need = _need(statistics, statistics.regions)
    if need <= limit or settings.method == "nested":
        purpose = "what the subgraphs of --method nested leave undecided"
        return replace(
            earlier,
            need=need,
            purpose=purpose,
            level=earlier.level + 1,
            passes=math.inf if is_root else earlier.passes,
        )
    shards = replace(_shards(statistics, earlier.reason), starts_inside=False)
    return shards if shards.need <= limit or earlier.fallback is None else earlier.fallback


def _shards(statistics: Statistics, reason: str) -> Plan:
    starts_inside = _is_separable(statistics) and not statistics.is_resumed
    return Plan(
        "shards", reason, _need(statistics, statistics.shards, ghosts=True), starts_inside=starts_inside
    )


def _on_one_rank(statistics: Statistics, settings: FlowSettings, reason: str) -> Plan:
    """Rank 0 solves the whole graph and rank 1 its reverse. Further ranks take ever smaller balls of each."""
    is_dense = statistics.arcs.sum() > DENSE * statistics.vertices
    ranks = 1 if is_dense and settings.method == "auto" else len(statistics.arcs)
    # Contraction would lose the flow on the arcs of decided vertices.
    has_balls = not statistics.wants_flows and _fits_one_rank(statistics, settings.memory_limit, BALL_COPIES)
    shape = [(i // 2, i % 2 == 1) for i in range(min(ranks, MOST_BALL_RANKS if has_balls else 2))]
    # A checkpoint holds no ball's flow, so a resumed solve that began with a ball might never get past it.
    if has_balls and settings.method == "nested" and not statistics.is_resumed:
        shape += [ball for ball in ((1, False), (1, True)) if ball not in shape]
    places = tuple(Place(depth, is_contrary, i % ranks) for i, (depth, is_contrary) in enumerate(shape))
    return Plan({1: "single", 2: "race"}.get(len(places), "chains"), reason, places=places)


def _is_local(statistics: Statistics) -> bool:
    crossing = statistics.shards.border.sum() / 2
    return crossing <= LOCAL_SHARE * (statistics.shards.inner.sum() + crossing)


def _is_separable(statistics: Statistics) -> bool:
    """Whether the regions' own terminal arcs outweigh their borders, so that each decides most of itself."""
    load = statistics.shards
    inner, terminal = load.inner.sum() + load.border.sum() / 2, load.terminal.sum()
    links, terminal_arcs = statistics.inner_capacity * terminal, statistics.terminal_capacity * inner
    has_narrow_borders = NARROW_BORDERS * statistics.border_capacity <= statistics.terminal_capacity
    has_terminals = terminal >= TERMINAL_SHARE * statistics.vertices
    has_weak_links = links <= (WIDE_LINKS if has_narrow_borders else WEAK_LINKS) * terminal_arcs
    return _is_local(statistics) and has_terminals and has_weak_links


def _arc_bytes(statistics: Statistics) -> int:
    return WIDE_BYTES if statistics.is_wide else NARROW_BYTES


def _one_rank_need(statistics: Statistics, copies: int = 1) -> int:
    arcs, ranks = int(statistics.arcs.sum()), len(statistics.arcs)
    # Terminal arcs become excess. Past two ranks, those that build take the others' arcs first.
    inner = arcs - int(statistics.shards.terminal.sum())
    listed = int((statistics.held + LISTED_BYTES * (arcs - statistics.arcs) * (ranks > 2)).max())
    graph = _arc_bytes(statistics) * inner + VERTEX_BYTES * statistics.vertices
    return listed + copies * graph if arcs <= MOST_ARCS else UNFIT


def _fits_one_rank(statistics: Statistics, limit: int, copies: int = 1) -> bool:
    return _one_rank_need(statistics, copies) <= limit


def _need(statistics: Statistics, load: Load, ghosts: bool = False) -> int:
    """The most bytes on any rank, if each builds the residual graph of its run, perhaps with its ghosts."""
    vertices, arcs, arriving = load.vertices, load.inner, load.arriving
    if ghosts:  # a shard takes a copy of all its arcs
        vertices = np.minimum(vertices + load.border, statistics.vertices)
        arcs, arriving = arcs + load.border, arcs + load.border + load.terminal
    # The arcs that arrive are sorted, and freed, before the residual graph is made.
    sorting = LISTED_BYTES * (arriving + arcs)
    solving = _arc_bytes(statistics) * arcs + VERTEX_BYTES * vertices
    need = statistics.held + np.maximum(sorting, solving) + BORDER_BYTES * load.border
    return int(need.max()) if arcs.max() <= MOST_ARCS else UNFIT
