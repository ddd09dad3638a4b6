"""The matching with the most weight, found on rank 0."""

import math

import numpy as np

from mpiapp.bsp import World
from mpiapp.control import Control, State
from mpiapp.edges.chunks import INFINITE
from mpiapp.errors import InputError
from mpiapp.flow.capacities.rounding import Scale, reported, without_loss
from mpiapp.flow.problem import FlowSettings
from mpiapp.matching.assignment import UNSEEN, Assignment, Offers, Search, add_vertices
from mpiapp.matching.pairs import FREE, matching_answer
from mpiapp.shards.answer import Answer
from mpiapp.shards.graph import Graph
from mpiapp.shards.memory import spell_size
from mpiapp.shards.ordering import local_order, run_starts
from mpiapp.shards.sums import exact_sum, is_infinite

_BYTES_A_RECORD, _BYTES_A_VERTEX = 96, 80
#: Edges scanned between two chances to pause.
SLICE = 1 << 22
_TOO_HEAVY = "the matching's weight is too large to represent: scale the weights down"


def heaviest_matching(graph: Graph, settings: FlowSettings, control: Control) -> Answer:
    world, links = graph.world, graph.links()
    graph.require_weights()
    needed = _BYTES_A_RECORD * graph.records + _BYTES_A_VERTEX * graph.vertices
    if needed > settings.memory_limit:
        raise InputError(
            f"a weighted matching of {graph.name} needs about {spell_size(needed)} of memory on one rank,"
            f" and the limit is {spell_size(settings.memory_limit)}; raise --memory-limit"
        )
    given = np.ones(len(links), np.int64) if links.weights is None else links.weights
    if world.any(is_infinite(given).any()):
        raise InputError("the matching's weight is unbounded: an edge has infinite weight")
    exact = without_loss(world, given)

    lefts, rights, records = map(
        world.gatherv, (links.tails, links.heads, given if exact is None else exact[0])
    )
    order = local_order([lefts, rights] if exact else [lefts, rights, records])  # floats add in a fixed order
    lefts, rights, records = lefts[order], rights[order], records[order]
    firsts = np.flatnonzero(run_starts([lefts, rights]))
    with world.agree():
        weights = _add_repeats(records, firsts)
    weights, scale = (weights, exact[1]) if exact else _round_up(weights)

    vertices, left_count = (graph.vertices, graph.directory.left_count or 0) if world.is_root else (0, 0)
    first = np.concatenate([[0], np.cumsum(np.bincount(lefts[firsts], minlength=left_count))])
    offers = Offers(first, rights[firsts].astype(np.int64), weights)
    mate, dual = _assign(world, vertices, offers, settings.substage("assignment").stage, control)

    total = exact_sum(world, records[mate[lefts] == rights]) / 10 ** (scale.places or 0)
    weight = reported(total, scale, given.dtype)
    if weight is None:
        raise InputError(_TOO_HEAVY)
    matched = np.flatnonzero(mate[:left_count] != FREE)
    answer = matching_answer(graph, len(firsts), matched, mate[matched])
    answer.summary["matching_weight"] = weight[0]
    answer.tables["run/duals"] = {"dual": dual if exact else scale.floats(dual)}
    answer.run["method"] = "hungarian"
    return answer


def _add_repeats(records: np.ndarray, firsts: np.ndarray) -> np.ndarray:
    """A pair that overflows would outweigh every number on its own, and so would the best matching."""
    if records.dtype == np.int64:
        carried = np.add.reduceat(records & 0xFFFFFFFF, firsts) >> 32
        fits = np.add.reduceat(records >> 32, firsts) + carried <= INFINITE >> 32
    with np.errstate(over="ignore"):
        weights = np.add.reduceat(records, firsts)
    if not (fits if records.dtype == np.int64 else np.isfinite(weights)).all():
        raise InputError(_TOO_HEAVY)
    return weights


def _round_up(weights: np.ndarray) -> tuple[np.ndarray, Scale]:
    """To 62 bits of the largest, which is at most the optimum. Upward, so that the duals stay valid."""
    exponent = math.frexp(weights.max(initial=0))[1] - 62
    with np.errstate(under="ignore"):
        whole = np.ceil(np.ldexp(weights, -exponent)).astype(np.int64)
    return np.maximum(whole, weights > 0), Scale(exponent=exponent)


def _assign(world: World, vertices: int, offers: Offers, stage: str, control: Control) -> Assignment:
    """Ranks other than 0 have no vertices, and only vote."""
    state, added = Assignment(np.full(vertices, FREE, np.int64), np.zeros(vertices, np.int64)), 0
    if (saved := control.resume(stage)) is not None:
        state = Assignment(*(world.gatherv(saved.tables["vertices"][name]) for name in Assignment._fields))
        added = saved.values["added"]

    def snapshot() -> State:
        return State({"added": added}, {"vertices": state._asdict()})

    search = Search(*np.full((len(Search._fields), vertices), UNSEEN, np.int64))
    left_count = world.total(len(offers.first) - 1)
    control.phase("matching", left_count, "vertices")
    while added < left_count:
        added = add_vertices(offers, state, search, added, SLICE)
        control.worked()
        added, pause = world.end_superstep(np.array([added, control.wants_pause()], np.int64)).tolist()
        control.advance(added)
        if pause and added < left_count:
            control.pause(stage, snapshot)
    control.complete(stage, snapshot)
    return state
