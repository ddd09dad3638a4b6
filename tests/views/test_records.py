"""`export --records`: the rows that a plain filter of the input would give, and no others."""

import csv
import datetime
import itertools
import random
from collections import Counter

import networkx as nx
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

import mpiapp
from mpiapp.views.export import reread

HEADER = ["order", "from", "to", "weight", "note"]
NOTES = ["=1+1", "plain", 'a "b", c', "two\nlines", "-12.50", "@x", "東京", "", "007"]


def write(path, rows, header=HEADER):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def exported(result, **options):
    path = result.with_suffix(".out.csv")
    written = mpiapp.export(result, path, records=True, **{"raw": True} | options)
    with open(path, newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert (written["records"], written["column"]) == (len(rows), header[-1])
    return header, rows


def solve(command, graph, *arguments, **options):
    output = graph.with_name(f"{command}.h5")
    getattr(mpiapp, command)(graph, *arguments, output=output, **options)
    return output


def column(result, name):
    vertices = mpiapp.load_result(result).gather()
    return dict(zip(map(str, vertices["id"]), vertices[name].tolist(), strict=True))


def arcs_of(result, table):
    found = mpiapp.load_result(result).gather(table)
    return set(zip(map(str, found["from"]), map(str, found["to"]), strict=True))


@pytest.fixture(params=["{}", "v{}"])
def orders(request, tmp_path):
    """A clique, a random fringe with repeats and loops, and two hubs that are linked."""
    rng = random.Random(1)
    pairs = [*itertools.combinations(range(8), 2), (3, 3), (1, 0), (50, 51), (50, 50), (0, 50), (90, 91)]
    pairs += [(rng.randrange(30), rng.randrange(30)) for _ in range(70)]
    pairs += [(100 + leaf, 50 + leaf % 2) for leaf in range(120)]
    rng.shuffle(pairs)
    rows = [
        [f"o{n}", *map(request.param.format, pair), str(rng.randrange(1, 9)), rng.choice(NOTES)]
        for n, pair in enumerate(pairs)
    ]
    return write(tmp_path / "orders.csv", rows), rows, request.param.format


@pytest.mark.parametrize("shares", [False, True])
def test_the_rows_of_groups_and_flags(orders, monkeypatch, shares):
    path, rows, _ = orders
    if shares:
        monkeypatch.setattr(reread, "default_memory_limit", lambda world: 6000)
    where = {"where": "weight > 1"}
    rows = [row for row in rows if int(row[3]) > 1]

    core = column(result := solve("kcore", path, **where), "core")
    for level in (None, 2):
        least = [min(core[row[1]], core[row[2]]) for row in rows]
        inside = [[*row, str(k)] for row, k in zip(rows, least) if k >= (level or max(core.values()))]  # noqa: B905
        assert exported(result, core=level) == ([*HEADER, "core"], inside) and inside

    member = column(result := solve("densest", path, **where), "member")
    assert exported(result)[1] == [[*row, "densest"] for row in rows if member[row[1]] and member[row[2]]]

    part = column(result := solve("components", path, max_degree=20, **where), "component")
    assert exported(result)[1] == [[*r, str(part[r[1]])] for r in rows if part[r[1]] == part[r[2]]]

    flagged = column(result := solve("screen", path, factor=2, **where), "flagged")
    assert sum(flagged.values()) == 2
    assert exported(result)[1] == [[*r, end] for r in rows for end in dict.fromkeys(r[1:3]) if flagged[end]]

    edges = mpiapp.load_result(result := solve("truss", path, **where)).gather("edges")
    top = edges["truss"].max()
    deepest = [{str(u), str(v)} for u, v, k in zip(*edges.values(), strict=True) if k == top]
    assert exported(result)[1] == [[*row, str(top)] for row in rows if set(row[1:3]) in deepest]


@pytest.mark.parametrize("undirected", [False, True])
def test_the_rows_of_cuts_and_paths(orders, undirected):
    path, rows, name = orders
    result = solve("mincut", path, name(0), name(7), paths=True, undirected=undirected)
    stored, side = mpiapp.load_result(result), column(result, "source_side")

    def ways(row):
        return {tuple(row[1:3]), tuple(row[2:0:-1] if undirected else row[1:3])}

    cut = exported(result, table="cut")[1]
    assert cut == [[*row, "cut"] for row in rows if any(side[u] and not side[v] for u, v in ways(row))]
    assert sum(int(row[3]) for row in cut) == stored.summary["flow_value"] > 0
    stops = zip(stored.column("paths/path"), map(str, stored.column("paths/vertex")), strict=True)
    hops = [(str(n), (u, v)) for (n, u), (m, v) in itertools.pairwise(stops) if n == m]
    header, found = exported(result)
    assert header[-1] == "path"
    assert sorted(found) == sorted([*row, n] for row in rows for n, hop in hops if hop in ways(row))


def test_the_rows_of_other_cuts_and_of_a_matching(orders, tmp_path):
    path, rows, name = orders
    matched = arcs_of(result := solve("match", path, weighted=True), "matching")
    assert exported(result)[1] == [[*row, "matching"] for row in rows if tuple(row[1:3]) in matched]

    side = column(result := solve("globalcut", path, largest_component=True), "member")
    assert exported(result)[1] == [[*row, "cut"] for row in rows if side[row[1]] != side[row[2]]] != []

    narrow = arcs_of(result := solve("mincut", path, pairs=[(name(0), name(7))]), "bottlenecks")
    assert exported(result)[1] == [[*row, "bottleneck"] for row in rows if tuple(row[1:3]) in narrow] != []

    for cost in (2, 0.5):
        costs = write(tmp_path / "costs.csv", [[name(50), cost]], ["id", "capacity"])
        result = solve("mincut", path, name(100), name(51), vertex_cut=True, vertices=costs)
        assert exported(result)[1] == [[*r, f"cut vertex {name(50)}"] for r in rows if name(50) in r[1:3]]


@pytest.mark.parametrize("bipartite", [False, True])
def test_critical_and_bottleneck_vertices_have_their_rows(tmp_path, bipartite):
    rows = [["s", "m", "5"], ["t", "m", "5"], ["t", "u", "5"], ["m", "x", "5"], ["m", "y", "5"]]
    path = write(tmp_path / "g.csv", rows, ["from", "to", "capacity"])
    costs = write(tmp_path / "costs.csv", [["m", 1, 1]], ["id", "capacity", "side"])
    given = {"vertices": costs, "undirected": True, "bipartite": bipartite}
    at = rows[:2] if bipartite else [row for row in rows if "m" in row]

    vertex = "vertex right:m" if bipartite else "vertex m"
    result = solve("mincut", path, "s", "u", critical=True, **given)
    assert exported(result, table="critical")[1] == [[*row, f"critical {vertex}"] for row in at]
    result = solve("mincut", path, pairs=[("s", "u")], **given)
    assert exported(result)[1] == [[*row, f"bottleneck {vertex}"] for row in at]
    assert mpiapp.export(result, tmp_path / "cut.graphml")["vertices"] == 1


def test_the_input_may_be_the_object_that_was_solved(orders, tmp_path):
    path, _, name = orders
    frame, result = pd.read_csv(path, dtype={"note": str}, keep_default_na=False), tmp_path / "r.h5"
    asked = {"source": name(0), "sink": name(7), "where": "weight > 1", "paths": True}
    mpiapp.mincut(frame, output=result, **asked)
    assert exported(result, graph=frame) == exported(solve("mincut", path, **asked))
    with pytest.raises(mpiapp.InputError, match="pass what it was read from"):
        exported(result, graph=mpiapp.read(frame))

    grid = nx.grid_2d_graph(20, 20)
    mpiapp.export(mpiapp.kcore(grid), tmp_path / "core.graphml", graph=grid)
    assert nx.utils.edges_equal(
        nx.read_graphml(tmp_path / "core.graphml").edges, nx.relabel_nodes(grid, str).edges
    )


def test_a_flagged_end_says_its_side(tmp_path):
    rows = [[str(end) for end in pair] for pair in itertools.product(range(3), repeat=2)]
    fringe = [[str(buyer), "7"] for buyer in range(3, 40)]
    path = write(tmp_path / "g.csv", rows + fringe, ["from", "to"])
    result = solve("screen", path, factor=2, bipartite=True)
    assert exported(result)[1] == [[*row, "right:7"] for row in fringe]


def test_text_stays_text_and_amounts_stay_numbers(tmp_path):
    rows = [["a", "b", note] for note in NOTES]
    result = solve("kcore", write(tmp_path / "g.csv", rows, ["from", "to", "=core,"]))
    header, found = exported(result, raw=False)
    assert header == ["from", "to", "'=core,", "core"]
    assert [row[2] for row in found] == ["'" * note.startswith(("=", "@")) + note for note in NOTES]


def test_a_row_of_several_links_comes_once(tmp_path):
    rows = [["ann", "7", "7"], ["bob", "7", ""], ["bob", "7", ""], ["cy", "8", "9"], ["di", "", "7"]]
    path = write(tmp_path / "logins.csv", rows, ["user", "device", "Component"])
    result = solve("components", path, from_column="user", to_column=["device", "Component"])
    header, found = exported(result)
    assert header == ["user", "device", "Component", "component_2"]
    assert found == [[*row, "2" if row[0] == "cy" else "1"] for row in rows]


def test_files_with_different_columns_and_types(tmp_path):
    (folder := tmp_path / "days").mkdir()
    write(folder / "1.csv", [["1", "2", "x"], ["2", "#3", "y"], ["#3", "1", "z"]], ["from", "to", "tag"])
    day = datetime.date(2026, 3, 1)
    parquet.write_table(
        pa.table({"from": [2], "to": [1], "day": [day], "tag": [["=a", "b"]]}), folder / "2.parquet"
    )
    mpiapp.kcore(folder, output=(result := tmp_path / "r.h5"))
    header, found = exported(result)
    assert header == ["from", "to", "tag", "day", "core"]
    assert Counter(map(tuple, found)) == Counter(
        [
            ("1", "2", "x", "", "2"),
            ("2", "#3", "y", "", "2"),
            ("#3", "1", "z", "", "2"),
            ("2", "1", '["=a", "b"]', "2026-03-01", "2"),
        ]
    )
    mpiapp.export(result, tmp_path / "out.parquet", records=True)
    assert set(parquet.read_table(tmp_path / "out.parquet")["day"].to_pylist()) == {None, day}


def test_a_format_that_is_no_table_gives_its_arcs(tmp_path):
    (path := tmp_path / "g.max").write_text("p max 3 2\nn 1 s\nn 3 t\na 1 2 5\na 2 3 4\n")
    header, found = exported(solve("mincut", path))
    assert (header, found) == (["from", "to", "weight", "finding"], [["2", "3", "4", "cut"]])


def test_bad_text_in_a_column_that_the_run_did_not_read(tmp_path):
    (path := tmp_path / "g.csv").write_bytes(b"from,to,note\n" + b"a,b,x\n" * 30_000 + b"a,b,caf\xe9\n")
    with pytest.raises(mpiapp.InputError, match=r"line 30002: .*encoding.*solve again"):
        exported(solve("kcore", path))
    assert exported(solve("kcore", path, encoding="cp1252"))[1][-1] == ["a", "b", "café", "1"]


def test_no_finding_gives_the_header_alone(tmp_path):
    path = write(tmp_path / "g.csv", [["1", "2"]], ["from", "to"])
    assert exported(solve("screen", path)) == (["from", "to", "flagged"], [])


def test_a_changed_input_is_refused_and_nothing_is_written(orders, tmp_path):
    path, rows, name = orders
    cores, cut = solve("kcore", path), solve("mincut", path, name(0), name(7))
    heavier = [[*rows[0][:3], "99", ""], *rows[1:]]
    for result, changed, complaint in [
        (cores, [*rows, ["new", name(90), name(0), "1", ""]], "is not the graph of"),
        (cores, [*rows, ["new", name(90), name(999), "1", ""]], "is not the graph of"),
        (cut, heavier, "is not the graph of"),
        (cores, [*rows, rows[0]], f"has changed since .* {len(rows) + 1} records"),
    ]:
        write(path, changed)
        with pytest.raises(mpiapp.InputError, match=complaint):
            exported(result)
        assert not list(tmp_path.glob("*out*"))
    assert exported(cores, graph=path)[1]
    path.unlink()
    with pytest.raises(mpiapp.InputError, match="not at hand"):
        exported(cores)


@pytest.mark.parametrize(
    ("command", "output", "options", "complaint"),
    [
        ("cuttree", "o.csv", {}, "names no records"),
        ("kcore", "o.graphml", {}, "writes a table"),
        ("kcore", "o.csv", {"table": "top"}, "leave out table"),
        ("kcore", "g.csv", {}, "input"),
        ("kcore", "o.csv", {"graph": pa.table({"from": [1], "to": [3]})}, "is not the graph of"),
        ("densest", "o.csv", {"core": 1}, "core needs"),
    ],
)
def test_what_has_no_records_is_refused(tmp_path, command, output, options, complaint):
    result = solve(command, write(tmp_path / "g.csv", [["1", "2"]], ["from", "to"]))
    with pytest.raises(mpiapp.InputError, match=complaint):
        mpiapp.export(result, tmp_path / output, records=True, **options)
