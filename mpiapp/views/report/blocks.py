"""What a page is made of. The template has a macro for each kind of block, and escapes all text."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from mpiapp.views.queries import SIDE_NAMES, Record
from mpiapp.views.text import spell

BLUE, ORANGE, RED, GREY = "#2a6fbb", "#e69f00", "#d1252f", "#9aa3ad"
#: For vertex types; distinct also to the colour-blind. Red is kept for flags.
COLOURS = (BLUE, ORANGE, "#009e73", "#cc79a7", "#56b4e9", "#6f4e9c", "#8c6d31")
#: The most rows of a table or of bars, and the most characters of a name.
ROWS, _CHARACTERS = 25, 120

_ID_COLUMNS = ("id", "from", "to", "source", "sink")


def short(name: Any, limit: int = _CHARACTERS) -> str:
    text = spell(str(name)[: limit + 1])
    return text if len(text) <= limit else text[: limit - 1] + "…"


def number(value: Any) -> str:
    """Ratios and scores need few digits."""
    return f"{value:,.2f}" if value == 0 or 0.1 <= abs(value) < 1e12 else f"{value:.3g}"


def percent(part: float, whole: float) -> str:
    share = part / whole if whole else 0
    return "<0.1%" if 0 < share < 0.001 else ">99.9%" if 0.999 < share < 1 else f"{round(share * 100, 1):g}%"


def size(count: float) -> str:
    """Bytes."""
    power = sum(count >= 1000**p for p in range(1, 5))
    return f"{round(count / 1000**power, 1):,g} {('B', 'kB', 'MB', 'GB', 'TB')[power]}"


def kind_name(kind: str) -> str:
    return short(kind, 40) or "(no type)"


def colours_of(kinds: Iterable[str]) -> dict[str, str]:
    """The first kinds get a colour each, and the rest none."""
    return dict(zip(sorted(list(dict.fromkeys(kinds))[: len(COLOURS)]), COLOURS, strict=False))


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
    rows: list[list[str]]
    caption: str = ""


@dataclass
class Names:
    names: list[str]
    #: How many are left out.
    more: int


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


@dataclass
class Findings:
    """The part of a page that depends on the result's kind."""

    title: str
    headline: str
    tiles: dict[str, str]
    sections: list[Section]
    warning: str = ""


def table(rows: list[Record], total: int = 0, hidden: Sequence[str] = ()) -> list[HtmlTable]:
    """The rows, which are the first of `total`, as no table or one."""

    def cell(name: str, value: Any) -> str:
        if name == "side":
            return SIDE_NAMES[value]
        if name == "anomaly_score":
            return f"{value:.2f}"
        return short(value) if name in _ID_COLUMNS or isinstance(value, str) else spell(value)

    if not rows:
        return []
    names = [name for name in rows[0] if name not in hidden]
    words = {name for name in names if isinstance(rows[0][name], str) and name != "share"}
    columns = [(name.replace("_", " "), name not in (*words, *_ID_COLUMNS, "side")) for name in names]
    caption = f"{len(rows):,} of {total:,} are shown." if len(rows) < total else ""
    return [HtmlTable(columns, [[cell(name, row[name]) for name in names] for row in rows], caption)]


def share_bars(counts: Mapping[str, tuple[int, int]], marked: Key, others: Key) -> Bars:
    """For each of the largest groups, which share of it is marked."""
    bars = []
    for name, (part, whole) in sorted(counts.items(), key=lambda item: -item[1][1])[:ROWS]:
        if whole:
            parts = [(part / whole, marked.colour), (1 - part / whole, others.colour)]
            bars.append((kind_name(name), parts, f"{part:,} of {whole:,} ({percent(part, whole)})"))
    return Bars(bars, [marked, others])
