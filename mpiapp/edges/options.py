"""What a user can say about an input."""

import codecs
from dataclasses import dataclass

from mpiapp.errors import InputError

FORMATS = ("edgelist", "konect", "csv", "tsv", "parquet", "mtx", "metis", "dimacs", "h5")
ID_KINDS = ("auto", "integer", "text")
LOADS = ("auto", "master", "parallel")

_DELIMITER_NAMES = {"\\t": "\t", "tab": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class ReadOptions:
    #: One of FORMATS; None means that each file's content decides.
    format: str | None = None
    encoding: str = "utf-8"
    header: bool | None = None
    delimiter: str | None = None
    #: A column's name, or its position from 1.
    from_column: int | str | None = None
    to_column: int | str | None = None
    weight_column: int | str | None = None
    type_column: int | str | None = None
    #: Keep only the links of these types.
    link_type: tuple[str, ...] = ()
    #: None means one id space, unless the format has two or the columns' names cast doubt on it.
    bipartite: bool | None = None
    ids: str = "auto"
    #: The path of a vertex table.
    vertices: str | None = None
    load: str = "auto"
    #: For objects in memory: they are parts of the graph even if all ranks pass the same.
    parts: bool = False
    #: False if the command needs no weights, which are then not parsed.
    weights: bool = True

    def __post_init__(self) -> None:
        for option, allowed in (("format", FORMATS), ("ids", ID_KINDS), ("load", LOADS)):
            if (value := getattr(self, option)) is not None and value not in allowed:
                raise InputError(f"--{option} must be one of {', '.join(allowed)}, not {value!r}")
        try:
            "".encode(codecs.lookup(self.encoding).name)  # also refuses codecs that are not for text
        except (LookupError, UnicodeError):
            raise InputError(f"--encoding {self.encoding} is not a known text encoding") from None
        if self.delimiter is not None:
            delimiter = _DELIMITER_NAMES.get(self.delimiter.lower(), self.delimiter)
            if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
                raise InputError(f"--delimiter must be one ASCII character or 'tab', not {self.delimiter!r}")
            object.__setattr__(self, "delimiter", delimiter)
        wanted = (self.link_type,) if isinstance(self.link_type, str) else self.link_type or ()
        object.__setattr__(self, "link_type", tuple(str(name).strip() for name in wanted))
