"""Which column means what, judged by the options, the names and the first rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from urllib.parse import unquote

from mpiapp.edges.options import ReadOptions
from mpiapp.errors import InputError

#: The first values of each column, as trimmed text.
Sample = Sequence[Sequence[str]]

_FROM = {"source", "src", "from", "origin", "orig", "sender"}
_TO = {"target", "tgt", "trg", "dst", "dest", "destination", "to", "receiver", "recipient"}
# Pairs that are endpoints only where they come first. Those listed both ways keep the order of the columns.
_ROLES = (
    "start end, head tail, tail head, parent child, left right, payer payee, caller callee, "
    "buyer seller, buyer shop, user item, user product, follower followee, citing cited, subject object, "
    "row col, row column, 1 2, a b"
)
_FILLER = "(?:n?id|node|vertex)*"
_AMOUNT = {"weight", "capacity", "amount", "value", "count", "cost", "price", "rating", "score", "total"}
_AMOUNT |= {"distance", "length", "duration", "volume", "quantity", "cap", "w"}
_TIME = {"time", "timestamp", "date", "datetime", "year", "month", "day", "when", "ts"}
_REMARK = {"type", "kind", "label", "relation", "category", "remarks", "note", "notes", "comment", "currency"}
_SERIAL = {"id", "edgeid", "label", "index", "rowid", "rownr"}  # numbers that count or name the rows

_NUMBER = re.compile(r"[+\-\u2212]?(\d{1,3}([.,'\s]\d{3})+([.,]\d*)?|\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")
_NOT_FINITE = re.compile(r"[+-]?(inf|infinity|nan)", re.IGNORECASE)
_DATE = re.compile(r"\d{4}[-/]\d\d?[-/]\d\d?\b.*|\d\d?[./]\d\d?[./]\d{4}\b.*")
#: Row numbers that pandas or R added.
_INDEX = re.compile(r"|Unnamed: [\d.]+|__index_level_\d+__|\.\.\.1")
_CONNECTOR = re.compile(r"<?[-=]+>?")


@dataclass(frozen=True)
class EdgeColumns:
    """Positions from 0."""

    tail: int = 0
    head: int = 1
    weight: int | None = None
    link_type: int | None = None
    #: Gephi's Type: Directed or Undirected.
    direction: int | None = None
    #: Whether the format itself makes every record undirected.
    undirected: bool = False
    #: Why no column can be taken for the weights.
    weight_fault: str | None = None
    #: The type of all links, where the file's folder gives it.
    folder_type: str | None = None
    #: Set only if the table has capacities beside its weights.
    capacity: int | None = None
    #: Whether a record that is listed again is still one edge, as in a DIMACS `p edge` file.
    simple: bool = False

    @property
    def ids(self) -> tuple[int, ...]:
        return self.tail, self.head

    @property
    def used(self) -> list[int]:
        return _present(self.tail, self.head, self.weight, self.capacity, self.link_type, self.direction)


@dataclass(frozen=True)
class VertexColumns:
    id: int = 0
    type: int | None = None
    #: The capacity.
    weight: int | None = None
    side: int | None = None

    @property
    def ids(self) -> tuple[int, ...]:
        return (self.id,)

    @property
    def used(self) -> list[int]:
        return _present(self.id, self.type, self.weight, self.side)


def _present(*columns: int | None) -> list[int]:
    return sorted({column for column in columns if column is not None})


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or _NOT_FINITE.fullmatch(cell))


def is_position(column: int | str) -> bool:
    return not isinstance(column, str) or (column.isascii() and column.isdigit())


def key(name: str) -> str:
    """A name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name[:200].casefold())


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def is_measure(name: str) -> bool:
    """Whether a column's name is that of an amount or a time."""
    return key(name) in _AMOUNT | _TIME


def _stem(name: str) -> str:
    """`source` for IdSource and for source_node_id."""
    return re.sub(f"^{_FILLER}(.+?){_FILLER}$", r"\1", key(name))


def usual_endpoints(names: Sequence[str]) -> tuple[int, int] | None:
    """The one pair of columns named like source and target, or else like source_id and target_id."""
    for simplify in (key, _stem):
        tails = [at for at, name in enumerate(names) if simplify(name) in _FROM]
        heads = [at for at, name in enumerate(names) if simplify(name) in _TO]
        if len(tails) == len(heads) == 1:
            return tails[0], heads[0]
    return None


