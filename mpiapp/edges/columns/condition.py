"""A --where condition, tied to a table's columns.

Text has no types. So each mention of a column gets one from what it is compared with and, where that does
not tell, from the table's first rows. Neither depends on how the rows are divided. docs/tables.md has the
rules.
"""

import json
import re
from collections import Counter
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from mpiapp.edges.columns import cells, sql
from mpiapp.edges.columns.sample import Column, is_number
from mpiapp.edges.columns.sql import Node, SqlError
from mpiapp.edges.columns.table import EdgeColumns, Table
from mpiapp.edges.columns.text import shown, texts
from mpiapp.edges.columns.weights import mark_shown_by
from mpiapp.edges.numbers import FLOAT_INTEGERS
from mpiapp.errors import InputError

#: What may give another value on another rank or day, or looks beyond the row.
_UNSTEADY = re.compile(
    r"random|setseed|gen_random_uuid|uuid(v\d)?|now|today|ago|age|(get_|txid_)?current(_\w+)?|localtime(stamp)?"
    r"|transaction_timestamp|(next|curr|set)val|get(env|variable)|sleep_ms|pg_\w+|write_log|stats|vector_type"
    r"|in_search_path|json_(de)?serialize_\w+"
)
_BEYOND_THE_ROW = {"SUBQUERY": "a subquery", "WINDOW": "a window", "STAR": "*"}
_BEYOND_THE_ROW |= {"POSITIONAL_REFERENCE": "#; write column3 for #3"}
_BEYOND_THE_ROW |= {"PARAMETER": "a parameter; write 100 for $100"}
#: To SQL, a date without quotes is a subtraction.
_BARE_DATE = re.compile(r"""'[^']*'|"[^"]*"|--.*|(?<![\w.])((?:19|20)\d\d-\d\d?-\d\d?)\b""")
#: The columns of a table without a header.
_PLACE, _ROLES = re.compile(r"(?i)column(\d+)"), ("source", "target", "weight")
_ISO_DATE = re.compile(r"\d{4}-\d\d?-\d\d?([ T]\d.*)?")
_SQL_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_KIND_OF_TYPE = {
    "BOOLEAN": "flag",
    "VARCHAR": "text",
    "DATE|TIMESTAMP.*": "time",
    "TIME": "clock",
    r"U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)|FLOAT|DOUBLE|DECIMAL.*": "number",
}
_PEERS_ASKED = 8


class Mention(NamedTuple):
    """One place at which a condition names a column."""

    at: int
    name: str
    #: The keys of `cells.KINDS` as which text may be read here, best first. The first that SQL accepts is
    #: taken.
    kinds: tuple[str, ...]
    #: Whether a cell that cannot be read so is NULL, as under TRY_CAST.
    lenient: bool
    #: What the column's first rows show: its decimal mark, and whether 01/02/2026 has the day first.
    mark: str | None
    day_first: bool | None


@dataclass(frozen=True)
class Condition:
    text: str
    #: The syntax tree as JSON. A node that names a column has the number of its `mention`.
    tree: str
    mentions: tuple[Mention, ...]
    #: For messages: the table's name, and its columns. Parts that differ only in these share one query.
    table: str = field(compare=False)
    listing: str = field(compare=False)

    @property
    def columns(self) -> set[int]:
        return {mention.at for mention in self.mentions}


def _tree(text: str) -> Node:
    """Raises SqlError for a condition that is malformed, or that sees more than its row."""
    for date in filter(None, _BARE_DATE.findall(text)):
        raise SqlError(f"a date goes in single quotes, as in '{date}'")
    tree = sql.parsed(text.encode(errors="replace").decode())
    for node, _ in sql.walk(tree):
        if node["class"] in _BEYOND_THE_ROW:
            raise SqlError(f"it sees only its own row, and cannot hold {_BEYOND_THE_ROW[node['class']]}")
        if _UNSTEADY.fullmatch(name := _function(node)):
            raise _unsteady(f"{name}()")
    return tree


def _unsteady(name: str) -> SqlError:
    return SqlError(
        f"{name} could change before the result is verified; write its value, such as '2026-03-01'"
    )


def _function(node: Node) -> str:
    return node.get("function_name", "").lower()


def header_names(text: str) -> list[str]:
    """The names in a condition, less those that a table without a header has too."""
    try:
        names = [node["column_names"][0] for node, _ in sql.walk(_tree(text)) if "column_names" in node]
    except SqlError:
        return []
    return [name for name in names if not _PLACE.fullmatch(name) and name.lower() not in _ROLES]


