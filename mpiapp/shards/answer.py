"""What an algorithm returns: named values and named columns, spread over the ranks."""

from dataclasses import dataclass, field
from typing import Any

#: This rank's rows, by column: NumPy arrays, or Arrow large_string arrays for text, of the same types on
#: every rank. The whole table is the ranks' rows in rank order; a small one sits wholly on rank 0.
Table = dict[str, Any]


@dataclass
class Answer:
    #: Numbers and text, the same on every rank.
    summary: dict[str, Any]
    #: By group name, such as "cut" or "run/subgraphs". "vertices" has a row for each vertex in this rank's
    #: part of the directory, and is given its `id`, `side` and `type` columns later.
    tables: dict[str, Table]
    #: What depends on the run, such as "method" and "partition"; the same on every rank.
    run: dict[str, Any] = field(default_factory=dict)
