"""Which two columns are the ends of the edges, where options do not say. docs/inputs.md states the rules."""

import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import combinations

from mpiapp.edges.columns import names
from mpiapp.edges.columns.sample import Column
from mpiapp.edges.columns.table import MORE_ROWS, Table
from mpiapp.edges.columns.text import shown
from mpiapp.edges.refusals import UnclearEnds
from mpiapp.errors import InputError

Pair = tuple[Column, Column]


def choose_ends(table: Table, free: list[Column], given: Column | None) -> Pair:
    """`free` have no role yet. If an option has `given` one end, it is one of the two that are returned."""
    free = [given, *free] if given else free
    own = [column for column in free if column is given or not column.is_constant]
    for among, words in ((own, ()), (free, ()), (own, names.NUMBERED_ENDS)):
        pair = [among[at] for at in names.usual_ends([column.name for column in among], *words) or ()]
        # Folders such as from=2020/to=2021 are not plainly the ends if the file's own columns could be.
        are_folders = all(end.is_constant for end in pair)
        if pair and given in (None, *pair) and not (are_folders and len(_possible(own, given)) > 1):
            return pair[0], pair[1]
    if len(own) < 2:
        raise InputError("an edge needs two columns; if the fields were not told apart, give --delimiter")
    named = _named_pairs(free, given)
    ends = (own[1], own[0]) if (own[1], own[0]) in named else (own[0], own[1])
    are_only_two = len(own) == 2 and all(one.is_constant == other.is_constant for one, other in named)
    if are_only_two or table.is_fixed or not any(column.values for column in own):
        return ends

    possible = _possible(free, given)
    named = {pair: how for pair, how in named.items() if set(pair) <= set(possible)}
    if named.get(ends) in ("roles", "twins"):  # payer_bank and payee_bank only describe payer and payee
        named = {pair: how for pair, how in named.items() if how in (named[ends], "roles", "directions")}
    elif ends not in named:
        directions = (pair for pair, how in named.items() if how == "directions")
        ends = next((pair for pair in directions if not all(end.is_constant for end in pair)), ends)
    for cause, likeliest in _doubts(table, ends, named, possible, given):
        raise _refusal(table, cause, [*likeliest, *possible, *ends])
    return ends


def _named_pairs(columns: list[Column], given: Column | None) -> dict[Pair, str]:
    """The pairs whose names go together, and how. Of a wide table, only those among its first 60 columns."""
    pairs = {}
    for one, other in combinations([column for column in columns[:60] if column.name], 2):
        ahead, back = names.pairing(one.name, other.name), names.pairing(other.name, one.name)
        if given in (None, one) and (ahead or back or names.are_two_kinds(one.name, other.name)):
            pairs[(other, one) if back and not ahead else (one, other)] = ahead or back or "kinds"
    return pairs


def _possible(free: list[Column], given: Column | None) -> list[Column]:
    """The columns that could hold ids. Remarks, such as currencies, could only if no two others do."""
    measures = names.AMOUNTS + " port" * any(names.ends_in(column.name, "ip addr") for column in free)

    def is_measure(column: Column) -> bool:
        by_name = names.ends_in(column.name, measures) or names.has_word(column.name, names.TIMES)
        return by_name or names.key(column.name) in ("id", "index", "no") or column.has_fractions_or_dates()

    found = [column for column in free if column is given or not is_measure(column)]
    likely = [column for column in found if column is given or not names.ends_in(column.name, names.REMARKS)]
    return likely if len(likely) > 1 else found


def _doubts(
    table: Table, ends: Pair, named: dict[Pair, str], possible: list[Column], given: Column | None
) -> Iterator[tuple[str, Sequence[Column]]]:
    """What counts against a guess, each with the likelier ends if it points to some."""
    tail, head = ends
    others = [c for c in possible if c not in ends and c.values and not c.is_constant]
    if not given and _is_matrix(table):
        yield "it looks like an adjacency matrix, which is read only if its rows and columns have labels", ()
    if named.keys() - {ends}:
        yield "another pair could be meant", min(named, key=lambda pair: (_is_of_rows(pair), pair == ends))
    yield from ((f"{end} does not look like ids", ()) for end in ends if end not in possible)
    for end, kept in (ends, ends[::-1]):
        if end is not given and others and (rival := _rival_of_running(table, end, kept, others)):
            yield f"{end} holds {end.running()}", rival
    ids, text = tail.values | head.values, [column for column in others if column.is_text()]
    if named.get(ends, "kinds") != "kinds":  # The names vouch for the ends, unless finer ids stand beside.
        finer = (pair for pair in combinations(text, 2) if len(pair[0].values) > len(ids))
        yield from (("another pair could be meant", pair) for pair in finer if _overlap(pair) > 0.5)
        return
    for other in others:
        if tail.name or head.name:  # A number beside two columns of names is taken for a measure.
            is_measure = other not in text and tail.is_text() and head.is_text()
            could = not is_measure or names.has_word(other.name, "id")
        else:  # More than a few words are no link types: a name with a space in it may have split.
            is_varied = bool(ids & other.values) or len(other.values) > 8
            could = other in text and is_varied and not _overlap(ends)
        if could and not names.ends_in(other.name, names.REMARKS):
            yield f"{other} could hold ids too", max([ends, (tail, other), (head, other)], key=_overlap)


