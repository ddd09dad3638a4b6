"""One output file, which rank 0 writes from blocks that all ranks make."""

from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager
from itertools import islice
from pathlib import Path
from typing import Any

from mpiapp.bsp import World
from mpiapp.disk.files import replacing

#: Given a name to write to, a context whose value stores one block.
Opener = Callable[[Path], AbstractContextManager[Callable[[Any], None]]]


class Output:
    """The file is opened for its first block, and appears under its name only at `commit`."""

    def __init__(self, world: World, path: Path, opener: Opener) -> None:
        self.world, self.path = world, path
        self._file = self._writing(opener)
        self._opened = False

    def _writing(self, opener: Opener) -> Generator[None, Any, None]:
        # A coroutine, so that the file's contexts span many collective calls and still see its errors.
        with replacing(self.path) as temporary, opener(temporary) as store:
            while (block := (yield)) is not None:
                store(block)

    def _open(self) -> Generator[None, Any, None]:
        if not self._opened:
            self._opened = True
            next(self._file)
        return self._file

    def write(self, blocks: Iterator[list[Any]]) -> None:
        """Store a list of blocks from each rank in turn, so that all of them encode at once."""
        busy = True

        def store(arriving: Iterator[Any]) -> None:
            nonlocal busy
            for some in arriving:
                while some:
                    self._open().send(some.pop(0))
                busy = True

        while self.world.broadcast(busy):
            busy = False
            self.world.gather_stream(islice(blocks, 1), store)

    def commit(self) -> None:
        self.world.on_root(lambda: next(self._open(), None))

    def close(self) -> None:
        """Remove what was written, unless it was committed. Not collective."""
        self._file.close()
