"""DuckDB, which parses and evaluates --where.

It has one thread, and sees nothing but the columns it is given.
"""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from mpiapp.budget import loading_code
from mpiapp.errors import InputError

#: An expression in DuckDB's syntax tree, as its JSON gives it.
Node = dict[str, Any]

_SETTINGS: dict[str, Any] = {
    "threads": 1,
    "async_threads": 0,
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "temp_directory": "",
}


class SqlError(InputError):
    """DuckDB's complaint, on one line."""


@cache
def connect() -> Any:
    with loading_code():
        try:
            import duckdb
        except ImportError:
            raise InputError('--where needs DuckDB: pip install "mpiapp[tables]"') from None
        connection = duckdb.connect(config=_SETTINGS)
        # No answer may depend on the host's time zone.
        connection.execute(
            "SET TimeZone = 'UTC'; SET enable_progress_bar = false; SET lock_configuration = true"
        )
    return connection


@contextmanager
def _session() -> Iterator[Any]:
    connection = connect()
    import duckdb

    try:
        yield connection
    except duckdb.Error as error:
        first = re.split(
            r"\n\s*(?:LINE \d|Candidate)|\. You might need| when casting from source", str(error)
        )[0]
        raise SqlError(re.sub(r"^[\w ]*Error: ", "", " ".join(first.split()))) from None


def first_row(query: str, *parameters: object) -> tuple:
    with _session() as connection:
        return connection.execute(query, parameters).fetchall()[0]


class _Stream:
    """Given a batch of pyarrow's own class, DuckDB would import pyarrow's datasets, and they pandas."""

    def __init__(self, batch: Any) -> None:
        self.__arrow_c_stream__ = batch.__arrow_c_stream__


def column_from(query: str, batch: Any) -> Any:
    """The first column of a query on the record batch `t`."""
    import pyarrow as pa

    with _session() as connection:
        connection.register("t", _Stream(batch))
        try:
            return connection.sql(query).to_arrow_table().column(0).combine_chunks()
        except (pa.ArrowException, OSError) as error:
            raise SqlError(str(error).splitlines()[0]) from None
        finally:
            connection.unregister("t")


@cache
def _statement(query: str) -> str:
    return first_row("SELECT json_serialize_sql(?::VARCHAR)", query)[0]


def parsed(expression: str) -> Node:
    """Raises SqlError unless the text is one expression, and no more."""
    tree, plain = (json.loads(_statement(f"SELECT 1 WHERE {text}")) for text in (expression, "1"))
    if tree["error"]:
        raise SqlError(tree["error_message"].splitlines()[0])
    found, expected = ([statement["node"] for statement in t["statements"]] for t in (tree, plain))
    if [node | {"where_clause": None} for node in found] != [expected[0] | {"where_clause": None}]:
        raise SqlError("it must be one condition, with nothing after it")
    return found[0]["where_clause"]


def spelled(node: Node) -> str:
    """The inverse of `parsed`."""
    tree = json.loads(_statement("SELECT 1 WHERE 1"))
    tree["statements"][0]["node"]["where_clause"] = node
    return first_row("SELECT json_deserialize_sql(?::JSON)", json.dumps(tree))[0].split("WHERE", 1)[1]


def parts_of(node: Any) -> Iterator[Node]:
    """The expressions directly below one."""
    for value in node.values() if isinstance(node, dict) else node:
        if isinstance(value, dict) and "class" in value:
            yield value
        elif isinstance(value, dict | list):
            yield from parts_of(value)


def walk(node: Node, parent: Node | None = None) -> Iterator[tuple[Node, Node | None]]:
    """All expressions, each with the one above it."""
    yield node, parent
    for part in parts_of(node):
        yield from walk(part, node)


def become(node: Node, other: Node) -> None:
    node.clear()
    node.update(other)
