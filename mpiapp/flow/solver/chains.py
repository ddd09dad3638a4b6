"""Nested subgraphs of a graph that fits on one rank, solved at once on different ranks.

A sink subgraph is a ball grown from the sink, with the outside merged into the source; its sink side lies in
the true one. A source subgraph is the same on the reversed graph. Each chain ends in the whole graph.
"""

from collections import deque
from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from mpiapp.flow.solver.instance import Instance, remainder, share, to_first
from mpiapp.flow.solver.job import Job
from mpiapp.flow.solver.ledger import OPEN, SINK, SOURCE, numbers, sides
from mpiapp.flow.solver.local.build import Window, build
from mpiapp.flow.solver.local.network import NONE, empty_arcs
from mpiapp.flow.solver.local.part import Part
from mpiapp.flow.solver.local.search import search

#: More subgraphs would be too small to decide much.
MOST_RANKS = 8
#: A ball's share of its parent. Above a half, so that the two chains' balls can cover the graph.
SHRINK = 0.6
#: Contraction costs a parent its labels, so it waits until this share of its vertices is decided.
WORTH_CONTRACTING = 0.1

VERTICES, DECIDED, CONTRACTIONS = range(3)


class Place(NamedTuple):
    """A subgraph's place in its chain. A rank solves its subgraphs one at a time, the smallest first."""

    depth: int  # 0 for the whole graph
    contrary: bool  # whether it faces against the direction that the graph favours
    rank: int


