"""Archives, workbooks and JSON lines."""

import datetime
import gzip
import io
import json
import lzma
import os
import sys
import tarfile
import zipfile

import openpyxl
import pandas
import pytest

import mpiapp
from mpiapp.edges.readers import held
from mpiapp.errors import InputError
from tests.edges.reading import read, write

CSV = b"from,to,amount\na,b,5\nb,c,2.5\n"
EDGES = [("a", "b", 5), ("b", "c", 2.5)]
ROWS = [["from", "to", "amount"], *EDGES]
GML = b'graph [ edge [ source "a" target "b" weight 5 ] edge [ source "b" target "c" weight 2.5 ] ]'


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def tarred(files, codec=""):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode=f"w:{codec}") as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return content.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


def json_lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize(
    "make",
    [
        lambda: lzma.compress(CSV[:20]) + bytes(4) + lzma.compress(CSV[20:]),
        lambda: zipped({"d/": b"", "d/g.csv": CSV, "d/README.txt": b"Hi", "__MACOSX/d/._g.csv": b"\0"}),
        lambda: zipped({"g.gml": GML, "g.txt": b"What g.gml holds"}),
        lambda: zipped({"g.csv.gz": gzip.compress(CSV)}),
        lambda: zipped({"g.parquet": pandas.read_csv(io.BytesIO(CSV)).to_parquet()}),
        lambda: zipped({"g.xlsx": workbook(edges=ROWS)}),
        lambda: gzip.compress(zipped({"g.csv": CSV})),
        lambda: tarred({"g/out.g": CSV, "g/meta.g": b"name: g", "g/README.g": b"Hi"}, "bz2"),
        lambda: tarred({"./g.csv": CSV}),
        lambda: tarred({"g.csv": CSV}, "xz"),
        lambda: workbook(Notes=[["From the bank"]], edges=ROWS, empty=[]),
        lambda: workbook(edges=[["Payments"], [], *([None, *row] for row in ROWS), [None]]),
        lambda: workbook(unsplit=[[line] for line in CSV.decode().replace(",", ";").split()]),
    ],
)
def test_the_one_graph_is_found_by_content(tmp_path, make):
    assert read(write(tmp_path, make(), "download")).edges == EDGES


@pytest.mark.parametrize("name", ["info.csv", "rel.edges", "ent.txt"])
def test_a_table_is_not_passed_over_for_its_name(tmp_path, name):
    with pytest.raises(InputError, match="several"):
        read(write(tmp_path, zipped({name: CSV, "nodes.csv": b"id,name\n1,a\n"}), "download"))


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_a_member_is_chosen_by_name_and_never_written(tmp_path, pack):
    (tmp_path / "in").mkdir()
    path = write(tmp_path / "in", pack({"../nodes.csv": b"id\na\n", "day=3/edges.csv": CSV}), "g")
    with pytest.raises(InputError, match=r"'../nodes.csv', 'day=3/edges.csv'.*--member day=3/edges.csv"):
        read(path)
    with pytest.raises(InputError, match=r"has no file 'x'; it holds '../nodes.csv'"):
        read(path, member="x")
    assert read(path, member="edges.csv", where="day = 3").edges == EDGES
    assert sorted(found.name for found in tmp_path.rglob("*")) == ["g", "in"]


@pytest.mark.parametrize(
    "make", [lambda: workbook(s=ROWS), lambda: tarred({"g.csv": CSV}, "gz"), lambda: lzma.compress(GML)]
)
def test_a_pipe_will_do(make):
    outlet, inlet = os.pipe()
    with open(inlet, "wb") as pipe:
        pipe.write(make())
    with open(outlet, "rb"):
        assert read(f"/dev/fd/{outlet}").edges == EDGES


