"""The one place where a table's columns get their roles. docs/inputs.md states the rules."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import permutations

from mpiapp.edges.columns import names
from mpiapp.edges.columns.ends import choose_ends
from mpiapp.edges.columns.sample import NO, YES, Column, is_number
from mpiapp.edges.columns.table import EdgeColumns, Table, VertexColumns
from mpiapp.edges.options import ReadOptions
from mpiapp.edges.refusals import NeedsOption
from mpiapp.errors import InputError

#: The columns that can tell a row's direction, with their values: True for undirected. `Type` is Gephi's.
_DIRECTIONS = {
    "directed": {value: value in NO for value in YES | NO},
    "isdirected": {value: value in NO for value in YES | NO},
    "undirected": {value: value in YES for value in YES | NO},
    "type": {"directed": False, "undirected": True, "mutual": True},
}


@contextmanager
def _naming(table: Table) -> Iterator[None]:
    try:
        yield
    except NeedsOption as error:
        raise error.at(table.name) from None
    except InputError as error:
        raise InputError(f"{table.name}: {error}") from None


def edge_roles(table: Table, options: ReadOptions) -> EdgeColumns:
    with _naming(table):
        return _with_row_options(table, _roles(table, options), options)


def _with_row_options(table: Table, columns: EdgeColumns, options: ReadOptions) -> EdgeColumns:
    """Add what says which rows are kept."""
    required = [columns.tail] if columns.kinds else [columns.tail, columns.head]
    if columns.weight is not None and options.needed != "none":
        capacity = columns.capacity if options.needed == "capacity" else None
        required.append(columns.weight if capacity is None else capacity)
    columns = replace(
        columns, required=tuple(required), skips=options.skip_incomplete, keeps_records=options.records
    )
    if options.where:
        from mpiapp.edges.columns.condition import condition_on

        columns = replace(columns, condition=condition_on(table, columns, options.where))
    read = columns.roles | columns.tested
    return replace(
        columns, constants={c.at: c.cells[0] for c in table.columns if c.is_constant and c.at in read}
    )


def _roles(table: Table, options: ReadOptions) -> EdgeColumns:
    more_heads = [head for wanted in options.to_columns[1:] if (head := table.find(wanted, "--to-column"))]
    found, fault = _assign(table, options, more_heads)
    called = tuple(column.name or f"column{column.at + 1}" for column in table.columns)
    heads = [found["to"], *more_heads]
    at = {role: column.at for role, column in found.items()}
    ends = found["from"].name, found["to"].name
    is_named = options.from_column or names.usual_ends(ends) or names.pairing(*ends) or not ends[0]
    kinds = f"{table.name}: {found['from']} and {found['to']} name two kinds of thing"
    return EdgeColumns(
        at["from"],
        at["to"],
        at.get("weight"),
        at.get("type"),
        at.get("direction"),
        _DIRECTIONS[names.key(found["direction"].name)] if "direction" in found else {},
        at.get("capacity"),
        bipartite=found.pop("bipartite", None) is not None,
        symmetric=found.pop("symmetric", None) is not None,
        weight_fault=fault and f"{table.name}: {fault}; give --weight-column, or --unit",
        labels={role: str(column) for role, column in found.items()} | {"to": " and ".join(map(str, heads))},
        two_kinds=kinds if options.bipartite is None and names.are_two_kinds(*ends) else None,
        assumed=() if is_named else tuple(map(str.casefold, ends)),
        names=called,
        more_heads=tuple(head.at for head in more_heads),
        kinds=_kinds([called[end.at] for end in (found["from"], *heads)]) if more_heads else (),
    )


def _kinds(called: list[str]) -> tuple[str, ...]:
    """No id of one column may be spelled like an id of another."""
    for one, other in permutations(called, 2):
        if f"{other}:".startswith(f"{one}:"):
            raise InputError(
                f"with a repeated --to-column each end needs a column and a name of its own, not {one!r} "
                f"and {other!r}"
            )
    return tuple(called)


def _assign(
    table: Table, options: ReadOptions, more_heads: list[Column]
) -> tuple[dict[str, Column], str | None]:
    """The column of each role that has one, and why none can be taken for the weights."""
    asked = {"from": options.from_column, "to": options.to_columns[0]}
    asked |= {"weight": options.weight_column, "type": options.type_column}
    found = {role: table.find(wanted, f"--{role}-column") for role, wanted in asked.items()}
    if more_heads and found["type"]:
        raise InputError(
            "with a repeated --to-column, the columns' names are the link types; drop --type-column"
        )
    if not more_heads:
        found["type"] = found["type"] or table.first("linktype", *["type"] * bool(options.link_type))
        if options.link_type and not found["type"]:
            raise InputError("--link-type needs the column that holds the types; give --type-column")
    found["direction"] = next(filter(_tells_direction, table.named(*_DIRECTIONS)), None)
    for mark in ("bipartite", "symmetric"):
        if (marker := table.first(mark)) and {*map(str.casefold, marker.cells)} <= YES:
            found[mark] = marker

    def free() -> list[Column]:
        taken = [*found.values(), *more_heads]
        return [c for c in table.columns if c not in taken and not _is_decoration(table, c)]

    if more_heads and not found["from"]:
        found["from"] = _first_end(table, free())
    if not (given := found["from"] or found["to"]):
        found["from"], found["to"] = choose_ends(table, free(), None)
    elif not (found["from"] and found["to"]):
        (found["to" if found["from"] else "from"],) = set(choose_ends(table, free(), given)) - {given}
    elif found["from"] is found["to"]:
        raise InputError("--from-column and --to-column name the same column")
    fault = None
    if not options.weights:
        found["weight"] = None
    elif not found["weight"]:
        try:
            found |= zip(("weight", "capacity"), _amounts(table, free()), strict=False)
        except InputError as error:
            fault = str(error)
    return {role: column for role, column in found.items() if column}, fault


def _first_end(table: Table, free: list[Column]) -> Column:
    """The tail of a row that has several heads."""
    own = [column for column in free if not column.is_constant]
    if len(found := own if len(own) == 1 else [column for column in own if names.is_tail(column.name)]) != 1:
        raise InputError(f"a repeated --to-column needs --from-column too; {table.listing()}")
    return found[0]


def _is_decoration(table: Table, column: Column) -> bool:
    """Row numbers, or the arrow in a -> b."""
    is_second = column.at == 1 < len(table.sample) - 1 and not (table.names or table.is_fixed)
    is_arrow = is_second and all(re.fullmatch("<?[-=]+>?", cell) for cell in column.cells)
    return is_arrow or column.at in table.row_numbers


def _tells_direction(column: Column) -> bool:
    """`Type` may as well hold link types. A stray value among directions is refused when its row is read."""
    name, seen = names.key(column.name), set(map(str.casefold, column.values))
    if name == "type":
        return "undirected" in seen or set() < seen <= _DIRECTIONS[name].keys()
    return not seen or not seen.isdisjoint(_DIRECTIONS[name])


def _amounts(table: Table, others: list[Column]) -> list[Column]:
    """The weights' column, and any separate one of capacities. With neither, each edge weighs 1."""
    own = [
        c
        for c in table.columns
        if not c.is_constant and c.at not in table.row_numbers and (c.name or c.values)
    ]
    third = own[2] if len(own) == 3 or (len(own) > 3 and table.is_fixed) else None
    found = [column for column in table.named("weight", "capacity") if column in others]
    if third and third in others and not third.name:
        if found:  # With no names, only a folder's can have been found, and it is the rival of this column.
            raise InputError(f"the weights or capacities could be in {found[0]}, {third}")
        samples = table.ever_more_rows()
        if not table.is_fixed and all(columns[third.at].has_clock_times() for columns in samples):
            raise InputError(f"{third} seems to hold clock times, and no weights or capacities")
        return [third]
    if len({names.key(column.name) for column in found}) == len(found) > 0:
        return found

    def could_be(column: Column) -> bool:
        is_serial = names.key(column.name) in ("id", "edgeid", "label", "index", "rowid", "rownr")
        has_numbers = column in own and not is_serial and any(map(is_number, column.values))
        return has_numbers or names.has_word(column.name, names.AMOUNTS)

    found = found or list(filter(could_be, others))
    if len(found) == 1 and found[0] in own and len(own) <= 3:
        is_amount = found[0] is third or names.has_word(found[0].name, names.AMOUNTS)
        if is_amount and not names.has_word(found[0].name, f"{names.TIMES} {names.REMARKS} id"):
            return found
    if found:
        raise InputError(f"the weights or capacities could be in {', '.join(map(str, found[:20]))}")
    return []


def vertex_roles(table: Table, options: ReadOptions) -> VertexColumns:
    with _naming(table):
        ids = table.find(options.vertex_id_column, "--vertex-id-column") or table.first("id")
        typed = table.find(options.vertex_type_column, "--vertex-type-column") or table.first("type")
    if ids is None or ids.is_constant:
        raise InputError(
            f"{table.name}: a vertex table needs a column named id, or --vertex-id-column; {table.listing()}"
        )
    rest = [typed, table.first("capacity"), table.first("side")]
    types, capacities, sides = (column.at if column else None for column in rest)
    constants = {column.at: column.cells[0] for column in rest if column and column.is_constant}
    return VertexColumns(ids.at, types, capacities, sides, constants)
