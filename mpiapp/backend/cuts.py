"""NetworkX's flows and cuts. As there, a missing capacity is infinite, and one below 0 is 0.

The capacities have been read by then: see `accepted_edges`.
"""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any

import networkx as nx
import numpy as np

import mpiapp
from mpiapp.backend.graphs import Amounts, Edges, as_amounts
from mpiapp.backend.limits import accepted_edges, refusal
from mpiapp.errors import InputError
from mpiapp.flow.capacities.rounding import Unbounded


def _network(G: Any) -> tuple[Edges, Amounts, "mpiapp.Graph"]:
    if G.is_multigraph():
        raise nx.NetworkXError("MultiGraph and MultiDiGraph not supported (yet).")
    amounts = as_amounts((edges := accepted_edges()).values)
    return edges, amounts, edges.load(np.where(amounts.column > 0, amounts.column, 0))


@contextmanager
def _networkx_errors(amounts: Amounts) -> Iterator[None]:
    """Only solving shows that a value is past 64 bits. NotImplementedError hands the call back."""
    try:
        yield
    except InputError as error:
        if isinstance(error, Unbounded) and not amounts.clipped:
            raise nx.NetworkXUnbounded("Infinite capacity path, flow unbounded above.") from None
        raise NotImplementedError(str(error)) from error


def _solve(name: str, G: Any, ends: tuple, flow_func: Any, keywords: dict) -> tuple[Any, ...]:
    """The edges, the type of the answers, the flow's value, and the result's tables."""
    if message := refusal(name, flow_func, keywords):
        raise nx.NetworkXError(message)
    for node in ends:
        if node not in G:
            raise nx.NetworkXError(f"node {node} not in graph")
    if ends[0] == ends[1]:
        raise nx.NetworkXError("source and sink are the same node")
    edges, amounts, graph = _network(G)
    source, sink = map(edges.nodes.index, ends)
    with _networkx_errors(amounts):
        cut = mpiapp.mincut(graph, source, sink, flows=name == "maximum_flow")
    return edges, amounts.kind, amounts.kind(cut.summary["flow_value"]), cut.tables


def maximum_flow(
    flowG: Any, _s: Any, _t: Any, capacity: Hashable = "capacity", flow_func: Any = None, **kwargs: Any
) -> tuple[Any, dict[Any, dict[Any, Any]]]:
    edges, kind, value, tables = _solve("maximum_flow", flowG, (_s, _t), flow_func, kwargs)
    flows = {u: dict.fromkeys(around, 0) for u, around in flowG.adjacency()}
    used = tables["flows"]["flow"] > 0
    tails, heads, amounts = (tables["flows"][column][used] for column in ("from", "to", "flow"))
    for u, v, amount in zip(edges.nodes_at(tails), edges.nodes_at(heads), amounts.tolist(), strict=True):
        flows[u][v] = kind(amount)
    return value, flows


def maximum_flow_value(
    flowG: Any, _s: Any, _t: Any, capacity: Hashable = "capacity", flow_func: Any = None, **kwargs: Any
) -> Any:
    return _solve("maximum_flow_value", flowG, (_s, _t), flow_func, kwargs)[2]


def minimum_cut(
    flowG: Any, _s: Any, _t: Any, capacity: Hashable = "capacity", flow_func: Any = None, **kwargs: Any
) -> tuple[Any, tuple[set[Any], set[Any]]]:
    """NetworkX's cut is the one with the smallest sink side, as mpiapp's is by default."""
    edges, _, value, tables = _solve("minimum_cut", flowG, (_s, _t), flow_func, kwargs)
    ours, theirs = _sides(edges, tables["vertices"]["source_side"])
    return value, (set(ours), set(theirs))


def minimum_cut_value(
    flowG: Any, _s: Any, _t: Any, capacity: Hashable = "capacity", flow_func: Any = None, **kwargs: Any
) -> Any:
    return _solve("minimum_cut_value", flowG, (_s, _t), flow_func, kwargs)[2]


def _sides(edges: Edges, member: np.ndarray) -> tuple[list[Any], list[Any]]:
    return edges.nodes_at(np.flatnonzero(member)), edges.nodes_at(np.flatnonzero(~member))


def gomory_hu_tree(G: Any, capacity: Hashable = "capacity", flow_func: Any = None) -> Any:
    """A graph has many such trees. NetworkX's is that of Gusfield's method (1990) in the graph's own order.

    So this takes the same cuts in the same order, where `mpiapp.cuttree` takes those that are quickest.
    """
    if not len(G):
        raise nx.NetworkXError("Empty Graph does not have a Gomory-Hu tree representation")
    if message := refusal("gomory_hu_tree", flow_func, {}):
        raise nx.NetworkXError(message)
    edges, amounts, graph = _network(G)
    parent, values = np.zeros(len(G), np.int64), [0] * len(G)
    with _networkx_errors(amounts):
        for source in range(1, len(G)):
            cut = mpiapp.mincut(graph, source, sink := int(parent[source]))
            side, values[source] = cut.tables["vertices"]["source_side"], cut.summary["flow_value"]
            # The sink's neighbours in the tree that are on the source's side become the source's.
            above = parent[sink]
            parent[1:][side[1:] & (parent[1:] == sink)] = source
            parent[source] = sink
            if side[above]:
                parent[source], parent[sink] = above, source
                values[source], values[sink] = values[sink], values[source]
    tree = nx.Graph()
    tree.add_nodes_from(G)
    links = zip(edges.nodes[1:], edges.nodes_at(parent[1:]), map(amounts.kind, values[1:]), strict=True)
    tree.add_edges_from((u, v, {"weight": value}) for u, v, value in links)
    return tree


def stoer_wagner(G: Any, weight: Hashable = "weight", heap: Any = None) -> tuple[Any, tuple[list, list]]:
    """`heap` only tunes NetworkX's own method."""
    if len(G) < 2:
        raise nx.NetworkXError("graph has less than two nodes.")
    if not nx.is_connected(G, backend="networkx"):
        raise nx.NetworkXError("graph is not connected.")
    amounts = as_amounts((edges := accepted_edges()).values)
    weights = np.where(edges.tails == edges.heads, 0, amounts.column)
    if (weights < 0).any():
        raise nx.NetworkXError("graph has a negative-weighted edge.")
    with _networkx_errors(amounts):
        cut = mpiapp.globalcut(edges.load(weights))
    return amounts.kind(cut.summary["cut_value"]), _sides(edges, cut.tables["vertices"]["member"])