def places(ranks: int, children: bool, always: bool) -> list[Place]:
    """A subgraph for each rank; without `children`, only whole graphs. `always` gives each chain a child."""
    count = min(ranks, MOST_RANKS if children else 2)
    shape = [(index // 2, index % 2 == 1) for index in range(count)]
    if children and always:
        shape += [link for link in ((1, False), (1, True)) if link not in shape]
    return [Place(depth, contrary, index % ranks) for index, (depth, contrary) in enumerate(shape)]


def _merged(part: Part, verdict: np.ndarray) -> Part:
    """A part on the open vertices, with the others merged into the terminals, and the flow kept."""
    size = int(np.count_nonzero(verdict == OPEN))
    arcs = [part.residual_arcs(numbers(verdict, 0, size), size, size + 1)]
    return Part(build(arcs, Window(0, size, size, size + 1))[0])


class Subgraph:
    def __init__(self, job: Job, whole: Part, depth: int, flipped: bool, kernel: str) -> None:
        self.job, self.depth, self.flipped, self.kernel = job, depth, flipped, kernel
        #: Which of the instance's vertices it holds.
        self.members = np.ones(whole.owned, np.bool_)
        #: What it proves about the instance's vertices, once its task has ended.
        self.findings = np.zeros(whole.owned, np.uint8)
        self.part, self._heard = whole, whole.owned
        if depth:
            self._grow_ball(whole)
        self.task = self._solve(job.resumed)

    def _grow_ball(self, whole: Part) -> None:
        distance = np.empty(whole.owned, np.uint32)
        for forward in range(1 + self.flipped):
            deque(search(whole.network, distance, NONE, bool(forward)), 0)
            if not forward:  # what cannot reach the sink may be in neither ball
                self.findings[distance == NONE] = SOURCE
        self.members[np.argsort(distance, kind="stable")[round(whole.owned * SHRINK**self.depth) :]] = False
        self.part = _merged(whole, ~self.members * np.uint8(SINK if self.flipped else SOURCE))

    def _solve(self, warm: bool) -> Generator[None, None, None]:
        part, step = self.part, self.job.step(self.part.network)
        part.face(self.flipped)
        yield from part.drain(self.kernel, step, (yield from part.unreached(step)) if warm else None)
        found = sides((yield from part.source_side(step)))
        if self.depth:
            found[found == (SINK if self.flipped else SOURCE)] = OPEN
        self.findings[self.members] |= found

    def contract(self, verdict: np.ndarray, undecided: int) -> bool:
        """Merge what others have decided into the equivalent source and sink, if that is worth while."""
        if undecided == self._heard:
            return False
        known, self._heard = verdict[self.members], undecided
        if np.count_nonzero(known) <= WORTH_CONTRACTING * len(known):
            return False
        self.part = _merged(self.part, known)
        self.members &= verdict == OPEN
        self.task = self._solve(warm=True)
        return True


class Chains:
    def __init__(self, job: Job, instance: Instance, layout: list[Place]) -> None:
        """Collective."""
        self.job, self.layout, self.vertices = job, layout, instance.vertices
        self._started = job.seconds()
        self.ranks = min(job.world.size, len(layout))
        #: This rank's unfinished subgraphs, by their index in the layout. Rank 0 has a whole graph.
        self.subgraphs: dict[int, Subgraph] = {}
        #: The equivalent source and sink, on each rank that has subgraphs.
        self.verdict = np.zeros(instance.vertices if job.world.rank < self.ranks else 0, np.uint8)
        self.tally = np.zeros((3, len(layout)), np.int64)
        blocks, kernel = to_first(job.world, instance, self.ranks), ""
        if job.world.rank < self.ranks:
            whole = Part(build(blocks, instance.whole())[0])
            balance = whole.balance()
            kernel = balance.choose(job.settings.kernel)
            for index, (depth, contrary, rank) in enumerate(layout):
                if rank == job.world.rank:
                    flipped = balance.favours_reverse != contrary
                    self.subgraphs[index] = Subgraph(job, whole, depth, flipped, kernel)
                    self.tally[VERTICES, index] = self.subgraphs[index].part.owned
        job.run.setdefault("kernel", job.world.broadcast(kernel))

    def solve(self) -> int:
        """Go on until every vertex is decided. Returns the rank that decided the last. Collective."""
        job = self.job
        undecided, last = self.vertices, 0
        job.show(self)
        while undecided:
            job.pause_if_asked(self)
            ended = np.zeros(len(self.layout), np.int64)
            if self.subgraphs:
                index = max(self.subgraphs)
                self.tally[CONTRACTIONS, index] += self.subgraphs[index].contract(self.verdict, undecided)
                # Slices grow with the time spent: the winner never waits long, and supersteps stay few.
                ended[index] = job.work(self.subgraphs[index].task, (job.seconds() - self._started) / 20)
                job.control.worked()
            for index in np.flatnonzero(job.end_superstep(self, ended)).tolist():
                if undecided:
                    undecided, last = undecided - self._announce(index), index
        for subgraph in self.subgraphs.values():
            subgraph.task.close()  # an unfinished task and its subgraph hold each other, and the network
        job.run["early_stop"] = self.layout[last].depth > 0
        self._record()
        return self.layout[last].rank

    def _announce(self, index: int) -> int:
        """Tell the others what a finished subgraph found. Returns how many vertices that decides."""
        world, found = self.job.world, self.verdict[:0]
        if index in self.subgraphs:
            found = self.subgraphs[index].findings
            self.tally[DECIDED, index] = np.count_nonzero(found) - np.count_nonzero(found & self.verdict)
            if self.layout[index].depth:
                del self.subgraphs[index]
        self.verdict |= np.concatenate([found, *share(world, found, self.ranks)])
        return world.broadcast(int(self.tally[DECIDED, index]), self.layout[index].rank)

    def _record(self) -> None:
        job, base = self.job, len(self.job.subgraphs)
        vertices, decided, contractions = job.world.reduce(self.tally).tolist()
        job.run["contractions"] += sum(contractions)
        indices = {place[:2]: index for index, place in enumerate(self.layout)}
        for index, (depth, contrary, rank) in enumerate(self.layout):
            parent = base + indices.get((depth - 1, contrary), 0) if depth else -1
            job.subgraphs.append([parent, rank, vertices[index], decided[index]])

    def remainder(self) -> tuple[np.ndarray, Instance]:
        total = self.job.world.broadcast(int(np.count_nonzero(self.verdict == OPEN)))
        if (whole := self.subgraphs.get(0)) is None:
            return self.verdict[:0], remainder(total, empty_arcs(0))
        number = numbers(self.verdict[whole.members], 0, total)
        return self.verdict, remainder(total, whole.part.residual_arcs(number, total, total + 1))

    def picture(self) -> tuple[np.ndarray, np.ndarray]:
        """Rank 0's present subgraph, amid what is decided."""
        verdict = self.verdict if self.job.world.is_root else self.verdict[:0]
        label = np.where(verdict == SOURCE, np.uint32(NONE), np.uint32(0))
        excess = np.zeros(len(verdict), np.int64)
        if self.job.world.is_root:
            shown = self.subgraphs[max(self.subgraphs)]
            label[shown.members], excess[shown.members] = shown.part.label, shown.part.network.excess
        return label, excess
