"""Exact minimum cuts of a `FlowProblem`."""

import numpy as np

from mpiapp.bsp import World
from mpiapp.control import Control
from mpiapp.flow.problem import Cut, FlowProblem, FlowSettings
from mpiapp.jit import kernel
from mpiapp.shards.partition import Partition

KERNELS = ("push-relabel",)


@kernel
def _push_relabel(first, arcs, heads, residual, excess, label, current, queue, target, avoided):  # type: ignore[no-untyped-def]
    """Move all the excess that can reach `target` there. Ends with exact distances to it in `label`."""
    n = len(label)
    while True:
        for v in range(n):
            label[v], current[v] = n, first[v]
        label[target], queue[0], start, end = 0, target, 0, 1
        while start < end:
            v = queue[start]
            start += 1
            for i in range(first[v], first[v + 1]):
                w = heads[arcs[i]]
                if label[w] == n and w != avoided and residual[arcs[i] ^ 1] > 0:
                    label[w], queue[end] = label[v] + 1, w
                    end += 1
        count = 0
        for i in range(1, end):
            if excess[queue[i]] > 0:
                queue[count] = queue[i]
                count += 1
        if count == 0:
            return
        start, relabels = 0, 0
        while count and relabels < n:
            v = queue[start]
            start, count = (start + 1) % n, count - 1
            while excess[v] > 0 and label[v] < n:
                if current[v] == first[v + 1]:
                    label[v], current[v] = label[v] + 1, first[v]
                    relabels += 1
                    if relabels >= n:
                        break
                    continue
                a = arcs[current[v]]
                w = heads[a]
                if residual[a] > 0 and label[w] == label[v] - 1:
                    amount = min(excess[v], residual[a])
                    if excess[w] == 0 and w != target:
                        queue[(start + count) % n] = w
                        count += 1
                    residual[a] -= amount
                    residual[a ^ 1] += amount
                    excess[v] -= amount
                    excess[w] += amount
                else:
                    current[v] += 1


def solve(
    world: World, problem: FlowProblem, settings: FlowSettings, control: Control, *, flows: bool = False
) -> Cut:
    """The minimum cut that `settings.cut` names. Collective."""
    n = problem.vertices
    merged = np.arange(n)
    source, sink = int(problem.sources[0]), int(problem.sinks[0])
    merged[problem.sources], merged[problem.sinks] = source, sink
    tails, heads = merged[world.replicate(problem.tails)], merged[world.replicate(problem.heads)]
    capacities = world.replicate(problem.capacities)
    if settings.cut == "near-source":
        tails, heads, source, sink = heads, tails, sink, source
    starts, ends = np.stack([tails, heads], 1).ravel(), np.stack([heads, tails], 1).ravel()
    residual = np.zeros(len(starts), np.int64)
    leaving = (tails == source) & (heads != source)
    residual[0::2], residual[1::2] = np.where(leaving, 0, capacities), np.where(leaving, capacities, 0)
    excess, label, current, queue = np.zeros((4, n), np.int64)
    np.add.at(excess, heads[leaving], capacities[leaving])
    first = np.concatenate([[0], np.cumsum(np.bincount(starts, minlength=n))])
    state = (first, np.argsort(starts, kind="stable"), ends, residual, excess, label, current, queue)
    _push_relabel(*state, sink, source)
    world.end_superstep(np.zeros(1, np.int64))
    side = (label[merged] == n) != (settings.cut == "near-source")
    low, high = Partition("block", n, world.size).starts[world.rank : world.rank + 2]
    method = "nested" if settings.method == "auto" else settings.method
    cut = Cut(side[low:high], {"method": method, "partition": "block", "kernel": "push-relabel"})
    if flows:
        _push_relabel(*state, source, sink)
        cut.flows = residual[1::2][world.before(len(problem.tails)) :][: len(problem.tails)].copy()
    return cut
