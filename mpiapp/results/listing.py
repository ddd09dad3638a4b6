"""What a result says of its input's records, and not of its graph.

Another listing of the graph, such as a converted copy, has other records. It cannot prove these values, so
they are set aside and named as unproved. They are few, and the answer depends on none of them.
"""

import os
from pathlib import Path

from mpiapp.results.origin import STORED_OPTIONS, run_paths
from mpiapp.results.stored import StoredResult
from mpiapp.shards.answer import Answer
from mpiapp.shards.graph import Graph

_NO_EDGE = ("loops_dropped", "duplicates_merged")


def edge_files(graph: Graph) -> list[str]:
    """The graph's files, without those of its vertex table."""
    table = graph.read_options.get("vertices")
    return [path for path in graph.files if not (table and Path(path).is_relative_to(table))]


def take_listing(answer: Answer, graph: Graph) -> Answer:
    """Move those values out of an answer, into one of their own."""
    names = [name for name in (*_NO_EDGE, *graph.reading.left_out) if name in answer.summary]
    tables = {"core_links": answer.tables.pop("core_links")} if "core_links" in answer.tables else {}
    return Answer({name: answer.summary.pop(name) for name in names}, tables)


def set_aside(claimed: Answer, proven: Answer, stored: StoredResult, graph: Graph) -> list[str]:
    """If the graph is another listing, drop from both listings what it cannot show, and return the names."""
    counts = {name: count for name, count in claimed.summary.items() if type(count) is int and count >= 0}
    said, found = (sum(values.get(name, 0) for name in _NO_EDGE) for values in (counts, proven.summary))
    other_records = said != found and stored.run.get("records") == stored.summary.get("edges", 0) + said
    # Files are known by their names, so that a moved input is still the input. Objects have only their size.
    ours, theirs = (
        set(map(os.path.basename, files)) for files in (edge_files(graph), run_paths(stored, "files"))
    )
    if ours == theirs and (ours or not other_records):
        return []
    names = [
        name
        for name, value in proven.summary.items()
        if counts.get(name, value) != value and (other_records or name not in _NO_EDGE)
    ]
    for name in names:
        del claimed.summary[name], proven.summary[name]
    # A copy that has link types has every record, so it must have the same /core_links.
    if claimed.tables and not proven.tables:
        names += [f"/{name}" for name in claimed.tables]
        claimed.tables.clear()
    return names


def unused_options(stored: StoredResult, graph: Graph) -> list[str]:
    """The run's input options with which this graph was not read."""
    used = {name: list(v) if isinstance(v, tuple) else v for name, v in graph.read_options.items()}
    return [
        f"/input/{name}" for name, v in stored.input.items() if name in STORED_OPTIONS and used.get(name) != v
    ]
