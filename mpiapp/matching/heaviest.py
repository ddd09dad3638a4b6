"""The matching with the most weight. Rank 0 gathers the pairs, with integer weights, and solves alone."""

import math

import numpy as np

from mpiapp.control import Control
from mpiapp.edges.numbers import INFINITE
from mpiapp.errors import InputError
from mpiapp.flow.problem import FlowSettings
from mpiapp.matching.assignment import Offers
from mpiapp.matching.driver import assign
from mpiapp.matching.pairs import FREE, matching_answer
from mpiapp.shards.answer import Answer
from mpiapp.shards.fixed_point import Scale, reported, rounded, without_loss
from mpiapp.shards.graph import Graph
from mpiapp.shards.ordering import local_order, run_starts
from mpiapp.shards.sums import exact_sum, is_infinite

#: On rank 0: the records sorted, their pairs from both sides, and the state of the auction.
_BYTES_A_RECORD, _BYTES_A_VERTEX = 80, 72
_TOO_HEAVY = "the matching's weight is too large to represent: scale the weights down"


def heaviest_matching(graph: Graph, settings: FlowSettings, control: Control) -> Answer:
    world, links = graph.world, graph.links()
    graph.require_weights()
    need = _BYTES_A_RECORD * graph.records + _BYTES_A_VERTEX * graph.vertices
    world.reserve(
        need if world.is_root else 24 * len(links), f"a weighted matching of {graph.name}", spreads=False
    )
    given = np.ones(len(links), np.int64) if links.weights is None else links.weights
    if world.any(is_infinite(given).any()):
        raise InputError("the matching's weight is unbounded: an edge has infinite weight")
    exact = without_loss(world, given)

    records = given if exact is None else exact[0]
    lefts, rights, records = map(world.gatherv, (links.tails, links.heads, records))
    # Floats are sorted by value too, so that repeats add up in the same order at any rank count.
    order = local_order([lefts, rights] if exact else [lefts, rights, records])
    lefts, rights, records = lefts[order], rights[order], records[order]
    firsts = np.flatnonzero(run_starts([lefts, rights]))
    with world.agree():
        weights = _add_repeats(records, firsts)
    weights, scale = (weights, exact[1]) if exact else _round_up(weights)

    vertices, left_count = (graph.vertices, graph.directory.left_count or 0) if world.is_root else (0, 0)
    first = np.concatenate([[0], np.cumsum(np.bincount(lefts[firsts], minlength=left_count))])
    offers = Offers(first, rights[firsts], weights)
    mate, dual = assign(world, vertices, offers, settings.substage("assignment").stage, control)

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
    """Each pair's weight. A pair that overflows is refused, since the best matching would overflow too."""
    if records.dtype == np.int64:
        carried = np.add.reduceat(records & 0xFFFFFFFF, firsts) >> 32
        fits = np.add.reduceat(records >> 32, firsts) + carried <= INFINITE >> 32
    with np.errstate(over="ignore"):
        weights = np.add.reduceat(records, firsts)
    if not (fits if records.dtype == np.int64 else np.isfinite(weights)).all():
        raise InputError(_TOO_HEAVY)
    return weights


def _round_up(weights: np.ndarray) -> tuple[np.ndarray, Scale]:
    """Keep 62 bits of the largest weight, which is at most the optimum. Rounding up keeps the duals valid."""
    exponent = math.frexp(weights.max(initial=0))[1] - 62
    return np.maximum(rounded(weights, exponent, np.ceil), weights > 0), Scale(exponent=exponent)
