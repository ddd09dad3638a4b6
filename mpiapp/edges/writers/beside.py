"""The tables that go beside a graph, under names that the user did not give.

Such a table may replace, or be removed as, only a table of the same output. A hidden file beside each one
proves that: it holds the table's digest and the name of the graph that it was written for.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from mpiapp.disk.files import check_output, replacing, same_file
from mpiapp.edges.writers.formats import uncompressed
from mpiapp.errors import InputError

KINDS = ("vertices", "ids", "truth")


def _owner_file(table: Path) -> Path:
    return table.with_name(f".{table.name}.owner")


class SideTables:
    """Those of the graph at `graph`. `spared` are the run's inputs and other outputs. For rank 0 alone."""

    def __init__(self, graph: Path, spared: tuple[str, ...]) -> None:
        self._graph, self._spared = graph, (*spared, os.fspath(graph))
        self._chosen: list[Path] = []

    def choose(self, kind: str) -> Path:
        """g.KIND.csv for g.txt or, if that is another's, g.txt.KIND.csv. It is checked to be writable."""
        names = self._names(kind)
        for table in names:
            if not self._is_spared(table) and (not os.path.lexists(table) or self._is_own(table)):
                for path in (table, _owner_file(table)):
                    check_output(path)
                self._chosen.append(table)
                return table
        raise InputError(
            f"cannot write {names[-1]}: it is an input or another output of this run, or is not what an "
            f"earlier run wrote beside {self._graph}; move it, or rename the output"
        )

    def settle(self) -> None:
        """Once all files are in place: sign the new tables, and remove those of the graph that was there."""
        for table in self._chosen:
            with replacing(_owner_file(table)) as temporary:
                temporary.write_bytes(self._signature(table))
        for table in {table for kind in KINDS for table in self._names(kind)} - set(self._chosen):
            if self._is_own(table):
                try:
                    if not self._is_spared(table):  # A table that the user has named is theirs from now on.
                        table.unlink()
                    _owner_file(table).unlink()
                except OSError as error:
                    raise InputError(f"cannot remove the outdated {table}: {error.strerror}") from None

    def _names(self, kind: str) -> list[Path]:
        name = self._graph.name
        stem = name.partition(".")[0] if kind == "truth" else uncompressed(self._graph).stem
        return [self._graph.with_name(f"{start}.{kind}.csv") for start in (stem, name)]

    def _is_spared(self, table: Path) -> bool:
        return any(same_file(table, path) for path in self._spared)

    def _is_own(self, table: Path) -> bool:
        with suppress(OSError):
            if table.is_file() and not table.is_symlink():
                return _owner_file(table).read_bytes() == self._signature(table)
        return False

    def _signature(self, table: Path) -> bytes:
        with open(table, "rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        return os.fsencode(f"{digest} {self._graph.name}\n")
