"""A network that is built once, and asked for cut after cut."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Unpack

import numpy as np

from mpiapp.api import flows
from mpiapp.api.job import Job
from mpiapp.api.keywords import for_python
from mpiapp.api.options import PathLike, require_choice
from mpiapp.api.signatures import LoadKeywords, RunKeywords
from mpiapp.api.terminals import Terminals, as_ids, given_ids, one_id, spelled
from mpiapp.edges.columns.text import RowError
from mpiapp.edges.columns.weights import to_weights
from mpiapp.errors import InputError
from mpiapp.flow.problem import FlowSettings
from mpiapp.flow.questions.changing import ChangingNetwork
from mpiapp.results.result import Result
from mpiapp.shards.fingerprint import arc_fingerprint
from mpiapp.shards.graph import Graph


class _CutKeywords(RunKeywords, total=False):
    flows: Annotated[bool, "also give a maximum flow on each arc"]
    paths: Annotated[bool, "also give a maximum flow as paths"]
    critical: Annotated[bool, "also list the arcs in some minimum cut, and in every one"]
    vertex_cut: Annotated[bool, "remove vertices, not arcs"]
    method: Annotated[str | None, "auto, nested or sharded"]
    kernel: Annotated[str | None, "the local solver"]
    trace: Annotated[PathLike | None, "a file for snapshots of labels and excess"]


_BEYOND_THE_CUT = _CutKeywords.__annotations__.keys() - RunKeywords.__annotations__.keys()


class FlowNetwork:
    """A graph whose cuts each go on from the flow of the one before. Every method is collective.

    `graph` is a Graph, which is never changed, or anything that `read` takes, followed by input options.
    """

    @for_python
    def __init__(
        self, graph: Any, *, undirected: bool = False, unit: bool = False, **options: Unpack[LoadKeywords]
    ) -> None:
        self._undirected, self._unit, self._is_changed = bool(undirected), bool(unit), False
        with Job(graph, options | {"checkpoint": None}) as job:
            self._graph = job.load_for_cuts(weights=not unit)
            self._network = ChangingNetwork(self._graph, self._undirected, self._unit, job.memory_limit)
        self._options: dict[str, Any] = {"partition": job.options.partition, "memory_limit": job.memory_limit}

    @property
    def graph(self) -> Graph:
        """The arcs with their present capacities, for `verify` and for any other function."""
        if self._is_changed:
            return self._network.snapshot()()
        graph = self._graph.without_weights() if self._unit else self._graph
        blocks = [replace(block, undirected=self._undirected or block.undirected) for block in graph.blocks]
        return replace(graph, blocks=blocks)

    @for_python
    def mincut(
        self,
        sources: Terminals = None,
        sinks: Terminals = None,
        *,
        cut: str = "near-sink",
        output: PathLike | None = None,
        **options: Unpack[_CutKeywords],
    ) -> Result:
        """What `mpiapp.mincut` would give for the present capacities, with any of its options.

        Those that need more than the cut, such as `paths`, take a fresh solve.
        """
        # Until it is changed, the network is the graph that was given, and results verify against that.
        undirected, unit = (flag and not self._is_changed for flag in (self._undirected, self._unit))
        given: dict[str, Any] = {**self._options, **options}
        beyond = {name: given.pop(name) for name in _BEYOND_THE_CUT & given.keys()}
        if any(value not in (None, False, "auto") for value in beyond.values()):
            given |= {"cut": cut, "output": output, "undirected": undirected, "unit": unit}
            return flows.mincut(self.graph, sources, sinks, **given, **beyond)
        require_choice("cut", cut, ("near-sink", "near-source"))
        with Job(graph := self._graph, given, output) as job:
            job.undirected = undirected
            job.protect(graph.files, graph.reading.folders)
            starts, ends = given_ids(graph, sources, "source"), given_ids(graph, sinks, "sink")
            present = self._network.snapshot() if self._is_changed else lambda: graph
            job.identify(
                "mincut",
                graph,
                lambda: arc_fingerprint(present(), weighted=not unit, undirected=undirected),
                sources=partial(spelled, starts),
                sinks=partial(spelled, ends),
                cut=cut,
                flows=False,
                undirected=undirected,
                unit=unit,
            )
            settings = FlowSettings(job.memory_limit, cut=cut, partition=job.options.partition)
            with job.clock("solve"):
                answer = self._network.minimum_cut(starts, ends, settings, job.control)
            return job.result(answer)

    @for_python
    def set_capacities(self, tails: Any, heads: Any, capacities: Any) -> None:
        """Set the total capacity from each tail to its head. Each argument is one value, or a value a row.

        Every rank passes the same. An undirected record is two arcs, and each changes on its own.
        """
        ends = [(one_id(self._graph, ids, end), ids) for ids, end in ((tails, "tail"), (heads, "head"))]
        ends = [(one, None if one else as_ids(ids)) for one, ids in ends]
        rows = next((len(ids) for one, ids in ends if not one), 1)
        tails, heads = (as_ids(one * rows) if one else ids for one, ids in ends)
        given = np.full(rows, capacities) if np.ndim(capacities) == 0 else np.asarray(capacities)
        if not (len(tails),) == (len(heads),) == given.shape:
            lengths = f"{len(tails):,}, {len(heads):,} and {given.size:,}"
            raise InputError(f"the tails, the heads and the capacities differ in length: {lengths}")
        if given.dtype.kind == "f" and isinstance(capacities, list | tuple) and (given >= 2**53).any():
            given = np.array(list(map(str, capacities)), object)  # NumPy would round integers beside floats.
        try:
            amounts = to_weights(given)
        except RowError as error:
            raise InputError(f"row {error.row}: {error.cause}") from None
        if len(amounts):
            self._network.set_capacities(tails, heads, amounts)
            self._is_changed = True

    def __repr__(self) -> str:
        return f"<mpiapp flow network of {self._graph.name}: {self._graph.vertices:,} vertices>"
