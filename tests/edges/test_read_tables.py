"""Edge lists, CSV and Parquet: delimiters, headers, ids, weights and types."""

import uuid

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

from mpiapp.edges.columns import ChunkMaker
from mpiapp.edges.columns.ids import as_integers, to_ids
from mpiapp.edges.columns.weights import to_weights
from mpiapp.edges.options import ReadOptions
from mpiapp.edges.readers import table_chunks
from mpiapp.errors import InputError
from tests.edges.reading import read, write

INF = float("inf")
NUMBERS = [("1", "2", 5), ("2", "3", 7)]
NAMES = [("a", "b", 5), ("b", "c", 7)]


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("1 2 5\n2 3 7", NUMBERS),
        ("\ufeff# note\r\n\r\n  1\t 2  5 \r\n% more\r\n2 3 7\r\n", NUMBERS),
        ("1 2 5\r2 3 7\r", NUMBERS),
        ("1\t2 5\n2\t3 7\n", NUMBERS),
        ("1\t2\t5\n2 3 7\n", NUMBERS),
        ("1\t2\t5\t\n2\t3\t7\t\n", NUMBERS),
        ("u v w\n1 2 5\nu v w\n2 3 7\n", NUMBERS),
        ("from, to, weight\n1 2 5\n2 3 7\n", NUMBERS),
        ("1, 2, 5\n2, 3, 7\n", NUMBERS),
        ("1,2,5,\n2,3,7,\n", NUMBERS),
        ("# a|b c\n1|2|5\n2|3|7\n", NUMBERS),
        ("1:2:5\n2:3:7\n", NUMBERS),
        ("1\x012\x015\n2\x013\x017\n", NUMBERS),
        ("May report\n\n1 2 5\n2 3 7\n", NUMBERS),
        ("a b 5\nb c 7\n", NAMES),
        ("a\tb\t5\n# note\nb\tc\t7\n", NAMES),
        ("Weight,Target,Source\n5,b,a\n7,c,b\n", NAMES),
        ("sep=;\nsrc;dst;amount\na;b;5\nb;c;7\n", NAMES),
        ("Report,,\n,,\nfrom,to,capacity\na,b,5\n,,\n   \nb,c,7\n,,\n", NAMES),
        ("Exported,today,me\n\nfrom,to,capacity\na,b,5\nb,c,7\nfrom,to,capacity\n", NAMES),
        ("Parties,,Money\nfrom,to,capacity\na,b,5\nb,c,7\n", NAMES),
        ("# by x\nfrom,to,weight\n# units\na,b,5\n\ufefffrom,to,weight\nb,c,7\n", NAMES),
        ('"from", "to", "weight"\n"a", "b", "5"\n "b" , "c" , 7\n', NAMES),
        (",source,target,weight\n0,a,b,5\n1,b,c,7\n", NAMES),
        (",ego,alter,n\n0,a,b,5\n1,b,c,7\n", NAMES),
        (",ego,alter\n0,a,b\n", [("a", "b", 1)]),
        ("#,source,target,weight\n1,a,b,5\n2,b,c,7\n", NAMES),
        ('"from" "to" "weight"\n"1" "a" "b" 5\n"2" "b" "c" 7\n', NAMES),
        ('"","V1","V2","V3"\n"1","a","b",5\n"2","b","c",7\n', NAMES),
        ("when,from_account,to_account,weight\n1,a,b,5\n2,b,c,7\n", NAMES),
        ("ego,alter,weight,date\na,b,5,2020-01-01\nb,c,7,2020-01-02\n", NAMES),
        ('from,to\n"a ""x""","b,\nc"\n5" disk,#d\n', [('5" disk', "#d", 1), ('a "x"', "b,\nc", 1)]),
        ("New York\tRio\nRio\tLa Paz\n", [("New York", "Rio", 1), ("Rio", "La Paz", 1)]),
        ("Ann B,Bo C\nBo C,Cy D\n", [("Ann B", "Bo C", 1), ("Bo C", "Cy D", 1)]),
        ("Doe, A;Roe, B\nRoe, B;Poe, C\n", [("Doe, A", "Roe, B", 1), ("Roe, B", "Poe, C", 1)]),
        ("1 2 2,5\n2 3 1,5\n", [("1", "2", 2.5), ("2", "3", 1.5)]),
        ("from,to\n#a,#b\nNA,null\n", [("#a", "#b", 1), ("NA", "null", 1)]),
        ("payee,payer\nbo,ann\n", [("ann", "bo", 1)]),
        ("from,to,weight\n----,--,------\na,b,5\nb,c,7\n", NAMES),
        ("% asym positive\n1,2,5\n2,3,7\n", NUMBERS),
        ("node1 node2\nnode2 node3\n", [("node1", "node2", 1), ("node2", "node3", 1)]),
        ("007 7\n-0 0x10\n+1 -5\n", [("+1", "-5", 1), ("-0", "0x10", 1), ("007", "7", 1)]),
        ("p m 4\nc m 4\n", [("c", "m", 4), ("p", "m", 4)]),
        ("1 2 {}\n2 3 {}\n", [("1", "2", 1), ("2", "3", 1)]),
        ("1 2 {'old': {'weight': 1, 'a': 2}, 'weight': 5}\n2 3 {'weight': 7, 'b': {'weight': 3}}\n", NUMBERS),
        ("1 2 {'a': \"it's {\", 'weight': 5}\n2 3 {'m': {'a': {'b': '}'}}, 'weight': 7}\n", NUMBERS),
        ("1 2 {'a': 'x, y', 'weight': 5}\n# 'weight': 9\n2 3 {'weight': np.int64(7)}\n", NUMBERS),
        ("1 2 {'colour': 'red'}\n", [("1", "2", 1)]),
        (",0,1,2\n0,1,2,5\n1,2,3,7\n", NUMBERS),
        ("index,source,target\n0,a,b\n", [("a", "b", 1)]),
        ("# weight source target\n5 1 2\n7 2 3\n", NUMBERS),
        ("# dst src weight\n2 1 5\n3 2 7\n", NUMBERS),
        ("# Format: from to\n1 2 5\n2 3 7\n", NUMBERS),
        ('\ufeff"from","to","weight"\n"a","b",5\n\ufeff"from","to","weight"\n"b","c",7\n', NAMES),
        ("1 -> 2\n", [("1", "2", 1)]),
        ('"a"  "b"  5\n"b"  c    7\n', NAMES),
        ("source,target,type,id\na,b,x,1\n", [("a", "b", 1)]),
    ],
)
def test_tables_as_people_save_them(tmp_path, text, edges):
    found = read(write(tmp_path, text))
    assert (found.edges, found.fault) == (edges, None)


