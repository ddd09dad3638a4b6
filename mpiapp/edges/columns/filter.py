"""A --where condition, evaluated on batches of rows."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from mpiapp.edges.chunks import as_arrow
from mpiapp.edges.columns import cells, sql
from mpiapp.edges.columns.condition import Condition, Mention, bad_condition
from mpiapp.edges.columns.currency import Currencies, without_signs
from mpiapp.edges.columns.sql import SqlError
from mpiapp.edges.columns.table import Rows
from mpiapp.edges.columns.text import first_refused, flags, is_spelled, shown, to_arrow, to_text, with_nulls
from mpiapp.errors import InputError

#: In place of a kind of text: the type that Parquet or a data frame gives the column.
_OWN = "own"


class Filter:
    """For one rank."""

    def __init__(self, currencies: Currencies) -> None:
        self._currencies = currencies
        #: By a condition and the types of its columns: its SQL, and the kind of each mention in it.
        self._queries: dict[tuple, tuple[str, list[str]]] = {}
        #: By label, the columns of the present batch that have a currency sign which is not yet noted.
        self._newly_signed: dict[str, Mention] = {}

    def rows_meeting(self, condition: Condition, rows: Rows) -> np.ndarray:
        """A flag for each. A row for which the condition is NULL does not meet it."""
        types = (
            None if is_spelled(c) else to_arrow(c[:1]).type
            for c in map(rows.columns.__getitem__, condition.columns)
        )
        if (key := (condition, *types)) not in self._queries:
            self._queries[key] = self._query(condition, rows)
        text, kinds = self._queries[key]
        batch = self._batch(rows, list(zip(condition.mentions, kinds, strict=True)))
        met = self._evaluated(condition, text, rows, batch)
        while self._newly_signed:
            self._note_currencies(*self._newly_signed.popitem(), text, rows, batch, met)
        return met

    def _note_currencies(
        self, label: str, mention: Mention, text: str, rows: Rows, batch: Any, met: np.ndarray
    ) -> None:
        """A row that is left out whatever its amount, as by `currency = 'USD' AND ...`, may have any."""
        unknown = pa.nulls(len(batch), batch[label].type)
        batch = batch.set_column(batch.schema.get_field_index(label), label, unknown)
        with suppress(SqlError):
            rows = rows.keep(met | _are_true(sql.column_from(f"SELECT ({text}) IS NOT FALSE FROM t", batch)))
        self._currencies.note(_currency_key(mention), rows.read(mention.at, _signs), rows.where)

    def _evaluated(self, condition: Condition, text: str, rows: Rows, batch: Any) -> np.ndarray:
        with suppress(SqlError):
            return _are_true(sql.column_from(f"SELECT {text} FROM t", batch))
        # This is slower, but passes over the right side of an AND where the left side is false.
        query = f"SELECT CASE WHEN {text} THEN true END FROM t"
        try:
            return _are_true(sql.column_from(query, batch))
        except SqlError:
            row = first_refused(batch, partial(sql.column_from, query), SqlError) or 0
            try:
                sql.column_from(query, batch[row : row + 1])
            except SqlError as own:
                error = own
            raise rows.error(row, f"--where `{condition.text}` fails on this row: {error}") from None

    def _batch(self, rows: Rows, wanted: Sequence[tuple[Mention, str]]) -> Any:
        """A condition that names no column still needs one, by which the rows are counted."""
        inputs = {_label(mention, kind): (mention, kind) for mention, kind in wanted}
        columns = [self._typed(rows, mention, kind) for mention, kind in inputs.values()]
        return pa.record_batch(columns or [pa.nulls(len(rows), pa.bool_())], [*inputs] or ["row"])

    def _typed(self, rows: Rows, mention: Mention, kind: str) -> Any:
        column = rows.columns[mention.at]
        if kind == _OWN:
            return _without_nans(to_arrow(column))
        if isinstance(column, np.ndarray) and column.dtype == np.int64 and kind in ("number", "integer"):
            return as_arrow(column.astype(np.float64) if kind == "number" else column)
        if isinstance(column, pa.DictionaryArray) and len(column.dictionary) == 1 < len(column):  # a folder's
            return self._typed(replace(rows, columns={mention.at: column[:1]}), mention, kind).take(
                column.indices
            )
        text = bare = rows.read(mention.at, to_text)
        if kind in ("number", "integer"):
            bare, signs = without_signs(text)
            if signs.keys() - self._currencies.met_in(_currency_key(mention)):
                self._newly_signed[_label(mention, kind)] = mention
        style = cells.Style(lambda some: mention.mark or rows.mark((mention.at,), some), mention.day_first)
        values = cells.KINDS[kind].read(bare, style)
        if (
            cells.KINDS[kind].noun
            and not mention.lenient
            and (row := cells.first_unread(text, values)) is not None
        ):
            why = cells.why_unread(cell := text[row].as_py(), kind, mention.name)
            raise rows.error(row, f"--where compares {shown(mention.name)}, but its {shown(cell)} {why}")
        return values

    def _query(self, condition: Condition, rows: Rows) -> tuple[str, list[str]]:
        """Give each mention the first of its kinds that DuckDB accepts there."""
        mentions = condition.mentions
        # Where a column's own type does not fit, it is read as the same cells in a text file would be.
        choices = [m.kinds if is_spelled(rows.columns[m.at]) else (_OWN, *m.kinds) for m in mentions]
        none = rows.only(*condition.columns or rows.columns).take(np.empty(0, np.int64))

        def tried(kinds: list[str]) -> str:
            """Mentions past those that have `kinds` are NULL."""
            tree = json.loads(condition.tree)
            for node, _ in list(sql.walk(tree)):
                if (number := node.pop("mention", -1)) >= len(kinds):
                    sql.become(node, sql.parsed("NULL"))
                elif number >= 0:
                    node["column_names"][0] = _label(mentions[number], kinds[number])
            text = sql.spelled(tree)
            empty = self._batch(none, list(zip(mentions, kinds, strict=False)))
            # One row of nulls makes DuckDB evaluate the constants, too.
            nulls = pa.record_batch(
                [pa.nulls(1, column.type) for column in empty.columns], empty.schema.names
            )
            sql.column_from(f"SELECT 1 FROM t WHERE {text}", nulls)  # WHERE also refuses aggregates.
            if (
                len(kinds) == len(mentions)
                and sql.column_from(f"SELECT {text} FROM t", nulls).type != pa.bool_()
            ):
                raise SqlError("it must be true or false, as a comparison is")
            return text

        def fits(kinds: list[str]) -> bool:
            with suppress(SqlError):
                return bool(tried(kinds))
            return False

        kinds = [own[0] for own in choices]
        try:
            return tried(kinds), kinds
        except SqlError as error:
            kinds = []
            for own in choices:
                kinds.append(next((kind for kind in own if fits([*kinds, kind])), own[0]))
            if not fits(kinds):
                refusal = bad_condition(condition.text, error, condition.listing)
                raise InputError(f"{condition.table}: {refusal}") from None
        return tried(kinds), kinds


def _are_true(booleans: Any) -> np.ndarray:
    met = flags(booleans)
    return met & flags(booleans.is_valid()) if booleans.null_count else met


def _label(mention: Mention, kind: str) -> str:
    return f"{mention.at + 1} {kind}" + " or NULL" * mention.lenient


def _currency_key(mention: Mention) -> str:
    return f"--where {mention.name.casefold()}"


def _signs(column: Any) -> dict[str, int]:
    return without_signs(to_text(column))[1]


def _without_nans(column: Any) -> Any:
    """To DuckDB, NaN is greater than any number."""
    if not pa.types.is_floating(column.type):
        return column
    column = column.cast(pa.float32()) if column.type == pa.float16() else column
    values = np.frombuffer(column.buffers()[1] or b"", f"f{column.type.byte_width}")
    return with_nulls(column, np.isnan(values[column.offset : column.offset + len(column)]))
