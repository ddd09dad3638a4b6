"""Columns get their roles by one set of rules, whatever holds the table."""

import gzip
import io
import random
import re
import shlex

import pandas as pd
import pytest

import mpiapp
from mpiapp.edges.options import ReadOptions
from mpiapp.edges.readers import open_graph
from mpiapp.errors import InputError
from tests.edges.reading import Alone, read, write

TRIANGLE = [("a", "b"), ("b", "c"), ("c", "a")]


def table(header, row):
    return "".join(
        f"{line}\n"
        for line in [header] * bool(header) + [row.format(*pair, n=n) for n, pair in enumerate(TRIANGLE, 1)]
    )


@pytest.mark.parametrize(
    "text",
    [
        table("", "{0} {1} {n} 1999"),
        table("target,source", "{1},{0}"),
        table("~id,~label,~to,~from", "{n},e,{1},{0}"),
        table("From Bank,To Bank,from_node_id,to_node_id", "1,2,{0},{1}"),
        table("score,kind,node2,node1", "{n},x,{1},{0}"),
        table("payer,payee,payer_bank,payee_bank", "{0},{1},x,y"),
        table("Gene A,Gene B,Assay,Paper", "{0},{1},two-hybrid,{n}"),
        table("valid_from,valid_to,from_account,to_account", "1,2,{0},{1}"),
        table("from_currency,to_currency,from_account,to_account", "EUR,USD,{0},{1}"),
        table("from_currency,to_currency,rate", "{0},{1},1.{n}"),
        table("step,nameOrig,balanceOrig,nameDest,balanceDest", "{n},{0},1.5,{1},2.5"),
        table("src_ip,dst_ip,src_port,dst_port", "{0},{1},5000{n},443"),
        table("src_ip,src_port,dst_ip,dst_port", "{0},5000{n},{1},443"),
        table("from_port,to_port,ship,line", "{0},{1},s{n},x"),
        table("# source target weight time", "{0} {1} {n} 7"),
    ],
)
def test_the_only_plausible_ends_are_taken(tmp_path, text):
    assert read(write(tmp_path, text), weights=False).pairs == TRIANGLE


AMBIGUOUS = [
    table("Time,From Bank,Account,To Bank,Account", "2024/01/01 10:0{n},10,{0},20,{1}"),
    table("From Bank,Payer,To Bank,Payee", "10,{0},20,{1}"),
    table("From Bank,To Bank,Debtor,Creditor", "x,x,{0},{1}"),
    table("step,amount,payer,payee", "{n},5.25,{0},{1}"),
    table("order_id,date,customer,shop,amount", "100{n},2026-03-0{n},{0},{1},5.25"),
    table("customer,shop,order_id", "{0},{1},100{n}"),
    table("#Record\tGene A\tGene B\tAssay", "90{n}\t{0}\t{1}\tY2H"),
    table("", "{n}0,{0},{1},MED,ADM"),
    table("", "108204096{n},{0},{1}"),
    table("", "2024-01-0{n}T10:00,{0},{1},5"),
    table("", "0.{n},{0},{1}"),
    table("", "{0},pp,{1}"),
    table("V1,V2,V3", "90{n},{0},{1}"),
]


@pytest.mark.parametrize("text", AMBIGUOUS)
def test_a_refusal_shows_rows_and_options_that_read_the_table_rightly(tmp_path, text):
    path = write(tmp_path, text, "g.csv")
    with pytest.raises(InputError, match="cannot tell which columns") as refusal:
        read(path)
    *_, last_row, advice = str(refusal.value).splitlines()
    assert "'c'" in last_row
    _, tail, _, head = shlex.split(advice[advice.index("--from-column") :])
    header = bool(re.match("[A-Z]|[a-z_]{4}", text))
    assert read(path, from_column=tail, to_column=head, header=header, weights=False).pairs == TRIANGLE


@pytest.mark.parametrize("text", [text for text in AMBIGUOUS if "#" not in text])
def test_frames_and_parquet_are_judged_as_text_is(world, shared_tmp, text):
    frame = pd.read_csv(io.StringIO(text), header=0 if re.match("[A-Z]|[a-z_]{4}", text) else None)
    world.on_root(lambda: frame.rename(columns=str).to_parquet(shared_tmp / "g.parquet"))
    for source in (frame, shared_tmp / "g.parquet"):
        with pytest.raises(InputError, match="cannot tell which columns"):
            mpiapp.read(source)


