"""The shape of a Gomory-Hu tree, for integer capacities.

Gusfield, "Very simple methods for all pairs network flow analysis" (1990), builds it from n - 1 cuts of the
unchanged graph: each vertex in turn is cut from its parent. Vertices go by falling degree, so that most
cuts are the vertex alone, and its flow can end at the nearby vertices that are known to be tied to the
parent.

A bridge is the minimum cut of its ends, and carries no flow between two vertices on one side of it. So where
ranks hold the graph, bridges go into the tree as they are, and the pieces between them get their own trees.

Ranks that each hold the graph take the next cuts at once. A cut whose source has got another parent in the
meantime is made again, as in Cohen, Rodrigues and Duarte, "Parallel cut tree algorithms" (2017).
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mpiapp.bsp import World
from mpiapp.control import Control
from mpiapp.flow.problem import Arcs, FlowProblem, FlowSettings
from mpiapp.flow.questions import dealing, stages
from mpiapp.flow.questions.cuttree_kernels import (
    SIDE,
    SINK,
    SOURCE,
    Tree,
    add_cuts,
    find_cuts,
    link_pieces,
    one_piece,
    split_at_bridges,
)
from mpiapp.flow.questions.dinitz import FROM_SOURCE, NEITHER, Ties, new_search
from mpiapp.flow.questions.edges import undirected_graph
from mpiapp.flow.residual.arrays import ResidualArrays
from mpiapp.shards.hashing import hash_ids
from mpiapp.shards.transfer import own_vertices

#: A batch has at most this share of the cuts that are done, since its ranks learn no ties from each other.
_BATCH_SHARE = 1 / 4


def _by_falling_degree(degrees: np.ndarray) -> np.ndarray:
    """Equal degrees go in a scattered order, which on a long graph halves the groups."""
    return np.lexsort((hash_ids(np.arange(len(degrees))), -degrees))


class Gusfield:
    """The tree so far, which is the same on every rank. All methods are collective."""

    def __init__(self, world: World, degrees: np.ndarray, settings: FlowSettings, control: Control) -> None:
        self.world, self.settings, self.control = world, settings, control
        vertices = len(degrees)
        self._listed, self._following = np.zeros(vertices, np.bool_), np.arange(vertices, dtype=np.uint32)
        saved, order = control.resume(settings.stage), _by_falling_degree(degrees)
        self._root = int(order[0])
        self._go_on_from(
            Tree(**stages.rows_of(world, saved)) if saved else one_piece(vertices, self._root), order
        )
        control.keep(settings.stage, lambda: stages.state_on_root(world, {}, **self.tree._asdict()))
        control.phase("cutting", vertices - 1, "cuts")
        self.dealt = self.spread = 0

    def _go_on_from(self, tree: Tree, order: np.ndarray) -> None:
        self.tree, self.waiting = tree, order[tree.value[order] < 0]
        # A tree's edge may now join other vertices than its cut did, but they too are tied by its value.
        self.ties = Ties(tree.parent.copy(), np.where(self._is_root(), -1, tree.value))

    def _is_root(self) -> np.ndarray:
        return self.tree.parent == np.arange(len(self._listed))

    def parents(self) -> np.ndarray:
        """Of the finished tree, with its pieces joined. Not collective."""
        return np.where(self._is_root(), self.tree.beyond, self.tree.parent)

    def _take_out_bridges(self, graph: ResidualArrays, degrees: np.ndarray) -> None:
        vertices = len(degrees)
        fresh = one_piece(vertices, self._root)
        starts = np.append(self._root, np.arange(vertices)).astype(np.uint32)
        split_at_bridges(graph, degrees, starts, fresh, np.zeros((5, vertices), np.uint32))
        link_pieces(fresh.parent, self._following)
        # A tree that was begun on the spread graph is one piece. Its few cuts are soon made again.
        has_pieces = np.array_equal(self._is_root(), fresh.value >= 0)
        waited = len(self.waiting)
        self._go_on_from(self.tree if has_pieces else fresh, _by_falling_degree(degrees))
        self.dealt += max(0, waited - len(self.waiting))

    def _add(self, cuts: np.ndarray, sides: np.ndarray, among: int) -> int:
        """Returns how many vertices are newly done, all of them among so many at the head of the queue."""
        add_cuts(self.tree, self.ties, cuts, sides, self._listed, self._following)
        left = self.waiting[:among][self.tree.value[self.waiting[:among]] < 0]
        self.waiting[among - len(left) : among] = left
        self.waiting = self.waiting[among - len(left) :]
        self.control.advance(len(self._listed) - 1 - len(self.waiting))
        if len(left) < among:
            self.control.worked()
        return among - len(left)

    def deal(self, edges: Arcs, cut_spread: Callable[[], None]) -> None:
        world, control, vertices = self.world, self.control, len(self._listed)
        gathered = Arcs(*(dealing.on_every_rank(world, column) for column in edges))
        graph, degrees = undirected_graph(gathered, vertices)
        del gathered
        self._take_out_bridges(graph, degrees)
        search, limits = new_search(graph), (dealing.step_work(), dealing.most_work(graph))
        sides, size = np.empty(4 * vertices, np.uint32), world.size
        cuts_in_all = np.count_nonzero(~self._is_root())
        while len(self.waiting):
            size = min(size, len(self.waiting))
            cuts = np.zeros((len(range(world.rank, size, world.size)), 5), np.int64)
            cuts[:, SOURCE] = self.waiting[world.rank : size : world.size]
            cuts[:, SINK] = self.tree.parent[cuts[:, SOURCE]]
            cursor, is_open = (0, 0, False), True
            # A batch ends with its slice, but for the cuts that have begun.
            while True:
                for _ in dealing.steps_of_slice(control):
                    taken = cuts if is_open else cuts[: cursor[0] + cursor[2]]
                    cursor = find_cuts(graph, search, self.ties, degrees, taken, sides, cursor, limits)
                    if cursor[0] == len(taken) or cursor[1] + vertices > len(sides):
                        break
                votes = np.array([cursor[2], control.wants_pause()], np.int64)
                (is_busy, pause), is_open = world.end_superstep(votes), False
                if not is_busy:
                    break
                if pause:
                    control.pause("tree", None)
            found = world.allgatherv(cuts[: cursor[0]])
            done = self._add(found, world.allgatherv(sides[: cursor[1]]), size)
            self.dealt += done
            if pause:
                control.pause("tree", None)
            if found[0, SIDE] == NEITHER:
                cut_spread()
            # Batches shrink where most of their cuts are wasted.
            size = world.size + int(min(2 * done, _BATCH_SHARE * (cuts_in_all - len(self.waiting))))

    def cut_spread(self, problem: FlowProblem, side_of: Callable[..., tuple[np.ndarray, int]]) -> None:
        """Cut off the next vertex, with a function that gives a minimum cut's source side and value."""
        world, source = self.world, int(self.waiting[0])
        sink = int(self.tree.parent[source])
        problem = replace(problem, sources=np.array([source]), sinks=np.array([sink]))
        with stages.OneOfMany(self.control) as one:
            side, value = side_of(world, problem, self.settings.substage(f"{source}-{sink}"), one)
        start = own_vertices(world, problem.vertices).start
        listed = world.allgatherv((start + np.flatnonzero(side)).astype(np.uint32))
        self.spread += self._add(np.array([[source, sink, value, FROM_SOURCE, len(listed)]]), listed, 1)
        if world.any(self.control.wants_pause()):
            self.control.pause("tree", None)
