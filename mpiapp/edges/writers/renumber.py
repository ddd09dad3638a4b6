"""Shifting integer ids so that they start at 1."""

import pickle
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from mpiapp.bsp import World
from mpiapp.edges.chunks import Chunk, EdgeChunk, EdgeStream
from mpiapp.errors import InputError


def _id_fields(chunk: Chunk) -> tuple[str, ...]:
    return ("tails", "heads") if isinstance(chunk, EdgeChunk) else ("ids",)


@contextmanager
def shifted(world: World, stream: EdgeStream) -> Iterator[tuple[EdgeStream, int]]:
    """The stream with one number added to every id, which makes the least 1, and that number. Collective.

    The least id is known only after the last chunk, so each rank keeps its chunks in a temporary file.
    """
    ends, chunks = [], 0
    with tempfile.TemporaryFile() as kept:
        with world.agree():
            for chunk in stream.chunks:
                for ids in (getattr(chunk, field) for field in _id_fields(chunk) if len(chunk)):
                    if not isinstance(ids, np.ndarray):
                        raise InputError(
                            "--renumber shifts integer ids, and these are text; write .csv or .h5"
                        )
                    ends += [int(ids.min()), int(ids.max())]
                try:
                    pickle.dump(chunk, kept)
                    kept.flush()
                except OSError as error:
                    raise InputError(f"--renumber cannot write in {tempfile.gettempdir()}: {error}") from None
                chunks += 1
        ends = [end for part in world.everyone(ends) for end in part] or [1]
        least, span = min(ends), max(ends) - min(ends)
        if span >= 2**63 - 1:
            raise InputError("the ids are too far apart for --renumber, which only shifts them")
        kept.seek(0)

        def moved() -> Iterator[Chunk]:
            for _ in range(chunks):
                chunk = pickle.load(kept)
                if len(chunk):
                    chunk = replace(chunk, **{at: getattr(chunk, at) - least + 1 for at in _id_fields(chunk)})
                yield chunk

        sources, sinks = (tuple(int(end) - least + 1 for end in of) for of in (stream.sources, stream.sinks))
        yield replace(stream, chunks=moved(), sources=sources, sinks=sinks), 1 - least
