"""The residual graph of a flow on the input arcs, as lists of arcs."""

import numpy as np

from mpiapp.flow.problem import FlowProblem
from mpiapp.shards.sums import is_infinite


def is_full(capacities: np.ndarray, flow: np.ndarray) -> np.ndarray:
    return (flow >= capacities) & ~is_infinite(capacities)


def bytes_with_room(flow: np.ndarray) -> int:
    """The most that `arcs_with_room` takes."""
    return 14 * len(flow) + 12 * int(np.count_nonzero(flow))


def arcs_with_room(
    problem: FlowProblem, capacities: np.ndarray, flow: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Tails and heads: of the arcs that are not full, and of the reverses of those that carry flow."""
    forward, backward = ~is_full(capacities, flow), flow > 0
    tails = np.concatenate([problem.tails[forward], problem.heads[backward]])
    return tails, np.concatenate([problem.heads[forward], problem.tails[backward]])