def test_the_encoding_is_that_of_the_member(tmp_path):
    path = write(tmp_path, zipped({"g.csv": CSV.decode().encode("utf-16")}))
    assert read(path, encoding="utf-16").edges == EDGES


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: zipped({"g.csv": CSV})[:-30], "zip archive is truncated"),
        (lambda: tarred({"g.csv": CSV * 99})[:1000], "tar archive is truncated"),
        (lambda: tarred({"g.csv": CSV}, "gz")[:-5], "truncated"),
        (lambda: lzma.compress(CSV)[:-5], "xz archive is truncated"),
        (lambda: lzma.compress(CSV) + b"\xfd7zXZ\0 and no more of it", "xz archive is truncated"),
        (lambda: zipped({"g.zip": zipped({"g.csv": CSV})}), "an archive inside an archive"),
        (lambda: zipped({"g.csv": CSV + b"c,,1\n"}), r"\(g.csv\), line 4: an id is empty"),
        (lambda: zipped({"META-INF/manifest.xml": b"<a/>"}), "an OpenDocument file"),
        (lambda: zipped({"xl/workbook.xml": b"<a"}), "the workbook is damaged"),
        (lambda: zipped({"xl/workbook.xml": b'<!DOCTYPE a [<!ENTITY b "c">]>'}), "not expanded"),
        (lambda: workbook(nodes=[["id"], ["a"]], links=ROWS), "'nodes', 'links'.*--member links"),
        (lambda: workbook(s=[[], [], *ROWS, ["c", None, 1]]), r"\(s\), line 6: an id is empty"),
        (lambda: workbook(s=[*ROWS, *[[]] * 3000, {"XFD": 1}]), "size limit is 33,554,432 cells"),
        (lambda: workbook(s=[[None, "a", "b"], ["a", 0, "#REF!"], ["b", 1, 0]]), "cells with errors"),
        (lambda: workbook(s=[[None, "a", "b"], ["a", 0, "=1+1"], ["b", 1, 0]]), "cells with errors"),
        (lambda: workbook(s=[*ROWS, ["c", "#N/A", 1]]), "line 4: an id is empty"),
        (lambda: "// dump\n" + json_lines({"from": 1, "to": 2}) * 2, "line 1: the line is no whole"),
        (lambda: json_lines({"from": 1, "to": 2}) + '{"from": 1, "to"', "line 2: the line is no whole"),
        (lambda: json_lines({"from": 1, "to": 2}, {"from": 1}), "line 2: an id is empty in 'to'"),
        (
            lambda: json_lines(*[{"from": 1, "to": 2}] * 400, {"from": 1, "to": 2, "weight": 3}),
            "line 401: the key 'weight' is in none of the first",
        ),
    ],
)
def test_a_bad_file_is_refused_with_its_place_and_cause(tmp_path, make, message):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path, make(), "g"))


@pytest.mark.parametrize("pack", [zipped, lambda files: tarred(files, "gz")])
def test_the_unpacked_size_counts_toward_the_limits(tmp_path, monkeypatch, pack):
    path = write(tmp_path, pack({"g.txt": b"1 2\n" * (9 << 20)}))
    with pytest.raises(InputError, match=r"unpacking .* --memory-limit"):
        read(path, memory_limit=1 << 20)
    monkeypatch.setattr(held, "ARCHIVE_BYTES", 1 << 20)
    with pytest.raises(InputError, match="size limit for an archive's unpacked content is 1 MiB"):
        read(path)


@pytest.mark.parametrize(("name", "make"), [("a.xlsx", lambda: workbook(s=ROWS)), ("all.zip", None)])
def test_a_part_beside_its_packed_copy_is_refused(tmp_path, name, make):
    write(tmp_path, CSV, "a.csv")
    write(tmp_path, make() if make else zipped({"a.csv": CSV}), name)
    with pytest.raises(InputError, match="two copies"):
        read(str(tmp_path))


def test_cells_keep_their_values_whatever_their_types(tmp_path):
    rows = [
        ["day", "from", "to", "weight", "paid"],
        [datetime.date(2026, 3, 1), 7, "007", 1.125, True],
        [datetime.datetime(2026, 3, 2, 9, 30), 123456789012345, 'a; "b", c', "2.5", True],
        [datetime.date(2026, 3, 3), 7, 8, 1e-7, False],
    ]
    path = write(tmp_path, workbook(s=rows))
    edges = [("123456789012345", 'a; "b", c', 2.5), ("7", "007", 1.125), ("7", "8", 1e-7)]
    assert read(path).edges == edges
    assert read(path, where="paid AND day > '2026-03-01'").edges == edges[:1]


