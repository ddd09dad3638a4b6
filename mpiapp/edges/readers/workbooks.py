"""A workbook's sheet as CSV, so that titles, headers and numbers are read as they are in any text table."""

import csv
import io
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from mpiapp.budget import Budget
from mpiapp.edges.readers import held
from mpiapp.edges.readers.held import HeldFile, library, too_large
from mpiapp.edges.readers.members import choose, is_prose
from mpiapp.edges.readers.sources import InputFile
from mpiapp.errors import InputError

#: The most cells in the rectangle that a sheet uses. Calamine holds them all, empty or not.
MOST_CELLS = 1 << 25
_BYTES_A_CELL, _BYTES_A_BYTE = 128, 4
_FILLED_CELL = re.compile(rb"""[<:]c\s[^<>]*?\br=["']([A-Za-z]{1,7})(\d{1,10})["'][^<>/]*>""")
#: A formula whose result is "" is marked as text.
_NO_RESULT = re.compile(rb'<c (?![^>]*t="str")[^>]*><f[^<]*</f>(<v ?/>|<v></v>)?</c>')


class Sheet(HeldFile):
    """Line n is row n."""

    suffix = ".csv"
    #: If not, the one column may hold whole lines, as when a spreadsheet has failed to split them.
    has_columns = True
    #: Whether some cell of the workbook seems empty only because it has no value.
    has_errors = False

    @property
    def constants(self) -> dict[str, str]:
        return self._outer.constants


def sheet_of(source: InputFile, open_zip: Callable[[], Any], wanted: str | None, budget: Budget) -> Sheet:
    calamine = library("python_calamine", source, "an Excel workbook")
    with open_zip() as archive:
        need, has_errors = _survey(source, archive, budget)

    def chosen() -> tuple[str, bool, bytes]:
        budget.reserve(need, f"reading the workbook {source.name}", spreads=False)
        try:
            with source.open(raw=True) as file, calamine.CalamineWorkbook.from_filelike(file) as book:
                cells_of = partial(book.get_sheet_by_name, load_merged_cells=False)
                sheets = [one for one in book.sheets_metadata if one.typ == calamine.SheetTypeEnum.WorkSheet]
                names = [sheet.name for sheet in sheets]
                likely = [one.name for one in sheets if one.visible == calamine.SheetVisibleEnum.Visible]
                if wanted is None and len(likely) > 1:
                    likely = [name for name in likely if cells_of(name).height]
                    likely = [name for name in likely if not is_prose(name)] or likely
                name = choose(source.name, "sheet", names, likely, wanted)
                cells = cells_of(name)
                return name, cells.width > 1, _as_csv(cells)
        except calamine.CalamineError as error:
            raise InputError(f"{source.name}: the workbook is damaged ({error})") from None

    # The sheet takes over the content that is at hand. Once it has let go, it reads the workbook again.
    name, has_columns, *first = chosen()
    sheet = Sheet(source, lambda: first.pop() if first else chosen()[2], name)
    sheet.encoding, sheet.has_columns, sheet.has_errors = "utf-8", has_columns, has_errors
    return sheet


def _survey(source: InputFile, archive: Any, budget: Budget) -> tuple[int, bool]:
    """The bytes that reading takes, without which calamine would end the process; and `Sheet.has_errors`."""
    parts = [part for part in archive.infolist() if part.filename.lower().endswith(".xml")]
    size, cells = sum(part.file_size for part in parts), 0
    if size > held.WHOLE_BYTES:
        raise too_large(source.name, "an unpacked workbook", held.WHOLE_BYTES, "save the sheet as CSV")
    budget.reserve(_BYTES_A_BYTE * size, f"reading the workbook {source.name}", spreads=False)
    has_errors = False
    for part in parts:
        with archive.open(part) as file:
            text = file.read(part.file_size + 1)
        if b"<!ENTITY" in text:
            raise InputError(f"{source.name} declares an XML entity, and entities are not expanded")
        has_errors = has_errors or b' t="e"' in text or bool(b"</f>" in text and _NO_RESULT.search(text))
        last = {found[1]: found[2] for found in _FILLED_CELL.finditer(text)}  # of each column
        height, width = max(map(int, last.values()), default=0), max(map(_column_number, last), default=0)
        if (cells := max(cells, height * width)) > MOST_CELLS:
            raise InputError(
                f"{source.name}: a sheet spans {height:,} rows and {width:,} columns, and the size limit is "
                f"{MOST_CELLS:,} cells; clear any stray cells, or save the sheet as CSV"
            )
    return _BYTES_A_CELL * cells + 2 * size, has_errors


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(letters.upper())))


def _as_csv(sheet: Any) -> bytes:
    if not sheet.height:
        return b""
    # Beside the text 2,5, the number 1.125 must not pass for 1125.
    has_commas = any(
        isinstance(cell, str) and re.fullmatch(r"\W*[\d.]*,[\d,]+\W*", cell)
        for row in sheet.iter_rows()
        for cell in row
    )

    def spelled(cell: Any) -> str:
        if isinstance(cell, str):
            return " ".join(cell.splitlines())
        if not isinstance(cell, float):
            return str(cell).lower()
        if cell.is_integer() and abs(cell) < 2**53:
            return str(int(cell))
        return repr(cell) + "0" * (has_commas and repr(cell)[-4:-3] == ".")

    content = io.BytesIO()
    text = io.TextIOWrapper(content, "utf-8", newline="")
    csv.writer(text, lineterminator="\n").writerows(map(spelled, row) for row in sheet.iter_rows())
    text.flush()
    return content.getvalue()