def condition_on(table: Table, roles: EdgeColumns, text: str) -> Condition:
    try:
        tree = _tree(text)
        places = [(node, parent) for node, parent in sql.walk(tree) if "column_names" in node]
        own = {name for node, _ in sql.walk(tree) if node["class"] == "LAMBDA" for name in _parameters(node)}
        places = [(node, parent) for node, parent in places if node["column_names"][0] not in own]
        for node, _ in places:  # JSON lines have columns such as user.id.
            if table.called(dotted := ".".join(node["column_names"])):
                node["column_names"] = [dotted]
        columns = [_column(table, roles, node["column_names"][0]) for node, _ in places]
    except SqlError as error:
        raise bad_condition(text, error, table.listing()) from None
    for number, (node, _) in enumerate(places):
        node["mention"] = number
    mentions = []
    for column, (node, parent) in zip(columns, places, strict=True):
        kinds = _kinds(node, parent, columns, roles)
        mark = mark_shown_by(texts(column.cells), points_may_group=True) if "number" in kinds else None
        lenient, order = bool(parent and parent.get("try_cast")), cells.day_comes_first(column.values)
        mentions.append(Mention(column.at, roles.names[column.at], kinds, lenient, mark, order))
    return Condition(text, json.dumps(tree), tuple(mentions), table.name, table.listing())


def bad_condition(text: str, error: SqlError, listing: str) -> InputError:
    is_keyword = re.search(r'(?i)near "(from|to|end|order|group|table|when|desc|in|on|all|as)"', str(error))
    hint = f'; as a name, write it "{is_keyword[1]}", in double quotes' if is_keyword else ""
    return InputError(f"cannot use --where `{text}`: {str(error).rstrip('.!')}{hint}; {listing}")


def _parameters(function: Node) -> list[str]:
    return [node["column_names"][0] for node, _ in sql.walk(function["lhs"]) if "column_names" in node]


def _column(table: Table, roles: EdgeColumns, name: str) -> Column:
    if len(found := table.called(name)) > 1:
        raise SqlError(
            f"several columns are named {shown(name)}; write column{found[0].at + 1} for the first"
        )
    if found:
        return found[0]
    if (place := _PLACE.fullmatch(name)) and 1 <= int(place[1]) <= len(table.columns):
        return table.columns[int(place[1]) - 1]
    unnamed = [column for column in table.columns if not column.name and column.at not in table.row_numbers]
    ends = [table.columns[roles.tail], table.columns[roles.head]]
    others = [column for column in unnamed if column not in ends]
    for role, column in zip(_ROLES, ends + others * (len(others) == 1), strict=False):
        if role == name.lower() and column in unnamed:
            return column
    if _UNSTEADY.fullmatch(name.lower()) and name.lower().startswith(("current", "local")):
        raise _unsteady(name)
    advice = "write column1, column2 and so on" if not table.names else "text goes in single quotes"
    raise SqlError(f"there is no column {shown(name)} ({advice})")


def _kinds(node: Node, parent: Node | None, columns: list[Column], roles: EdgeColumns) -> tuple[str, ...]:
    """`Mention.kinds`, for a node that stands below `parent`."""
    column = columns[node["mention"]]
    seen, function = cells.kind_of(column.values), _function(parent or {})
    if parent is None or parent["class"] == "CONJUNCTION" or parent["type"] == "OPERATOR_NOT":
        return ("flag",)
    if parent["type"] in ("OPERATOR_IS_NULL", "OPERATOR_IS_NOT_NULL"):
        return ("text" if seen == "text" or column.at in roles.ids else "value",)
    if parent["class"] == "CAST":
        name, _ = _constant(parent)
        if "HUGEINT" in name or ("INT" in name and _has_huge(column)):
            return ("huge",)
        target = _kind_of_type(name)
        return (seen if seen in ("flag", "time") and target != "text" else target or "text",)
    if _compares(parent) and (kind := _as_its_peers(node, parent, columns, roles)):
        return (kind,)
    if function in ("||", "concat", "concat_ws", "strptime", "try_strptime"):
        return ("text",)
    if function in ("%", "//", "&", "|") and _has_huge(column):
        return ("huge",)
    first = "integer" if function == "//" else seen or "number"
    others = ("date", "text") if first == "time" else ("text", "number", "integer", "time", "date", "flag")
    return tuple(dict.fromkeys([first, *others]))


