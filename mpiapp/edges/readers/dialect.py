"""Which delimiter a text table has."""

import csv
import re
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator

from mpiapp.edges.columns.sample import is_number
from mpiapp.edges.columns.table import is_position
from mpiapp.edges.columns.text import SPACES
from mpiapp.edges.options import ReadOptions
from mpiapp.edges.readers.blocks import LINE_LIMIT
from mpiapp.edges.readers.layout import Head, Line
from mpiapp.edges.readers.quotes import one_byte, stand_in, with_doubled_quotes

#: In place of a delimiter: any run of spaces and tabs, with no quoted line breaks.
BLANKS = ""

_DELIMITERS = "\t\x01;|,"  # the rarer a character is inside a field, the earlier it stands
_QUOTED = re.compile(r'(?<![^\s,;|])"(?:[^"]|""|(?<=\\)"(?![,;|\t\n]))*+"')


def split_records(lines: Iterable[str], delimiter: str) -> Iterator[tuple[int, int, list[str]]]:
    """Each record's first line (from 0), the line after its last, and its trimmed cells. Slow."""
    if delimiter == BLANKS:
        for at, line in enumerate(lines):
            yield at, at + 1, re.findall(r"[^ \t\r\n]+", line)
        return
    csv.field_size_limit(max(csv.field_size_limit(), LINE_LIMIT))
    padded = stand_in(delimiter)
    reader = csv.reader(
        (with_doubled_quotes(line.replace(delimiter, padded), delimiter) for line in lines),
        delimiter=one_byte(delimiter),
        skipinitialspace=delimiter != " ",
    )
    first = 0
    for cells in reader:
        yield first, reader.line_num, [cell.replace(padded, delimiter).strip(SPACES) for cell in cells]
        first = reader.line_num


def is_csv(head: Head, options: ReadOptions) -> bool:
    """Whether the user, or the file's name, says so."""
    return (options.format or head.source.suffix[1:]) in ("csv", "tsv")


def delimiter_line(head: Head) -> Line | None:
    """Excel's `sep=;`."""
    return head.records[0] if re.fullmatch(r'"?sep=[ -!#-~\t]"?[,;\t]*', head.records[0].text) else None


def find_delimiter(head: Head, options: ReadOptions) -> str:
    if options.delimiter not in (None, " "):
        return str(options.delimiter)
    if line := delimiter_line(head):
        return line.text.lstrip('"')[4]
    if options.format == "konect" and any(len(line.text.split()) > 1 for line in head.records):
        return BLANKS
    text = "\n".join(line.text for line in head.records)
    bare, quotes = _QUOTED.subn("q", text)
    lines = [line for line in bare.split("\n") if line.strip(SPACES + _DELIMITERS)]
    blanks = " " if quotes and not re.search(r"\t|  |^ ", bare, re.M) else BLANKS
    if options.delimiter == " " or not lines:
        return blanks
    if options.format == "tsv":
        return "\t"
    words = [line.split() for line in lines]
    spaced, spaced_width = _regularity(map(len, words))
    best, share = _most_regular(lines, _DELIMITERS if spaced_width > 1 else _DELIMITERS + ":")
    if doubled := _doubled(lines, best):
        if any(map(is_position, options.named_columns)):  # They may count the empty fields between the two.
            advice = f"if {doubled!r} separates the fields, give --delimiter {shlex.quote(doubled)}"
            raise head.error(head.records[0], advice)
        return doubled
    if best is None:
        return "," if is_csv(head, options) and spaced_width < 2 else blanks
    if spaced < 1 or spaced_width < 2 or any(word.strip(best) != word for line in words for word in line):
        return best
    # Blanks, too, split all lines alike.
    if best == "\t":
        numeric = all(is_number(word) for line in words[1:] or words for word in line)
        mixed = share < 1 or (numeric and spaced_width > lines[-1].count("\t") + 1)
        return BLANKS if mixed and not quotes else best
    if is_csv(head, options):
        return best
    in_ids = [[best in word for word in line[:2]] for line in words]
    numbers = all(is_number(line[-1]) or all(map(is_number, line[:2])) for line in words)
    if share < 0.9 or (numbers and not any(map(any, in_ids))):
        return blanks
    if not any(map(any, in_ids)) or (all(map(all, in_ids)) and not quotes):
        raise head.error(
            head.records[0], f"both {best!r} and spaces could separate the fields; give --delimiter"
        )
    return best


def _doubled(lines: list[str], best: str | None) -> str | None:
    """`::` as in MovieLens, or `||`. Ids may hold `::` too, but none begins like 1::2::."""
    if best in (":", "|") and not any(best in line.replace(2 * best, "") for line in lines):
        return 2 * best
    return "::" if all(re.match(r"\d+::\d+::", line) for line in lines[1:] or lines) else None


def _regularity(widths: Iterable[int]) -> tuple[float, int]:
    """The share of lines with the most usual number of fields, and that number."""
    counts = Counter(widths)
    width = max(counts, key=lambda width: (counts[width], width))
    return counts[width] / counts.total(), width


def _most_regular(lines: list[str], candidates: str) -> tuple[str | None, float]:
    shares = {}
    for delimiter in candidates:
        share, width = _regularity(line.count(delimiter) + 1 for line in lines)
        if width > 1 and share >= 0.5:
            shares[delimiter] = share
    for delimiter, share in shares.items():
        # Commas may be decimal marks or stand in names, but two before another delimiter are delimiters.
        before = lines[0].partition(delimiter)[0]
        behind_commas = delimiter in ";|" and shares.get(",", 0) >= share and before.count(",") > 1
        if share >= 0.9 and before != lines[0] and not behind_commas:
            return delimiter, share
    best = max(reversed(shares), key=lambda delimiter: shares[delimiter], default=None)
    return best, shares.get(best or "", 0)
