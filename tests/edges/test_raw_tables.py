"""Incomplete rows, several links a row, long delimiters, currencies and vertex tables with their own
names.
"""

import csv
import random

import networkx
import pandas
import pyarrow as pa
import pytest

import mpiapp
from mpiapp.edges.readers import blocks
from mpiapp.errors import InputError
from tests.edges.reading import read, write

GAPS = "from,to,weight,capacity\ns,a,1,5\na,t,,4\n,t,1,9\ns,t,2,NA\ns,,1,1\n"


def vertices(result, *names):
    """On every rank."""
    columns = result.gather()
    return result.world.broadcast(
        columns and list(zip(*(columns[name].tolist() for name in names), strict=True))
    )


@pytest.mark.parametrize(
    ("text", "message", "pairs"),
    [
        ("Hash,From,To\nx,a,b\ny,a,\n", "line 3: an id is empty in 'To'", [("a", "b")]),
        ("from,to\n1,2\n2,3\n7\n", "line 4: found 1 field", [("1", "2"), ("2", "3")]),
        ("1 2\n2 3\n7\n", "line 3: found 1 field", [("1", "2"), ("2", "3")]),
        ("a b 1\nb c 1\nc d\n", "line 3: found 2 fields", [("a", "b"), ("b", "c")]),
        ("1 2 1\n2 3 1\n3 4\n", "line 3: found 2 fields", [("1", "2"), ("2", "3")]),
    ],
)
def test_an_incomplete_row_is_refused_or_skipped(tmp_path, text, message, pairs):
    path = write(tmp_path, text)
    with pytest.raises(InputError, match=f"{message}.*--skip-incomplete"):
        read(path)
    found = read(path, skip_incomplete=True)
    assert (found.pairs, found.fault, found.stream.reading.left_out["rows_skipped"]) == (pairs, None, 1)


def test_only_gaps_are_skipped(tmp_path):
    path = write(tmp_path, "from,to,amount\nNA,b,1\nb,c,\nc,d,soon\n")
    assert "line 3: the weight or capacity is empty in 'amount'; give --skip-incomplete" in read(path).fault
    found = read(path, skip_incomplete=True)
    assert (
        found.pairs == [("NA", "b"), ("c", "d")]
        and "line 4" in found.fault
        and "skip" not in found.fault[-40:]
    )
    with pytest.raises(InputError, match="keeps nothing"):
        read(write(tmp_path, "from,to\na,\n"), skip_incomplete=True)


def test_each_command_skips_what_it_needs_and_is_verified_so(world, shared_tmp):
    path = write(shared_tmp, GAPS, "g.csv", world)
    for result, skipped, name, value in (
        (mpiapp.kcore(path, skip_incomplete=True), 2, "edges", 3),
        (mpiapp.kcore(path, skip_incomplete=True, weighted=True), 3, "edges", 2),
        (mpiapp.kcore(mpiapp.read(path, skip_incomplete=True)), 3, "edges", 2),
        (mpiapp.mincut(path, "s", "t", skip_incomplete=True), 3, "flow_value", 4),
        (mpiapp.mincut(path, "s", "t", skip_incomplete=True, unit=True), 2, "flow_value", 2),
    ):
        assert (result.summary["rows_skipped"], result.summary[name]) == (skipped, value)
        assert mpiapp.verify(result, path)["unproved"] == []
    frame = pandas.read_csv(path)
    assert mpiapp.mincut(frame, "s", "t", skip_incomplete=True).summary["flow_value"] == 4
    with pytest.raises(InputError, match=r"row 3: an id is empty in 'from'; give skip_incomplete=True"):
        mpiapp.kcore(frame)


