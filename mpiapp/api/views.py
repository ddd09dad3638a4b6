"""The commands that read a result. For a stored one they need no MPI library, and are not collective."""

import math
import os
from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from mpiapp.api.live import takes_live
from mpiapp.api.options import PathLike, core_level, paths_of, require_choice, require_integer
from mpiapp.disk.files import check_output, check_outside, replacing
from mpiapp.errors import InputError
from mpiapp.results.origin import named_files, run_paths
from mpiapp.results.stored import StoredResult
from mpiapp.views import questions
from mpiapp.views.queries import open_result
from mpiapp.views.show import DEFAULT_ROWS, one_vertex, overview

EXPORT_FORMATS = ("csv", "tsv", "parquet", "graphml", "dimacs")
_EXTENSIONS = {f".{name}": name for name in EXPORT_FORMATS} | {".sol": "dimacs", ".pq": "parquet"}
_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_USUAL_TABLES = {"pairs": "pairs", "cuttree": "tree", "truss": "edges"}


@takes_live
def show(
    result: StoredResult | PathLike,
    *,
    top: int | None = None,
    vertex: int | str | None = None,
    type: str | None = None,
    between: Sequence[int | str] | None = None,
) -> dict[str, Any]:
    """The summary and the `top` leading rows, what the result says of one vertex, or a tree of two."""
    top = None if top is None else require_integer("top", top, 1, math.inf)
    if vertex is not None and type is not None:
        raise InputError("give --vertex or --type, not both")
    stored = open_result(result)
    top = top and min(top, max(stored.lengths.values()))
    if between is not None:
        if isinstance(between, str) or len(between) != 2 or vertex is not None or type is not None:
            raise InputError("--between takes two ids, and neither --vertex nor --type")
        return questions.between(stored, between[0], between[1], top or DEFAULT_ROWS)
    return overview(stored, top, type) if vertex is None else one_vertex(stored, vertex, top)


@takes_live
def export(
    result: StoredResult | PathLike,
    output: PathLike,
    *,
    table: str | None = None,
    type: str | None = None,
    output_format: str | None = None,
    records: bool = False,
    raw: bool = False,
    core: float | str | None = None,
    graph: Any = None,
) -> dict[str, Any]:
    """Write a table, a subgraph or the flows, as the output's extension says. Returns what was written.

    With `records`, the table is the input's own rows behind the result's findings. `type` keeps only the
    rows of that vertex type. `graph` is the input, if it has moved or was an object such as a data frame.
    """
    import pyarrow as pa

    from mpiapp.views.export import tables

    stored = open_result(result)
    sources = _sources(graph)
    form, compression = _export_format(Path(output), output_format)
    if records and form in ("graphml", "dimacs"):
        raise InputError("--records writes a table: name an output that ends in .csv, .tsv or .parquet")
    if form != "graphml" and not records and (core is not None or sources):
        raise InputError(
            "--core and --graph are for GraphML, whose output ends in .graphml, and for --records"
        )
    level = core if core in (None, "max") else core_level("core", core)
    usual = "flows" if form == "dimacs" else _USUAL_TABLES.get(stored.kind, "vertices")
    name = usual if table is None else table.strip("/")
    if table is not None and (form == "graphml" or (form == "dimacs" and name != "flows")):
        raise InputError("--table is for CSV, TSV and Parquet")
    if type is not None and (records or form in ("graphml", "dimacs")):
        raise InputError("--type chooses rows of a table of vertices, in CSV, TSV or Parquet")
    _protect_inputs(stored, output, sources)
    chosen = None if type is None else tables.rows_of_type(stored, name, type)
    with (
        replacing(output) as temporary,
        open(temporary, "wb") as file,
        pa.output_stream(file, compression) as sink,
    ):
        if form == "graphml":
            from mpiapp.views.export.graphml import write_graphml
            from mpiapp.views.export.parts import subgraph_of

            part = subgraph_of(stored, None if isinstance(level, str) else level, sources)
            write_graphml(part, sink)
            return {"output": os.fspath(output), "vertices": len(part.nodes), "edges": len(part.edges)}
        write: Callable[..., None] = tables.write_parquet
        if form != "parquet":
            write = partial(
                tables.write_delimited, delimiter="," if form == "csv" else "\t", raw=raw, amounts=records
            )
        if records:
            from mpiapp.views.export.findings import findings_of
            from mpiapp.views.export.records import spooled

            with spooled(stored, findings_of(stored, table and name, level), sources) as spool:
                write(spool.schema, spool.batches(), sink)
            return {"output": os.fspath(output), "records": spool.rows, "column": spool.schema.names[-1]}
        if form == "dimacs":
            tables.write_solution(stored, sink)
        else:
            write(
                next(tables.batches(stored, name, size=1)).schema,
                tables.batches(stored, name, only=chosen),
                sink,
            )
    rows = stored.rows(name) if chosen is None else int(chosen.sum())
    return {"output": os.fspath(output), "table": name, "rows": rows}


