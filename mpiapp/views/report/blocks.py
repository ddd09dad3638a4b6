"""What a page is made of. The template has a macro for each kind of block, and escapes all text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from mpiapp.views.text import counted, spell

#: For vertex types, and for nothing else. They are distinct also to the colour-blind.
COLOURS = ("#2a6fbb", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#6f4e9c", "#8c6d31")
#: For what is no type: flags, the rarer types, marks in general, and what they stand out from.
RED, GREY, PLAIN, PALE = "#d1252f", "#9aa3ad", "#4a5a6e", "#dde2e8"
#: The most rows of a table or of bars, and the most characters of a name.
ROWS, _CHARACTERS = 25, 120


def short(name: Any, limit: int = _CHARACTERS) -> str:
    text = spell(str(name)[: limit + 1])
    return text if len(text) <= limit else text[: limit - 1] + "…"


def number(value: Any) -> str:
    """Ratios and scores need few digits."""
    return f"{value:,.2f}" if value == 0 or 0.1 <= abs(value) < 1e12 else f"{value:.3g}"


def percent(part: float, whole: float) -> str:
    share = part / whole if whole else 0
    return "<0.1%" if 0 < share < 0.001 else ">99.9%" if 0.999 < share < 1 else f"{round(share * 100, 1):g}%"


def times(ratio: float) -> str:
    return f"{ratio:,.{int(ratio < 10)}f} times"


def size(count: float) -> str:
    """Bytes."""
    power = sum(count >= 1000**p for p in range(1, 5))
    return f"{round(count / 1000**power, 1):,g} {('B', 'kB', 'MB', 'GB', 'TB')[power]}"


def kind_name(kind: str) -> str:
    return short(kind, 40) or "(no type)"


def vertices(count: int) -> str:
    return counted(count, "vertex", "vertices")


@dataclass
class Cell:
    text: str
    #: Set beside it in grey, as an id is beside a name.
    note: str = ""
    #: Of a dot before it.
    colour: str = ""
    #: The number of the case that it leads to.
    case: int = 0


@dataclass
class Key:
    """An entry of a legend."""

    name: str
    colour: str
    #: dot, ring, line or dashes
    shape: str = "dot"


@dataclass
class Chart:
    """A Matplotlib figure. It holds no user's text: the browser sets that, in the keys, in any script."""

    uri: str
    description: str
    keys: list[Key] = field(default_factory=list)


@dataclass
class Bars:
    #: Each bar's name, its parts as a share of the full width and a colour, and what is written beside it.
    bars: list[tuple[str, list[tuple[float, str]], str]]
    keys: list[Key] = field(default_factory=list)


@dataclass
class HtmlTable:
    #: Each column's heading, and whether it holds numbers.
    columns: list[tuple[str, bool]]
    rows: Sequence[Sequence[Cell]]
    caption: str = ""


@dataclass
class Names:
    names: list[Cell]
    #: How many are left out.
    more: int
    keys: list[Key] = field(default_factory=list)
    title: str = ""


@dataclass
class Routes:
    #: Each path's heading, and its vertices in order.
    routes: list[tuple[str, list[Cell]]]
    keys: list[Key] = field(default_factory=list)


@dataclass
class Facts:
    title: str
    values: Mapping[str, str]


@dataclass
class Section:
    title: str
    text: str
    blocks: Sequence[Any] = ()
    #: Takes half of the page's width, where there is room.
    half: bool = False
    #: Shows only its title until it is opened.
    folded: bool = False


@dataclass
class Case:
    """One ring, flagged vertex or component."""

    title: str
    #: Sentences on why it stands out.
    reasons: list[str]
    sections: list[Section]


@dataclass
class Findings:
    """The part of a page that depends on the result's kind."""

    title: str
    #: The answer in a sentence, and then what else its reader must know.
    sentences: list[str]
    tiles: dict[str, str]
    sections: list[Section]
    warning: str = ""
    cases: list[Case] = field(default_factory=list)
    #: What explains the findings, and follows the cases.
    background: list[Section] = field(default_factory=list)