@pytest.mark.parametrize(
    "text",
    [
        ",a,b,c\na,0,1,2\nb,1,0,3\nc,2,3,0\n",
        "name,a,b,c\nc,1,0.5,1\nb,0.5,1,3\na,2,3,1\n",
        "id,1,2,3\n1,5,1,2\n2,1,5,3\n3,2,3,5\n",
        ",0,1,2,3\n0,1,1,0,1\n1,1,1,0,1\n2,0,0,1,1\n3,1,1,1,1\n",
    ],
)
def test_a_labelled_matrix_is_no_edge_list(tmp_path, text):
    assert read(write(tmp_path, text, "g.csv")).stream.reading.columns["from"] == ["'row'"]


def shapes(size):
    rng = random.Random(size)
    half = range(2, size // 2)
    return {
        "path": [(v, v + 1, v + 2) for v in range(size)],
        "star": [(0, v, size - v) for v in range(1, size)],
        "star from its leaves": [(v, 0, rng.randrange(9)) for v in range(1, size)],
        "sorted": sorted(
            (rng.randrange(size // 4), rng.randrange(size // 4), rng.randrange(size // 4))
            for _ in range(size)
        ),
        "sorted with two sides": [
            (v // 3, size + rng.randrange(size), rng.randrange(1, 6)) for v in range(size)
        ],
        "a source's arcs first": [("s", v, rng.choice(half)) for v in half] * 2 + [(v, "t", 1) for v in half],
    }


@pytest.mark.parametrize("size", [40, 2000, 60_000])
def test_sorted_lists_stars_and_paths_are_ordinary(tmp_path, monkeypatch, size):
    monkeypatch.setattr("mpiapp.edges.readers.samples.BLOCK_BYTES", 1 << 19)
    for name, rows in shapes(size).items():
        text = "".join(f"{u} {v} {w}\n" for u, v, w in rows).encode()
        for content in (text, gzip.compress(text, 1)):
            stream = open_graph(Alone(), [write(tmp_path, content)], ReadOptions())
            assert stream.reading.line().startswith("from = column 1, to = column 2, weight = column 3"), name


@pytest.mark.parametrize("vertices", [70, 1_000_000])
def test_times_in_front_are_seen_in_a_large_file(tmp_path, vertices):
    rng = random.Random(1)
    rows = (
        f"{1_600_000_001 + row // 500} {rng.randrange(vertices)} {rng.randrange(vertices)}\n"
        for row in range(250_000)
    )
    with pytest.raises(InputError, match=r"(?s)holds times.*--from-column 2 --to-column 3"):
        read(write(tmp_path, "".join(rows)))


@pytest.mark.parametrize(
    ("values", "is_time"),
    [
        ([1082040961, 1082155839], True),
        ([1289241911.72836, 1289241941.53378], True),
        ([1700000000123, 1700000360456], True),
        ([1407470400, 1376539200, 1369713600], True),
        ([10**9, 2 * 10**9, 1250000000], False),
        ([2**31 - 1, 2**30], False),
        ([1082040961] * 999 + [5], False),
    ],
)
def test_clock_times_are_no_capacities(tmp_path, values, is_time):
    rows = "".join(f"{row % 2} {1 - row % 2} {value}\n" for row, value in enumerate(values))
    assert ("--unit" in (read(write(tmp_path, rows)).fault or "")) == is_time
    assert read(write(tmp_path, rows), weight_column=3).fault is None
    assert read(write(tmp_path, "from to capacity\n" + rows)).fault is None


@pytest.mark.parametrize(
    ("header", "is_ambiguous"),
    [
        *(
            (names, True)
            for names in (
                "userId,movieId",
                "customer,product",
                "Author,Paper",
                "user_id,recipe_id",
                "from_user,to_shop",
                "users,items",
            )
        ),
        *(
            (names, False)
            for names in (
                "user_id,friend_id",
                "employee_id,manager_id",
                "buyer,seller",
                "user_a,user_b",
                "paper_id,cited_id",
                "source_id,target_id",
                "qseqid,sseqid",
                "pre_id,post_id",
                "home_id,away_id",
                "u,v",
                "id1,id2",
                "product,related_product",
            )
        ),
    ],
)
def test_two_kinds_of_thing_that_share_an_id(world, shared_tmp, header, is_ambiguous):
    apart = "".join(f"{row},{1000 + row}\n" for row in range(400))
    assert mpiapp.read(write(shared_tmp, f"{header}\n{apart}", "apart.csv", world)).vertices == 800
    path = write(shared_tmp, f"{header}\n{apart}7,399\n", "g.csv", world)
    tail, head = header.split(",")
    for options in ({}, {"from_column": tail, "to_column": head}, {"load": "parallel"}):
        if is_ambiguous:
            with pytest.raises(InputError, match=r"both have the id 399.*bipartite"):
                mpiapp.read(path, **options)
        else:
            assert mpiapp.read(path, **options).vertices == 800
    assert mpiapp.read(path, bipartite=False).vertices == 800
    assert mpiapp.read(path, bipartite=True).vertices == 801
    assert mpiapp.match(path).summary["matching_size"] == 400


def test_a_column_of_directions(tmp_path):
    for name, cells in (
        ("directed", ["1", "0", "", "FALSE", "True"]),
        ("Undirected", ["0", "1", "", "yes", "no"]),
    ):
        rows = "".join(f"{row},x,{cell}\n" for row, cell in enumerate(cells))
        found = read(write(tmp_path, f"from,to,{name}\n{rows}"))
        assert (found.undirected, found.weights, found.fault) == (2, [1] * 5, None)
    with pytest.raises(InputError, match="line 3: the direction '-1'"):
        read(write(tmp_path, "from,to,directed\na,b,1\nb,c,-1\n"))


def test_the_summary_says_what_was_read(world, shared_tmp):
    text = "kind,payer,payee,amount,directed\nfunds,a,b,5,1\nparcel,b,c,1,1\nfunds,b,c,7,0\n"
    columns = {"from_column": "payer", "to_column": 3, "type_column": "kind", "weight_column": "amount"}
    result = mpiapp.mincut(write(shared_tmp, text, "g.csv", world), "a", "c", link_type="funds", **columns)
    assert result.run["reading"] == (
        "from = 'payer', to = 'payee', weight = 'amount', type = 'kind', direction = 'directed'; "
        "directed and undirected; one id space"
    )
    assert (result.summary["rows_filtered"], result.summary["rows_skipped"]) == (1, 0)
    result = mpiapp.kcore(write(shared_tmp, "% bip\n1 1\n", world=world))
    assert result.run["reading"] == "from = column 1, to = column 2; directed; two id spaces"


def test_contact_times_that_begin_among_the_ids(tmp_path):
    rng = random.Random(1)
    rows = (f"{20 * (row // 5)} {rng.randrange(200)} {rng.randrange(200)}\n" for row in range(600))
    with pytest.raises(InputError, match="--from-column 2 --to-column 3"):
        read(write(tmp_path, "".join(rows)))


def test_an_ordinary_sorted_list_is_judged_on_its_first_rows(tmp_path, monkeypatch):
    rng = random.Random(1)
    rows = (f"{row // 7} {rng.randrange(10**6)} {rng.randrange(100)}\n" for row in range(2000))
    monkeypatch.setattr("mpiapp.edges.readers.recognise.more_samples", lambda *_: pytest.fail("sampled"))
    assert len(read(write(tmp_path, "".join(rows))).edges) == 2000


def test_folders_named_for_a_study_do_not_displace_the_columns_of_its_file(tmp_path):
    def inside(folder, text):
        (tmp_path / folder).mkdir(parents=True)
        return read(write(tmp_path / folder, text))

    with pytest.raises(InputError, match="another pair could be meant"):
        inside("from=2020/to=2021", "1 2 5\n2 3 6\n")
    assert "could be in 'w'" in inside("w=3", "1 2\n2 3\n").fault
    assert "could be in 'capacity', column 3" in inside("capacity=100", "1 2 5\n2 3 6\n").fault


def test_an_empty_column_named_bipartite_says_nothing(tmp_path):
    assert not read(write(tmp_path, "source,target,bipartite\n1,2,\n2,3,\n")).stream.bipartite
