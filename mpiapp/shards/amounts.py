"""Weights and capacities, made uniform across chunks and ranks without changing a number."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mpiapp.bsp import World
from mpiapp.edges.chunks import FAULT_OF, Chunk
from mpiapp.edges.numbers import MISSING, as_floats, inexact_rows, is_usable, why_inexact


class AmountColumn:
    """What the loader knows of one column, which chunks and the blocks made from them hold as `field`."""

    def __init__(self, world: World, field: str, input_name: str) -> None:
        self.world, self.field, self._input_name = world, field, input_name
        #: As in a chunk. After `unite` they are those of the whole graph.
        self.fault: str | None = None
        self.inexact: str | None = None
        #: Known after `unite`; None if the graph has no such column.
        self.dtype: type | None = None
        #: Set by `unite` if some of the input's parts lack the column.
        self.partial: str | None = None
        self._is_disowned = False

    def see(self, chunk: Chunk) -> None:
        self.fault = self.fault or getattr(chunk, FAULT_OF[self.field])
        self.inexact = self.inexact or chunk.inexact.get(self.field)

    def disown(self, fault: str | None) -> None:
        """For a fault that makes all the numbers meaningless, as two currencies do. The same on all ranks."""
        self.fault, self._is_disowned = fault or self.fault, bool(fault)

    def unite(self, blocks: Sequence[Any]) -> None:
        """Give every block the column, of one type on all ranks, if any record has a value. Collective."""
        is_given = any(getattr(block, self.field) is not None for block in blocks)
        if not self.world.any(is_given or bool(self.fault or self.inexact)):
            return
        columns = [getattr(block, self.field) for block in blocks if len(block)]
        own = {None if column is None else column.dtype.kind for column in columns}
        found, faults, inexacts = zip(*self.world.allgather((own, self.fault, self.inexact)), strict=True)
        kinds = set() if self._is_disowned else set().union(*found)
        self.fault, self.inexact = (next(filter(None, messages), None) for messages in (faults, inexacts))
        if self.fault and None not in kinds and not self.world.any(not all(map(is_usable, columns))):
            kinds = set()  # No value is to blame, so the fault is that these numbers may not be the amounts.
        self.dtype = np.float64 if "f" in kinds else np.int64 if "i" in kinds else None
        if self.dtype and None in kinds:
            self.partial = (
                f"{self._input_name}: some of the parts have a column of {self.field} that others lack; "
                "give all of them the same columns, or give --unit"
            )
            self.fault = self.fault or self.partial
        if self.dtype is np.float64:
            if "i" in kinds:
                self.find_inexact(blocks)
            self.fault = self.fault or self.inexact
        if self.dtype and len(kinds) > 1:
            self.world.reserve(8 * sum(map(len, blocks)), f"the column of {self.field}")
        for block in blocks:
            setattr(block, self.field, self._uniform(getattr(block, self.field), len(block)))

    def find_inexact(self, blocks: Sequence[Any]) -> str | None:
        """Complete `inexact` for chunks that know no lines, such as those of a native graph. Collective."""
        if not self.inexact:
            columns = (getattr(block, self.field) for block in blocks)
            found = (c[inexact_rows(c)] for c in columns if c is not None and c.dtype.kind == "i")
            least = self.world.allgather([int(integers.min()) for integers in found if len(integers)])
            if integers := [integer for part in least for integer in part]:
                self.inexact = f"{self._input_name}: {why_inexact(min(integers))}"
        return self.inexact

    def _uniform(self, column: np.ndarray | None, rows: int) -> np.ndarray | None:
        if self.dtype is None:
            return None
        if column is None or not rows:
            column = np.full(rows, MISSING)
        return as_floats(column) if self.dtype is np.float64 else column
