"""--where: the rows that plain Python keeps, from every kind of table, however it is divided."""

import datetime
import random
import subprocess
import sys
from functools import partial

import pandas
import polars
import pyarrow as pa
import pytest
from pyarrow import parquet

import mpiapp
from mpiapp.edges.chunks import EdgeChunk
from mpiapp.edges.columns import condition, sql
from mpiapp.edges.options import ReadOptions
from mpiapp.edges.readers import blocks, open_graph
from mpiapp.errors import InputError
from tests.edges.reading import Alone, read, write


def kept(tmp_path, cells, where, delimiter="|", **options):
    """The places of the cells, in a column `x`, whose rows are kept."""
    rows = [("source", "target", "x"), *((at, f"v{at}", cell) for at, cell in enumerate(cells))]
    path = write(tmp_path, "".join(delimiter.join(map(str, row)) + "\n" for row in rows), "g.csv")
    return sorted(int(tail) for tail, _ in read(path, where=where, weights=False, **options).pairs)


@pytest.mark.parametrize(
    ("cells", "where", "expected"),
    [
        (["9", "10", "100.5", "-200", "", "NA", "1e3"], "x > 9", [1, 2, 6]),
        (["100", "100.4", "100.00"], "x = 100", [0, 2]),
        (["100", "100.4", "7"], "x IN (100, 7)", [0, 2]),
        (["9", "10", "200"], "x > '9'", [1, 2]),
        (["1.50", "1.25"], "x = '1.5'", [0]),
        (["2,5", "1.250", "3"], "x > 1000", [1]),
        (
            ["$1,200.50", "($3.00)", "-$4", "$-5", "\u22126"],
            "x BETWEEN -5 AND -3 OR x = 1200.5",
            [0, 1, 2, 3],
        ),
        (["1.200,50 €", "3,00 €"], "-x < -5", [0]),
        (["3", "4", "5"], "x // 2 = 2 AND x % 2 = 1 AND x & 1 = 1", [2]),
        ([2**53, 2**53 + 1, 10**30], f"x = {2**53 + 1} OR x > {10**30 - 1}", [1, 2]),
        ([2**53, 2**53 + 1], "x % 2 = 1", [1]),
        (["007", "7", "x"], "x = '007'", [0]),
        (["007", "7", "10"], "x LIKE '0%' OR length(x) = 2", [0, 2]),
        (["01", "1"], "x || 'a' = '1a'", [1]),
        (["paid", " void ", "", "NA"], "x <> 'void'", [0, 3]),
        (["paid", "void", ""], "x IS DISTINCT FROM 'void'", [0, 2]),
        (["paid", "", "NA"], "x = ''", [1]),
        (["paid", "sent", "", "NA"], "x IS NULL", [2]),
        (["1", "", "NA", "2", "soon"], "x IS NULL", [1, 2]),
        (["1", "", "7"], "coalesce(x, 9) > 5", [1, 2]),
        (["1", "soon", "$7"], "TRY_CAST(x AS DOUBLE) > 5", [2]),
        (["9", "10"], "CAST(x AS TEXT) > '5'", [0]),
        (["TRUE", "no", "", "1"], "x", [0, 3]),
        (["True", "False"], "x = 'true'", [0]),
        (["true", "false"], "x <> 'TRUE'", [1]),
        (["$5.00", "$6.00"], "x = '$5.00'", [0]),
        (["$5", "€7", "$1"], "x LIKE '$%' AND x > 2", [0]),
        (["2026-03-01 11:00:00 -0800", "2026-03-01 11:00:00 +01:00"], "x > '2026-03-01 12:00'", [0]),
        (["0", "1"], "NOT x", [0]),
        (["2026-03-01", "2026-3-9", "2026/03/10", "20260311", ""], "x > '2026-03-02'", [1, 2, 3]),
        (
            ["2026-03-01 09:00", "2026-03-01T23:30:00-05:00", "2026-03-02T01:00:00Z"],
            "x >= '2026-03-02 02:00'",
            [1],
        ),
        (["2026-03-01T23:30:00-05:00", "2026-03-02T01:00:00Z"], "x >= '2026-03-02 02:00'", [0]),
        (["2026-03-01 10:00:00 UTC", "2026-03-02 10:00:00"], "x::DATE = '2026-03-01'", [0]),
        (
            ["1.3.2026", "9 Mar 2026", "March 10, 2026", "02-Mar-2026 14:00"],
            "x > DATE '2026-03-02'",
            [1, 2, 3],
        ),
        (["13/03/2026", "01/04/2026", "04/01/2026"], "x > '2026-03-01'", [0, 1]),
        (["3/13/2026 1:05 PM", "1/4/2026 9:00 AM", "4/1/2026 9:00 AM"], "x > '2026-03-01'", [0, 2]),
        (["01/04/26", "04/01/26"], "strptime(x, '%d/%m/%y') > '2026-03-01'", [0]),
        (["2026-03-07", "2026-03-09"], "isodow(x) >= 6 AND x + 7 = '2026-03-14' AND x LIKE '2026-03%'", [0]),
        (["1772323200", "1772409600"], "to_timestamp(x) >= '2026-03-02' AND year(epoch_ms(x)) = 1970", [1]),
        (["9:30", "10:15", "8:00"], "x > '09:00'", [0, 1]),
        (["1", "10", "1"], "source < x", [0, 1]),
        (["00", "1"], "source <> x", [0]),
        (["a;b", "c"], "len(list_filter(string_split(x, ';'), lambda v: v = 'b')) > 0 -- why", [0]),
        (["a", "b"], "true", [0, 1]),
    ],
)
def test_text_is_typed_as_it_is_compared(tmp_path, cells, where, expected):
    assert kept(tmp_path, cells, where) == expected


