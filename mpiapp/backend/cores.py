"""NetworkX's functions of cores and trusses. Their own decorators have refused multigraphs already."""

from collections.abc import Callable
from typing import Any

import networkx as nx
import numpy as np

import mpiapp
from mpiapp.backend.graphs import Edges, edges_of


def _load(G: Any, verb: str = "has") -> tuple[Edges, "mpiapp.Graph"]:
    """`verb` is the one word in which NetworkX's refusals of loops differ."""
    edges = edges_of(G)
    if (edges.tails == edges.heads).any():
        raise nx.NetworkXNotImplemented(
            f"Input graph {verb} self loops which is not permitted; "
            "Consider using G.remove_edges_from(nx.selfloop_edges(G))."
        )
    return edges, edges.load()


def core_number(G: Any) -> dict[Any, int]:
    if not len(G):
        return {}
    edges, graph = _load(G)
    cores = mpiapp.kcore(graph, direction="total" if G.is_directed() else None)
    return dict(zip(edges.nodes, cores.tables["vertices"]["core"].tolist(), strict=True))


def onion_layers(G: Any) -> dict[Any, int]:
    if not len(G):
        return {}
    edges, graph = _load(G, "contains")
    layers = mpiapp.kcore(graph, onion=True).tables["vertices"]["layer"]
    order = np.argsort(layers, kind="stable")
    return dict(zip(edges.nodes_at(order), layers[order].tolist(), strict=True))


def _from_cores(name: str) -> Callable[..., Any]:
    """Given the core numbers, NetworkX's own function only picks the nodes and copies their subgraph."""
    find_cores = core_number

    def part(G: Any, k: int | None = None, core_number: dict[Any, int] | None = None) -> Any:
        cores = find_cores(G) if core_number is None else core_number
        return getattr(nx, name)(G, k, cores, backend="networkx")

    return part


k_core, k_shell, k_crust, k_corona = map(_from_cores, ("k_core", "k_shell", "k_crust", "k_corona"))


def k_truss(G: Any, k: int) -> Any:
    truss = G.__class__()
    truss.graph.update(G.graph)
    if not len(G):
        return truss
    edges, graph = _load(G)
    table = mpiapp.truss(graph).tables["edges"]
    kept = table["truss"] >= k
    tails, heads = table["from"][kept], table["to"][kept]
    truss.add_nodes_from((node, G.nodes[node]) for node in edges.nodes_at(np.union1d(tails, heads)))
    adjacency = dict(G.adjacency())
    ends = zip(edges.nodes_at(tails), edges.nodes_at(heads), strict=True)
    truss.add_edges_from((u, v, adjacency[u][v]) for u, v in ends)
    return truss