def _compares(node: Node) -> bool:
    """Whether the parts of an expression must all be of one type."""
    kinds = "COMPARE_IN", "COMPARE_NOT_IN", "OPERATOR_COALESCE"
    return node["class"] in ("COMPARISON", "BETWEEN") or node["type"] in kinds


def _as_its_peers(node: Node, parent: Node, columns: list[Column], roles: EdgeColumns) -> str | None:
    """The kind of a column that is compared with something; None if that does not tell."""
    column, peers = columns[node["mention"]], [part for part in sql.parts_of(parent) if part is not node]
    is_ordered = bool(re.search("THAN|BETWEEN", parent["type"]))
    seen, kinds = cells.kind_of(column.values), Counter[str | None]()
    # A long list is judged by its first values, and by any that may be too large for a float.
    for peer in peers[:_PEERS_ASKED] + [p for p in peers[_PEERS_ASKED:] if _is_long(p)][:1]:
        if "mention" in peer:
            kinds[_of_two_columns(column, columns[peer["mention"]], is_ordered, roles)] += 1
            continue
        name, value = _constant(peer)
        kind = _kind_of_type(name)
        if kind == "number" and "INT" in name and abs(int(value or 0)) >= FLOAT_INTEGERS:
            kind = "huge"
        elif kind == "text" and value is not None:
            kind = _beside_text(value, column, seen, is_ordered, column.at in roles.ids)
        kinds[kind] += 1
    return next((kind for kind in cells.KINDS if kind in kinds), None)


def _is_long(constant: Node) -> bool:
    return bool(re.search(r"\d{16}", json.dumps(constant.get("literal"))))


def _beside_text(value: str, column: Column, seen: str | None, is_ordered: bool, is_id: bool) -> str:
    """SQL writes dates in quotes too, and some people write numbers so."""
    if not value:
        return "spelling"
    if _ISO_DATE.fullmatch(value) and (is_ordered or (seen != "text" and not is_id)):
        return "time"
    if is_ordered:
        fitting = seen or cells.kind_of({value})
        # Numbers are never put in the order of their spelling, so `amount > '1k'` is refused.
        is_mixed = fitting == "number" and cells.has_words(column.values)
        return "text" if is_mixed and not is_number(value) else fitting or "text"
    is_amount = seen == "number" and _SQL_NUMBER.fullmatch(value) and not all(map(str.isalnum, column.values))
    if is_amount and not is_id:
        return "number"
    return "flag" if seen == "flag" and value.lower() in ("true", "false") and not is_id else "text"


def _of_two_columns(one: Column, other: Column, is_ordered: bool, roles: EdgeColumns) -> str:
    """The same for both."""
    seen = {cells.kind_of(column.values) for column in (one, other)} - {None}
    is_code = any(re.match(r"0\d", cell) for cell in one.values | other.values) and seen == {"number"}
    if not is_ordered and (is_code or len(seen) != 1 or {one.at, other.at} & set(roles.ids)):
        return "text"
    if "number" in seen and (_has_huge(one) or _has_huge(other)):
        return "huge"
    return next((kind for kind in cells.KINDS if kind in seen - {"text"}), "text" if seen else "number")


def _has_huge(column: Column) -> bool:
    """Whether it holds integers, and some that a float would round."""
    integers = [cell.lstrip("+-") for cell in column.values]
    return all(map(str.isdecimal, integers)) and any(len(cell) > 15 for cell in integers)


def _kind_of_type(name: str) -> str | None:
    return next((kind for names, kind in _KIND_OF_TYPE.items() if re.fullmatch(names, name)), None)


def _constant(node: Node) -> tuple[str, str | None]:
    """An expression's SQL type, and its value as text, if all columns are NULL."""
    node = deepcopy(node)
    for part, _ in list(sql.walk(node)):
        if "mention" in part:
            sql.become(part, sql.parsed("NULL"))
    return _evaluated(json.dumps(node))


@cache
def _evaluated(tree: str) -> tuple[str, str | None]:
    try:
        return sql.first_row(
            f"SELECT typeof(v), v::VARCHAR FROM (SELECT {sql.spelled(json.loads(tree))}) t(v)"
        )
    except SqlError:
        return "", None  # The whole condition is tried later, and its error is the one to show.
