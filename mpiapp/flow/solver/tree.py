"""One level of the subgraph tree: each rank decides what it can of a run of vertices, on its own.

With everything outside the run merged into the sink, the source side lies inside the true one. With the
outside merged into the source, so does the sink side. The second solve goes on from the flow of the first.
"""

from collections.abc import Iterator

import numpy as np

from mpiapp.bsp import Route
from mpiapp.flow.solver.instance import Instance, owners_of, remainder, to_owners
from mpiapp.flow.solver.job import Job
from mpiapp.flow.solver.ledger import OPEN, SINK, SOURCE, numbers
from mpiapp.flow.solver.local.build import build
from mpiapp.flow.solver.local.network import Arcs, join
from mpiapp.flow.solver.local.part import Balance, Part


class Region:
    """The vertices from `starts[rank]` up to `starts[rank + 1]`, which may be none."""

    def __init__(self, job: Job, instance: Instance, starts: np.ndarray) -> None:
        self.job, self.starts = job, starts
        self.window = window = instance.window(starts, job.world.rank)
        network, border = build(to_owners(job.world, instance, starts), window)
        self.part = Part(network)
        leaves = (window.low <= border.tails) & (border.tails < window.high)
        self.leaving, self.entering = border.take(leaves), border.take(~leaves)
        self.verdict = np.zeros(window.high - window.low, np.uint8)

    def _capacity(self, arcs: Arcs) -> np.ndarray:
        totals = np.zeros(len(self.verdict), np.int64)
        np.add.at(totals, arcs.tails - np.uint32(self.window.low), arcs.capacities)
        return totals

    def decide(self, kernel: str, flipped: bool) -> Iterator[None]:
        part, step = self.part, self.job.step(self.part.network)
        part.face(flipped)
        outward, inward = self.leaving, self.entering.reversed()
        outward, inward, near, far = (
            (inward, outward, SINK, SOURCE) if flipped else (outward, inward, SOURCE, SINK)
        )
        part.lend(-self._capacity(outward))
        yield from part.drain(kernel, step, (yield from part.unreached(step)) if self.job.resumed else None)
        settled = (yield from part.source_side(step)) != flipped
        self.verdict = settled * np.uint8(near)
        if len(inward.tails) or len(outward.tails):
            part.lend(self._capacity(inward))
            yield from part.drain(kernel, step, settled)
            settled = (yield from part.source_side(step)) != flipped
        self.verdict += ~settled * np.uint8(far)

    def remainder(self) -> tuple[np.ndarray, Instance]:
        world = self.job.world
        counts = world.allgather(int(np.count_nonzero(self.verdict == OPEN)))
        total = sum(counts)
        number = numbers(self.verdict, sum(counts[: world.rank]), total)
        tails = number[self.leaving.tails - np.uint32(self.window.low)]
        route = Route(world, owners_of(self.starts, self.leaving.heads))
        heads = route.reply(number[route.send(self.leaving.heads) - np.uint32(self.window.low)])
        useful = (tails != total + 1) & (heads != total) & (np.minimum(tails, heads) < total)
        border = Arcs(tails, heads, self.leaving.capacities).take(useful)
        return self.verdict, remainder(
            total, join([self.part.residual_arcs(number, total, total + 1), border])
        )

    def picture(self) -> tuple[np.ndarray, np.ndarray]:
        return self.part.label, self.part.network.excess


def solve_level(job: Job, instance: Instance, starts: np.ndarray) -> tuple[np.ndarray, Instance]:
    """The verdict on this rank's run, and the problem that all the runs leave. Collective."""
    region = Region(job, instance, starts)
    balance = Balance.total(job.world.allgather(region.part.balance()))
    kernel = balance.choose(job.settings.kernel)
    job.run.setdefault("kernel", kernel)
    job.show(region)
    job.control.worked()
    job.finish(region, region.decide(kernel, balance.favours_reverse))
    return region.remainder()