@pytest.mark.parametrize(
    ("text", "message"),
    ids=lambda value: repr(value)[:50],
    argvalues=[
        ("1 2\n2 3\n4\n4 5\n", "g.txt, line 3: found 1 field, expected 2"),
        ("1 2\r\n\r\n# c\r\n2 33 4\r\n4 5\r\n", "line 4: found 3 fields"),
        ("4\n1 2\n2 3\n", "line 1"),
        ("1\n2\n", "line 1.*--delimiter"),
        ("north,south\nann,bo\nbo,cy\n", "line 1.*--header or --no-header"),
        ("node1 node2\nnode3 node4\n", "--header"),
        ('from,to\n"a\nb",c\n\nd,\n', "line 5: an id is empty"),
        ("from,to,weight\na,b,1\n,,4\n", "line 3: an id is empty"),
        ("a,\nb,a\n", "line 1: an id is empty"),
        ("from,to\na,b\n# late\n", "line 3: found 1 field"),
        ('from,to\na,b\n"c,d\ne,f\n', "line 3: a quote"),
        ('from,to\na,b\n"c,d\n"e,f\n', "line 3: a quote"),
        ("when,kind,x,y\n1,funds,a,b\n", "--from-column"),
        ("id,x,y\n1,5,6\n2,6,7\n", "--from-column"),
        ("2020-01-01,a,b,4\n2020-01-02,b,c,5\n", "--from-column"),
        ("target,weight,day\na,5,1\n", "--from-column"),
        ("A B C,x\nD E F,x\n", "--delimiter"),
        ("from,to,type\na,b,Undirected\nb,c,both\n", "line 3.*neither"),
        ("1" * 10**6 + "x\n", "line 1"),
        ("a knows b\nb knows a\n", "--from-column"),
        ("".join(f"First{i % 3} Last{i % 3} E{i}\n" for i in range(12)), "--from-column"),
        ("0,0 0,1\n0,1 1,1\n", "--delimiter"),
        ("from to\n1 2 5\n2 3 6\n", "line 1: the header has 2 fields"),
        (b"from,to\na,b\nN\xfa\xf1ez,b\n", "line 3.*--encoding"),
        (b"1 2\n2 \xe9\n", "line 2.*--encoding"),
        ("1 2\n2 3\n".encode("utf-16"), "--encoding"),
        ("1 2\n2 3\n".encode("utf-16-le"), "--encoding"),
        ("1 2\n" * 200 + "2 3\0\n", "line 201.*NUL"),
        ("<?xml version='1.0'?>\n<graphml>\n", "XML"),
        ("(0, 0) (0, 1)\n", "tuples"),
        ("New York Rio {}\n", "line 1: an id holds a space"),
        ("0 1 1 0\n1 0 1 0\n1 1 0 1\n0 0 1 0\n", "adjacency matrix"),
        ("from,to,note\na,b,\n,,\n,,x\n", "line 4: an id is empty"),
        (b"PK\x03\x04....", "zip"),
    ],
)
def test_bad_tables_are_refused_with_line_and_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path, text))