def _is_of_rows(pair: Pair) -> bool:
    """An order's number says which row this is, and seldom who took part."""
    return any(names.has_word(column.name, names.EVENTS) for column in pair)


def _overlap(pair: Pair) -> float:
    """The share of the larger set of values that both columns have."""
    return len(pair[0].values & pair[1].values) / max(len(pair[0].values), len(pair[1].values), 1)


def _is_matrix(table: Table) -> bool:
    """Its first row repeats its first column, or it is square as far as is seen, with a diagonal of zeros."""
    first, width = table.sample[0], len(table.sample)
    top, side = (table.names, first) if table.names else ([cells[0] for cells in table.sample], first[1:])
    if len(set(side)) == len(side) >= min(width - 1, 30) > 2 and set(side) <= set(top[1:]):
        return list(top) != ["", "0", "1", "2"]  # as pandas saves three weighted edges
    diagonal = [cells[at] for at, cells in enumerate(table.sample[: len(first)])]
    is_square = width == len(first) > 2 or width > len(first) > 30
    return is_square and all(re.fullmatch(r"0(\.0*)?(e\+00)?", cell) for cell in diagonal)


def _rival_of_running(table: Table, end: Column, kept: Column, others: list[Column]) -> Pair | None:
    """The pair that shares most ids, if `end` shares none with `kept` and only counts or times the rows.

    The first rows of a sorted list or of a star look so too, so the doubt must hold in every larger sample.
    """
    for columns in table.ever_more_rows():
        end, kept, *others = (columns[column.at] for column in (end, kept, *others))
        if len(end.values & kept.values) > min(len(end.values), len(kept.values)) / 4 or not end.running():
            return None
        rest = sorted([kept, *(other for other in others if not other.running())], key=lambda c: c.at)
        # Ids that two columns mostly share recur in a small sample too, in proportion. Where they do not,
        # this is an ordinary sorted list, which must not wait for a larger sample.
        is_sorted, seen = end.running() == "sorted numbers", min(len(end.cells) / MORE_ROWS, 1)
        if is_sorted and all(_overlap(pair) < seen / 2 for pair in combinations(rest, 2)):
            return None
    # In a sample of a large graph few ids recur. There it is enough that two columns of like size share some.
    most = 0.01 if seen > 0.5 and not is_sorted else 0.5
    for pair in combinations(rest, 2):
        small, large = sorted(len(column.values) for column in pair)
        if (kept in pair or small > len(kept.values)) and 2 * small >= large and _overlap(pair) >= most:
            return pair
    return None


def _refusal(table: Table, cause: str, likeliest: list[Column]) -> UnclearEnds:
    def spelled(column: Column) -> object:
        is_unique = [other.name for other in table.columns].count(column.name) == 1
        is_word = column.name.isprintable() and re.search(r"\D", column.name)
        return shlex.quote(column.name) if is_unique and is_word else column.at + 1

    rows = filter(None, [table.names, *zip(*(cells[:3] for cells in table.sample), strict=False)])
    begins = "".join(f"  {' '.join(map(shown, row[:8]))}{' ...' * (len(row) > 8)}\n" for row in rows)
    tail, head, *_ = map(spelled, {column.at: column for column in likeliest}.values())
    first, *rest = table.columns
    is_grid = len(rest) > 2 and len(first.values) == len(first.cells) and all(c.numbers for c in rest)
    otherwise = "If it is a labelled matrix, give --format matrix. " * bool(is_grid and table.names)
    return UnclearEnds(
        f"cannot tell which columns are the ends: {cause}. The table begins\n{begins}",
        f"{otherwise}If the likeliest reading is right, give --from-column {tail} --to-column {head}",
    )
