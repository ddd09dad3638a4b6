"""The search for rings.

Each sweep keeps only the edges that degrees make less likely than some chance, finds seeds among them, lets
those settle on the whole graph, and sets aside the groups that are rings. The next sweep takes a lesser
chance. So a ring that the honest centre hides in one sweep stands alone in a later one, and no honest vertex
is ever removed, which would tear a ring that overlaps it.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mpiapp.analysis.rings import judge
from mpiapp.analysis.rings.groups import LEAST_LINKS, Market, measure, settle
from mpiapp.analysis.rings.seeds import find_seeds
from mpiapp.control import Control, State
from mpiapp.shards.partition import Partition
from mpiapp.shards.transfer import to_owners

_STAGE = "rings"
#: Each sweep keeps edges that are so many times less likely than the last one's.
_STEP = 4


@dataclass
class _Sweep(Control):
    """A pause in the middle of a sweep saves what the sweeps before it found."""

    outer: Control
    state: Callable[[], State]

    def wants_pause(self) -> bool:
        return self.outer.wants_pause()

    def pause(self, stage: str, state: Callable[[], State] | None) -> None:
        self.outer.pause(_STAGE, self.state)


def find_rings(market: Market, partition: Partition, control: Control) -> tuple[np.ndarray, int]:
    """Each own vertex's ring, from 0, or -1; and the number of groups left out as ordinary. Collective."""
    lists, world = market.lists, market.lists.world
    world.reserve(16 * lists.size, "looking for rings")
    rings, sweep, found = np.full(lists.size, -1, np.int32), 0, 0
    if saved := control.resume(_STAGE):
        rings = to_owners(world, partition, saved.tables["vertices"])["ring"]
        sweep, found = saved.values["sweep"], saved.values["found"]

    def state() -> State:
        return State(
            {"sweep": sweep, "found": found}, {"vertices": {"position": lists.positions, "ring": rings}}
        )

    inner, may_link = _Sweep(control, state), np.diff(lists.offsets) >= LEAST_LINKS
    control.phase("looking for rings")
    in_vain = 0
    while True:
        chance = _STEP ** -(sweep + 0.5)
        seeds, arcs = find_seeds(market, partition, may_link & (rings < 0), chance, in_vain, inner)
        if not arcs:
            break
        if seeds is None:  # Where degrees are even, many sweeps keep the same edges, and would end alike.
            sweep += 1
            continue
        groups = settle(market, seeds, rings < 0, inner)
        is_ring = judge.are_rings(market, groups)
        rings = np.maximum(rings, _numbered(is_ring, found)[groups.labels])
        sweep, found = sweep + 1, found + int(is_ring.sum())
        in_vain = 0 if is_ring.any() else arcs
        control.worked()
        control.complete(_STAGE, state)
    ordinary = judge.are_ordinary(market, measure(market, rings, found)[0])
    return _numbered(~ordinary, 0)[rings], int(ordinary.sum())


def _numbered(chosen: np.ndarray, first: int) -> np.ndarray:
    """A new label for each chosen group, and -1 for the others. The last entry is for the label -1."""
    return np.append(np.where(chosen, first + np.cumsum(chosen) - 1, -1), -1).astype(np.int32)
