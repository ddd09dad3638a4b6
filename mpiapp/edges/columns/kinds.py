"""Rows with several heads, as a repeated --to-column gives them.

Each column is a kind of vertex. An id is `KIND:id`, so the sorted ids tell each vertex's type.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mpiapp.edges.chunks import Ids, as_arrow
from mpiapp.edges.columns.text import buffers, flags, texts


def repeated(values: Sequence[str], codes: np.ndarray) -> Any:
    """`values[code]` for each code, as large strings."""
    return texts(values).take(as_arrow(codes))


def with_kind(ids: Ids, kind: str, as_spelled: bool) -> Ids:
    """pandas writes 7 as 7.0 in a column that has gaps, so both are 7 unless ids are taken `as_spelled`."""
    import pyarrow.compute as pc

    if isinstance(ids, np.ndarray):
        ids = as_arrow(ids).cast("large_string")
    elif not as_spelled and (buffers(ids)[1] == ord(".")).any():
        ids = pc.replace_substring_regex(ids, r"^(-?(?:0|[1-9]\d*))\.0+$", r"\1")
    return pc.binary_replace_slice(ids, 0, 0, f"{kind}:".encode(errors="replace"))


def kinds_of(ids: Ids, kinds: Sequence[str]) -> np.ndarray:
    """Each id's place among the kinds, from 1; 0 for one of no kind, such as a vertex table may add."""
    import pyarrow.compute as pc

    codes = np.zeros(len(ids), np.int16)
    for code, kind in enumerate(kinds, 1):
        codes[flags(pc.starts_with(ids, f"{kind}:".encode(errors="replace")))] = code
    return codes
