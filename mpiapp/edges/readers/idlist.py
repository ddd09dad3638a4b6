"""A file with an id a line.

Only the graph can tell an id from a comment, a heading or a spreadsheet's cell.
"""

import io
import os
import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mpiapp.edges.columns.names import key
from mpiapp.edges.readers.folders import find_sources
from mpiapp.errors import InputError

_CELL = re.compile(r'(?:"((?:[^"]|"")*)"|(.*?))[,;\s]*', re.DOTALL)
#: Nothing, or a comment. Without the space it may be a mistyped hashtag, or a spreadsheet's #N/A.
_NO_ID = re.compile(r"([#%]+(\s.*)?)?")
_HEADING = re.compile("(?=.)(source|sink|target|terminal|vertex|vertice|node|account)?s?(id|name)?s?(?<!^s)")


@dataclass
class IdList:
    name: str
    #: The lines that are not blank, trimmed, and the number of each.
    ids: list[str]
    lines: list[int]

    def where(self, row: int) -> str:
        return f"{self.name}, line {self.lines[row]}"

    def records(self, is_vertex: Callable[[list[str]], np.ndarray]) -> "IdList":
        """The lines that are meant as ids. One that is a vertex as it stands is always taken so."""
        ids, kept = list(self.ids), is_vertex(self.ids)
        for row in np.flatnonzero(~kept).tolist():
            quoted, plain = _CELL.fullmatch(ids[row]).groups("")  # type: ignore[union-attr]
            ids[row] = (quoted.replace('""', '"') or plain).strip()
        known = is_vertex(ids)
        rows = [row for row, name in enumerate(ids) if known[row] or not _NO_ID.fullmatch(name)]
        if rows and not known[rows[0]] and ids[rows[0]].isascii() and _HEADING.fullmatch(key(ids[rows[0]])):
            del rows[0]
        return IdList(self.name, [ids[row] for row in rows], [self.lines[row] for row in rows])


def read_id_list(path: str, encoding: str) -> IdList:
    """Not collective."""
    if os.path.isdir(path):
        raise InputError(f"{path} is a folder; give a file with an id a line")
    (source,) = find_sources(path, encoding)
    source.look()
    content, buffer = bytearray(), memoryview(bytearray(1 << 20))
    with source.unchanged(), source.open() as stream:
        while count := stream.readinto(buffer):
            content += buffer[:count]
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{source.name}, line {line}: the text is not UTF-8; check --encoding") from None
    lines = {number: line.strip() for number, line in enumerate(io.StringIO(text, None), 1) if line.strip()}
    return IdList(source.name, list(lines.values()), list(lines))