@pytest.mark.parametrize(
    ("header", "row", "late", "pair"),
    [
        ("", "1 2", '"New York" "say ""hi"""', ("New York", 'say "hi"')),
        ("", "1 2", '"#a" 5"', ("#a", '5"')),
        ("", "1\t2", '"a"\t"b"', ("a", "b")),
        ("", "1\t2\t3", "New York\t5\t", ("New York", "5")),
        ("from\tto\n", "1\t2", "#tag\t5", ("#tag", "5")),
    ],
)
def test_a_row_far_down_is_read_as_it_would_be_at_the_top(tmp_path, header, row, late, pair):
    path = write(tmp_path, header + f"{row}\n" * 400 + late)
    assert read(path, weights=False).pairs == sorted([("1", "2")] * 400 + [pair])


def test_networkx_attributes_are_columns(tmp_path):
    graph = nx.DiGraph([("a", "é", {"km": 2.5, "cost": 1, "type": "rail"}), ("é", "c", {"type": "by air"})])
    nx.write_edgelist(graph, path := tmp_path / "g.txt")
    found = read(str(path), weight_column="km", link_type=("rail",))
    assert (found.edges, found.types) == ([("a", "é", 2.5)], ["rail"])


def test_folders_name_the_link_type(tmp_path):
    table = pa.table({"src": [1, 2], "dst": [2, 3], "kind": ["by air", "rail"]})
    parquet.write_to_dataset(table, tmp_path, partition_cols=["kind"])
    found = read(str(tmp_path), type_column="kind", link_type=("by air",))
    assert (found.pairs, found.types) == ([("1", "2")], ["by air"])


def test_uuids_are_text_ids():
    names = [uuid.UUID(int=number) for number in (7, 2**127 + 11)]
    column = pa.array([None, *(name.bytes for name in names)], pa.uuid())
    assert to_ids(column[1:]).tolist() == list(map(str, names))
    with pytest.raises(InputError, match="row 1: an id is empty"):
        to_ids(column)


def test_an_id_that_recurs_far_down_or_in_another_part_shows_an_edge(tmp_path):
    filler = "".join(f"x{row},y{row}\n" for row in range(5000))
    assert len(read(write(tmp_path, f"ann,bo\n{filler}cy,ann\n")).edges) == 5002
    parts = [write(tmp_path, "ann,bo\n", "0.csv"), write(tmp_path, "bo,cy\n", "1.csv")]
    assert read(parts).pairs == [("ann", "bo"), ("bo", "cy")]


