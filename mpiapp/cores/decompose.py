"""Core numbers, with or without weights, in a form that can be paused and resumed."""

import math
from dataclasses import astuple, dataclass

import numpy as np

from mpiapp.control import Control, State
from mpiapp.cores.kernels import UNORDERED
from mpiapp.cores.peel import Levels, Peeler
from mpiapp.cores.state import Peel, start_peel
from mpiapp.shards.adjacency import Adjacency
from mpiapp.shards.partition import Partition
from mpiapp.shards.transfer import to_owners

_STAGE = "cores"
#: The names under which a checkpoint stores the fields of `Levels`.
_STORED_LEVELS = ("step", "last", "current", "clock")
#: With weights, each pass narrows every vertex's core to one of at most 2^this parts of its range.
_PART_BITS = 7


@dataclass
class Cores:
    """A value for each of a shard's own vertices."""

    core: np.ndarray
    degree: np.ndarray
    #: Within a core number, the order of removal (see `Peel.rounds`).
    rounds: np.ndarray
    notes: dict[str, int]


def _finer(step: int) -> int:
    """The next pass's step, such that as few passes as may be share the narrowing evenly."""
    bits = (step - 1).bit_length()
    passes = math.ceil(bits / _PART_BITS)
    return -(-step // 2 ** math.ceil(bits / passes))


def decompose(
    shard: Adjacency,
    partition: Partition,
    control: Control,
    removal_order: int = UNORDERED,
    thresholds: np.ndarray | None = None,
) -> Cores:
    """Peel the shard. Given `thresholds`, only remove vertices below theirs: the others keep the core -1.

    Weights may give every vertex a level of its own, and each level costs a superstep. So levels first go in
    coarse steps, which sorts the vertices into bands. A band's cores depend only on the arcs inside it and on
    the weight from higher bands, so the next pass peels all bands at once, in finer steps.
    """
    world, degree = shard.world, shard.degrees()
    world.reserve(16 * shard.size * (thresholds is not None), "peeling")
    support, base, levels = degree, np.zeros(shard.size, np.int64), Levels()
    if thresholds is not None:
        # Raising each degree by what its threshold lacks of the highest gives all vertices one threshold.
        highest = world.maximum(thresholds.max(initial=0))
        support, levels = degree + highest - thresholds, Levels(last=highest - 1)
    if shard.weights is not None:
        levels.step = max(1, world.total(degree.sum()) // (8 * int(partition.starts[-1])))

    def snapshot(peel: Peel, levels: Levels) -> State:
        columns = {"remaining": peel.remaining[: shard.size], "core": peel.core, "stamp": peel.rounds}
        columns |= {"position": shard.positions} | ({} if shard.weights is None else {"base": base})
        return State(dict(zip(_STORED_LEVELS, astuple(levels), strict=True)), {"vertices": columns})

    def pause(peel: Peel, levels: Levels) -> None:
        control.pause(_STAGE, lambda: snapshot(peel, levels))

    peeler = Peeler(control, removal_order, pause)
    bands = shard
    if saved := control.resume(_STAGE):
        columns = to_owners(world, partition, saved.tables["vertices"])
        levels, base = Levels(*(saved.values[name] for name in _STORED_LEVELS)), columns.get("base", base)
        if shard.weights is not None:
            bands, from_below = shard.within(base)
            support = support - from_below
        peel = start_peel(bands, columns["remaining"], columns["core"], columns["stamp"])
    else:
        peel = start_peel(bands, support)

    while True:
        control.phase("peeling", int(partition.starts[-1]), "vertices")
        peeler.run(bands, peel, levels)
        if levels.step == 1:
            break
        world.reserve(16 * shard.size, "peeling")
        base = base + peel.core - (levels.step - 1)
        bands, from_below = bands.within(base)
        world.reserve(16 * shard.size, "peeling")
        support = support - from_below
        levels = Levels(step=_finer(levels.step))
        peel = start_peel(bands, support - base)

    if not saved:
        control.worked()
    control.complete(_STAGE, lambda: snapshot(peel, levels))
    return Cores(peel.core if shard.weights is None else base + peel.core, degree, peel.rounds, peeler.notes)
