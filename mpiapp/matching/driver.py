"""The heaviest matching for integer weights, found on rank 0 in slices between which a run can pause.

The Hungarian method goes first, since its searches are short on most graphs. Where many weights tie, each
search may cover the graph. So once it has cost about as much as an auction would, the auction starts afresh.
The Hungarian method then finishes from the auction's duals, and has only a few vertices to add.
"""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass

import numpy as np

from mpiapp.bsp import World
from mpiapp.control import Control, State
from mpiapp.matching.assignment import UNSEEN, VISIT, Assignment, Dijkstra, Offers, add_vertices
from mpiapp.matching.auction import SHRINK, VERTEX, round_duals, run_phase
from mpiapp.matching.pairs import FREE
from mpiapp.shards.grouping import counting_sort

#: The work, in edges scanned, between two chances to pause.
SLICE = 1 << 22
#: The share of an auction's expected cost that the Hungarian method may spend before it gives way.
HUNGARIAN_SHARE = 0.5
#: Within that budget it foresees the work that is left, from its latest pace, at least so often.
_LOOKS = 16
#: A pace, the work for a vertex, is steady if it is below so many times the mean.
_STEADY = 3
#: A phase of the auction costs about so many scans of each edge, and so many visits to each left vertex.
_SCANS_A_PHASE, _VISITS_A_PHASE = 8, 2
#: An auction takes about so many phases after epsilon has fallen to 1.
_PHASES_BELOW_ONE = 3
#: The duals are first rounded once epsilon is below this.
_FIRST_ROUNDING = 1 / 16
#: The auction ends once rounding frees at most so many vertices. Each costs a search, most often short.
FEW_FREED = 256

#: By vertex: `mate` and `dual`, as in `Assignment`. During the auction, `part` adds to the dual.
Columns = dict[str, np.ndarray]


def _from_both_sides(offers: Offers, vertices: int) -> Offers:
    """The left vertices' edges, followed by the same edges as the right vertices see them."""
    edges, left_count = len(offers.others), len(offers.first) - 1
    lefts = np.repeat(np.arange(left_count, dtype=np.uint32), np.diff(offers.first))
    first = np.zeros(vertices + 1, np.int64)
    others, weights = np.tile(offers.others, 2), np.tile(offers.weights, 2)
    counting_sort(offers.others, first[1:], lefts, others[edges:], offers.weights, weights[edges:])
    first += edges
    first[: left_count + 1] = offers.first
    return Offers(first, others, weights)


@dataclass
class _Progress:
    """How far rank 0 is. A checkpoint stores these fields, and may lack all but the first."""

    #: The Hungarian method has added so many vertices, and has done so much work for them.
    added: int = 0
    spent: int = 0
    #: The auction's epsilon: None before the auction, and 0 after it.
    epsilon: float | None = None


def _budget(offers: Offers, largest: int) -> float:
    """The work after which the Hungarian method gives way to the auction."""
    if largest > 1 << 62:  # The auction subtracts two duals from a weight, which could then overflow.
        return math.inf
    phase = _SCANS_A_PHASE * len(offers.others) + _VISITS_A_PHASE * VISIT * len(offers.first)
    return HUNGARIAN_SHARE * phase * (math.log(1 + largest, SHRINK) + _PHASES_BELOW_ONE)


def _solve(offers: Offers, columns: Columns, progress: _Progress) -> Iterator[bool]:
    """Fill in the columns `mate` and `dual`. At each yield, they and `progress` are enough to go on from."""
    vertices, lefts = len(columns["mate"]), len(offers.first) - 1
    if progress.epsilon is None:
        largest = int(offers.weights.max(initial=0))
        yield from _hungarian(offers, columns, progress, _budget(offers, largest))
        if progress.added == lefts:
            return
        progress.added, progress.epsilon = 0, 2.0 ** largest.bit_length() / SHRINK
        columns["mate"][:], columns["dual"][:] = FREE, 0
    offers = _from_both_sides(offers, vertices)
    if progress.epsilon:
        yield from _auction(offers, lefts, columns, progress)
    yield from _hungarian(offers, columns, progress, math.inf)


def _hungarian(offers: Offers, columns: Columns, progress: _Progress, budget: float) -> Iterator[bool]:
    """Add the vertices that `offers` lists. Past the `budget`, go on only while the end is in sight."""
    state, roots = Assignment(columns["mate"], columns["dual"]), len(offers.first) - 1
    search = Dijkstra(*np.full((len(Dijkstra._fields), len(state.mate)), UNSEEN, np.int64))
    work = math.ceil(min(SLICE, 1 + budget / _LOOKS))
    while (before := progress.added) < roots:
        progress.added, spent = add_vertices(offers, state, search, before, work)
        progress.spent += spent
        if progress.added == roots:
            return
        # A pace that is rising foretells too little work, so it is trusted less.
        pace = spent / (progress.added - before)
        allowed = budget if pace < _STEADY * progress.spent / progress.added else budget / _LOOKS
        if progress.spent > budget and pace * (roots - progress.added) > allowed:
            return
        yield True


def _auction(offers: Offers, lefts: int, columns: Columns, progress: _Progress) -> Iterator[bool]:
    """Run phases until rounding the duals frees few vertices. It frees a share of about epsilon."""
    vertices = np.zeros(len(columns["mate"]), VERTEX)
    # The columns become views of the auction's state, so that a checkpoint sees it.
    for name, field in (("mate", "mate"), ("dual", "base"), ("part", "part")):
        vertices[field] = columns.get(name, 0)
        columns[name] = vertices[field]
    while epsilon := progress.epsilon:
        yield from run_phase(offers, vertices, lefts, epsilon, SLICE)
        progress.epsilon = epsilon / SHRINK
        if epsilon < _FIRST_ROUNDING:
            state, freed = round_duals(offers, vertices, lefts)
            if freed <= FEW_FREED or epsilon * lefts < 1:
                progress.epsilon = 0
                columns |= state._asdict()
                del columns["part"]
        yield True


def assign(world: World, vertices: int, offers: Offers, stage: str, control: Control) -> Assignment:
    """The matching and its duals. Ranks other than 0 have no vertices, and only vote. Collective."""
    columns = {"mate": np.full(vertices, FREE, np.int64), "dual": np.zeros(vertices, np.int64)}
    progress = _Progress()
    if (saved := control.resume(stage)) is not None:
        columns = {name: world.gatherv(column) for name, column in saved.tables["vertices"].items()}
        progress = _Progress(**saved.values)

    def snapshot() -> State:
        """Only rank 0 knows the progress, which says whether there are parts to save."""
        table: Columns = {name: columns[name].astype(np.int64) for name in Assignment._fields}
        if (values := world.broadcast(asdict(progress)))["epsilon"]:
            table["part"] = columns.get("part", np.zeros(vertices)).copy()
        return State(values, {"vertices": table})

    left_count, busy = world.total(len(offers.first) - 1), True
    control.phase("matching", left_count, "vertices")
    slices = _solve(offers, columns, progress) if world.is_root else iter(())
    while busy:
        busy = next(slices, False)
        control.worked()
        votes = np.array([busy, progress.added, control.wants_pause()], np.int64)
        busy, added, pause = world.end_superstep(votes).tolist()
        control.advance(min(added, left_count))
        if pause and busy:
            control.pause(stage, snapshot)
    control.complete(stage, snapshot)
    return Assignment(columns["mate"], columns["dual"])
