"""The kernels behind the methods of `ResidualGraph`."""

import numpy as np

from mpiapp.flow.problem import Arcs
from mpiapp.flow.residual.arrays import NONE, ResidualArrays
from mpiapp.jit import i64, kernel, prefetch, u32, u64

#: Binary searches that go in step, so that their cache misses overlap.
_BATCH = 64


@kernel
def turn_round(graph: ResidualArrays) -> None:
    """Turn every arc round, and every excess into a deficit."""
    _, arcs, excess = graph
    for a in range(len(arcs)):
        arc = arcs[a]
        arc.residual, arc.reverse = arc.reverse, arc.residual
    for v in range(len(excess)):
        excess[v] = -excess[v]


@kernel
def weigh(graph: ResidualArrays) -> tuple[int, int, int, int, int]:
    """The fields of `Balance`, from `excesses` to `non_unit_arcs`."""
    first, arcs, excess = graph
    excesses = deficits = supply = demand = non_unit_arcs = 0
    for v in range(len(excess)):
        if excess[v] != 0:
            room = 0
            for a in range(first[v], first[v + 1]):
                room += arcs[a].residual if excess[v] > 0 else arcs[a].reverse
                non_unit_arcs += (arcs[a].residual | arcs[a].reverse) > 1
            supply += min(room, max(excess[v], 0))
            demand += min(room, max(-excess[v], 0))
            excesses, deficits = excesses + (excess[v] > 0), deficits + (excess[v] < 0)
    return excesses, deficits, supply, demand, non_unit_arcs


@kernel
def _search_lists(
    graph: ResidualArrays, tails: np.ndarray, heads: np.ndarray, found: np.ndarray, spans: np.ndarray
) -> None:
    """Look for the lower end of each pair among the neighbours of the higher, where it is in order."""
    first, arcs, excess = graph
    for start in range(0, len(tails), _BATCH):
        end, longest = min(start + _BATCH, len(tails)), 0
        for i in range(u64(start), u64(end)):
            higher = max(tails[i], heads[i])
            found[i] = spans[i] = 0
            if higher < len(excess):
                found[i], spans[i] = first[higher], first[higher + 1] - first[higher]
            longest = max(longest, i64(spans[i]))
        while longest > 1:
            longest -= longest >> 1
            for i in range(u64(start), u64(end)):
                half = spans[i] >> 1
                if half:
                    found[i] += half * (arcs[u32(found[i] + half)].head <= min(tails[i], heads[i]))
                    spans[i] -= half
                    prefetch(arcs, found[i] + (spans[i] >> 1))
        for i in range(u64(start), u64(end)):
            if spans[i] == 0 or arcs[found[i]].head != min(tails[i], heads[i]):
                found[i] = NONE
            elif tails[i] < heads[i]:
                found[i] = arcs[found[i]].mate


def find_arcs(graph: ResidualArrays, tails: np.ndarray, heads: np.ndarray) -> np.ndarray:
    """The arc from each tail to its head, or NONE."""
    found, spans = np.empty((2, len(tails)), np.uint32)
    _search_lists(
        graph, tails.astype(np.uint32, copy=False), heads.astype(np.uint32, copy=False), found, spans
    )
    return found


@kernel
def list_arcs(
    graph: ResidualArrays, excess: np.ndarray, number: np.ndarray, source: int, sink: int, listed: Arcs
) -> int:
    """List the residual arcs under new numbers. An arc with a vertex that joins a terminal becomes excess."""
    first, arcs, _ = graph
    tails, heads, capacities = listed
    count = 0
    for v in range(len(excess)):
        if number[v] == source or number[v] == sink:
            continue
        net = excess[v]
        for a in range(first[v], first[v + 1]):
            arc = arcs[a]
            head = number[arc.head]
            if head == source:
                net += arc.reverse
            elif head == sink:
                net -= arc.residual
            elif arc.residual > 0:
                tails[count], heads[count], capacities[count] = number[v], head, arc.residual
                count += 1
        if net != 0:
            tails[count], heads[count] = (source, number[v]) if net > 0 else (number[v], sink)
            capacities[count] = abs(net)
            count += 1
    return count
