"""What an input was taken to mean. Every summary says so, since a wrong reading gives a wrong answer."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from mpiapp.errors import InputError

if TYPE_CHECKING:
    from mpiapp.edges.columns import EdgeColumns


@dataclass
class Reading:
    """The same on every rank."""

    #: For each role that a column has, such as "from" or "weight", what the parts call that column.
    columns: dict[str, list[str]] = field(default_factory=dict)
    #: The summary's counts of rows that were left out. They are final once the stream is finished.
    left_out: dict[str, int] = field(default_factory=lambda: {"rows_filtered": 0, "rows_skipped": 0})
    #: By column of amounts, such as "weights", a fault that no one chunk shows. Final, like `left_out`.
    faults: dict[str, str] = field(default_factory=dict)
    #: With several columns of heads, the name of each end's column. An id is then `NAME:id`, of type NAME.
    kinds: tuple[str, ...] = ()
    #: Set if the ends are named as two kinds of thing: how to begin the refusal if they share an id.
    two_kinds: str | None = None
    #: Whether the records are one half of a symmetric matrix. With two id spaces each then counts both ways.
    symmetric: bool = False
    #: The ids that a matrix or a numbered format declares. If its one id space is split, both have them.
    square: range = range(0)
    #: The folders that were read whole, as rank 0 sees them.
    folders: tuple[str, ...] = ()
    #: The condition that the rows had to meet.
    where: str | None = None
    #: These two are known once the graph is loaded. A graph without records has no directions.
    directions: str = ""
    id_spaces: int = 1

    def line(self, undirected: bool = False) -> str:
        """The summary's line. `undirected` is the option that makes every record so."""
        roles = ", ".join(f"{role} = {' or '.join(names)}" for role, names in self.columns.items())
        spaces = "one id space" if self.id_spaces == 1 else "two id spaces"
        directions = "undirected" if undirected else self.directions
        return "; ".join(filter(None, (roles, directions, spaces, self.where and f"where {self.where}")))


def reading_of(parts: Iterable["EdgeColumns"]) -> Reading:
    reading = Reading()
    for columns in parts:
        reading.two_kinds = reading.two_kinds or columns.two_kinds
        if len({reading.kinds, columns.kinds} - {()}) > 1:
            raise InputError(f"one part calls its ends {reading.kinds}, and another {columns.kinds}")
        reading.kinds = reading.kinds or columns.kinds
        for role, label in columns.labels.items():
            if label not in (labels := reading.columns.setdefault(role, [])):
                labels.append(label)
    return reading