def test_several_heads_against_networkx(world, shared_tmp):
    draw = random.Random(3)
    rows = [[draw.randrange(30), *(draw.choice([None, *range(9)]) for _ in "ab")] for _ in range(200)]
    names = ["user", "device", "address"]
    graph = networkx.Graph(
        (f"user:{user}", f"{name}:{head}")
        for user, *heads in rows
        for name, head in zip(names[1:], heads, strict=True)
        if head is not None
    )
    expected = sorted((name, name.split(":")[0], core) for name, core in networkx.core_number(graph).items())
    frame = pandas.DataFrame(rows, columns=names)
    # One part spells its ids like 7.0, and the other its names in capitals.
    write(shared_tmp, frame[:90].to_csv(index=False), "a.csv", world)
    write(
        shared_tmp, frame[90:].astype("Int64").rename(columns=str.upper).to_csv(index=False), "b.csv", world
    )
    options = {"from_column": "user", "to_column": names[1:]}
    for source in (shared_tmp, frame):
        result = mpiapp.kcore(source, **options, load="parallel")
        assert vertices(result, "id", "type", "core") == expected
    assert mpiapp.verify(result, frame)["unproved"] == []
    devices = mpiapp.kcore(frame, **options, link_type="device").summary
    assert devices["edges"] == sum(any(end.startswith("device") for end in edge) for edge in graph.edges)
    assert devices["rows_filtered"] == sum(
        device is None and address is not None for _, device, address in rows
    )


def test_each_link_has_its_rows_weight_and_its_columns_name(tmp_path):
    path = write(tmp_path, "src,a,b,weight\n007,1,1,5\n8,,2,6\n9,,,oops\n")
    found = read(path, to_column=("a", "b"))
    assert found.edges == [("src:007", "a:1", 5), ("src:007", "b:1", 5), ("src:8", "b:2", 6)]
    assert (found.types, found.fault) == (["a", "b", "b"], None)
    assert read(path, from_column="a", to_column=["b"], skip_incomplete=True).pairs == [("1", "1")]
    for options, message in (
        ({"to_column": ("a", "a")}, "a name of its own"),
        ({"to_column": ("a", "c")}, "--to-column c names no column"),
        ({"to_column": ("src", "a")}, "needs --from-column"),
        ({"to_column": ("a", "b"), "type_column": "weight"}, "drop --type-column"),
    ):
        with pytest.raises(InputError, match=message):
            read(path, **options)


@pytest.mark.parametrize("delimiter", ["::", " | ", "¦", "\t\t", "<=>"])
def test_a_long_delimiter_wherever_the_file_is_cut(world, shared_tmp, monkeypatch, delimiter):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 512)
    draw = random.Random(delimiter)
    ids = ["a", "b:c", "d e", f"f{delimiter}g", f"h\n{delimiter}i", 'j"k']
    rows = [(draw.choice(ids if row > 60 else ids[:3]), draw.choice(ids[:3]), row) for row in range(150)]

    def quoted(cell):
        return '"' + cell.replace('"', '""') + '"' if cell in ids[3:] else str(cell)

    text = "".join(delimiter.join(map(quoted, row)) + "\n" for row in [("from", "to", "weight"), *rows])
    path = write(shared_tmp, text, "g.dat", world)
    assert read(path, world, delimiter=delimiter, load="parallel").edges == sorted(rows)


