"""Arrow imports pandas in many of its calls, which costs every rank. The main paths need none of those."""

import os

import pyarrow as pa
import pyarrow.parquet as pq


def test_integer_ids_from_parquet_do_not_import_pandas(tmp_path, run):
    pq.write_table(pa.table({"source": [1, 2], "target": [2, 3]}), tmp_path / "g.parquet")
    job = run("kcore", "g.parquet", "-o", "r.h5", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.split("|")[-1].strip() for line in job.stderr.splitlines()}
    assert imported & {"pyarrow", "pandas"} == {"pyarrow"}


def test_plain_names_do_not_import_arrows_functions(tmp_path, run):
    (tmp_path / "g.csv").write_text("from,to\nann,bo\nbo,cy\n")
    job = run("kcore", "g.csv", "-o", "r.h5", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert " pyarrow\n" in job.stderr and " pyarrow.compute\n" not in job.stderr


def test_no_pandas_for_names_with_decimal_weights(tmp_path, run):
    (tmp_path / "g.csv").write_text("from,to,amount\nann,bo,1.5\nbo,cy,2.25\n")
    for command in (["kcore"], ["mincut", "-s", "ann", "-t", "cy"]):
        job = run(*command, "g.csv", "-o", "r.h5", ranks=2, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
        assert " pyarrow\n" in job.stderr and " pandas\n" not in job.stderr
