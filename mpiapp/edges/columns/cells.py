"""Text as the numbers, dates and flags that --where compares.

A cell's value depends on nothing but the cell, and its column's decimal mark and order of day and month.
"""

import re
from collections import Counter
from collections.abc import Callable, Set
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from mpiapp.edges.chunks import as_arrow
from mpiapp.edges.columns import sql
from mpiapp.edges.columns.gaps import NO_VALUE
from mpiapp.edges.columns.sample import NO, YES, is_number
from mpiapp.edges.columns.text import flags, is_empty, matches, plain_integers, with_nulls
from mpiapp.edges.columns.weights import DecimalMark, to_floats
from mpiapp.edges.numbers import FLOAT_INTEGERS

_CLOCK = r"\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[AaPp][Mm])?"
_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAY = r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?"
_DAY += rf"|\d\d?[- ]{_MONTH}[- ]\d+|{_MONTH} \d\d?,? \d+"
_LOOKS: dict[str, Callable[[str], object]] = {
    "time": re.compile(rf"({_DAY})([ T,].*)?").fullmatch,
    "clock": re.compile(_CLOCK).fullmatch,
    "number": lambda cell: is_number(cell.strip("()")),
    "flag": re.compile("(?i:true|false|yes|no)").fullmatch,
}
_TIMES = ["%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p"]
_PLAIN_DAYS = ["%d.%m.%Y", "%Y.%m.%d", "%Y/%m/%d", "%Y-%m-%d", "%d %b %Y", "%d-%b-%Y", "%d %B %Y"]
_PLAIN_DAYS += ["%b %d, %Y", "%B %d, %Y", "%b %d %Y"]
_DAY_FIRST, _MONTH_FIRST = ["%d/%m/%Y", "%d-%m-%Y"], ["%m/%d/%Y", "%m-%d-%Y"]


class Style(NamedTuple):
    mark: DecimalMark
    day_first: bool | None


def kind_of(values: Set[str]) -> str | None:
    """What most of a column's first values look like; None if there are none."""
    filled = [cell for cell in values if not re.fullmatch(NO_VALUE, cell)]
    counts = Counter(next((kind for kind, fits in _LOOKS.items() if fits(cell)), "text") for cell in filled)
    return max(sorted(counts), key=counts.__getitem__, default=None)


def has_words(values: Set[str]) -> bool:
    return any(kind_of({cell}) == "text" for cell in values)


def day_comes_first(values: Set[str]) -> bool | None:
    """In dates such as 01/02/2026; None unless the values show one order, as 13/02/2026 does."""
    found = filter(None, (re.match(r"(\d\d?)[-/](\d\d?)[-/]\d{4}", cell) for cell in values))
    orders = {int(date[1]) > 12 for date in found if max(int(date[1]), int(date[2])) > 12}
    return orders.pop() if len(orders) == 1 else None


# Each of these reads a trimmed column. A cell that it cannot read becomes null.


def _numbers(text: Any, style: Style) -> Any:
    floats = to_floats(text, style.mark)
    return with_nulls(as_arrow(floats), np.isnan(floats))


def _integers(text: Any, style: Style) -> Any:
    values, fits = plain_integers(text)
    if not fits.all():
        floats = to_floats(text, style.mark)
        whole = ~fits & (np.abs(floats) < FLOAT_INTEGERS) & (np.floor(floats) == floats)
        values[whole], fits = floats[whole], fits | whole
    return with_nulls(as_arrow(values), ~fits)


def _huge_integers(text: Any, style: Style) -> Any:
    import pyarrow as pa

    return with_nulls(text, ~matches(text, r"[+-]?\d{1,38}(\.0*)?")).cast(pa.decimal128(38, 0))


def _flags(text: Any, style: Style) -> Any:
    return _by_sql(
        text, f"CASE WHEN lower(v) IN {(*YES,)} THEN true WHEN lower(v) IN {(*NO,)} THEN false END"
    )


def _clocks(text: Any, style: Style) -> Any:
    return _by_sql(text, f"try_strptime(v, {_TIMES})::TIME")


