"""What an adapter is given, and what it gives back."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from mpiapp.budget import Budget
from mpiapp.edges.options import ReadOptions
from mpiapp.edges.readers.sources import InputFile
from mpiapp.errors import InputError

#: Text by column, with None where a row has no value.
Columns = dict[str, list]
#: The attributes of vertices that have a meaning. `side` and `bipartite` mark the two id spaces.
VERTEX_ATTRIBUTES = ("type", "capacity", "side", "bipartite")
#: The most that a vertex takes in lists, which matters where a header alone declares it.
BYTES_A_VERTEX = 300
NOT_UTF8 = "the text is not valid UTF-8; give its --encoding"
_WORD = re.compile(r'"([^"]*)"(?!\S)|(\S+)')


@dataclass
class Document:
    source: InputFile
    #: In UTF-8, if --encoding is right.
    content: bytes
    options: ReadOptions
    budget: Budget

    def error(self, line: int | None, cause: str) -> InputError:
        return InputError(f"{self.source.name}{f', line {line}' if line else ''}: {cause}")

    def reserve(self, need: int) -> None:
        self.budget.reserve(need, f"reading {self.source.name} whole", spreads=False)

    def lines(self, errors: str = "strict") -> Iterator[tuple[int, str]]:
        """Each with its number, and without its end. `errors` is as for `bytes.decode`."""
        if b"\0" in self.content:
            raise self.error(None, "the text holds a NUL byte; if it is not UTF-8, give its --encoding")
        for number, line in enumerate(self.content.splitlines(), 1):
            try:
                yield number, line.decode(errors=errors).lstrip("\ufeff").rstrip("\x1a")
            except UnicodeDecodeError:
                raise self.error(number, NOT_UTF8) from None

    def columns(self, records: Sequence[dict[str, str]]) -> Columns:
        names = dict.fromkeys(name for record in records for name in record)
        self.reserve(8 * len(names) * len(records))
        return {name: [record.get(name) for record in records] for name in names}


def words(line: str) -> list[str]:
    """The fields between blanks. One that holds a blank stands in quotes."""
    return [quoted or plain for quoted, plain in _WORD.findall(line)]


@dataclass
class Network:
    tails: list[str] = field(default_factory=list)
    heads: list[str] = field(default_factory=list)
    #: The line of each edge.
    lines: list[int] = field(default_factory=list)
    attributes: Columns = field(default_factory=dict)
    undirected: list[bool] = field(default_factory=list)
    #: Those that are declared, and their `VERTEX_ATTRIBUTES`.
    vertices: list[str] = field(default_factory=list)
    vertex_attributes: Columns = field(default_factory=dict)
    #: Whether the format gives two id spaces. Every tail is then in the first, and each vertex has a `side`.
    bipartite: bool = False
    #: Whether the edges are one half of a symmetric matrix.
    symmetric: bool = False
    #: Whether 1.250 could be 1250, as between semicolons.
    points_may_group: bool = False
    #: The names of the ends' columns, and of the attribute that holds link types.
    ends: tuple[str, str] = ("source", "target")
    type_attribute: str = "type"
    #: The format's own name for weights, which counts if no attribute is called weight or capacity.
    weight_attribute: str = ""
    #: Whether the format can hold several networks, among which --member has chosen.
    is_member: bool = False
    #: What the summary's line is to say besides.
    remarks: dict[str, str] = field(default_factory=dict)

    def add(self, tail: str, heads: Sequence[str], line: int, undirected: bool = False) -> None:
        self.tails += [tail] * len(heads)
        self.heads += heads
        self.lines += [line] * len(heads)
        self.undirected += [undirected] * len(heads)

    @property
    def is_mixed(self) -> bool:
        return len(set(self.undirected)) > 1

    def turn(self, second: set[str]) -> int | None:
        """Make each edge lead from the other vertices to the `second`, or return a row that cannot."""
        for row, (tail, head) in enumerate(zip(self.tails, self.heads, strict=True)):
            if (tail in second) == (head in second) or (tail in second and not self.undirected[row]):
                return row
        for row, tail in enumerate(self.tails):
            if tail in second:
                self.tails[row], self.heads[row] = self.heads[row], tail
        return None