@pytest.mark.parametrize(
    ("cells", "where", "message"),
    [
        (["1"], "y > 1", "no column 'y' .*the columns are 'source', 'target', 'x'"),
        (["1"], "x >", "cannot use --where `x >`: syntax error.*the columns are 'source'"),
        (["1"], "from = 1", 'write it "from", in double quotes'),
        (["1"], "nonesuch(x)", "nonesuch does not exist.*the columns are"),
        (["1"], "x + 1", "must be true or false"),
        (["1"], "max(x) > 0", "aggregate"),
        (["1"], "x > 0; SELECT 1", "one condition"),
        (["1"], "x > 0 LIMIT 1", "one condition"),
        (["1"], "x IN (FROM 'g.csv')", "sees only its own row"),
        (["1"], "row_number() OVER () = 1", "sees only its own row"),
        (["1"], "random() < 0.5", "could change"),
        (["2026-03-01"], "x > current_date - 7", "current_date could change"),
        (["2026-03-01"], "x > '2026-13-01'", "cannot use --where .*2026-13-01"),
        (["1"], "x > 1", "keeps nothing: no row meets `x > 1`"),
        (["1", "soon"], "x > 0", "line 3: --where compares 'x', but its 'soon' is not a number; `TRY_CAST"),
        (["1,250"], "x > 0", "line 2: .*decimal"),
        (["$1", "€2"], "x > 0", "line 3: .*'€'.*line 2 has '\\$'"),
        (["$1", "€2"], "x < 2", "line 3: .*'€'"),
        (["$1", "€2"], "coalesce(x, 0) > 0", "line 3: .*'€'"),
        (["20", "3000"], "x > '1k'", "cannot use --where .*1k"),
        (["20260301"], "x > 2026-03-02", "a date goes in single quotes, as in '2026-03-02'"),
        (["1772323200000"], "x > '2026-01-15'", r"epoch_ms\(x\)"),
        (["01/02/2026"], "x > '2026-01-15'", r"line 2: .*strptime\(x, '%d/%m/%Y'\)"),
        (["13/02/26"], "x > '2026-01-15'", r"line 2: .*strptime\(x, '%d/%m/%y'\)"),
        (["1772323200"], "x > '2026-01-15'", r"to_timestamp\(x\)"),
        (["1/2/2026", "soon"], "strptime(x, '%d/%m/%Y') > '2026-01-01'", "line 3: .*fails on this row.*soon"),
    ],
)
def test_refusals(tmp_path, cells, where, message):
    with pytest.raises(InputError, match=message):
        kept(tmp_path, cells, where)


