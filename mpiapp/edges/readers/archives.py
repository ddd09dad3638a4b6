"""The one file of a zip or tar archive that is to be read. It is unpacked into memory, never onto a disk."""

import io
import lzma
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from mpiapp.budget import Budget
from mpiapp.edges.readers import held
from mpiapp.edges.readers.held import HeldFile, content_of, too_large
from mpiapp.edges.readers.members import choose, graphs_among, named
from mpiapp.edges.readers.signatures import archive_kind, first_bytes
from mpiapp.edges.readers.sources import InputFile
from mpiapp.edges.readers.workbooks import sheet_of
from mpiapp.errors import InputError

#: Zip archives that are documents, by a file that each has.
_DOCUMENTS = {
    "xl/workbook.bin": "a binary Excel workbook; save it as .xlsx",
    "META-INF/manifest.xml": "an OpenDocument file; save the sheet as .xlsx or CSV",
    "Index/Document.iwa": "an Apple Numbers file; save the sheet as .xlsx or CSV",
    "word/document.xml": "a Word document, and no graph",
    "ppt/presentation.xml": "a PowerPoint presentation, and no graph",
    "Project_xml": "a Gephi project; export the graph as GEXF",
}
_WORKBOOKS = (".xlsx", ".xlsm")
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, ValueError)


def unpacked(source: InputFile, wanted: str | None, budget: Budget) -> tuple[InputFile, str | None]:
    """The file itself, or the member or sheet that is meant; and `wanted`, if it is yet to be found there."""
    if not (kind := archive_kind(first_bytes(source, raw=True))):
        return source, wanted
    member, passed_on = (_from_zip if kind == "zip" else _from_tar)(source, wanted, budget)
    wanted = wanted if passed_on else None
    if member.suffix in _WORKBOOKS and archive_kind(first_bytes(member, raw=True)) == "zip":
        return _from_zip(member, wanted, budget)[0], None
    return member, wanted


def _from_zip(source: InputFile, wanted: str | None, budget: Budget) -> tuple[HeldFile, bool]:
    """The member or the sheet, and whether `wanted` is still to be found inside it."""
    if source.size is None or source.compression:  # A zip archive's list of files is at its end.
        whole = partial(content_of, source, "a zip archive in a stream", held.ARCHIVE_BYTES, budget, raw=True)
        source = HeldFile(source, whole)
    with _zip(source) as archive:
        entries = archive.infolist()
    present = {entry.filename for entry in entries}
    if "xl/workbook.xml" in present:
        return sheet_of(source, partial(_zip, source), wanted, budget), False
    for mark in present.intersection(_DOCUMENTS):
        raise InputError(f"{source.name} is {_DOCUMENTS[mark]}")
    files = [entry for entry in entries if entry.file_size]
    place, member, passed_on = _chosen(source, [entry.filename for entry in files], wanted)
    _refuse_past_limit(source, files[place].file_size)

    def unpack() -> bytes:
        with _zip(source) as archive, archive.open(files[place]) as file:
            return _content(file, files[place].file_size, source, budget)

    return HeldFile(source, unpack, member), passed_on


def _from_tar(source: InputFile, wanted: str | None, budget: Budget) -> tuple[HeldFile, bool]:
    """As `_from_zip`. All files count toward the limit, since each must be passed to reach the next."""
    files, size = [], 0
    with _tar(source) as archive:
        for entry in archive:
            _refuse_past_limit(source, size := max(size, entry.offset_data) + entry.size)
            files += [entry] * (entry.isfile() and entry.size > 0)
        while rest := archive.fileobj.read(1 << 20):  # A compressed stream's checksum is at its very end.
            _refuse_past_limit(source, size := size + len(rest))
    place, member, passed_on = _chosen(source, [entry.name for entry in files], wanted)

    def unpack() -> bytes:
        with _tar(source) as archive:
            return _content(archive.extractfile(files[place]), files[place].size, source, budget)

    return HeldFile(source, unpack, member), passed_on


def _chosen(source: InputFile, names: list[str], wanted: str | None) -> tuple[int, str, bool]:
    names = [name.replace("\\", "/").removeprefix("./") for name in names]
    likely = graphs_among(names)
    has_parts = len(likely) == 1 and likely[0].lower().endswith((*_WORKBOOKS, ".paj"))
    passed_on = wanted is not None and has_parts and not named(names, wanted)
    member = choose(source.name, "file", names, likely, None if passed_on else wanted)
    return names.index(member), member, passed_on


def _refuse_past_limit(source: InputFile, size: int) -> None:
    if size > held.ARCHIVE_BYTES:
        raise too_large(source.name, "an archive's unpacked content", held.ARCHIVE_BYTES, "unpack it first")


def _content(file: Any, size: int, source: InputFile, budget: Budget) -> bytes:
    budget.reserve(size, f"unpacking {source.name}", spreads=False)
    content = io.BytesIO()
    shutil.copyfileobj(file, content)
    return content.getvalue()


@contextmanager
def _zip(source: InputFile) -> Iterator[zipfile.ZipFile]:
    with source.open(raw=True) as file, _explained(source, "zip"), zipfile.ZipFile(file) as archive:
        yield archive


@contextmanager
def _tar(source: InputFile) -> Iterator[Any]:
    with (
        source.open(raw=True) as stream,
        _explained(source, "tar"),
        tarfile.open(fileobj=stream, mode="r|", bufsize=1 << 16) as archive,
    ):
        yield archive


@contextmanager
def _explained(source: InputFile, kind: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except RuntimeError as error:  # a password, or a method such as Deflate64
        raise InputError(
            f"{source.name}: the {kind} archive is not read ({error}); unpack it first"
        ) from None
    except _DAMAGE as error:
        raise InputError(f"{source.name}: the {kind} archive is truncated or damaged ({error})") from None
