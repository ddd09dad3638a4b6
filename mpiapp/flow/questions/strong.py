"""Strong components of arcs that any rank may hold. Each is named by one of its vertices. All is collective.

Rank 0 finds them by Tarjan's search. If the arcs do not fit there, the ranks first take out what leads to no
cycle, and then one component after another, by a search each way, for as long as those are large.
"""

import numpy as np

from mpiapp.bsp import World
from mpiapp.budget import refuse_unless_fits
from mpiapp.control import Control
from mpiapp.flow.questions.root import gather_ends
from mpiapp.jit import kernel
from mpiapp.shards import checks
from mpiapp.shards.grouping import group_rows
from mpiapp.shards.searches import leads_to_cycle, reached
from mpiapp.shards.transfer import arcs_from, marks, own_vertices, sums_at, values_at

#: On the rank that gathers them, beside what it holds.
_BYTES_AN_ARC, _BYTES_A_VERTEX = 28, 88
#: The ranks give up after so many components that each took out less than a tenth of the arcs.
_SMALL_COMPONENTS = 8


@kernel
def _tarjan(first: np.ndarray, heads: np.ndarray, component: np.ndarray, work: np.ndarray) -> None:
    """A vertex waits on the stack from its visit until it has a component. `low` is 0 before that visit."""
    low, place, current, path, stack = work[0], work[1], work[2], work[3], work[4]
    for root in range(len(component)):
        depth = top = 0
        path[0] = root
        while depth >= 0 and component[root] < 0:
            v = path[depth]
            if low[v] == 0:
                stack[top], top = v, top + 1
                low[v] = place[v] = top
                current[v] = first[v]
            arc = current[v]
            while arc < first[v + 1] and low[heads[arc]] != 0:
                if component[heads[arc]] < 0:
                    low[v] = min(low[v], low[heads[arc]])
                arc += 1
            if arc < first[v + 1]:
                current[v], depth = arc, depth + 1
                path[depth] = heads[arc]
                continue
            depth -= 1
            if low[v] == place[v]:
                while top >= place[v]:
                    top -= 1
                    component[stack[top]] = v


def strong_components(
    world: World, vertices: int, tails: np.ndarray, heads: np.ndarray, memory_limit: int, control: Control
) -> np.ndarray:
    """The component of each of this rank's vertices."""
    own = own_vertices(world, vertices)
    component, small = np.arange(own.start, own.stop), 0

    def need(arcs: int) -> int:
        """On the fullest rank, with what it holds, if rank 0 gathers so many arcs."""
        gathered = (_BYTES_AN_ARC * arcs + _BYTES_A_VERTEX * min(vertices, 2 * arcs)) * world.is_root
        return world.maximum(world.budget.held(gathered) + gathered)

    def within(members: np.ndarray) -> np.ndarray:
        rows = arcs_from(world, vertices, tails, heads, members, memory_limit, staying=True)
        world.reserve(16 * len(rows), "finding the critical arcs")
        return rows

    while need(before := world.total(len(tails))) > memory_limit and small < _SMALL_COMPONENTS:
        rows = within(
            leads_to_cycle(world, vertices, tails, heads, memory_limit, control)
            & leads_to_cycle(world, vertices, heads, tails, memory_limit, control)
        )
        tails, heads = tails[rows], heads[rows]
        # The tail of a random arc is likely to be in a large component.
        row = np.random.default_rng(small).integers(max(1, world.total(len(tails))))
        row -= world.exscan(len(tails))
        pivot = world.allgatherv(tails[max(0, row) : max(0, row + 1)])
        start = marks(world, vertices, pivot)
        after = reached(world, vertices, tails, heads, start, memory_limit, control)
        ahead = reached(world, vertices, heads, tails, start, memory_limit, control)
        component[after & ahead] = pivot
        rows = np.concatenate([within(part) for part in (after & ~ahead, ahead & ~after, ~(after | ahead))])
        tails, heads = tails[rows], heads[rows]
        small += 10 * world.total(len(tails)) > 9 * before
    refuse_unless_fits(need(before), memory_limit, "finding the critical arcs", spreads=False)

    named, tails, heads = gather_ends(world, vertices, tails, heads)
    first, rows = group_rows(tails, len(named))
    found = np.full(len(named), -1)
    _tarjan(first, heads[rows], found, np.zeros((5, len(named)), np.int64))
    return component + sums_at(world, vertices, named, named[found].astype(np.int64) - named)


def require_components(
    world: World,
    vertices: int,
    tails: np.ndarray,
    heads: np.ndarray,
    component: np.ndarray,
    memory_limit: int,
    control: Control,
) -> None:
    """Each vertex has paths to and from the one that names its component, and no cycle joins two such."""
    own = own_vertices(world, vertices)
    start, end = (values_at(world, vertices, component, ends).astype(np.uint32) for ends in (tails, heads))
    world.reserve(10 * len(tails) + 10 * len(own), "checking the critical arcs")
    inside, names = start == end, component == np.arange(own.start, own.stop)
    holds = reached(world, vertices, tails[inside], heads[inside], names, memory_limit, control)
    holds &= reached(world, vertices, heads[inside], tails[inside], names, memory_limit, control)
    holds &= ~leads_to_cycle(world, vertices, start[~inside], end[~inside], memory_limit, control)
    checks.require(world, holds.all(), "the strong components of the residual graph were not found")
