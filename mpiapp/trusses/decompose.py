"""Truss numbers, by removing the edges of least support, again and again.

This is the method of Wang and Cheng, "Truss decomposition in massive networks" (2012). The graph is peeled
where it lies, spread over the ranks, until what is left fits a faster way. Most graphs do from the start.
"""

from mpiapp.control import Control
from mpiapp.trusses.edges import EdgeTable
from mpiapp.trusses.spread import SpreadPeel
from mpiapp.trusses.state import STAGE, Removals
from mpiapp.trusses.stored import may_fit, peel_stored


def decompose(edges: EdgeTable, control: Control) -> tuple[Removals, str]:
    """Remove every edge. Also returns the ways that this took, for the run's record. Collective."""
    # A shared peel of stored triangles leaves edges only if its supersteps were thin.
    removals, ways, was_thin = Removals(edges, control), [], False
    while live := removals.live_edges():
        if may_fit(removals, live) and peel_stored(removals, alone=was_thin):
            was_thin = True
            ways.append("stored triangles")
        else:
            SpreadPeel(removals).run()
            ways.append("spread")
    removals.counted(0)
    control.complete(STAGE, removals.snapshot)
    return removals, ", then ".join(dict.fromkeys(ways)) or "no edges"
