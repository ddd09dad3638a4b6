"""The two ways to take many cuts: dealt to ranks that each hold the graph, or in turn on the spread graph."""

from collections.abc import Iterator
from time import perf_counter

import numpy as np

from mpiapp.bsp import World
from mpiapp.control import Control
from mpiapp.flow import plan
from mpiapp.flow.problem import Arcs, FlowSettings
from mpiapp.flow.questions.dinitz import SEARCH_BYTES
from mpiapp.flow.residual.arrays import ResidualArrays
from mpiapp.flow.residual.build import VertexRange, build

#: A cut is left to the general solver after so many passes of work, and so many units more. Augmenting paths
#: need that much only where the flow is very many paths wide, as between two terminals that span an image.
MOST_PASSES, MOST_WORK = 256, 1 << 24


def need_of_copy(world: World, vertices: int, arcs: int, extra_bytes: tuple[int, int] = (0, 0)) -> int:
    """The bytes on a rank that holds and searches the whole graph, with more for each vertex and arc.

    This rank has `arcs` of them now, as given and as integers. Collective.
    """
    counts = world.allgather(arcs)
    a_vertex = plan.VERTEX_BYTES // 2 + SEARCH_BYTES[0] + extra_bytes[0]
    an_arc = plan.LISTED_BYTES + plan.WIDE_BYTES + SEARCH_BYTES[1] + extra_bytes[1]
    need = a_vertex * vertices + an_arc * sum(counts)
    need += world.maximum(max(world.budget.held(need), 2 * plan.LISTED_BYTES * arcs))
    return need if sum(counts) <= plan.MOST_ARCS else plan.UNFIT


def is_dealt(need: int, settings: FlowSettings) -> bool:
    """A method or an algorithm that is asked for by name is one of the general solver's."""
    return need <= settings.memory_limit and settings.method == settings.kernel == "auto"


def on_every_rank(world: World, column: np.ndarray) -> np.ndarray:
    """As `world.allgatherv`, without a copy for each rank on the sender. Collective."""
    return [world.gatherv(column, rank) for rank in range(world.size)][world.rank]


def whole_graph(arcs: Arcs, vertices: int, least: int = 1) -> ResidualArrays:
    """The residual graph of the arcs that have the `least` capacity."""
    return build([arcs], VertexRange(0, vertices, -1, -1), least)[0]


def step_work() -> int:
    """Between two looks at the clock. These kernels take many arrays, so a call costs more than most."""
    return 8 * plan.STEP


def most_work(graph: ResidualArrays) -> int:
    return MOST_PASSES * graph.size + MOST_WORK


def steps_of_slice(control: Control) -> Iterator[None]:
    """Yields once, and then for as long as a rank may go without a vote."""
    end = perf_counter() + plan.SLICE_SECONDS
    yield
    while perf_counter() < end and not control.wants_pause():
        yield