def test_duckdb_has_one_thread_and_reads_no_file(tmp_path):
    path = write(tmp_path, "a,b\n1,2\n", "other.csv")
    for query in (f"FROM read_csv('{path}')", "SET enable_external_access = true"):
        with pytest.raises(sql.SqlError, match=r"disabled|locked"):
            sql.first_row(query)
    names = "threads", "autoinstall_known_extensions", "autoload_known_extensions"
    assert [sql.first_row("SELECT current_setting(?)", name)[0] for name in names] == [1, False, False]


def test_every_function_that_duckdb_calls_unsteady_is_refused():
    query = "SELECT list(DISTINCT function_name) FROM duckdb_functions() WHERE stability <> 'CONSISTENT'"
    (names,) = sql.first_row(query + " AND (stability = 'VOLATILE' OR parameters = [])")
    assert {name for name in names if not condition._UNSTEADY.fullmatch(name)} <= {"error"} < set(names)


def test_without_duckdb_the_extra_is_named(tmp_path):
    path = write(tmp_path, "1 2\n")
    script = (
        "import sys; sys.modules['duckdb'] = None; from tests.edges.reading import read;"
        f"print(read({path!r}).pairs); read({path!r}, where='true')"
    )
    job = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert job.stdout == "[('1', '2')]\n" and 'pip install "mpiapp[tables]"' in job.stderr


def test_names(tmp_path):
    plain = write(tmp_path, "007 2 5\n7 3 9\n")
    for where in ("weight < 9", "column3 < 9", "source = '007'", "Target = 2"):
        assert read(plain, where=where).edges == [("007", "2", 5)]
    for text in ("# u v Total_Amount\n1 2 5\n1 3 9\n", "u,v,Total Amount\n1,2,5\n1,3,9\n"):
        assert read(write(tmp_path, text), where="total_amount < 9").pairs == [("1", "2")]
    assert read(write(tmp_path, "p,q\na,b\nc,d\n"), where="p = 'a'").pairs == [("a", "b")]
    attributes = write(tmp_path, "a b {'weight': 2, 'kind': 'x'}\nb c {'weight': 3}\n")
    assert read(attributes, where="kind IS NULL").edges == [("b", "c", 3)]


def test_a_hashtag_is_an_id_though_the_row_that_shows_it_is_dropped(tmp_path):
    assert read(write(tmp_path, "a #b 1\n#b c 9\n"), where="weight > 5").pairs == [("#b", "c")]


def test_what_is_no_table_is_refused(tmp_path):
    with pytest.raises(InputError, match="--where"):
        read(write(tmp_path, "p max 2 1\nn 1 s\nn 2 t\na 1 2 5\n"), where="true")


def test_records_have_all_columns_of_the_rows_that_are_kept(tmp_path):
    (tmp_path / "day=3").mkdir()
    write(tmp_path / "day=3", "user,phone,ip,n\na,1,2,05\nb,3,,9\nc,,4,7\n,5,5,1\n", "g.csv")
    asked = {"from_column": "user", "to_column": ("phone", "ip"), "where": "n < 9", "skip_incomplete": True}
    stream = open_graph(Alone(), [tmp_path], ReadOptions(**asked, records=True))
    (chunk,) = (chunk for chunk in stream.chunks if isinstance(chunk, EdgeChunk))
    a, c = (
        {"user": u, "phone": p, "ip": i, "n": n, "day": "3"}
        for u, p, i, n in (("a", "1", "2", "05"), ("c", "", "4", "7"))
    )
    assert list(zip(chunk.heads.to_pylist(), chunk.records.to_pylist(), strict=True)) == [
        ("phone:1", a),
        ("ip:2", a),
        ("ip:4", c),
    ]