def likely_endpoints(names: Sequence[str]) -> tuple[int, int] | None:
    """The one pair named like from_account and to_account, or the first two if like payer and payee."""
    words = [_words(name) for name in names]
    tails = [(at, set(found) - _FROM) for at, found in enumerate(words) if _FROM.intersection(found)]
    heads = [(at, set(found) - _TO) for at, found in enumerate(words) if _TO.intersection(found)]
    pairs = [
        (tail, head)
        for tail, rest in tails
        for head, other in heads
        if rest == other and not rest & (_TIME | {"valid"})
    ]
    if len(pairs) == 1:
        return pairs[0]
    if not pairs and len(names) > 1:
        stems = [_stem(name) for name in names[:2]]
        roles = [pair.split() for pair in _ROLES.split(",")]
        if any(len(key(name)) > 1 for name in names[:2]):
            return (0, 1) if stems in roles else (1, 0) if stems[::-1] in roles else None
    return None


def _find(column: int | str, option: str, names: Sequence[str] | None, width: int) -> int:
    if names and isinstance(column, str):
        for same in (str, key):
            found = [at for at, name in enumerate(names) if same(name) == same(column)]
            if len(found) == 1:
                return found[0]
            if found:
                raise InputError(f"several columns are named {column!r}; give {option} a position from 1")
    if is_position(column) and 1 <= int(column) <= width:
        return int(column) - 1
    known = f"the columns are {_listed(names)}" if names else f"there are {width} columns and no header"
    raise InputError(f"{option} {column} names no column; {known}")


def _listed(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:40]) for name in names[:20]) + (", ..." if len(names) > 20 else "")


def _named(names: Sequence[str] | None, *keys: str) -> list[int]:
    return [at for at, name in enumerate(names or ()) if key(name) in keys]


def pick_edge_columns(
    table: str, names: Sequence[str] | None, sample: Sample, options: ReadOptions
) -> EdgeColumns:
    """`table` is the path, or another name for messages. `names` is None if there is no header."""
    folder_type = _folder_type(table, names, options)
    if folder_type is not None:
        options = replace(options, type_column=None, link_type=())
    try:
        columns = _pick(names, sample, options)
    except InputError as error:
        raise InputError(f"{table}: {error}") from None
    fault = columns.weight_fault and f"{table}: {columns.weight_fault}"
    return replace(columns, weight_fault=fault, folder_type=folder_type)


def _folder_type(path: str, names: Sequence[str] | None, options: ReadOptions) -> str | None:
    """Spark and Arrow move a column by which they partition into folders, as in link_type=funds/part-0."""
    wanted = [key(str(options.type_column))] if options.type_column else _type_keys(options)
    folders = {key(name): unquote(value) for name, value in re.findall(r"([^/=]+)=([^/]*)/", path)}
    value = None if _named(names, *wanted) else next(filter(None, map(folders.get, wanted)), None)
    return "" if value == "__HIVE_DEFAULT_PARTITION__" else value


def _type_keys(options: ReadOptions) -> list[str]:
    return ["linktype", "type"] if options.link_type else ["linktype"]


def _pick(names: Sequence[str] | None, sample: Sample, options: ReadOptions) -> EdgeColumns:
    given = (options.from_column, options.to_column, options.weight_column, options.type_column)
    tail, head, weight, link_type = (
        None if column is None else _find(column, f"--{option}-column", names, len(sample))
        for column, option in zip(given, ("from", "to", "weight", "type"), strict=True)
    )
    directions = {"directed", "undirected", "mutual"}
    kinds = {at: set(map(key, sample[at])) - {""} for at in _named(names, "type")}
    direction = next(
        (at for at, seen in kinds.items() if "undirected" in seen or set() < seen <= directions), None
    )
    if link_type is None:
        link_type = next((at for wanted in _type_keys(options) for at in _named(names, wanted)), None)
    if link_type is None and options.link_type:
        raise InputError("--link-type needs the column that holds the types; give --type-column")
    free = [
        at
        for at in range(len(sample))
        if at not in (tail, head, weight, link_type, direction)
        and not (names and _INDEX.fullmatch(names[at]))
    ]
    if not names and len(sample) > 2 and sample[1] and all(map(_CONNECTOR.fullmatch, sample[1])):
        free = [at for at in free if at != 1]  # as in a -> b
    if tail is None or head is None:
        tail, head = _endpoints(names, sample, free, tail, head)
    if tail == head:
        raise InputError("--from-column and --to-column name the same column")
    fault = None
    if not options.weights:
        weight = None
    elif weight is None:
        weight, fault = _weight(names, sample, [at for at in free if at not in (tail, head)])
    both = [_named(names, name) for name in ("weight", "capacity")]
    if fault and all(len(found) == 1 for found in both):
        return EdgeColumns(tail, head, both[0][0], link_type, direction, capacity=both[1][0])
    return EdgeColumns(tail, head, weight, link_type, direction, weight_fault=fault)


