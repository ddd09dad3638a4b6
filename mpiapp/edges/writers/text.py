"""What the text formats share: spelling columns, joining them into lines, and compressing."""

import bz2
import gzip
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mpiapp.edges.chunks import EdgeChunk, as_arrow
from mpiapp.edges.columns.text import buffers, shown, texts
from mpiapp.edges.numbers import FLOAT_INTEGERS, INFINITE, MISSING
from mpiapp.edges.writers.base import Writer

# Each block is compressed by the rank that made it. A run of such members is a valid file of each kind.
_COMPRESSORS: dict[str, Callable[[Any], bytes]] = {
    ".gz": lambda data: gzip.compress(data, 3, mtime=0),
    ".bz2": bz2.compress,
    ".zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}


def word(text: str) -> Any:
    """Without `pa.scalar`, which imports pandas, as `pa.array` does."""
    return texts([text])[0]


def spelled(column: Any) -> Any:
    """Integers in full, and floats in the fewest digits that give the same float back."""
    return (as_arrow(column) if isinstance(column, np.ndarray) else column).cast(pa.large_string())


def spelled_weights(weights: np.ndarray) -> Any:
    """With `inf`, and `nan` for a missing one: an empty capacity would mean that a vertex has no limit."""
    text = spelled(weights)
    if weights.dtype.kind == "i":
        for value, name in ((INFINITE, "inf"), (MISSING, "nan")):
            if (rows := weights == value).any():
                text = pc.if_else(rows, word(name), text)
    elif (large := (np.abs(weights) > FLOAT_INTEGERS) & (np.abs(weights) < 1e38)).any():
        # The fewest digits would spell another integer than the one that such a float was read from.
        full = [f"{x:.15g}" if float(f"{x:.15g}") == x else str(int(x)) for x in weights[large].tolist()]
        text = pc.replace_with_mask(text, large, pa.array(full, pa.large_string()))
    return text


class TextWriter(Writer):
    #: The lines above the records.
    header = ""
    #: The header is known only at the `end`, so the records wait in a file of their own until then.
    header_is_late = False
    _directed = _undirected = False

    def require_three_fields(self) -> None:
        """For formats whose records have only their ends and one number."""
        if self.schema.types:
            raise self.refusal("link types")
        if self.schema.capacities:
            raise self.refusal("both weights and capacities", option="read just one with --weight-column")

    def require_none(self, values: Any, pattern: str, noun: str = "id", instead: str = ".h5") -> None:
        """Refuse a text column in which the pattern occurs."""
        if len(found := values.filter(pc.match_substring_regex(values, pattern))):
            raise self.refusal(f"the {noun} {shown(found[0])}", instead)

    def count_directions(self, chunk: EdgeChunk) -> None:
        """For formats that have one direction flag for all records."""
        self._directed |= not np.all(chunk.undirected)
        self._undirected |= bool(np.any(chunk.undirected))
        if self._undirected and self.stream.bipartite:
            raise self.refusal("undirected records between two id spaces")

    def is_symmetric(self) -> bool:
        """Whether to set that flag. Collective."""
        directed, undirected = self.world.any(self._directed), self.world.any(self._undirected)
        if directed and undirected:
            raise self.refusal("both directed and undirected records")
        return undirected

    def lines(self, fields: Sequence[Any], delimiter: str = " ") -> bytes:
        """The block with a line for each row of the fields, which are text columns or words."""
        *first, last = fields
        ended = pc.binary_join_element_wise(last, word(""), word("\n"))
        offsets, data = buffers(pc.binary_join_element_wise(*first, ended, word(delimiter)))
        return self._packed(data[offsets[0] : offsets[-1]].data)

    def _packed(self, data: Any) -> bytes:
        return _COMPRESSORS.get(self.path.suffix.lower(), bytes)(data)

    @contextmanager
    def open(self, temporary: Path) -> Iterator[Callable[[Any], Any]]:
        with open(temporary, "wb") as file:
            if not self.header_is_late:
                file.write(self._packed(self.header.encode()))
                yield file.write
                return
            with tempfile.TemporaryFile(dir=temporary.parent) as records:
                yield records.write
                file.write(self._packed(self.header.encode()))
                records.seek(0)
                shutil.copyfileobj(records, file, 1 << 22)
