"""Arrow imports pandas in many of its calls, which costs every rank. Integer ids need none of those."""

import os

import pyarrow as pa
import pyarrow.parquet as pq


def test_integer_ids_from_parquet_do_not_import_pandas(tmp_path, run):
    pq.write_table(pa.table({"source": [1, 2], "target": [2, 3]}), tmp_path / "g.parquet")
    job = run("kcore", "g.parquet", "-o", "r.h5", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.split("|")[-1].strip() for line in job.stderr.splitlines()}
    assert imported & {"pyarrow", "pandas"} == {"pyarrow"}
