"""What the vertex table calls its vertices. A result holds only ids, so the table is read again."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mpiapp.errors import InputError
from mpiapp.results.origin import named_files, run_paths
from mpiapp.results.stored import StoredResult

#: The columns that are taken for names, the likeliest first.
_USUAL = ("name", "label", "title", "display_name", "full_name")
#: The side of a row that says none.
_EITHER = -1


class NameTable:
    def __init__(self, stored: StoredResult, given: Any, column: str | None) -> None:
        """`given` is a path or a data frame. What was asked for must be there; the run's own may be gone."""
        own = run_paths(stored, "vertex_table")
        at_hand = named_files(stored, "vertex_table") or filter(os.path.isdir, own)
        table = next(iter(at_hand), None) if given is None else given
        if table is None and column is not None:
            raise InputError(
                f"--name-column needs a vertex table, and {stored.path} has none; give --vertices"
            )
        #: Why there are no names, if the reader should know.
        self.note = "The vertex table is gone, so only ids are shown." if own and table is None else ""
        self._parts: list[tuple[int, Any, Any]] = []
        try:
            self._parts = [] if table is None else list(_read(stored, table, column))
        except InputError as error:
            if column is not None or given is not None:
                raise
            self.note = f"Only ids are shown: {error}"

    def find(self, vertices: list[tuple[int, str]]) -> dict[tuple[int, str], str]:
        """The names of those vertices, each a side and an id, that have one."""
        wanted = pa.array([name for _, name in vertices], pa.large_string())
        found: dict[tuple[int, str], str] = {}
        for side, ids, names in self._parts if vertices else ():
            rows = np.flatnonzero(pc.is_in(ids, wanted))
            for vertex, name in zip(ids.take(rows).to_pylist(), names.take(rows).to_pylist(), strict=True):
                found |= {(at, vertex): name for at in (0, 1) if side in (at, _EITHER) and name}
        return found


def _read(stored: StoredResult, table: Any, column: str | None) -> Iterator[tuple[int, Any, Any]]:
    """Blocks of a side, ids as text, and names. The names are read as if they were the types."""
    from mpiapp.edges.chunks import VertexChunk
    from mpiapp.edges.columns import ChunkMaker
    from mpiapp.edges.objects import vertex_frame_chunks
    from mpiapp.edges.options import ReadOptions
    from mpiapp.edges.readers.folders import find_sources
    from mpiapp.edges.readers.layout import Piece
    from mpiapp.edges.readers.recognise import recognise_vertices
    from mpiapp.shards.ids import as_text

    kept = {
        name: stored.input[name] for name in ("encoding", "ids", "vertex_id_column") if name in stored.input
    }
    plain = ReadOptions(**kept, bipartite=len(stored.id_spaces()) > 1, weights=False)

    def chunks(source: Any, options: ReadOptions) -> Iterable[Any]:
        """A missing column shows at the call, before a file's rows are read."""
        if source is table:
            return vertex_frame_chunks(table, "the vertex table", ChunkMaker(options))[0]
        source.look()
        return recognise_vertices(source, options).read(Piece(), ChunkMaker(plain))

    for source in find_sources(table, plain.encoding) if isinstance(table, str) else [table]:
        for name in _USUAL if column is None else [column]:
            try:
                found = chunks(source, replace(plain, vertex_type_column=name))
            except InputError as error:
                if column is None and "--vertex-type-column" in str(error):
                    continue
                raise InputError(str(error).replace("--vertex-type-column", "--name-column")) from None
            for chunk in found:
                if isinstance(chunk, VertexChunk) and chunk.types is not None:
                    yield _EITHER if chunk.side is None else chunk.side, as_text(chunk.ids), chunk.types
            break
