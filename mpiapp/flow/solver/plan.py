"""Choosing among the methods, by the graph's structure and the memory limit, and running them."""

from itertools import pairwise

import numpy as np

from mpiapp.flow.solver.border import Ghosts
from mpiapp.flow.solver.chains import Chains, places
from mpiapp.flow.solver.flows import maximum_flow
from mpiapp.flow.solver.instance import Instance
from mpiapp.flow.solver.job import Job
from mpiapp.flow.solver.ledger import OPEN, SOURCE, sides
from mpiapp.flow.solver.local.build import build
from mpiapp.flow.solver.local.network import empty_arcs
from mpiapp.flow.solver.local.part import Part
from mpiapp.flow.solver.local.search import DENSE
from mpiapp.flow.solver.sharded import Shard, solve_sharded
from mpiapp.flow.solver.survey import Survey
from mpiapp.flow.solver.tree import solve_level
from mpiapp.shards.memory import refuse_unless_fits
from mpiapp.shards.partition import Partition


class Planner:
    """Every method is collective, and those that solve enter their verdict in the job's ledger."""

    def __init__(self, job: Job, instance: Instance, held: list[np.ndarray]) -> None:
        """`held` are the arrays that stay in memory throughout."""
        self.job, self.world, self._held = job, job.world, held
        self.method, self.limit = job.settings.method, job.settings.memory_limit
        self.instance, self.survey = instance, self._survey(instance)

    def would_hash(self) -> bool:
        """Whether the graph has to be sharded, and runs of vertices make poor shards."""
        if self.method != "sharded" and self.survey.fits_whole(self.limit):
            return False
        local, _, balanced = self.survey.structure(self._shards(self.instance))
        return not (local or balanced)

    def cut(self) -> None:
        instance, survey, shards = self.instance, self.survey, self._shards(self.instance)
        if self.method == "sharded":
            self._sharded_cut(instance, survey, "it was asked for")
            return
        local, separable, _ = survey.structure(shards)
        if not survey.fits_whole(self.limit):
            if self.method == "nested" or (local and survey.need(shards) <= self.limit):
                self._tree(instance, survey, "the graph does not fit on one rank")
            else:
                self._sharded_cut(instance, survey, "the graph does not fit on one rank")
        elif separable and self.world.size > 1:
            self._tree(instance, survey, "the shards have small borders and terminal arcs of their own")
        else:
            self._chains(instance, survey, "the graph fits on one rank")

    def flow(self, original: Instance) -> np.ndarray:
        """Contraction would lose the flow on decided arcs, so the graph stays whole or in shards."""
        instance, survey = self.instance, self.survey
        if (need := self.job.settings.afterwards) > self.limit:
            if self.method == "sharded" or not survey.fits_whole(need):
                need = max(need, survey.need(self._shards(instance), ghosts=True))
            refuse_unless_fits(need, self.limit, "a flow for every arc")
        if self.method == "sharded":
            shard, side = self._sharded(instance, survey, "it was asked for")
        elif not survey.fits_whole(self.limit):
            shard, side = self._sharded(instance, survey, "the graph does not fit on one rank")
        else:
            shard, side = self._race(instance, survey)
        flows = maximum_flow(shard, original, side)
        self.job.ledger = self.job.ledger.after(sides(side))
        return flows

    def _survey(self, instance: Instance) -> Survey:
        arrays = {array.ctypes.data: array.nbytes for array in (*self._held, *instance.arcs)}
        return Survey(self.world, instance, sum(arrays.values()))

    def _shards(self, instance: Instance) -> np.ndarray:
        return Partition("block", instance.vertices, self.world.size).starts

    def _choose(self, method: str, plan: str, reason: str) -> None:
        run = self.job.run
        run["plan"] = f"{run['plan']}, then {plan}" if "plan" in run else plan
        run["method"] = method
        run.setdefault("reason", reason)

    def _tree(self, instance: Instance, survey: Survey, reason: str) -> None:
        """Solve the shards, then ever larger unions of what they leave, until one rank can take the rest."""
        job, starts = self.job, self._shards(instance)
        children: dict[int, int] = {}
        if not survey.fits_whole(self.limit):
            refuse_unless_fits(survey.need(starts), self.limit, "a shard of this flow network")
        self._choose("nested", "tree", reason)
        fallback, leaf, span = (instance, survey, job.ledger), int(np.diff(starts).max()), 1
        while True:
            verdict, instance = solve_level(job, instance, starts)
            job.ledger = job.ledger.after(verdict)
            left = self.world.allgather(int(np.count_nonzero(verdict == OPEN)))
            children = self._record_level(starts, left, span, children)
            if not instance.vertices:
                return
            survey, span = self._survey(instance), 2 * span
            leaders = np.minimum(-(-np.arange(self.world.size + 1) // span) * span, self.world.size)
            starts = np.concatenate([[0], np.cumsum(left)])[leaders]
            if (span >= self.world.size or instance.vertices <= leaf) and survey.fits_whole(self.limit):
                job.adopt(list(children.values()), len(job.subgraphs))
                self._chains(instance, survey, reason)
                return
            if (need := survey.need(starts)) > self.limit:
                break
        if self.method == "nested":
            refuse_unless_fits(need, self.limit, "what the subgraphs of --method nested leave undecided")
        if survey.need(self._shards(instance), ghosts=True) > self.limit:  # too little was decided to pay
            instance, survey, job.ledger = fallback
        self._sharded_cut(instance, survey, reason)

    def _record_level(
        self, starts: np.ndarray, left: list[int], span: int, children: dict[int, int]
    ) -> dict[int, int]:
        """Add a row for each subgraph of a level. Rows are given, and returned, by their rank."""
        rows, subgraphs = {}, self.job.subgraphs
        for rank, (low, high) in enumerate(pairwise(starts.tolist())):
            if high > low:
                rows[rank] = len(subgraphs)
                subgraphs.append([-1, rank, high - low, high - low - left[rank]])
                self.job.adopt([children[r] for r in range(rank, rank + span) if r in children], rows[rank])
        return rows

    def _chains(self, instance: Instance, survey: Survey, reason: str) -> None:
        self._choose("nested", "chains", reason)
        children = survey.fits_whole(self.limit, copies=4)
        # A checkpoint holds no flow of a ball, so a resumed run that began with one might never get past it.
        always = self.method == "nested" and not self.job.resumed
        layout = places(self._racers(instance, survey), children, always)
        chains = Chains(self.job, instance, layout)
        chains.solve()
        self.job.ledger = self.job.ledger.after(chains.verdict[: instance.vertices * self.world.is_root])

    def _racers(self, instance: Instance, survey: Survey) -> int:
        """A second copy of a dense graph costs more than the other direction can gain."""
        dense = survey.arcs > DENSE * instance.vertices
        return 1 if dense and self.method == "auto" else self.world.size

    def _race(self, instance: Instance, survey: Survey) -> tuple[Shard, np.ndarray]:
        """Solve the whole graph in both directions. The winner's is then the only shard that is not empty."""
        self._choose("nested", "chains", "the graph fits on one rank")
        chains = Chains(self.job, instance, places(self._racers(instance, survey), False, False))
        winner = chains.solve()
        starts = np.where(np.arange(self.world.size + 1) > winner, instance.vertices, 0)
        window = instance.window(starts, self.world.rank)
        part = (
            chains.subgraphs[winner].part
            if self.world.rank == winner
            else Part(build([empty_arcs(0)], window)[0])
        )
        shard = Shard(self.job, starts, part, Ghosts([], window, instance.vertices))
        return shard, chains.verdict[: part.owned] == SOURCE

    def _sharded_cut(self, instance: Instance, survey: Survey, reason: str) -> None:
        side = self._sharded(instance, survey, reason)[1]
        self.job.ledger = self.job.ledger.after(sides(side))

    def _sharded(self, instance: Instance, survey: Survey, reason: str) -> tuple[Shard, np.ndarray]:
        starts = self._shards(instance)
        refuse_unless_fits(survey.need(starts, ghosts=True), self.limit, "a shard of this flow network")
        start_inside = (
            survey.structure(starts).separable and "plan" not in self.job.run and not self.job.resumed
        )
        self._choose("sharded", "shards", reason)
        shard = solve_sharded(self.job, instance, starts, start_inside)
        return shard, shard.source_side()