def _endpoints(
    names: Sequence[str] | None, sample: Sample, free: list[int], tail: int | None, head: int | None
) -> tuple[int, int]:
    pair = names and (usual_endpoints(names) or likely_endpoints(names))
    if names and [names[at] for at in free] in (["0", "1"], ["0", "1", "2"]):  # pandas' default names
        pair = free[0], free[1]
    if pair and tail is None and head is None and set(pair) <= set(free):
        return pair
    if pair and (known := head if tail is None else tail) in pair:
        free = [at for at in pair if at != known]
    missing = (tail is None) + (head is None)
    if len(free) < missing:
        raise InputError("an edge needs two columns; if the fields were not told apart, give --delimiter")
    taken, others = free[:missing], free[missing:]
    ends = [taken.pop(0) if end is None else end for end in (tail, head)]
    is_weight = set(free[:missing]).intersection(_named(names, "weight", "capacity"))
    if is_weight or (others and _in_doubt(names, sample, ends, others)):
        among = _listed(names) if names else f"the {len(sample)} columns"
        raise InputError(
            f"cannot tell which of {among} are the endpoints; give --from-column and --to-column"
        )
    return ends[0], ends[1]


def _in_doubt(names: Sequence[str] | None, sample: Sample, ends: list[int], others: list[int]) -> bool:
    """Whether one of the other columns could be an endpoint."""

    def dated(at: int) -> bool:
        return any(sample[at]) and all(_DATE.fullmatch(cell) for cell in sample[at] if cell)

    def numeric(at: int) -> bool:
        return all(is_number(cell) for cell in sample[at] if cell)

    if not names:
        first, second = (set(sample[at]) for at in ends)
        shared = any(not numeric(at) and (first | second) & set(sample[at]) for at in others)
        # Too many values for a link type: more likely a name with a space in it has split in two.
        varied = any(not numeric(at) and not dated(at) and len(set(sample[at])) > 8 for at in others)
        return any(map(dated, ends)) or ((shared or varied) and not first & second)

    def describes(at: int) -> bool:
        words = _words(names[at])
        return dated(at) or bool(words and words[-1] in _AMOUNT | _TIME | _REMARK)

    def measures(at: int) -> bool:
        fractions = any(re.search(r"[.,]\d*[1-9]", cell) for cell in sample[at])
        beside_names = not any(map(numeric, ends)) and "id" not in _words(names[at])
        return numeric(at) and (fractions or beside_names or not any(sample[at]))

    numbers_rows = any(key(names[at]) in ("id", "index", "no") for at in ends)
    return (
        numbers_rows or any(map(describes, ends)) or not all(describes(at) or measures(at) for at in others)
    )


def _weight(names: Sequence[str] | None, sample: Sample, others: list[int]) -> tuple[int | None, str | None]:
    """The column of the weights, or why none can be chosen. Neither means that each edge weighs 1."""
    if names is None:
        filled = [at for at in others if any(sample[at])]
        if filled == [2]:
            return 2, None
        candidates = [at for at in filled if any(map(is_number, sample[at]))]
    else:
        candidates = [at for at in _named(names, "weight", "capacity") if at in others]
        if len(candidates) == 1:
            return candidates[0], None
        candidates = candidates or [
            at
            for at in others
            if key(names[at]) not in _SERIAL
            and (any(map(is_number, sample[at])) or _AMOUNT.intersection(_words(names[at])))
        ]
        if len(candidates) == 1 and sum(not _INDEX.fullmatch(name) for name in names) == 3:
            words = _words(names[candidates[0]])
            third = all(_INDEX.fullmatch(name) for name in names[candidates[0] + 1 :])
            if (third or _AMOUNT.intersection(words)) and not (_TIME | _REMARK | {"id"}).intersection(words):
                return candidates[0], None
    if not candidates:
        return None, None
    which = (
        _listed([names[at] for at in candidates]) if names else ", ".join(str(at + 1) for at in candidates)
    )
    return None, f"the weights or capacities could be in column {which}; give --weight-column, or --unit"


def pick_vertex_columns(table: str, names: Sequence[str], options: ReadOptions) -> VertexColumns:
    ids, types, capacities, sides = (
        next(iter(_named(names, name)), None) for name in ("id", "type", "capacity", "side")
    )
    if ids is None:
        raise InputError(f"{table}: a vertex table needs a column named id; it has {_listed(names)}")
    return VertexColumns(ids, types, capacities, sides)
