"""Which format an output's name asks for. Importing this loads no writer."""

import os
from importlib import import_module
from pathlib import Path

from mpiapp.edges.writers.base import Writer
from mpiapp.errors import InputError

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


def uncompressed(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in _COMPRESSED else path


def output_format(path: str | os.PathLike[str], format: str | None = None) -> str:
    """`format`, or else the one that the extension stands for. Local."""
    path = Path(path)
    extension = uncompressed(path).suffix.lower()
    if format is None:
        format = next((name for name, (_, known) in _FORMATS.items() if extension in known.split()), None)
        if format is None:
            usual = ", ".join(known.split()[0] for _, known in _FORMATS.values())
            raise InputError(f"cannot tell which format {path} is to have; end its name with one of {usual}")
    elif format not in _FORMATS:
        raise InputError(f"cannot write the format {format!r}; choose from {', '.join(_FORMATS)}")
    if format in ("parquet", "h5") and path != uncompressed(path):
        raise InputError(f"cannot write {path}: only text formats take {path.suffix}")
    return format


def writer_class(format: str) -> type[Writer]:
    module, name = _FORMATS[format][0].split(".")
    return getattr(import_module(f"{__package__}.{module}"), name)
