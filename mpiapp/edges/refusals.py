"""Refusals whose way on is an option of the graph.

The options do not apply to other tables, such as those of vertices or of pairs. Their readers catch these
classes, and try another reading or give their own advice.
"""

from typing import Self

from mpiapp.errors import InputError


class NeedsOption(InputError):
    """The message is the `problem` and then the `advice`, which begins with its own punctuation."""

    def __init__(self, problem: str, advice: str = "") -> None:
        super().__init__(problem + advice)
        self.problem, self.advice = problem, advice

    def at(self, place: str) -> Self:
        return type(self)(f"{place}: {self.problem}", self.advice)


class SeveralMembers(NeedsOption):
    """It is not clear which file of an archive, sheet of a workbook or network of a project is meant."""


class UnclearHeader(NeedsOption):
    """The first row may be a header or an edge."""


class UnclearEnds(NeedsOption):
    """More than one pair of columns could be the ends."""


class UnknownColumn(NeedsOption):
    """The table lacks a column that was asked for, or a header that gives each column a name."""
