"""A path, a loaded graph and a converted graph give one answer, the right one, under each pair of options."""

from collections import Counter
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
import scipy.sparse

import mpiapp
from tests.edges.reading import write
from tests.graphs import slow_peel, table

#: What an input can have, or be read with.
TRAITS = ("bipartite", "link_type", "vertices", "two_amounts", "undirected_records")
COMMANDS = {
    "kcore": [("weighted", True), ("direction", "in"), ("direction", "total"), ("onion", True)],
    "extract": [("weighted", True), ("direction", "out")],
    "screen": [("rule", "limit")],
    "rings": [("weighted", True)],
    "densest": [],
    "components": [],
    "truss": [],
    "mincut": [("unit", True), ("undirected", True), ("cut", "near-source")],
    "match": [("weighted", True)],
}
#: For each format, the sets of traits that it must refuse.
FORMATS = dict.fromkeys(("h5", "csv", "tsv", "parquet"), ()) | {
    "txt": ({"link_type"}, {"two_amounts"}, {"bipartite", "undirected_records"}),
    "mtx": ({"link_type"}, {"two_amounts"}, {"bipartite", "undirected_records"}),
    "max": ({"link_type"}, {"two_amounts"}, {"bipartite"}),
}
SOURCE, SINK, ISOLATED = 9, 4, 10
#: The capacities of vertices. With two id spaces they are of those in the second.
LIMITS = {1: 0.5, 2: 1, 6: 0}


def up_to(count, items):
    return [chosen for size in range(count + 1) for chosen in combinations(items, size)]


def records():
    """Rows of (from, to, weight, capacity, link type). Those of type a name every vertex."""
    rng = np.random.default_rng(3)
    ends = [(v, v % 8 + 1) for v in range(1, 9)] + [(SOURCE, v) for v in (1, 2, 3, SINK, 6)]
    kinds = ["a"] * len(ends) + rng.choice(["a", "b"], 22).tolist()
    ends += rng.integers(1, 9, (22, 2)).tolist()
    return [(*e, *rng.integers(1, 9, 2).tolist(), kind) for e, kind in zip(ends, kinds, strict=True)]


def save_input(world, folder, traits):
    """The path of a table with these traits, and the options to read it with."""
    has = {"from": True, "to": True, "weight": True, "capacity": "two_amounts" in traits}
    has |= {"link_type": "link_type" in traits, "type": "undirected_records" in traits}
    rows = [has, *((*record, "Undirected") for record in records())]
    lines = (",".join(str(c) for c, on in zip(row, has.values(), strict=True) if on) for row in rows)
    limits = "".join(f"{vertex},bank,{limit},1\n" for vertex, limit in LIMITS.items())
    vertices = write(folder, f"id,type,capacity,side\n{limits}{ISOLATED},shop,,0\n", "v.csv", world)
    options = {"bipartite": True, "link_type": "a", "vertices": vertices}
    path = write(folder, "\n".join(lines), "in.csv", world)
    return path, {name: value for name, value in options.items() if name in traits}


def answer(command, graph, **options):
    """All of a command's answer that is unique."""
    if command == "extract":
        part = mpiapp.extract(graph, core="max", **options)
        return part.records, table(mpiapp.kcore(part, weighted=True))
    result = getattr(mpiapp, command)(graph, *[SOURCE, SINK] * (command == "mincut"), **options)
    if command == "match":
        return result.summary["matching_weight" if options.get("weighted") else "matching_size"]
    summary = {name: value for name, value in result.summary.items() if name != "rows_filtered"}
    return summary, table(result), table(result, "cut") if command == "mincut" else None


def arcs_by_hand(traits, amount, both_ways):
    """The total from each vertex to each other. A vertex is a pair of its side and its id."""
    arcs = Counter()
    for tail, head, weight, capacity, kind in records():
        tail, head = (0, tail), (int("bipartite" in traits), head)
        if tail != head and (kind == "a" or "link_type" not in traits):
            for arc in [(tail, head), (head, tail)][: 1 + both_ways]:
                arcs[arc] += {"weight": weight, "capacity": capacity, "unit": 1}[amount]
    return arcs


def check_cores(found, traits, weighted=False, direction=None, onion=False):
    arcs = arcs_by_hand(traits, "weight", direction is None or "undirected_records" in traits)
    arcs = [(*arc, weight if weighted else 1) for arc, weight in arcs.items()]
    arcs += [(head, tail, weight) for tail, head, weight in arcs if direction == "total"]
    vertices = {end for arc in arcs for end in arc[:2]} | ({(0, ISOLATED)} if "vertices" in traits else set())
    cores, layers = slow_peel(vertices, arcs)
    assert found[1]["core"] == [cores[vertex] for vertex in sorted(vertices)]
    assert not onion or found[1]["layer"] == [layers[vertex] for vertex in sorted(vertices)]


def check_cut(found, traits, unit=False, undirected=False, cut=None):
    amount = "unit" if unit else "capacity" if "two_amounts" in traits else "weight"
    arcs = arcs_by_hand(traits, amount, undirected or "undirected_records" in traits)
    network = nx.DiGraph(
        [((tail, "exit"), head, {"capacity": total}) for (tail, head), total in arcs.items()]
    )
    network.add_edges_from((vertex, (vertex, "exit")) for arc in arcs for vertex in arc)
    side = int("bipartite" in traits)
    for vertex, limit in LIMITS.items() if "vertices" in traits else ():
        network.edges[(side, vertex), ((side, vertex), "exit")]["capacity"] = limit
    assert found[0]["flow_value"] == nx.maximum_flow_value(network, (0, SOURCE), (side, SINK))


