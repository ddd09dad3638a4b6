"""Amounts of money. One currency sign throughout a column is read past, and two make it unusable."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from mpiapp.bsp import World
from mpiapp.edges.columns.text import SPACES, buffers, matches, shown

#: As in $, US$, R$, € and EUR. Both Python and Arrow read this pattern.
SIGN = "[A-Z]{0,3}[$\u00a2-\u00a5\u0e3f\u20a0-\u20c0\uffe5]|USD|EUR|GBP|CHF|JPY|CNY|kr|zł|Kč|元|円"
_ASIDE = f"[{SPACES}]*(?:{SIGN})?[{SPACES}]*"
_AMOUNT = f"[-+(\u2212]?{_ASIDE}[-(\u2212]?[.,]?\\d[-+\\d.,'\u2019eE{SPACES}]*\\)?{_ASIDE}\\)?"
#: Every sign has one of these bytes, and words such as inf and NULL have none.
_TELLING = np.array([byte in b"$(DRPCk" or byte > 127 for byte in range(256)])


def without_signs(text: Any) -> tuple[Any, dict[str, int]]:
    """The column as bare numbers, and the first row of each of its first two currency signs.

    An accountant's (5) becomes -5. A cell that is no amount stays unreadable.
    """
    import pyarrow.compute as pc

    if not _may_have_signs(text):
        return text, {}
    signs: dict[str, int] = {}
    bare = text
    # Most columns have their sign in the first rows, at one end of each cell, where it is cheap to trim.
    if (first := _first_sign(text[:100])) and len(first[0]) == 1:
        signs[first[0]], trimmed = first[1], pc.utf8_trim(text, first[0] + SPACES)
        bare = pc.if_else(pc.binary_length(trimmed).cast("bool"), trimmed, text)
        if not _may_have_signs(bare):
            return bare, signs
    bare = pc.replace_substring_regex(bare, f"[{SPACES}]*(?:{SIGN})[{SPACES}]*", "", max_replacements=1)
    bare = pc.replace_substring_regex(bare, "^\\((.*)\\)$|^\u2212(.*)$", r"-\1\2")
    while len(signs) < 2 and (found := _first_sign(text, *signs)):
        signs[found[0]] = found[1]
    return pc.if_else(matches(text, _AMOUNT), bare, text), signs


def _may_have_signs(text: Any) -> bool:
    offsets, data = buffers(text)
    used = data[offsets[0] : offsets[-1]]
    if used.max(initial=0) <= ord("9") and used.min(initial=255) >= ord("+"):
        return False
    return bool(_TELLING[used].any())


def _first_sign(text: Any, *known: str) -> tuple[str, int] | None:
    """The first sign of an amount that is not `known`, and its row."""
    import pyarrow.compute as pc

    signed = matches(text, f".*(?:{SIGN}).*") & matches(text, _AMOUNT)
    for sign in known:
        signed &= ~matches(text, f"(?:.*[^A-Z])?\\Q{sign}\\E.*")
    for row in np.flatnonzero(signed)[:1].tolist():
        return pc.extract_regex(text[row : row + 1], f"(?P<sign>{SIGN})")[0]["sign"].as_py(), row
    return None


class Currencies:
    """The signs that one rank has met in each column. Only all ranks together know if there are two."""

    def __init__(self) -> None:
        self._places: dict[Hashable, dict[str, str]] = {}

    def note(self, column: Hashable, signs: dict[str, int], where: Callable[[int], str]) -> None:
        for sign, row in signs.items():
            if sign not in (places := self._places.setdefault(column, {})) and len(places) < 2:
                places[sign] = where(row)

    def met_in(self, column: Hashable) -> set[str]:
        return set(self._places.get(column, ()))

    def mixed(self, world: World) -> dict[Any, str]:
        """A message for each column that has two. Collective."""
        found: dict[Hashable, dict[str, str]] = {}
        for columns in world.allgather(self._places):
            for column, places in columns.items():
                for sign, place in places.items():
                    found.setdefault(column, {}).setdefault(sign, place)
        return {
            column: _two(*list(places.items())[:2]) for column, places in found.items() if len(places) > 1
        }


def _two(first: tuple[str, str], second: tuple[str, str]) -> str:
    return (
        f"{second[1]}: the amount has the currency {shown(second[0])}, but that at {first[1]} has "
        f"{shown(first[0])}; convert them to one, or keep one by `LIKE` in --where"
    )
