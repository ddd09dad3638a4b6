"""One column of a table's sample, and what its values suggest."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from mpiapp.edges.columns.currency import SIGN
from mpiapp.edges.columns.text import shown

#: How flags and the two sides of a bipartite graph are spelled, in lower case.
YES, NO = {"1", "1.0", "true", "t", "yes", "y"}, {"0", "0.0", "false", "f", "no", "n"}
SIDES = {"0": 0, "0.0": 0, "false": 0, "left": 0, "1": 1, "1.0": 1, "true": 1, "right": 1}
_NUMBER = re.compile(r"[+\-\u2212]?(\d{1,3}([.,'\s]\d{3})+([.,]\d*)?|\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")
_DECIMALS = re.compile(r"([.,])(\d\d?|\d{4,})\D*$")
_CURRENCY = re.compile(rf"(?<![^-+\u2212])(?:{SIGN})\s?(?=-?[\d.])|(?<=\d)\s?(?:{SIGN})$")
#: A code such as USD1 or kr7 may be an id, so only a cell with a true sign or a fraction is taken for money.
_CODE = re.compile("[A-Za-z]+[0-9]+|[0-9]+[A-Za-z]+")
_NOT_FINITE = re.compile(r"[+-]?(inf|infinity|nan)", re.IGNORECASE)
_DATE = re.compile(r"\d{4}[-/]\d\d?[-/]\d\d?(\b|T\d).*|\d\d?[./]\d\d?[./]\d{4}\b.*|\d\d?:\d\d:\d\d(\.\d+)?")
#: The years 1990 to 2040, in seconds, milliseconds, microseconds and nanoseconds since 1970.
_CLOCKS = [(6.3e8 * 1000**finer, 2.21e9 * 1000**finer) for finer in range(4)]
_POWERS_OF_TWO = {2.0**bits - less for bits in range(29, 62) for less in (0, 1)}


def _bare(cell: str) -> str:
    """Without its currency sign."""
    return cell if cell.isdigit() or _CODE.fullmatch(cell) else _CURRENCY.sub("", cell, 1)


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(_bare(cell)) or _NOT_FINITE.fullmatch(cell))


def decimal_marks(cells: Sequence[str]) -> set[str]:
    """Those that a column of numbers shows, as 2,5 does and 1,250 does not. Any other column shows none."""
    marked = {cell for cell in cells if cell and not cell.isdigit()}
    if not all(map(is_number, marked)):
        return set()
    return {found[1] for cell in marked if (found := _DECIMALS.search(cell))}


def is_date(cell: str) -> bool:
    """Or a time of day."""
    return bool(_DATE.fullmatch(cell))


@dataclass(eq=False)
class Column:
    #: From 0.
    at: int
    #: "" if it has none, or only a number.
    name: str
    cells: Sequence[str]
    is_constant: bool = False

    def __str__(self) -> str:
        return shown(self.name) if self.name else f"column {self.at + 1}"

    @cached_property
    def values(self) -> set[str]:
        return set(self.cells) - {""}

    @cached_property
    def numbers(self) -> list[float]:
        """Empty unless all the cells that are filled are plain numbers."""
        try:
            return [float(_bare(cell).replace(",", ".")) for cell in self.cells if cell]
        except ValueError:
            return []

    def is_text(self) -> bool:
        return not all(map(is_number, self.values))

    def has_fractions_or_dates(self) -> bool:
        are_dates = bool(self.values) and all(map(is_date, self.values))
        return are_dates or any(number % 1 > 0 for number in self.numbers)

    def has_clock_times(self) -> bool:
        """Round numbers, such as 2500000000 and 2^30, are likelier to be bandwidths."""
        least, most = min(self.numbers, default=0), max(self.numbers, default=0)
        if not any(low <= least and most <= high for low, high in _CLOCKS):
            return False
        odd = [n for n in self.numbers if n not in _POWERS_OF_TWO and float(f"{n:.6g}") != n]
        return 2 * len(odd) > len(self.numbers)

    def running(self) -> str | None:
        """How the values seem to tell the rows apart without naming vertices, if they do."""
        if len(self.values) == 1 < len(self.cells) and not self.numbers:
            return "one word"
        if self.has_clock_times():
            return "times"
        numbers, count = self.numbers, len(set(self.numbers))
        if count > 2 and sorted(numbers) in (numbers, numbers[::-1]):
            return "sorted numbers" if count < len(numbers) else "running numbers"
        return None