def test_options_override_what_the_file_suggests(tmp_path):
    assert read(write(tmp_path, "from,to\na,b\n"), header=False).pairs == [("a", "b"), ("from", "to")]
    assert read(write(tmp_path, "0,1\n5,6\n"), header=True).pairs == [("5", "6")]
    assert read(write(tmp_path, "1,1;2,2\n"), delimiter=";").pairs == [("1,1", "2,2")]
    assert read(write(tmp_path, "9 1 2 5\n"), from_column=3, to_column="2", weight_column=4).edges == [
        ("2", "1", 5)
    ]
    assert read(write(tmp_path, "# t x y\n9 1 2\n"), from_column="x", to_column="y").pairs == [("1", "2")]
    assert read(write(tmp_path, "007 +7\n-01 1.0\n"), ids="integer").pairs == [("-1", "1"), ("7", "7")]
    with pytest.raises(InputError, match="line 2: the id 'x' is not"):
        read(write(tmp_path, "1 2\n2 x\n"), ids="integer")
    with pytest.raises(InputError, match=r"--weight-column cost names no column.*'from', 'to'"):
        read(write(tmp_path, "from,to\na,b\n"), weight_column="cost")


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252", "gb18030"])
def test_other_encodings(tmp_path, encoding):
    path = write(tmp_path, "from;to\r\nNúñez;b\r\n".encode(encoding))
    assert read(path, encoding=encoding).pairs == [("Núñez", "b")]
    with pytest.raises(InputError, match="--encoding"):
        read(path)
    with pytest.raises(InputError, match="--encoding"):
        read(path, encoding="ascii")


def weighted(tmp_path, cells, delimiter=";"):
    lines = "".join(delimiter.join([f"{row:04}", "x", f'"{cell}"\n']) for row, cell in enumerate(cells))
    return read(write(tmp_path, delimiter.join(["from", "to", "weight\n"]) + lines))


@pytest.mark.parametrize(
    ("cells", "weights"),
    [
        (["1,250", "2,5"], [1.25, 2.5]),
        (["1,250", "2.5"], [1250, 2.5]),
        (["1.250", "2,5", "1.234.567,5", "1\u00a0234,5"], [1250, 2.5, 1234567.5, 1234.5]),
        (["1,250", "1,234,567", "12,34,567"], [1250, 1234567, 1234567]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["1,250", *["3"] * 999, "2,5"], [1.25, *[3] * 999, 2.5]),
        (["1e3", " +4 ", "Infinity", ".5", "007"], [1000, 4, INF, 0.5, 7]),
        (["9007199254740993", "inf", "2.0", "9007199254740995.0"], [2**53 + 1, INF, 2, 2**53 + 3]),
        (["18446744073709551616", "1"], [2.0**64, 1]),
    ],
)
def test_weights_as_people_spell_them(tmp_path, cells, weights):
    found = weighted(tmp_path, cells)
    assert (found.weights, found.fault) == (weights, None)


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("1,250", "ambiguous"),
        ("1.250", "ambiguous"),
        ("-1", "negative"),
        ("-inf", "negative"),
        ("", "empty"),
        ("NaN", "NaN"),
        ("5 kg", "not a number"),
        ("1 5", "not a number"),
        ("1e999", "too large"),
    ],
)
def test_a_bad_weight_is_a_fault_and_leaves_the_edges(tmp_path, cell, cause):
    found = weighted(tmp_path, ["3", cell])
    assert len(found.edges) == 2
    assert "g.txt, line 3" in found.fault and cause in found.fault


def test_decimal_marks_must_agree(tmp_path):
    assert weighted(tmp_path, ["1.250", "3"], ",").weights == [1.25, 3]
    assert "line 3" in weighted(tmp_path, ["2,5", "2.5"]).fault
    assert "line 3" in weighted(tmp_path, ["2.5", "2,5"]).fault


@pytest.mark.parametrize(
    ("text", "cause"),
    ids=lambda value: repr(value)[:50],
    argvalues=[
        ("from,to,year,tonnes\na,b,2020,5\n", "--weight-column"),
        ("from,to,year\na,b,2020\n", "--weight-column"),
        ("1,2,3,4\n", "--weight-column"),
        ("1 2 {'weight': 4, 'x': 1}\n2 3 {}\n", "line 2: the weight or capacity is empty"),
        ("1 2 {}\n" * 400 + "2 3 {'weight': 4}\n", "line 401"),
        ("1 2 {'cost': 4, 'km': 1}\n", "--weight-column"),
        ("n,from,to\n1,a,b\n", "--weight-column"),
        ("% asym positive\n1 2\n1 3\n2 3 2\n", "line 2"),
        ("% asym positive\n1 2 3\n2 3\n", "line 3"),
        ("1\t2\t3\n" * 400 + "2\t3\t\n", "line 401: the weight or capacity is empty"),
    ],
)
def test_unclear_weights_are_a_fault(tmp_path, text, cause):
    assert cause in read(write(tmp_path, text)).fault
    assert read(write(tmp_path, text), weights=False).fault is None