@pytest.mark.parametrize(
    ("cells", "weights"),
    [
        (["$1,200.50", "$ 3", "0"], [1200.5, 3, 0]),
        (["1.200,50 €", "3\u00a0€", "€1.250"], [1200.5, 3, 1250]),
        (["R$ 1.200,50", "R$ 2"], [1200.5, 2]),
        (["12 USD", "USD 9007199254740993"], [12, 2**53 + 1]),
        (["$1", "€2"], "line 3: the amount has the currency '€'"),
        (["$1", "R$2"], "line 3: the amount has the currency 'R$'"),
        (["US$1", "$2"], "line 3: the amount has the currency '$'"),
        (["$1", "($2.00)"], "line 3: the weight or capacity is negative"),
        (["$1", "$"], "line 3: the weight or capacity '$' is not a number"),
        (["$1", "1$2"], "line 3: the weight or capacity '1$2' is not a number"),
        (["$1", "$2k"], "is not a number"),
    ],
)
def test_currency_signs(tmp_path, cells, weights):
    with open(path := tmp_path / "g.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("from", "to", "amount"), *((at, "z", c) for at, c in enumerate(cells))])
    found = read(str(path))
    fault = found.fault or found.stream.reading.faults.get("weights")
    assert weights in fault if isinstance(weights, str) else (found.weights, fault) == (weights, None)


def test_two_currencies_in_different_parts_stop_only_what_needs_them(world, shared_tmp):
    parts = [
        write(shared_tmp, f"from,to,amount\ns,t,{n}\n", f"{at}.csv", world)
        for at, n in enumerate(("$1", "£2"))
    ]
    with pytest.raises(InputError, match=r"1\.csv, line 2: .*'£'.*0\.csv, line 2 has '\$'"):
        mpiapp.mincut(parts, "s", "t", load="parallel")
    assert mpiapp.verify(mpiapp.kcore(parts), parts)["verified"]
    assert mpiapp.mincut(parts, "s", "t", where="amount LIKE '£%'").summary["flow_value"] == 2
    mpiapp.convert(parts, shared_tmp / "g.h5")
    with pytest.raises(InputError, match="currency"):
        mpiapp.mincut(shared_tmp / "g.h5", "s", "t")


def test_a_vertex_table_with_its_own_names(world, shared_tmp):
    edges = write(shared_tmp, "source,target\na,b\n", "g.csv", world)
    table = write(shared_tmp, "Accounts,,\nid,account,kind\n1,a,user\n2,b,shop\n3,c,user\n", "v.csv", world)
    columns = {"id": [1, 2, 3], "account": ["a", "b", "c"], "kind": ["user", "shop", "user"]}
    names = {"vertex_id_column": "account", "vertex_type_column": "kind"}
    last = pa.table(columns) if world.rank == world.size - 1 else None
    for given in (last, pandas.DataFrame(columns), table):
        result = mpiapp.kcore(edges, vertices=given, **names)
        assert vertices(result, "id", "type") == [("a", "user"), ("b", "shop"), ("c", "user")]
        assert mpiapp.verify(result, edges, vertices=None if given is table else given)["unproved"] == []
    for options, message in (
        (names, "need vertices"),
        ({"vertices": table, "vertex_id_column": "x"}, "vertex_id_column x names no column; the columns are"),
        ({"vertices": [1, 2]}, "takes a path, or"),
    ):
        with pytest.raises(InputError, match=message):
            mpiapp.kcore(edges, **options)


def test_the_options_are_part_of_the_question(world, shared_tmp):
    rows = "".join(f"{user},{device},{device},{user}\n" for user in range(5) for device in (1, 2))
    path = write(shared_tmp, f"user,device,ip,n\n{rows},1,1,0\n", "g.csv", world)
    options = {"from_column": "user", "to_column": ["device", "ip"], "skip_incomplete": True}
    output = shared_tmp / "r.h5"
    mpiapp.kcore(path, where="n < 4", output=output, **options)
    assert mpiapp.load_result(output).input.items() >= (options | {"where": "n < 4"}).items()
    assert mpiapp.verify(output, path)["rows_filtered"] == 2
    with pytest.raises(mpiapp.VerificationError):
        mpiapp.verify(output, path, where="n < 3")
    mpiapp.convert(path, shared_tmp / "g.h5", where="n < 4", **options)
    assert "/input/where" in mpiapp.verify(output, shared_tmp / "g.h5")["unproved"]
    if world.is_root:
        mpiapp.export(output, shared_tmp / "r.graphml")
        assert networkx.read_graphml(shared_tmp / "r.graphml").number_of_edges() == 16


def test_a_checkpoint_of_another_filter_is_refused(world, shared_tmp):
    path = write(shared_tmp, "".join(f"{at} {at + 1} 1\n" for at in range(200)), "g.txt", world)
    options = {"checkpoint": shared_tmp / "c.ckpt"}
    with pytest.raises(mpiapp.Stopped):
        mpiapp.kcore(mpiapp.read(path, where="weight > 0"), stop_reason=lambda: "asked", **options)
    with pytest.raises(InputError, match="where"):
        mpiapp.kcore(path, where="weight >= 0", **options)
    assert mpiapp.kcore(path, where="weight > 0", **options).run["resumed"]


def test_a_doubled_delimiter_is_one(tmp_path):
    assert read(write(tmp_path, "1::7 1::8\n1::8 1::9\n")).pairs == [("1::7", "1::8"), ("1::8", "1::9")]
    for text in ("1||7||5.5\n2||7||3.5\n", "1::7::5,5\n2::7::3,5\n", "1::7::5.5\n2::7::3.5\n"):
        path = write(tmp_path, text, "ratings.dat")
        assert read(path).edges == [("1", "7", 5.5), ("2", "7", 3.5)]
    with pytest.raises(InputError, match=r"line 1: .*give --delimiter ::"):
        read(path, from_column=1, to_column=2)