def _times(text: Any, style: Style) -> Any:
    """In UTC, where a cell has a zone."""
    import pyarrow as pa

    filled = with_nulls(text, is_empty(text))
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            filled[:100].cast(pa.timestamp("us", zone))  # Arrow is slow to refuse many cells.
            return filled.cast(pa.timestamp("us", zone)).view(pa.timestamp("us"))

    def tried(days: list[str]) -> str:
        return f"try_strptime(v, {[*days, *(f'{day} {time}' for day in days for time in _TIMES)]})"

    day_first, month_first = tried(_DAY_FIRST), tried(_MONTH_FIRST)
    either = f"CASE WHEN {day_first} <> {month_first} THEN NULL ELSE coalesce({day_first}, {month_first}) END"
    slashed = either if style.day_first is None else day_first if style.day_first else month_first
    zoned = r"regexp_replace(v, '(:\d\d) ([+-]\d\d:?\d\d)$', '\1\2')"  # as in 11:00:00 -0800
    # A year has four digits, or else DuckDB would take 01/02/26 for a day in antiquity.
    return _by_sql(
        text,
        rf"""CASE WHEN regexp_matches(v, '^\d{{4}}[-/]\d')
                THEN coalesce(try_cast({zoned} AS TIMESTAMPTZ)::TIMESTAMP, {tried(_PLAIN_DAYS)})
            WHEN regexp_full_match(v, '(19|20)\d{{6}}') THEN try_strptime(v, '%Y%m%d')
            WHEN regexp_matches(v, '^[^:]*\d{{4}}') THEN coalesce({slashed}, {tried(_PLAIN_DAYS)}) END""",
    )


def _by_sql(text: Any, expression: str) -> Any:
    """An expression of `v`, worked out once for each distinct cell."""
    import pyarrow as pa

    coded = text.dictionary_encode()
    values = sql.column_from(f"SELECT {expression} FROM t", pa.record_batch([coded.dictionary], ["v"]))
    return values.take(coded.indices)


class Kind(NamedTuple):
    read: Callable[[Any, Style], Any]
    #: For messages. None if every cell can be read.
    noun: str | None = None


#: Where a column is compared with values of several kinds, the earliest of them counts.
KINDS = {
    "spelling": Kind(lambda text, style: text),
    "huge": Kind(_huge_integers, "an integer"),
    "number": Kind(_numbers, "a number"),
    "integer": Kind(_integers, "an integer"),
    "flag": Kind(_flags, "true or false"),
    "text": Kind(lambda text, style: with_nulls(text, is_empty(text))),
    "time": Kind(_times, "a date"),
    "date": Kind(lambda text, style: _times(text, style).cast("date32", safe=False), "a date"),
    "clock": Kind(_clocks, "a time of day"),
    #: Only for IS NULL, on a column that seems to hold no text.
    "value": Kind(lambda text, style: with_nulls(text, matches(text, NO_VALUE))),
}


def first_unread(text: Any, values: Any) -> int | None:
    """The first cell that became null, though it is no gap."""
    if not values.null_count:
        return None
    rows = np.flatnonzero(flags(values.is_null()) & ~is_empty(text))
    unread = rows[~matches(text.take(as_arrow(rows)), NO_VALUE)]
    return int(unread[0]) if len(unread) else None


def why_unread(cell: str, kind: str, name: str) -> str:
    """With the way on."""
    quoted = name if re.fullmatch(r"[a-z_][a-z_\d]*", name) else f'"{name}"'
    if kind in ("time", "date") and (date := re.match(r"\d\d?([-/.])\d\d?\1(\d{4}|\d\d)\b(.*)", cell)):
        year, time = "%Y" if len(date[2]) == 4 else "%y", ":".join(["%H", "%M", "%S"][: cell.count(":") + 1])
        form = date[1].join(["%d", "%m", year]) + f" {time}" * (":" in cell)
        advice = f"for the day first, write `strptime({quoted}, '{form}')`"
        return f"is not plainly a date; {advice}, and for the month first, swap %d and %m"
    if kind in ("time", "date") and re.fullmatch(r"\d{9,10}(\.\d+)?", cell):
        return f"is not a date; for seconds since 1970, write `to_timestamp({quoted})`"
    if kind in ("time", "date") and re.fullmatch(r"\d{12,13}", cell):
        return f"is not a date; for milliseconds since 1970, write `epoch_ms({quoted})`"
    if kind in ("time", "date") and re.fullmatch(r"[2-5]\d{4}(\.\d+)?", cell):
        as_date = f"DATE '1899-12-30' + floor({quoted})::INT"
        return f"is not a date; for a spreadsheet's day number, write `{as_date}`"
    if kind == "number" and is_number(cell):
        return "has a mark that other values contradict, or that none shows to be a decimal one"
    target = {"time": "TIMESTAMP", "date": "DATE", "clock": "TIME", "flag": "BOOLEAN"}.get(kind, "DOUBLE")
    return f"is not {KINDS[kind].noun}; `TRY_CAST({quoted} AS {target})` takes such cells for NULL"