@takes_live
def report(
    result: StoredResult | PathLike,
    output: PathLike,
    *,
    title: str | None = None,
    top: int | None = None,
    graph: Any = None,
    vertices: Any = None,
    name_column: str | None = None,
    trace: PathLike | None = None,
) -> dict[str, Any]:
    """Write one self-contained HTML page, with a section for each of the `top` leading cases.

    The `graph` has their records, `vertices` the names, and `trace` is from `mincut --trace`. All three are
    by default the run's own files. The first two may be data frames.
    """
    top = None if top is None else require_integer("top", top, 1, math.inf)
    if not all(map(find_spec, ("jinja2", "matplotlib"))):
        raise InputError('a report needs Jinja2 and Matplotlib: pip install "mpiapp[report]"')
    stored = open_result(result)
    sources, table = _sources(graph), next(iter(_sources(vertices)), None)
    _protect_inputs(stored, output, [*sources, table, *paths_of(trace)])

    from mpiapp.views.report.names import NameTable
    from mpiapp.views.report.page import render
    from mpiapp.views.report.subject import Subject

    subject = Subject(stored, NameTable(stored, table, name_column), sources, top)
    page = render(subject, title, trace).encode()
    with replacing(output) as temporary:
        temporary.write_bytes(page)
    return {"output": os.fspath(output), "bytes": len(page)}


def _sources(given: Any) -> list[Any]:
    """Paths as text, or one object. The command gives an empty tuple for none."""
    if given is None or (isinstance(given, list | tuple) and not given):
        return []
    if hasattr(given, "world") and not hasattr(given, "columns"):  # A frame may have a column of that name.
        raise InputError("a loaded graph has lost its input's rows: pass what it was read from")
    return paths_of(given) or [given]


def _protect_inputs(stored: StoredResult, output: PathLike, sources: list[Any]) -> None:
    """The files behind the result count as inputs too, whether or not they are read again."""
    given = [source for source in sources if isinstance(source, str)]
    behind = [path for name in ("files", "vertex_table", "trace") for path in named_files(stored, name)]
    folders = list(filter(os.path.isdir, given))
    parts = [part for folder in folders for part in Path(folder).rglob("*")]
    check_output(output, [stored.path, *given, *behind, *run_paths(stored, "files"), *parts])
    check_outside(output, [*folders, *run_paths(stored, "folders")])


def _export_format(output: Path, named: str | None) -> tuple[str, str | None]:
    """The format, and the compression."""
    compression = _COMPRESSIONS.get(output.suffix.lower())
    form = named or _EXTENSIONS.get((Path(output.stem) if compression else output).suffix.lower())
    if form is None:
        raise InputError(
            f"cannot tell the format of {output}: end it in .csv, .tsv, .parquet, .graphml or .sol, "
            "or give --output-format"
        )
    require_choice("output-format", form, EXPORT_FORMATS)
    if compression and form == "parquet":
        raise InputError(f"Parquet is compressed already: leave {output.suffix} out of the output's name")
    return form, compression
