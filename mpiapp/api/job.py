"""One run of one command: its ranks, limits, clocks, input and outputs."""

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple, Self

from mpiapp.api.notes import logged_here
from mpiapp.api.options import PathLike, agreed_memory_limit, paths_of, plain, split_options
from mpiapp.api.pauses import Pauses
from mpiapp.api.rates import rates_of
from mpiapp.api.record import Traffic, describe_run
from mpiapp.bsp import connect
from mpiapp.bsp.machine import peak_memory
from mpiapp.budget import Budget
from mpiapp.disk.files import check_output, check_outside, same_file
from mpiapp.edges.chunks import EdgeStream
from mpiapp.edges.options import ReadOptions
from mpiapp.errors import InputError, UsageError
from mpiapp.results.origin import STORED_OPTIONS
from mpiapp.results.result import Result
from mpiapp.shards.answer import Answer
from mpiapp.shards.fingerprint import arc_fingerprint
from mpiapp.shards.graph import Graph
from mpiapp.shards.load import load_graph
from mpiapp.shards.replicas import once
from mpiapp.shards.subgraph import split_in_two


class Handover(NamedTuple):
    """A source that the caller of local ranks reads. `fetch` gives this rank's share of the graph."""

    fetch: Callable[[ReadOptions], Graph]