def orders(count):
    """The first half have whole amounts and the second none, so no one chunk shows the column's type."""
    draw = random.Random(7)
    return [
        {
            "day": datetime.date(2026, 3, draw.randint(1, 4)),
            "source": draw.randrange(40),
            "target": draw.randrange(40),
            "amount": float(draw.randrange(200)) if row < count // 2 else draw.choice([None, 99.5, 100.25]),
            "status": draw.choice(["paid", "paid", "void", None]),
        }
        for row in range(count)
    ]


WHERE = "day >= '2026-03-02' AND amount > 99.5 AND status = 'paid' AND source <> target"


def meets(row):
    is_large = (row["amount"] or 0) > 99.5
    return row["day"].day >= 2 and is_large and row["status"] == "paid" and row["source"] != row["target"]


def as_text(rows, delimiter, empty=""):
    def spelled(value):
        return empty if value is None else f"{value:g}" if isinstance(value, float) else str(value)

    lines = [rows[0], *(row.values() for row in rows)]
    return "".join(delimiter.join(map(spelled, line)) + "\n" for line in lines)


def write_all(folder, rows):
    write(folder, as_text(rows, ","), "g.csv")
    write(folder, as_text(rows, "::"), "g.dat")
    write(folder, as_text(rows, " ", "NA"), "g.txt")
    parquet.write_table(pa.Table.from_pylist(rows), folder / "g.parquet", row_group_size=150)
    for day in {row["day"] for row in rows}:
        (part := folder / "parts" / f"day={day}").mkdir(parents=True)
        own = [{name: row[name] for name in list(row)[1:]} for row in rows if row["day"] == day]
        if day.day % 2:
            write(part, as_text(own, ";"), "p.csv")
        else:
            parquet.write_table(pa.Table.from_pylist(own), part / "p.parquet")


def test_every_file_keeps_the_same_rows(world, shared_tmp, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 4096)
    rows = orders(800)
    world.on_root(partial(write_all, shared_tmp, rows))
    expected = sorted((str(row["source"]), str(row["target"]), row["amount"]) for row in filter(meets, rows))
    for name in ("g.csv", "g.dat", "g.txt", "g.parquet", "parts"):
        options = {
            "delimiter": "::" if name == "g.dat" else None,
            "weight_column": "amount",
            "load": "parallel",
        }
        found = read(str(shared_tmp / name), world, where=WHERE, **options)
        assert (found.edges, found.fault) == (expected, None), name
        assert found.stream.reading.left_out == {
            "rows_filtered": len(rows) - len(expected),
            "rows_skipped": 0,
        }


@pytest.mark.parametrize("frame", [pandas.DataFrame, polars.DataFrame, pa.Table.from_pylist])
def test_frames_keep_the_same_rows(world, frame):
    rows = orders(120)
    edges = {frozenset((row["source"], row["target"])) for row in filter(meets, rows)}
    for own in (rows, rows[world.rank :: world.size]):
        summary = mpiapp.kcore(frame(own), where=WHERE).summary
        assert (summary["edges"], summary["rows_filtered"]) == (len(edges), len(rows) - sum(map(meets, rows)))


def test_typed_columns(world):
    times = pa.array(
        [datetime.datetime(2026, 3, 1, hour) for hour in (0, 23, 23)], pa.timestamp("ns", "Asia/Tokyo")
    )
    columns = {"source": [1, 2, 3], "target": [4, 5, 6], "at": times, "x": [1.0, float("nan"), 9.0]}
    table = pa.table(columns | {"more": [{"k": 1}, {"k": 2}, None]})
    for where, ids in (
        ("x > 5", [3, 6]),
        ("\"at\" < '2026-03-01 12:00'", [1, 4]),
        ("more.k = 2", [2, 5]),
        ("source LIKE '3%'", [3, 6]),
    ):
        found = mpiapp.kcore(table, where=where).gather()
        assert not world.is_root or found["id"].tolist() == ids