def check_matching(found, traits, weighted=False):
    offers = arcs_by_hand({*traits, "bipartite"}, "weight", False)
    graph = nx.Graph([(*arc, {"weight": total if weighted else 1}) for arc, total in offers.items()])
    assert found == sum(graph.edges[pair]["weight"] for pair in nx.max_weight_matching(graph))


ORACLES = {"kcore": check_cores, "mincut": check_cut, "match": check_matching}


def converted(folder, path, reading, traits):
    """Pairs of a converted file and its options: converted with the input's options, or read with them."""
    for extension, refused in FORMATS.items():
        output = folder / f"g.{extension}"
        if any(these <= traits for these in refused):
            with pytest.raises(mpiapp.InputError, match="cannot hold"):
                mpiapp.convert(path, output, **reading)
            continue
        tables = mpiapp.convert(path, output, **reading)["files"][1:]
        yield output, {"vertices": tables[0]} if tables else {}
        if reading and not refused:
            mpiapp.convert(path, output := folder / f"whole.{extension}")
            yield output, reading


INPUTS = list(map(set, up_to(2, TRAITS)))


@pytest.mark.parametrize("traits", INPUTS, ids=lambda traits: "-".join(sorted(traits)))
def test_under_each_pair_of_options(world, shared_tmp, traits):
    path, reading = save_input(world, shared_tmp, traits)
    loaded, alone = mpiapp.read(path, **reading), world.alone().comm
    files = list(converted(shared_tmp, path, reading, traits))[world.rank :: world.size]
    questions = [
        (command, dict(options))
        for command, choices in COMMANDS.items()
        for options in up_to(2 - len(traits), choices)
        if command != "match" or "vertices" not in traits  # A matching takes no such vertex capacities.
    ]
    # One rank asks all the questions. The runs on two, three and four ask a third each, which moves on
    # with the input, so that each rank count alone tries every command.
    first = (world.size + INPUTS.index(traits)) % 3
    for command, options in questions[first::3] if world.size > 1 else questions:
        expected = answer(command, path, **reading, **options)
        if command in ORACLES:
            ORACLES[command](expected, traits, **options)
        assert answer(command, loaded, **options) == expected, (command, options)
        for file, own in files:
            # A symmetric matrix does not keep which end of a record came first.
            if (command, file.suffix) != ("match", ".mtx") or "undirected_records" not in traits:
                found = answer(command, file, comm=alone, **own, **options)
                assert found == expected, (command, options, file)


@pytest.mark.parametrize("kind", ["mtx", "metis", "p edge", "scipy"])
def test_a_symmetric_matrix_is_matched_both_ways(world, shared_tmp, kind):
    """A triangle and a vertex with no edge. Half of that matrix would match only two rows."""
    texts = {
        "mtx": "%%MatrixMarket matrix coordinate pattern symmetric\n4 4 3\n2 1\n3 1\n3 2\n",
        "metis": "4 3\n2 3\n1 3\n1 2\n\n",
        "p edge": "p edge 4 4\ne 1 2\ne 1 3\ne 2 3\ne 2 1\n",
    }
    matrix = scipy.sparse.coo_array(np.pad(1 - np.eye(3), (0, 1)))
    source = write(shared_tmp, texts[kind], "g.graph", world) if kind in texts else matrix
    mpiapp.convert(source, shared_tmp / "g.h5")
    mpiapp.convert(source, shared_tmp / "g.mtx", renumber=True)
    mpiapp.convert(source, shared_tmp / "two.h5", bipartite=True)
    expected = mpiapp.match(source).summary
    assert (expected["matching_size"], expected["vertices"]) == (3, 8)
    for graph in (source, *(shared_tmp / name for name in ("g.h5", "g.mtx", "two.h5"))):
        assert mpiapp.match(graph).summary == mpiapp.match(mpiapp.read(graph)).summary == expected
    for extension in ("csv", "parquet", "txt", "gr"):
        mpiapp.convert(source, path := shared_tmp / f"g.{extension}", renumber=extension == "gr")
        sizes = [mpiapp.match(graph).summary["matching_size"] for graph in (path, mpiapp.read(path))]
        assert sizes == [3, 3]


def test_a_square_matrix_has_all_its_rows_and_columns_on_both_sides(world, shared_tmp):
    text = "%%MatrixMarket matrix coordinate pattern general\n4 4 2\n1 2\n1 3\n"
    for source in (write(shared_tmp, text, "g.mtx", world), scipy.sparse.coo_array(np.eye(4, k=2))):
        expected = mpiapp.match(source).summary
        assert expected["vertices"] == 8
        assert mpiapp.match(mpiapp.read(source)).summary == expected


def test_a_matching_with_a_vertex_table(world, shared_tmp):
    path = save_input(world, shared_tmp, set())[0]
    vertices = write(shared_tmp, f"id,type,capacity\n{SOURCE},bank,1\n{ISOLATED},shop,\n", "v.csv", world)
    mpiapp.convert(path, shared_tmp / "g.h5", vertices=vertices)
    expected = mpiapp.match(path, vertices=vertices, weighted=True)
    check_matching(expected.summary["matching_weight"], set(), weighted=True)
    for graph in (mpiapp.read(path, vertices=vertices), shared_tmp / "g.h5"):
        found = mpiapp.match(graph, weighted=True)
        assert (found.summary, table(found)["type"]) == (expected.summary, table(expected)["type"])


def test_arrays_that_all_ranks_pass_count_once(world):
    arrays = np.array([1, 2]), np.array([2, 3]), np.array([5, 7])
    for parts, copies in ((False, 1), (True, world.size)):
        assert (
            mpiapp.mincut(mpiapp.from_arrays(*arrays, parts=parts), 1, 3).summary["flow_value"] == 5 * copies
        )
