"""Which files a path stands for. A folder stands for its parts, and not for all else that gathers there."""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mpiapp.disk.files import cannot_read, is_hidden
from mpiapp.edges.readers.sources import InputFile
from mpiapp.errors import InputError

#: Backups, files that are still being written, and the tables that stand beside a written graph.
_NO_PART = re.compile(
    r"(?i).*(~|\.(crc|ckpt|bak|backup|old|orig|save|swp|tmp|partial|crdownload)|\.(vertices|ids|truth)\.csv)"
    r"|#.*#|~\$.*|thumbs\.db|desktop\.ini"
)
#: What a file manager or a person adds to the name of a copy.
_COPY = re.compile(r"(?i)^ copy of |( \(\d+\)|[ ._(-]+(copy( \d+)?|bak|backup|old|orig)\)?)+$")
#: A format's extension, an archive's, and that of a compression.
_ENDINGS = re.compile(
    r"(?i)(\.(csv|tsv|txt|parquet|mtx|max|h5|xls[xm]|jsonl|ndjson|graphml|gexf|gml|net|adjlist|sif|tntp))?"
    r"(\.(zip|tar|tgz))?(\.(gz|gzip|bz2|xz|zst|zstd))?$"
)
#: These table formats leave files in place when they delete or rewrite rows. Only a log says which count.
_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi", "metadata/*.metadata.json*": "Iceberg"}


def find_sources(path: str, encoding: str) -> list[InputFile]:
    """The file, or the parts in the folder and below it."""
    if path == "-":
        return [InputFile(path, encoding, None)]
    try:
        if not os.path.isdir(path):
            return [_source(path, encoding)]
        for folder in Path(path).resolve().parents:
            _refuse_logged_table(folder, path)
        sources = [_source(part, encoding) for part in _parts(path, ())]
    except OSError as error:
        raise cannot_read(error.filename or path, error) from None
    if not sources:
        raise InputError(f"the folder {path} is empty")
    # A file that is reached twice is taken under its real name, which has its key=value folders.
    real = os.path.realpath(path)
    sources.sort(
        key=lambda part: os.path.realpath(part.path) != os.path.join(real, os.path.relpath(part.path, path))
    )
    sources = list({part.identity: part for part in reversed(sources)}.values())[::-1]
    _refuse_copies(sources)
    return sources


def _source(path: str, encoding: str) -> InputFile:
    status = os.stat(path)
    size = status.st_size if stat.S_ISREG(status.st_mode) else None
    identity = (status.st_dev, status.st_ino) if status.st_nlink > 1 else os.path.realpath(path)
    return InputFile(path, encoding, size, status.st_mtime_ns, identity)


def _parts(folder: str, above: tuple[str, ...]) -> Iterator[str]:
    """In order of name. `above` are the real folders on the way here, to which a link may lead back."""
    if (real := os.path.realpath(folder)) in above:
        return
    _refuse_logged_table(Path(folder), folder)
    for name in sorted(os.listdir(folder)):
        path = os.path.join(folder, name)
        if os.path.isdir(path):
            if (not is_hidden(name) and not _NO_PART.fullmatch(name)) or (name[0] != "." and "=" in name):
                yield from _parts(path, (*above, real))
        elif not (is_hidden(name) or _NO_PART.fullmatch(name) or _is_stored_work(path)):
            yield path


def _is_stored_work(path: str) -> bool:
    """Results and checkpoints are no parts, so that a run which writes among its parts can be run again."""
    start = b""
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb", buffering=0) as file:
            start = file.read(17)
    if start.startswith(b"\x89HDF"):
        from mpiapp.edges.native import is_result

        return is_result(path)
    return start == b"mpiapp-checkpoint"


def _refuse_logged_table(folder: Path, given: str) -> None:
    for pattern, kind in _LOGS.items():
        with suppress(OSError):
            if log := next(folder.glob(pattern), None):
                raise InputError(
                    f"{given} belongs to a {kind} table, which also keeps files that no longer count "
                    f"(see {log}); export the table to plain Parquet, or name its live files"
                )


def _refuse_copies(parts: list[InputFile]) -> None:
    """As `a copy.csv`, `a.csv.gz`, `a.xlsx`, `a.zip` or `backup/a.csv` beside `a.csv`."""
    seen: dict[tuple[str, ...], str] = {}
    for part in parts:
        *folders, name = Path(part.path).parts
        steps = (*folders, _ENDINGS.sub("", name, count=1))
        original = tuple(filter(None, (_COPY.sub("", f" {step}").strip() for step in steps)))
        if (twin := seen.setdefault(original, part.path)) != part.path:
            raise two_copies(twin, part.path)


def two_copies(one: str, other: str) -> InputError:
    return InputError(
        f"{one} and {other} look like two copies of one part; move one away, or name the files to read"
    )
