"""The part of the graph that a result is about, such as a core, the matched pairs or the cut."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mpiapp.errors import InputError
from mpiapp.results.origin import named_files
from mpiapp.results.stored import BLOCK_ROWS, StoredResult
from mpiapp.views.export.graphml import ExportedGraph
from mpiapp.views.export.lookup import (
    chosen_core,
    cut_with_ends,
    deepest_truss,
    ends_in,
    rows_where,
    vertices_beside,
    whole_table,
)
from mpiapp.views.text import spell

#: How Arrow combines the attributes of repeated records.
_MERGING = {"weight": "sum", "link_type": "distinct"}
#: The table that holds the arcs or edges of each kind of cut.
_ARCS = {"mincut": "cut", "globalcut": "cut", "pairs": "bottlenecks", "cuttree": "tree"}


def subgraph_of(stored: StoredResult, core: float | None, graph: Sequence[Any]) -> ExportedGraph:
    if core is not None:
        chosen_core(stored, core)
    if stored.kind in (*_ARCS, "match", "truss"):
        if graph:
            raise InputError(f"a {stored.kind} result holds its own edges: leave out --graph")
        return {"match": _matching, "truss": _deepest_truss}.get(stored.kind, _cut)(stored)
    if stored.kind == "components":
        member = np.concatenate([b["component"] == 1 for _, b in stored.blocks("vertices", "component")])
        return _induced(stored, member, int(stored.column("components/edges", slice(1))[0]), graph)
    if stored.kind == "rings":
        member = np.concatenate([block["ring"] > 0 for _, block in stored.blocks("vertices", "ring")])
        return _induced(stored, member, int(stored.column("rings/edges").sum()), graph)
    if stored.kind == "densest":
        part = _induced(stored, stored.column("vertices/member"), stored.summary["densest_edges"], graph)
        return replace(part, nodes=part.nodes.drop_columns("member"))
    level = chosen_core(stored, core)
    member = np.concatenate([block["core"] >= level for _, block in stored.blocks("vertices", "core")])
    edges = sum(int(b["edges"][b["core"] >= level].sum()) for _, b in stored.blocks("shells"))
    return _induced(stored, member, edges, graph)


def _keep_ends(
    stored: StoredResult, nodes: Any, edges: dict[str, Any], kept: np.ndarray, directed: bool
) -> ExportedGraph:
    """Drop the nodes that only share an id with an end, unless they are `kept`."""
    if (edges["tail"] < 0).any() or (edges["head"] < 0).any():
        raise InputError(f"{stored.path}: this is not a whole mpiapp result (an arc's end is no vertex)")
    kept = kept.copy()
    kept[edges["tail"]] = kept[edges["head"]] = True
    places = np.cumsum(kept) - 1
    edges = edges | {end: places[edges[end]] for end in ("tail", "head")}
    return ExportedGraph(nodes.filter(kept), pa.table(edges), directed)


def _matching(stored: StoredResult) -> ExportedGraph:
    pairs, nodes, none = cut_with_ends(stored, "matching")
    return _keep_ends(stored, nodes, ends_in(nodes, pairs), none, directed=False)


def _deepest_truss(stored: StoredResult) -> ExportedGraph:
    edges, nodes = deepest_truss(stored)
    return _keep_ends(stored, nodes, ends_in(nodes, edges), np.zeros(len(nodes), np.bool_), directed=False)


def _cut(stored: StoredResult) -> ExportedGraph:
    """The cut arcs with their ends, and the cut vertices."""
    arcs, nodes, is_cut = cut_with_ends(stored, _ARCS[stored.kind])
    if vertices_beside(stored, _ARCS[stored.kind]):
        nodes = nodes.append_column("cut_vertex", pa.array(is_cut))
    amounts = {name: arcs[name] for name in ("capacity", "pairs", "value") if name in arcs.column_names}
    directed = stored.kind in ("mincut", "pairs")
    return _keep_ends(stored, nodes, ends_in(nodes, arcs) | amounts, is_cut, directed)


def _induced(stored: StoredResult, member: np.ndarray, count: int, graph: Sequence[Any]) -> ExportedGraph:
    """The `count` edges among the members: from the input, or from /drawing if that has them all."""
    directed = bool(stored.input.get("direction"))
    masks = iter(np.split(member, range(BLOCK_ROWS, len(member), BLOCK_ROWS)))
    nodes = rows_where(stored, "vertices", lambda batch: next(masks), BLOCK_ROWS)
    if sources := list(graph) or named_files(stored, "files"):
        from mpiapp.views.export.reread import records_among

        return ExportedGraph(nodes, _merged(records_among(stored, sources, member), directed), directed)
    drawn = (
        [ends_in(nodes, whole_table(stored, "drawing"))]
        if "drawing" in stored.tables and not directed
        else []
    )
    edges = _merged(map(pa.table, drawn), directed)
    if len(edges) != count:
        raise InputError(
            f"{stored.path} does not hold these {count:,} edges, and its graph "
            f"({spell(stored.run.get('graph', 'unnamed'))}) is not at hand; give it with --graph"
        )
    return ExportedGraph(nodes, edges, directed)


def _merged(blocks: Iterable[Any], directed: bool) -> Any:
    """The records without loops, or ends of -1. Repeats merge: weights add, and types are listed."""
    kept = [pa.table(dict.fromkeys(("tail", "head"), np.empty(0, np.int64)))]
    for block in blocks:
        tails, heads = np.asarray(block["tail"]), np.asarray(block["head"])
        inside = (tails >= 0) & (heads >= 0) & (tails != heads)
        block, tails, heads = block.filter(inside), tails[inside], heads[inside]
        others = {name: block[name] for name in _MERGING if name in block.column_names}
        if not directed:
            tails, heads = np.minimum(tails, heads), np.maximum(tails, heads)
        elif "undirected" in block.column_names:
            kept.append(pa.table({"tail": heads, "head": tails, **others}).filter(block["undirected"]))
        kept.append(pa.table({"tail": tails, "head": heads, **others}))
    found = pa.concat_tables(kept, promote_options="permissive")
    ways = {name: way for name, way in _MERGING.items() if name in found.column_names}
    if "link_type" in ways:
        found = found.sort_by("link_type")
    edges = found.group_by(["tail", "head"], use_threads=False).aggregate(list(ways.items()))
    columns = {name: edges[name] for name in ("tail", "head")}
    if "weight" in ways:
        columns["weight"] = edges["weight_sum"]
    if "link_type" in ways:
        columns["link_types"] = pc.binary_join(edges["link_type_distinct"], ", ")
    return pa.table(columns).sort_by([("tail", "ascending"), ("head", "ascending")])