def test_typed_columns_are_never_compared_by_their_spelling(tmp_path):
    days = {"day": [datetime.date(2026, 3, day) for day in (1, 9, 9)], "packed": [20260301, 20260309, None]}
    table = pa.table({"source": [1, 2, 3], "target": [4, 5, 6], "x": [5.0, 2000.5, None]} | days)
    parquet.write_table(table, path := str(tmp_path / "g.parquet"))
    for where in ("x > '1,000'", "x > '$100'", "x > '1k'", "day > '03/05/2026'"):
        with pytest.raises(InputError, match="cannot use --where"):
            read(path, where=where)
    assert read(path, where="packed > '2026-03-05'").pairs == [("2", "5")]
    assert read(path, where="x = ''").pairs == [("3", "6")]


@pytest.mark.parametrize("weights", [True, False])
def test_an_edge_without_a_weight_weighs_one_whatever_the_command(tmp_path, weights):
    path = write(tmp_path, "graph [ edge [ source 1 target 2 weight 0.5 ] edge [ source 2 target 3 ] ]")
    assert read(path, where="weight >= 1", weights=weights).pairs == [("2", "3")]


def test_an_edge_of_a_graph_object_weighs_one_too(world):
    edges = [(1, 2, 0.5), (2, 3)]
    for weighted in (True, False):
        assert mpiapp.kcore(edges, where="weight >= 1", weighted=weighted).summary["edges"] == 1
    assert mpiapp.kcore(edges, weighted=True, skip_incomplete=True).summary["rows_skipped"] == 1


@pytest.mark.parametrize("weights", [True, False])
def test_a_tested_column_has_one_decimal_mark_whatever_the_command(tmp_path, weights):
    columns = {"source": [1, 2], "target": [2, 3], "weight": ["2,5", "1"], "x": ["1.250", "3"]}
    pandas.DataFrame(columns).to_csv(path := str(tmp_path / "g.tsv"), sep="\t", index=False)
    with pytest.raises(InputError, match=r"line 2: .*'1.250' has a mark"):
        read(path, where="x > 2", weights=weights)
    assert "'1.250' is ambiguous" in read(path, weight_column="x").fault
    for rows in ("1;2;2,5;1.250\n2;3;1;3\n", "1\t2\t2.5\t1,250\n2\t3\t1\t3\n"):
        path = write(tmp_path, rows[1].join(["source", "target", "weight", "x"]) + f"\n{rows}")
        assert read(path, where="x = 1250", weights=weights).pairs == [("1", "2")]
    path = write(tmp_path, "source;target;weight;month\n1;2;1.250;01.2026\n2;3;980;02.2026\n")
    assert "'1.250' is ambiguous" in read(path).fault
    parquet.write_table(pa.table(columns), path := str(tmp_path / "g.parquet"))
    assert read(path, where="x > 2", weights=weights).pairs == [("2", "3")]


def test_a_folder_has_its_own_decimal_mark_and_the_reading_names_the_condition(tmp_path):
    (tmp_path / "x=1.250").mkdir()
    found = read(write(tmp_path / "x=1.250", "from;to;weight\na;b;2,5\n"), where="x < 2")
    assert found.edges == [("a", "b", 2.5)] and found.stream.reading.line().endswith("; where x < 2")


def test_a_key_inside_another_needs_no_quotes(tmp_path):
    path = write(tmp_path, "".join(f'{{"from": {n}, "to": 9, "user": {{"age": {n}}}}}\n' for n in (1, 2)))
    assert read(path, where="user.age > 1").pairs == [("2", "9")]


def test_a_bad_cell_on_one_rank_stops_all(world, shared_tmp):
    path = write(shared_tmp, "source,target,x\n" + "1,2,3\n" * 400 + "1,2,soon\n", "g.csv", world)
    with pytest.raises(InputError, match=r"g\.csv, line 402: where compares 'x'"):
        mpiapp.kcore(path, where="x > 1", load="parallel")


def test_one_side_of_and_may_guard_the_other(tmp_path):
    path = write(tmp_path, "from,to,day\na,b,2/3/2026\nb,c,soon\nc,d,1/3/2026\n", "g.csv")
    assert read(path, where="day LIKE '%/%' AND strptime(day, '%d/%m/%Y') > '2026-03-01'").pairs == [
        ("a", "b")
    ]
