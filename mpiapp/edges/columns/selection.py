"""Which rows are kept: by --where, then by --link-type, then by --skip-incomplete."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mpiapp.bsp import World
from mpiapp.edges.chunks import EdgeChunk, some_rows
from mpiapp.edges.columns.currency import Currencies
from mpiapp.edges.columns.gaps import gaps_in
from mpiapp.edges.columns.table import EdgeColumns, Rows
from mpiapp.edges.columns.text import flags, shown, texts, to_text
from mpiapp.edges.numbers import is_missing
from mpiapp.edges.options import ReadOptions
from mpiapp.errors import InputError

if TYPE_CHECKING:
    from mpiapp.edges.columns.filter import Filter

_TYPES_SHOWN = 20


class Selection:
    """Chooses among one rank's rows, and counts those that it leaves out."""

    def __init__(self, options: ReadOptions, currencies: Currencies) -> None:
        self._options, self._currencies = options, currencies
        self._filter: Filter | None = None
        self._types_seen: set[str] = set()
        self._counts: Counter[str] = Counter()

    def of_rows(self, rows: Rows, columns: EdgeColumns) -> Rows:
        self._counts["seen"] += len(rows)
        if self._options.where:
            rows = self._meeting_the_condition(rows, columns)
        if self._options.link_type and columns.link_type is not None:
            rows = rows.keep(self._wanted(rows.read(columns.link_type, to_text)))
        if columns.skips:
            ends = columns.tail, columns.head
            gaps = np.any([rows.read(at, gaps_in, at not in ends) for at in columns.required], 0)
            self._counts["skipped"] += int(gaps.sum())
            rows = rows.keep(~gaps)
        return rows

    def of_links(self, filled: list[np.ndarray], kinds: Sequence[str]) -> list[np.ndarray]:
        """For each column of heads, the rows that make a link. `filled` says which of its cells are."""
        if wanted := self._options.link_type:
            self._types_seen.update(kind for kind, cells in zip(kinds, filled, strict=True) if cells.any())
            kept = [cells & (kind in wanted) for kind, cells in zip(kinds, filled, strict=True)]
            self._counts["of other types"] += int((np.any(filled, 0) & ~np.any(kept, 0)).sum())
            filled = kept
        return list(map(np.flatnonzero, filled))

    def of_chunk(self, chunk: EdgeChunk, name: str) -> EdgeChunk:
        """For records that are no table's rows, such as a native graph's."""
        if self._options.where:
            raise _no_table(name)
        self._counts["seen"] += len(chunk)
        if self._options.link_type:
            wanted = np.zeros(len(chunk), np.bool_)
            if chunk.link_types is not None:
                wanted = self._wanted(to_text(chunk.link_types))
            chunk = some_rows(chunk, np.flatnonzero(wanted))
        is_cut = self._options.needed == "capacity" and chunk.capacities is not None
        amounts = chunk.capacities if is_cut else chunk.weights
        if self._options.skip_incomplete and self._options.needed != "none" and amounts is not None:
            gaps = is_missing(amounts)
            self._counts["skipped"] += int(gaps.sum())
            chunk = some_rows(chunk, np.flatnonzero(~gaps))
        return chunk

    def finish(self, world: World, name: str) -> dict[str, int]:
        """Refuse options that keep nothing, and return `Reading.left_out`. Collective."""
        counts = sum(world.allgather(self._counts), Counter[str]())
        if counts["unmet"] == counts["seen"] > 0:
            raise InputError(f"{name}: --where keeps nothing: no row meets `{self._options.where}`")
        if self._options.link_type:
            seen = sorted(set().union(*world.allgather(self._types_seen)))
            if missing := [wanted for wanted in self._options.link_type if wanted not in seen]:
                known = ", ".join(map(shown, seen[:_TYPES_SHOWN])) + ", ..." * (len(seen) > _TYPES_SHOWN)
                raise InputError(
                    f"{name}: no link has the type {missing[0]!r}; types seen: {known or 'none'}"
                )
        filtered = counts["unmet"] + counts["of other types"]
        if counts["skipped"] == counts["seen"] - filtered > 0:
            raise InputError(f"{name}: --skip-incomplete keeps nothing: every row lacks an end or a weight")
        return {"rows_filtered": filtered, "rows_skipped": counts["skipped"]}

    def _meeting_the_condition(self, rows: Rows, columns: EdgeColumns) -> Rows:
        if columns.condition is None:
            raise _no_table(rows.where(0) if len(rows) else "the input")
        from mpiapp.edges.columns.filter import Filter

        self._filter = self._filter or Filter(self._currencies)
        met = self._filter.rows_meeting(columns.condition, rows)
        self._counts["unmet"] += len(rows) - int(np.count_nonzero(met))
        return rows.only(*columns.roles).keep(met)

    def _wanted(self, types: Any) -> np.ndarray:
        import pyarrow.compute as pc

        asked = self._options.link_type
        wanted = pc.is_in(types, texts(asked))
        if not self._types_seen.issuperset(asked):
            first = pc.unique(types).sort()[: _TYPES_SHOWN + 1].to_pylist()
            listed = sorted(self._types_seen.union(first))[: _TYPES_SHOWN + 1]
            met = self._types_seen.intersection(asked)
            self._types_seen = {*listed, *met, *pc.unique(types.filter(wanted)).to_pylist()}
        self._counts["of other types"] += wanted.false_count
        return flags(wanted)


def _no_table(place: str) -> InputError:
    return InputError(f"{place}: --where needs a table, and this is none; convert it to CSV or Parquet first")