def test_a_number_is_not_read_by_the_decimal_comma_of_text_beside_it(tmp_path):
    found = read(write(tmp_path, workbook(s=[ROWS[0], ["a", "b", "2,5"], ["b", "c", 1.125]])))
    assert "line 3" in found.fault


def test_the_advice_for_day_numbers_works(tmp_path):
    path = write(tmp_path, workbook(s=[["day", "from", "to"], [46082.75, "a", "b"], [46083, "b", "c"]]))
    with pytest.raises(InputError, match="day number") as refusal:
        read(path, where="day = '2026-03-01'")
    assert read(path, where=f"{str(refusal.value).split('`')[1]} = '2026-03-01'").pairs == [("a", "b")]


def test_without_calamine_the_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(InputError, match=r"mpiapp\[tables\]"):
        read(write(tmp_path, workbook(s=ROWS)))


@pytest.mark.parametrize(
    "make",
    [lambda: workbook(s=[["id", "type"], ["d", "shop"]]), lambda: json_lines({"id": "d", "type": "shop"})],
)
def test_a_vertex_table_may_be_in_these_formats(tmp_path, make):
    found = read(write(tmp_path, CSV), vertices=write(tmp_path, make(), "v"))
    assert found.vertices == [(None, "d", "shop", None)]


def test_json_values_are_read_as_they_are_spelled(tmp_path):
    text = json_lines(
        {"user": {"id": 2**64 + 1}, "shop": 7, "amount": 2**53 + 1, "tags": ["x"]},
        {"amount": "3", "shop": "é", "user": {"id": "007"}, "note": None},
    )
    found = read(
        write(tmp_path, f"\ufeff{text}\r\n"), from_column="user.id", to_column="shop", weight_column=3
    )
    assert found.edges == [("007", "é", 3), (str(2**64 + 1), "7", 2**53 + 1)]


def test_a_json_list_is_no_id(tmp_path):
    with pytest.raises(InputError, match="line 2: 'to' holds a list"):
        read(write(tmp_path, json_lines({"from": "a", "to": "b"}, {"from": "a", "to": ["b", "c"]})))
    with pytest.raises(InputError, match="made of JSON arrays"):
        read(write(tmp_path, json_lines([1, 2], [2, 3])), header=False)


@pytest.mark.parametrize("late", [{}, {"to": "x"}, {"weight": 2**53 + 1}, {"weight": None}, {"to": 2**63}])
def test_json_lines_equal_csv_whatever_a_late_value_is(tmp_path, late):
    records = [{"from": at, "to": at // 2, "weight": at / 4, "paid": at % 3 > 0} for at in range(401)]
    records[-1] |= late
    table = pandas.DataFrame(records, dtype=object).to_csv(index=False)
    lines, rows = (read(write(tmp_path, text), where="paid") for text in (json_lines(*records), table))
    assert repr(lines.edges) == repr(rows.edges)
    assert (len(lines.edges), bool(lines.fault)) == (267, bool(rows.fault))


@pytest.mark.mpi
@pytest.mark.parametrize("load", ["master", "parallel"])
def test_packed_parts_and_json_lines_are_shared_among_ranks(world, shared_tmp, load):
    edges = [(str(at), str(at + 1), at / 4) for at in range(900)]
    records = [{"to": int(head), "from": int(tail), "weight": weight} for tail, head, weight in edges]
    records[700] |= {"to": "701", "note": [1]}
    parts = [zipped({"g.csv": CSV}), workbook(s=ROWS), json_lines(*records), tarred({"g.gml": GML}, "gz")]
    paths = [write(shared_tmp, part, str(at), world) for at, part in enumerate(parts)]
    assert read(paths, world, load=load).edges == sorted(edges + EDGES * 3)


@pytest.mark.mpi
def test_a_result_remembers_its_member(world, shared_tmp):
    path = write(shared_tmp, workbook(old=ROWS[:2], new=ROWS), "g.xlsx", world)
    result = mpiapp.kcore(path, member="new", comm=world.comm)
    assert result.summary["edges"] == 2
    assert mpiapp.verify(result, path)["verified"]


def test_a_plain_file_has_no_member(tmp_path):
    with pytest.raises(InputError, match=r"g\.txt: --member applies only to an archive"):
        read(write(tmp_path, CSV), member="g.csv")
