"""What a user can say about an input."""

import codecs
import re
from dataclasses import dataclass

from mpiapp.errors import InputError

#: The formats that one rank parses whole.
WHOLE_FORMATS = ("graphml", "gexf", "gml", "pajek", "adjlist", "sif", "tntp", "matrix")
_STREAMED = ("edgelist", "konect", "csv", "tsv", "parquet", "mtx", "metis", "dimacs", "h5", "jsonl")
FORMATS = (*_STREAMED, "xlsx", *WHOLE_FORMATS)
ID_KINDS = ("auto", "integer", "text")
LOADS = ("auto", "master", "parallel")
NEEDS = ("none", "weight", "capacity")

_DELIMITER_NAMES = {"\\t": "\t", "tab": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class ReadOptions:
    #: One of FORMATS; None means that each file's content decides.
    format: str | None = None
    #: Which is meant of an archive's files, a workbook's sheets or a Pajek project's networks.
    member: str | None = None
    encoding: str = "utf-8"
    header: bool | None = None
    delimiter: str | None = None
    #: A column's name, or its position from 1.
    from_column: int | str | None = None
    #: Several columns give a row a link to each.
    to_column: int | str | tuple[str, ...] | None = None
    weight_column: int | str | None = None
    type_column: int | str | None = None
    #: Keep only the links of these types.
    link_type: tuple[str, ...] = ()
    #: Keep only the rows that meet this SQL condition.
    where: str | None = None
    #: Leave out the rows that lack an end, or the amount that is `needed`.
    skip_incomplete: bool = False
    #: One of NEEDS. The command says which, and a result stores it so that the same rows are skipped again.
    needed: str | None = None
    #: None means one id space, unless the format has two or the columns' names cast doubt on it.
    bipartite: bool | None = None
    ids: str = "auto"
    #: The path of a vertex table.
    vertices: str | None = None
    vertex_id_column: int | str | None = None
    vertex_type_column: int | str | None = None
    load: str = "auto"
    #: For objects in memory: they are parts of the graph even if all ranks pass the same.
    parts: bool = False
    #: False if the command needs no weights, which are then not parsed.
    weights: bool = True
    #: Whether a table's chunks carry `records`: all columns of the rows that are kept.
    records: bool = False

    def __post_init__(self) -> None:
        for option, allowed in (("format", FORMATS), ("ids", ID_KINDS), ("load", LOADS), ("needed", NEEDS)):
            if (value := getattr(self, option)) is not None and value not in allowed:
                raise InputError(f"--{option} must be one of {', '.join(allowed)}, not {value!r}")
        try:
            "".encode(codecs.lookup(self.encoding).name)  # also refuses codecs that are not for text
        except (LookupError, UnicodeError):
            raise InputError(f"--encoding {self.encoding} is not a known text encoding") from None
        if self.delimiter is not None:
            delimiter = _DELIMITER_NAMES.get(self.delimiter.lower(), self.delimiter.replace("\\t", "\t"))
            if not re.fullmatch('[^"\r\n\0\ud800-\udfff]+', delimiter):
                raise InputError(
                    f"--delimiter must be 'tab', or text without quotes or line ends, not {self.delimiter!r}"
                )
            object.__setattr__(self, "delimiter", delimiter)
        if self.member is not None:
            object.__setattr__(self, "member", str(self.member))
        wanted = (self.link_type,) if isinstance(self.link_type, str) else self.link_type or ()
        object.__setattr__(self, "link_type", tuple(str(name).strip() for name in wanted))
        if isinstance(heads := self.to_column, list | tuple):
            several = tuple(map(str, heads)) if len(heads) > 1 else next(iter(heads), None)
            object.__setattr__(self, "to_column", several)
        if self.where is not None and not (isinstance(self.where, str) and self.where.strip()):
            raise InputError(f"--where takes an SQL condition such as 'amount > 100', not {self.where!r}")
        if self.needed not in (None, "none"):
            object.__setattr__(self, "weights", True)

    @property
    def to_columns(self) -> tuple[int | str | None, ...]:
        """At least one, which is None if the option was not given."""
        return self.to_column if isinstance(self.to_column, tuple) else (self.to_column,)

    @property
    def named_columns(self) -> list[int | str]:
        """The columns of the edges that options give, by name or by position."""
        asked = self.from_column, *self.to_columns, self.weight_column, self.type_column
        return [column for column in asked if column is not None]
