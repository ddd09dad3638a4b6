"""Which format an output's name asks for. Importing this loads no writer."""

import os
from importlib import import_module
from pathlib import Path

from mpiapp.edges.writers.base import Writer
from mpiapp.errors import InputError
from mpiapp.files import check_output, same_file

#: Each format's `module.Class` in this package, and its extensions.
_FORMATS = {
    "edgelist": ("edgelist.EdgeList", ".txt .edges .edgelist .el"),
    "csv": ("tables.Csv", ".csv"),
    "tsv": ("tables.Tsv", ".tsv .tab"),
    "parquet": ("tables.Parquet", ".parquet .pq"),
    "mtx": ("numbered.MatrixMarket", ".mtx .mm"),
    "dimacs": ("numbered.Dimacs", ".max .dimacs .gr"),
    "h5": ("hdf5.Native", ".h5 .hdf5"),
}
OUTPUT_FORMATS = tuple(_FORMATS)
_COMPRESSED = (".gz", ".bz2", ".zst")


def _uncompressed(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in _COMPRESSED else path


def output_format(path: str | os.PathLike[str], format: str | None = None) -> str:
    """`format`, or else the one that the extension stands for. Local."""
    path = Path(path)
    extension = _uncompressed(path).suffix.lower()
    if format is None:
        format = next((name for name, (_, known) in _FORMATS.items() if extension in known.split()), None)
        if format is None:
            usual = ", ".join(known.split()[0] for _, known in _FORMATS.values())
            raise InputError(f"cannot tell which format {path} is to have; end its name with one of {usual}")
    elif format not in _FORMATS:
        raise InputError(f"cannot write the format {format!r}; choose from {', '.join(_FORMATS)}")
    if format in ("parquet", "h5") and path != _uncompressed(path):
        raise InputError(f"cannot write {path}: only text formats take {path.suffix}")
    return format


def writer_class(format: str) -> type[Writer]:
    module, name = _FORMATS[format][0].split(".")
    return getattr(import_module(f"{__package__}.{module}"), name)


def table_path(path: Path, table: str, taken: tuple[str, ...]) -> Path:
    """g.TABLE.csv for g.txt; or g.txt.TABLE.csv, if the first is taken. It is checked to be writable."""
    for stem in (_uncompressed(path).stem, path.name):
        chosen = path.with_name(f"{stem}.{table}.csv")
        if not any(same_file(chosen, name) for name in taken):
            check_output(chosen)
            return chosen
    raise InputError(f"cannot write {chosen}: it is an input or another output of this run; rename {path}")