class Job:
    """`source` is a Graph, or anything that `read` takes. Every method is collective.

    `others` are further outputs, and `inputs` further files that no output may replace.
    The work goes in a `with` block, for which the memory limit holds and the checkpoint is locked.
    """

    #: Whether each record is taken in both directions, which the line on how the input was read must say.
    undirected = False

    def __init__(
        self,
        source: Any,
        options: Mapping[str, Any],
        output: PathLike | None = None,
        *others: PathLike | None,
        inputs: Sequence[str] = (),
    ) -> None:
        self.source, self.output = source, output
        #: Whether the graph is this job's own, to take apart as it likes.
        self.owns_graph = not isinstance(source, Graph)
        self.options, self.reading = split_options(options, {} if self.owns_graph else source.run_options)
        if self.reading and not self.owns_graph:
            raise UsageError(
                f"{next(iter(self.reading))!r} is an option of read(), and the graph is already read"
            )
        is_frame = not isinstance(self.reading.get("vertices", ""), str)
        self._vertex_frame = self.reading.pop("vertices") if is_frame else None
        self.world = world = connect(self.options.comm) if self.owns_graph else source.world
        if options.get("progress") is None and world.is_root:
            self.options.progress = logged_here()
        self._started = time.perf_counter()
        self.seconds = {"load": 0.0, "solve": 0.0, "write": 0.0}
        self.memory_limit = agreed_memory_limit(world, self.options.memory_limit)
        checkpoint = self.options.checkpoint or (None if output is None else f"{os.fspath(output)}.ckpt")
        self.outputs = [os.fspath(path) for path in (output, *others, checkpoint) if path is not None]
        #: The outputs that a folder's reader would take for parts: all but results and checkpoints.
        self.like_parts = [path for path in others if path is not None]
        if self.outputs:
            named = [*inputs, *paths_of(source), *filter(None, [self.reading.get("vertices")])]
            self.protect(["/dev/stdin" if path == "-" else path for path in named])
        self.control = Pauses(world, self.options, None if checkpoint is None else Path(checkpoint))
        self._traffic = Traffic(world)

    def __enter__(self) -> Self:
        self.world.budget = Budget(self.memory_limit, 0 if self.owns_graph else self.source.nbytes)
        return self

    def __exit__(self, *raised: object) -> None:
        """Graphs and results keep the world, but what their caller does next is no part of the job."""
        self.control.close()
        self.world.budget = Budget()

    def protect(self, inputs: Sequence[str], folders: Sequence[str] = ()) -> None:
        """Refuse outputs that cannot be written, or would replace inputs or each other, or join them."""

        def check() -> None:
            for path in self.outputs:
                check_output(path, inputs)
            for part in self.like_parts:
                check_outside(part, folders)
            if any(same_file(*pair) for pair in combinations(self.outputs, 2)):
                raise InputError(f"each output needs its own name: {', '.join(self.outputs)}")

        if self.outputs:
            self.world.on_root(check)

    @contextmanager
    def clock(self, phase: str) -> Iterator[None]:
        started = time.perf_counter()
        if phase == "solve":
            self._traffic.begin()
        yield
        if phase == "solve":
            self._traffic.end()
        self.seconds[phase] += self.world.float_maximum(time.perf_counter() - started)

    def expect(self, command: str, **options: object) -> None:
        """Say, before loading, what is to be done with the graph. Not collective."""
        self.world.budget.rates = rates_of(command, **options)

    def load(self, *, weights: bool, bipartite: bool = False, needed: str = "weight") -> Graph:
        """The graph, read now if it was not before. `needed` is as in `ReadOptions`, if weights are read."""
        if self.owns_graph:
            if self.reading.get("skip_incomplete"):
                self.reading.setdefault("needed", needed if weights else "none")
            reading: dict[str, Any] = self.reading | ({"bipartite": True} if bipartite else {})
            options = ReadOptions(**reading, weights=weights)
            graph = self.read(options)
            graph.read_options = {name: getattr(options, name) for name in self.reading}
            # The script may move to another folder before the path is used again.
            if options.vertices:
                graph.read_options["vertices"] = os.path.abspath(options.vertices)
            return graph
        self._take(self.source)
        self.seconds["load"] += self.source.load_seconds
        self._started -= self.source.load_seconds
        if bipartite and self.source.directory.left_count is None:
            graph = self.load_stream(lambda: split_in_two(self.source))
            graph.read_options, graph.weight_fault = self.source.read_options, self.source.weight_fault
            return graph
        return self.source

    def read(self, options: ReadOptions) -> Graph:
        if not isinstance(self.source, Handover):
            return self.load_stream(lambda: self._open(options))
        with self.clock("load"):
            self._take(graph := self.source.fetch(options))
        return self._loaded(graph)

    def _take(self, graph: Graph) -> None:
        """Begin on a graph that was loaded elsewhere."""
        self.protect(graph.files, graph.reading.folders)
        own = sum(map(len, graph.blocks)), len(graph.directory), graph.directory.ids.nbytes
        self.world.budget.foreseen = self.world.maximum(self.world.budget.whole_job(*own))

    def load_for_cuts(self, *, weights: bool) -> Graph:
        return self.load(weights=weights, needed="capacity").for_cuts()

    def load_stream(self, open_stream: Callable[[], EdgeStream]) -> Graph:
        with self.clock("load"), self.control.stoppable():
            stream = open_stream()
            self.protect(stream.files, stream.reading.folders)
            graph = load_graph(self.world, stream, self.control)
        return self._loaded(graph)

    def _loaded(self, graph: Graph) -> Graph:
        graph.load_seconds = self.seconds["load"]
        graph.run_options = {"partition": self.options.partition, "memory_limit": self.options.memory_limit}
        return graph

    def _open(self, options: ReadOptions) -> EdgeStream:
        if self.world.any(self._vertex_frame is not None):
            from mpiapp.edges.objects import with_vertex_frame

            return with_vertex_frame(self.world, self._open_edges(options), self._vertex_frame, options)
        if not options.vertices and (options.vertex_id_column or options.vertex_type_column):
            raise InputError("--vertex-id-column and --vertex-type-column need --vertices")
        return self._open_edges(options)

    def _open_edges(self, options: ReadOptions) -> EdgeStream:
        if paths := self.world.broadcast(paths_of(self.source)):
            from mpiapp.edges.readers import open_graph

            return open_graph(self.world, paths, options)
        from mpiapp.edges.objects import object_stream

        stream = object_stream(self.world, self.source, options)
        return stream if options.parts else once(self.world, stream)

    def identify(self, kind: str, graph: Graph, fingerprint: Callable[[], str], **options: Any) -> None:
        """Say which question is asked of which graph, for /input and for checkpoints.

        An option may be a function that gives its value, to be called only if that is needed.
        """
        read_options = {k: v for k, v in graph.read_options.items() if k in STORED_OPTIONS}

        @cache
        def identity() -> dict[str, Any]:
            asked = {"fingerprint": fingerprint} | read_options | options
            values = {name: plain(value() if callable(value) else value) for name, value in asked.items()}
            return {name: value for name, value in values.items() if value not in (None, ())}

        self._kind, self._graph, self.identity = kind, graph, identity
        # Not through `self`: that cycle would keep the graph in memory until the collector runs.
        self.control.identify(lambda: {"command": kind, **identity()})

    def identify_arcs(self, kind: str, graph: Graph, with_weights: bool, **options: Any) -> None:
        """`identify`, for a command that takes each record as an arc."""
        fingerprint = partial(arc_fingerprint, graph, weighted=with_weights, undirected=self.undirected)
        self.identify(kind, graph, fingerprint, **options)

    def result(self, answer: Answer, identify_now: bool = False) -> Result:
        """Finish: put the answer together with its ids and the run's record, and save it if asked to.

        With `identify_now` the fingerprint is taken now, so that the result need not keep the shards alive.
        """
        graph = self._graph
        with self.clock("write"):
            run, run_tables = describe_run(self.world, self._traffic, graph, self.control, self.memory_limit)
            vertices = graph.directory.columns() | answer.tables["vertices"]
            tables = answer.tables | {"vertices": vertices} | run_tables
            identity = self.identity().copy if identify_now else self.identity
        run = answer.run | run | {"reading": graph.reading.line(self.undirected)}
        summary = answer.summary | graph.reading.left_out
        result = Result(self.world, self._kind, summary, run, tables, identity, graph.files, graph.nodes)
        self._stamp(result.run)
        if self.output is not None:
            self.control.phase("writing")
            with self.clock("write"):
                result.save(self.output)
            self._stamp(result.run)
        self.control.finish()
        return result

    def report(self, summary: dict[str, Any], graph: Graph | None = None) -> dict[str, Any]:
        """Finish a command that writes no result. `graph` is its input, if it has one."""
        run: dict[str, Any] = {"ranks": self.world.size, **self._traffic.totals()}
        if graph is not None:
            summary, run["reading"] = summary | graph.reading.left_out, graph.reading.line(self.undirected)
        self._stamp(run)
        self.control.finish()
        return summary | {"run": run}

    def _stamp(self, run: dict[str, Any]) -> None:
        totals, peaks = zip(
            *self.world.allgather((time.perf_counter() - self._started, peak_memory())), strict=True
        )
        run["peak_memory_bytes"] = list(peaks)
        run["seconds"] = self.seconds | {"total": max(totals)}
