"""Small answers about the results of `components` and `truss`."""

from mpiapp.results.stored import StoredResult
from mpiapp.views import queries
from mpiapp.views.queries import Record, records


def rows_with(stored: StoredResult, table: str, column: str, value: int, count: int) -> list[int]:
    """The first rows that have this value."""
    return queries.first_rows(stored, table, (column,), lambda block: block[column] == value, count)


def leading_rows(stored: StoredResult, count: int, kind: str | None) -> dict[str, list[Record]]:
    """The largest components or the deepest trusses, and the leading vertices."""
    if stored.kind == "truss":
        tables = {"trusses": records(stored, "trusses", slice(count))}
        rows = queries.largest_rows(stored, "vertices", ("truss", "degree"), count, kind)
    else:
        tables = {"components": records(stored, "components", slice(count))}
        rows = queries.largest_rows(stored, "vertices", ("degree",), count, kind)
    if not len(rows):
        raise queries.no_such_kind(stored, kind)
    return tables | {"deepest" if stored.kind == "truss" else "busiest": records(stored, "vertices", rows)}


def around(
    stored: StoredResult, vertices: list[Record], count: int
) -> tuple[dict[str, list[Record]], dict[str, int]]:
    """For an id's rows of /vertices: its deepest edges, or its component's first members; and how many."""
    if stored.kind == "truss":
        edges, total = queries.records_naming(
            stored, "edges", ("from", "to"), vertices[0]["id"], count, "truss"
        )
        return {"edges": edges}, {"edges": total}
    numbers = list(dict.fromkeys(vertex["component"] for vertex in vertices))
    sizes = records(stored, "components", [number - 1 for number in numbers])
    rows = [row for number in numbers for row in rows_with(stored, "vertices", "component", number, count)]
    total = sum(size["vertices"] for size in sizes)
    return {"component": sizes, "members": records(stored, "vertices", rows)}, {"members": total}
