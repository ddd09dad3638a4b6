"""Connected components as a result, and their proof. All functions are collective."""

import numpy as np

from mpiapp.control import Control, State
from mpiapp.cores.shard import CoreShard
from mpiapp.shards.adjacency import Adjacency
from mpiapp.shards.answer import Answer
from mpiapp.shards.checks import require, require_of_vertices
from mpiapp.shards.components import join_pieces
from mpiapp.shards.ordering import dense_ranks, sort_rows
from mpiapp.shards.searches import reached
from mpiapp.shards.transfer import combine_at, own_vertices, respread, sums_at, values_at

_STAGE, _PURPOSE = "components", "the components"


def _joining(shard: CoreShard, max_degree: int | None) -> Adjacency:
    """The edges that join their ends."""
    lists = shard.adjacency
    return lists if max_degree is None else lists.induced(lists.degrees() <= max_degree)


def find_components(shard: CoreShard, max_degree: int | None, control: Control) -> Answer:
    world, lists = shard.graph.world, _joining(shard, max_degree)
    if saved := control.resume(_STAGE):
        stored = respread(world, saved.tables["vertices"]["component"], len(shard.graph.directory))
        answer = _describe(shard, lists, max_degree, *_as_pieces(shard, stored))[0]
    else:
        answer = _describe(shard, lists, max_degree, *join_pieces(lists))[0]
        control.worked()
    column = {"component": answer.tables["vertices"]["component"]}
    control.complete(_STAGE, lambda: State({}, {"vertices": column}))
    return answer


def _as_pieces(shard: CoreShard, component: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """A result's column as `join_pieces` would give it, if each vertex were a piece."""
    world = shard.graph.world
    world.reserve(24 * len(component), _PURPOSE)
    labels = shard.from_directory((component - 1).astype(np.uint32))
    return np.arange(len(labels)), labels, world.maximum(component.max(initial=0))


def _describe(
    shard: CoreShard,
    lists: Adjacency,
    max_degree: int | None,
    pieces: np.ndarray,
    labels: np.ndarray,
    count: int,
) -> tuple[Answer, np.ndarray]:
    """The answer, from what `join_pieces` gives; and each label's least position, for a block of labels."""
    world, degree = lists.world, shard.adjacency.degrees()
    own = len(own_vertices(world, count))
    world.reserve(24 * lists.size + 20 * len(labels) + 4 * own, _PURPOSE)
    arcs, firsts = np.zeros(len(labels), np.int64), np.full(len(labels), 2**32 - 1, np.uint32)
    np.add.at(arcs, pieces, np.diff(lists.offsets))
    np.minimum.at(firsts, pieces, lists.positions)
    sizes = sums_at(world, count, labels, np.bincount(pieces, minlength=len(labels)))
    edges, least = sums_at(world, count, labels, arcs) // 2, np.full(own, 2**32 - 1, np.uint32)
    combine_at(world, count, np.minimum, least, labels, firsts)
    del arcs, firsts

    numbers = 1 + dense_ranks(world, [-sizes, least])
    component = values_at(world, count, numbers, labels)
    world.reserve(16 * lists.size, _PURPOSE)
    vertices = shard.to_directory(component=component.take(pieces), degree=degree)
    table = dict(
        zip(("component", "vertices", "edges"), sort_rows(world, [numbers], sizes, edges), strict=True)
    )
    summary = shard.summary | {"components": count, "largest_size": world.maximum(sizes.max(initial=0))}
    summary["lone_vertices"] = world.total(np.count_nonzero(sizes == 1))
    if max_degree is not None:
        summary["hubs"] = world.total(np.count_nonzero(degree > max_degree))
    return Answer(summary, {"vertices": vertices, "components": table}), least


def prove_components(
    shard: CoreShard, max_degree: int | None, component: np.ndarray, memory_limit: int, control: Control
) -> Answer:
    """The answer that has these components, if no edge leaves one and a search from one vertex fills each."""
    graph, world, lists = shard.graph, shard.graph.world, _joining(shard, max_degree)
    is_number = (component >= 1) & (component <= graph.vertices)
    require_of_vertices(graph.directory, is_number, "vertex {!r} has no possible component")
    pieces, labels, count = _as_pieces(shard, component)
    is_closed = lists.within(labels.astype(np.int64))[0].degrees() == lists.degrees()
    is_closed = shard.to_directory(is_closed=is_closed)["is_closed"]
    require_of_vertices(graph.directory, is_closed, "vertex {!r} has a neighbour in another component")

    answer, least = _describe(shard, lists, max_degree, pieces, labels, count)
    require(world, (least < graph.vertices).all(), "the components' numbers have a gap")
    world.reserve(16 * len(lists.neighbours) + 24 * lists.span, "checking the components")
    starts = values_at(world, count, least, component - 1) == graph.directory.blocks.positions(world.rank)
    tails = np.repeat(lists.positions, np.diff(lists.offsets))
    heads = lists.with_ghosts(lists.positions).take(lists.neighbours)
    found = reached(world, graph.vertices, tails, heads, starts, memory_limit, control)
    require_of_vertices(graph.directory, found, "vertex {!r} has no path to the first of its component")
    return answer
