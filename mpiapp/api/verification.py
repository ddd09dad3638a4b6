"""The job of proving one stored result: what its proof shares with those of all other kinds."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

from mpiapp.api.job import Job
from mpiapp.api.options import paths_of
from mpiapp.errors import InputError, VerificationError
from mpiapp.flow.problem import FlowSettings
from mpiapp.results.claims import read_answer
from mpiapp.results.listing import set_aside, take_listing, unused_options
from mpiapp.results.origin import misread
from mpiapp.results.stored import StoredResult
from mpiapp.shards.answer import Answer
from mpiapp.shards.checks import require_equal, require_nothing_else
from mpiapp.shards.graph import Graph


class Verification(Job):
    """A proof calls `load`, `identify` and `read_claims`, in that order."""

    def __init__(self, source: Any, options: dict[str, Any], stored: StoredResult) -> None:
        super().__init__(source, options, inputs=[stored.path])
        self.stored, self.undirected = stored, bool(stored.input.get("undirected"))
        #: What is being proven, so that a checkpoint of another result's proof is refused.
        self.claim = repr((stored.kind, sorted(stored.input.items()), sorted(stored.summary.items())))

    def __enter__(self) -> Self:
        super().__enter__()
        asked = self.stored.input
        self.expect(self.stored.kind, verify=True, weighted=asked.get("weighted"), flows=asked.get("flows"))
        return self

    def load(self, *, weights: bool, bipartite: bool = False, needed: str = "weight") -> Graph:
        """All that the input holds, whatever is needed: the solver may have left out too much."""
        try:
            return super().load(weights=True, bipartite=bipartite, needed=needed if weights else "none")
        except InputError as error:
            files = paths_of(self.source)
            if self.stored.is_old and self.world.on_root(lambda: all(map(os.path.exists, files))):
                raise InputError(misread(self.stored, f"refused: {error}")) from None
            raise

    @contextmanager
    def comparing_readings(self, graph: Graph) -> Iterator[None]:
        """For checks that fail if the run took the input to mean something else."""
        try:
            yield
        except VerificationError as error:
            if not self.stored.is_old:
                raise
            capacities = "; vertex capacities" * (graph.directory.capacities is not None)
            now = f"read as: {graph.reading.line(self.undirected)}{capacities}"
            raise VerificationError(f"{error}. {misread(self.stored, now)}") from None

    def read_claims(self, graph: Graph) -> Answer:
        """The stored answer, once it is known to be about this graph's vertices."""
        with self.comparing_readings(graph):
            if self.identity()["fingerprint"] != self.stored.input["fingerprint"]:
                raise VerificationError(
                    f"its fingerprint is not that of {graph.name}: it is of another graph"
                )
        self.control.phase("verifying")
        self.claimed = read_answer(self.world, self.stored, graph.vertices)
        require_equal(self.world, self.claimed, Answer({}, {"vertices": graph.directory.columns()}))
        return self.claimed

    def require_claimed(self, graph: Graph, proven: Answer) -> None:
        """The file has these values. Those that count the input's records wait for `account_for_the_rest`."""
        of_the_graph = Answer(dict(proven.summary), dict(proven.tables))
        take_listing(of_the_graph, graph)
        require_equal(self.world, self.claimed, of_the_graph, ids=graph.directory.ids)

    def flow_settings(self) -> FlowSettings:
        cut = self.stored.input.get("cut", "near-sink")
        return FlowSettings(self.memory_limit, cut=cut, partition=self.options.partition)

    def account_for_the_rest(self, graph: Graph, proven: Answer) -> list[str]:
        """Refuse whatever is claimed and not in `proven`. Returns what this input cannot show."""
        stored, claimed = self.stored, self.claimed
        left_out = graph.reading.left_out.items()
        proven.summary |= {name: n for name, n in left_out if name in claimed.summary or not stored.is_old}
        proven.tables["vertices"] = graph.directory.columns() | proven.tables["vertices"]
        listings = take_listing(claimed, graph), take_listing(proven, graph)
        require_nothing_else(claimed, proven)
        unproved = set_aside(*listings, stored, graph)
        with self.comparing_readings(graph):
            require_equal(self.world, *listings)
            require_nothing_else(*listings)
        return unproved + unused_options(stored, graph)
