"""No record is lost, garbled or invented."""

import bz2
import csv
import gzip
import io
import random
from decimal import Decimal

import pyarrow as pa
import pytest
from pyarrow import parquet

from mpiapp.errors import InputError
from tests.edges.reading import read, write


@pytest.mark.parametrize("gap", [" ", "\t"])
def test_a_line_like_a_comment_is_a_record_if_its_first_field_is_an_id(world, shared_tmp, gap):
    edges = [("#first", "ann"), ("ann", "bob"), ("bob", "#cats"), *[("bob", "ann")] * 400]
    edges += [("#cats", "%dogs"), ("%dogs", "#first")]
    lines = [
        "# tags",
        *map(gap.join, edges[:9]),
        f"#bob{gap}ann",
        "#cats are fine",
        *map(gap.join, edges[9:]),
    ]
    assert read(write(shared_tmp, "\n".join(lines), world=world), world, load="parallel").pairs == sorted(
        edges
    )


def test_such_a_line_at_the_top_of_a_csv_and_its_faults(tmp_path):
    assert read(write(tmp_path, "#a,1,5\n1,#a,6\n", "g.csv")).edges == [("#a", "1", 5), ("1", "#a", 6)]
    assert "line 2: the weight" in read(write(tmp_path, "1 #a 5\n#a 1 x\n")).fault


def test_konect_removals_are_refused(tmp_path):
    added = "% sym dynamic\n1 2 +1 10\n2 3 +1 11\n"
    assert len(read(write(tmp_path, added)).edges) == 2
    with pytest.raises(InputError, match=r"line 4: .* removes an edge"):
        read(write(tmp_path, added + "1 2 -1 12\n"), weights=False)


@pytest.mark.parametrize("escaped", [False, True])
def test_quotes_doubled_or_behind_a_backslash(tmp_path, escaped):
    names = ['The "Big" Shop', '5"', '12" pizza, large', '"a", "b"', "plain"]
    names += [] if escaped else ["C:\\dir\\", 'say \\"hi\\" now', '{"a": "x\\", y"}']
    rng = random.Random(1)
    edges = [(rng.choice(names), rng.choice(names)) for _ in range(400)]
    text = io.StringIO()
    style = {"doublequote": False, "escapechar": "\\"} if escaped else {}
    csv.writer(text, quoting=csv.QUOTE_ALL, **style).writerows([("from", "to"), *edges])
    assert read(write(tmp_path, text.getvalue(), "g.csv")).pairs == sorted(edges)


def test_a_backslash_before_a_quote_between_blanks(tmp_path):
    assert read(write(tmp_path, '1  2\n"a \\"b\\" c"  2\n')).pairs == [("1", "2"), ('a "b" c', "2")]


@pytest.mark.parametrize("text", ["from,to\n-,-\na,-\n", "% asym\n- -\na -\n", "% asym\n- - 1\na - 1\n"])
def test_a_dash_is_an_id(tmp_path, text):
    assert read(write(tmp_path, text)).pairs == [("-", "-"), ("a", "-")]


def test_parquet_decimals_and_views(tmp_path):
    def stored(*ids):
        return pa.array(map(Decimal, ids), pa.decimal128(38, 10))

    types = pa.array([b"x", b"y"], pa.binary_view())
    parquet.write_table(
        pa.table({"src": stored(0, 5), "dst": stored(10**20, 1), "link_type": types}), path := tmp_path / "g"
    )
    assert read(str(path), link_type=("x",)).pairs == [("0", str(10**20))]
    parquet.write_table(pa.table({"src": stored(1, "1.5"), "dst": stored(2, 3)}), path)
    with pytest.raises(InputError, match=r"row 2: the id 1\.5"):
        read(str(path))


def test_archives_that_are_sound_but_unusual(tmp_path):
    one, other = b"1 2\n", b"2 3\n"
    for content in (
        b"".join(map(bz2.compress, (b"", one, b"", other))),
        gzip.compress(one + other) + bytes(512),
    ):
        assert read(write(tmp_path, content)).pairs == [("1", "2"), ("2", "3")]
    for compress in (bz2.compress, gzip.compress):
        with pytest.raises(InputError, match="damaged"):
            read(write(tmp_path, compress(one) + b"x" + compress(other)[1:]))
    long_window = b"\x28\xb5\x2f\xfd\x00\xa8" + (len(one) << 3 | 1).to_bytes(3, "little") + one
    with pytest.raises(InputError, match="zstd -d --long=31"):
        read(write(tmp_path, long_window * 2))


def test_a_binary_file_is_named_as_what_it_is(tmp_path):
    with pytest.raises(InputError, match="a MATLAB file") as refusal:
        read(write(tmp_path, b"MATLAB 5.0 MAT-file" + bytes(200)))
    assert "encoding" not in str(refusal.value)
