"""The calls that the backend cannot honour."""

import inspect
import math
import numbers
from contextvars import ContextVar
from typing import Any

import networkx as nx
import numpy as np

from mpiapp.backend import FLOWS
from mpiapp.backend.graphs import Edges, edges_of

#: NetworkX's algorithms, and the keywords that only tune each. All find the same value and the same cut.
_TUNING = {
    nx.flow.boykov_kolmogorov: (),
    nx.flow.dinitz: (),
    nx.flow.edmonds_karp: (),
    nx.flow.preflow_push: ("global_relabel_freq",),
    nx.flow.shortest_augmenting_path: ("two_phase",),
}
_NUMBERS = numbers.Integral, float, np.bool_, np.float32, np.float16
_SIGNATURES = {
    n: inspect.signature(getattr(nx, n).orig_func) for n in (*FLOWS, "gomory_hu_tree", "stoer_wagner")
}
_accepted: ContextVar[Edges | None] = ContextVar("accepted", default=None)


def refusal(name: str, flow_func: Any, keywords: dict[str, Any]) -> str | None:
    """What NetworkX says of these arguments, if it refuses them."""
    if flow_func is None and keywords:
        return "You have to explicitly set a flow_func if you need to pass parameters via kwargs."
    if flow_func is not None and not callable(flow_func):
        return "flow_func has to be callable."
    if flow_func is nx.flow.preflow_push and "cut" in name and keywords.get("cutoff") is not None:
        return "cutoff should not be specified."
    if flow_func is nx.flow.preflow_push and (keywords.get("global_relabel_freq") or 0) < 0:
        return "global_relabel_freq must be nonnegative."
    return None


def obstacle(name: str, args: tuple, kwargs: dict[str, Any]) -> str | None:
    """For a flow or a cut, what only NetworkX's own code can do."""
    call = _SIGNATURES[name].bind(*args, **kwargs)
    call.apply_defaults()
    given = call.arguments
    graph, attribute = next(iter(given.values())), given.get("capacity", given.get("weight"))
    flow_func, keywords = given.get("flow_func"), given.get("kwargs", {})
    if refusal(name, flow_func, keywords) or graph.is_multigraph():
        return None
    tuning = next((names for known, names in _TUNING.items() if known is flow_func), None)
    if flow_func is not None and tuning is None:
        return "flow_func is not one of NetworkX's own, and only it knows what it finds"
    for keyword, value in keywords.items():
        if keyword not in (tuning or ()) and not (keyword in ("residual", "cutoff") and value is None):
            return f"{keyword} is for flow_func's own steps"
    if callable(attribute):
        return "the capacity is a function"
    edges = edges_of(graph, attribute, 1 if name == "stoer_wagner" else math.inf)
    kinds = set(map(type, edges.values))
    if others := [kind.__name__ for kind in kinds if not issubclass(kind, _NUMBERS)]:
        return f"some {attribute} is a {others[0]}, and neither an integer nor a float"
    _accepted.set(edges)
    return None


def accepted_edges() -> Edges:
    """Those of the call that has just been accepted. NetworkX asks before each, so one walk serves both."""
    edges = _accepted.get()
    _accepted.set(None)
    assert edges is not None, "call the backend through NetworkX"
    return edges
