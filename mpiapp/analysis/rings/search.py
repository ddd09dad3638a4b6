"""The search for rings."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mpiapp.analysis.rings import judge
from mpiapp.analysis.rings.groups import LEAST_LINKS, Market, settle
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


def find_rings(market: Market, partition: Partition, control: Control) -> np.ndarray:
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
    while True:
        seeds = find_seeds(market, partition, may_link & (rings < 0), _STEP ** -(sweep + 0.5), inner)
        if seeds is None:
            return rings
        labels, figures, background, light = settle(market, seeds, rings < 0, inner)
        stands = judge.stands_out(market, figures, background)
        is_ring = stands & judge.has_an_edge(figures, light)
        numbers = np.append(np.where(is_ring, found + np.cumsum(is_ring) - 1, -1), -1).astype(np.int32)
        rings = np.maximum(rings, numbers[labels])
        sweep, found = sweep + 1, found + int(is_ring.sum())
        control.worked()
        control.complete(_STAGE, state)