def test_link_types_and_directions(tmp_path):
    path = write(
        tmp_path,
        "kind,from,to,weight,Type\nfunds,a,b,1,Undirected\ncall,b,,-1,Directed\nfunds,b,c,2,directed\n",
    )
    found = read(path, type_column="kind", link_type=("funds",))
    assert (found.edges, found.fault) == ([("a", "b", 1), ("b", "c", 2)], None)
    assert (found.types, found.undirected) == (["funds", "funds"], 1)
    with pytest.raises(InputError, match=r"'fund'.*'call', 'funds'"):
        read(path, type_column="kind", link_type=("funds", "fund"))
    with pytest.raises(InputError, match="--type-column"):
        read(write(tmp_path, "1 2\n"), link_type=("funds",))


def test_vertex_tables(tmp_path):
    graph = write(tmp_path, "1 2\n")

    def vertices(text, **options):
        return read(graph, vertices=write(tmp_path, text, "v.csv"), **options)

    found = vertices("Label;Id;Type;Capacity\nx;1;user;2,5\ny;a b;;\n")
    assert found.vertices == [(None, "1", "user", 2.5), (None, "a b", "", INF)]
    assert vertices("id\nNew York\nRio\n").vertices == [(None, "New York", "", None), (None, "Rio", "", None)]
    assert vertices("id type\n3 shop\n").vertices == [(None, "3", "shop", None)]
    sides = vertices("id,side\n1,0\n1,right\n", bipartite=True)
    assert [vertex[:2] for vertex in sides.vertices] == [(0, "1"), (1, "1")]
    assert "v.csv, line 2" in vertices("id,capacity\n1,-4\n").fault
    with pytest.raises(InputError, match="column named id"):
        vertices("name,type\n1,user\n")


def test_parquet_and_tables_in_memory(tmp_path):
    table = pa.table(
        {
            "tags": [[1], []],
            "dst": pa.array([" b", "c"]).dictionary_encode(),
            "src": pa.array([2**64 - 1, 2], pa.uint64()),
            "weight": pa.array(["0.10", "2.50"]).cast(pa.decimal128(6, 2)),
        }
    )
    path = tmp_path / "misnamed.txt"
    parquet.write_table(table, path)
    assert read(str(path)).edges == [(str(2**64 - 1), "b", 0.1), ("2", "c", 2.5)]
    _, (chunk,) = table_chunks(table, "the table", ChunkMaker(ReadOptions()))
    assert (chunk.heads.to_pylist(), chunk.weights.tolist()) == (["b", "c"], [0.1, 2.5])
    with pytest.raises(InputError, match="truncated"):
        read(write(tmp_path, path.read_bytes()[:-9]))
    with pytest.raises(InputError, match="the table, row 2: an id is empty"):
        table_chunks(pa.table({"src": [1, None], "dst": [1, 2]}), "the table", ChunkMaker(ReadOptions()))


def test_as_integers():
    def whole(*ids):
        numbers = as_integers(pa.array(ids, pa.large_string()))
        return None if numbers is None else numbers.tolist()

    assert whole("1.0", "1e+05", "-3", "1.200000000000000000e+01", str(2**63 - 1)) == [
        1,
        10**5,
        -3,
        12,
        2**63 - 1,
    ]
    assert whole() == []
    for name in (
        "007",
        "1.5",
        "1e5",
        "2310009E13",
        "1e+16",
        "9007199254740993.0",
        str(2**63),
        "-0",
        "01.0",
        "+1",
    ):
        assert whole(*["1"] * 20, name) is None


def test_numpy_columns():
    assert to_ids(np.array([3.0, -1.0])).tolist() == [3, -1]
    assert to_ids(np.array([1, "a"], object)).tolist() == ["1", "a"]
    assert to_ids(np.array(["a ", "é"])).tolist() == ["a", "é"]
    assert to_weights(np.array([2.0, 3.0], np.float32)).dtype == np.int64
    for column in ([1.5], [np.nan], [2.0**53], np.array([2**24], np.float32)):
        with pytest.raises(InputError, match="row 1"):
            to_ids(np.asarray(column))
