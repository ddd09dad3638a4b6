"""Which one is meant, of an archive's files, a workbook's sheets or a project's networks."""

import re
import shlex
from collections.abc import Sequence
from pathlib import PurePosixPath

from mpiapp.edges.refusals import SeveralMembers
from mpiapp.errors import InputError

_LISTED = 20
#: Names, without an extension, of what only describes the data.
_PROSE = re.compile(
    r"(?i)(read[ _]?me|licen[cs]e|copying|citation|changelog)(\W.*|_.*)?"
    r"|notes?|about|info|description|metadata|legend|instructions|cover"
)
#: Documents, scripts and litter.
_NO_GRAPH = re.compile(
    r"(?i).*\.(md|rst|rtf|html?|pdf|docx?|bib|png|jpe?g|gif|svg|py|r|m|ipynb|crc|clu|vec)"
    r"|thumbs\.db|desktop\.ini|~\$.*|[._].*"
)
_TABLE = re.compile(r"(?i).*\.(csv|tsv|parquet|jsonl|xlsx|edges)")


def is_prose(name: str) -> bool:
    return bool(_PROSE.fullmatch(name))


def graphs_among(files: Sequence[str]) -> list[str]:
    """The files of an archive that could hold a graph."""
    present, has_konect = set(files), any(PurePosixPath(name).name.startswith("out.") for name in files)

    def could_be(path: PurePosixPath) -> bool:
        if _NO_GRAPH.fullmatch(path.name) or "__MACOSX" in path.parts:
            return False
        if is_prose(path.stem) and not _TABLE.fullmatch(path.name):
            return False
        if has_konect and path.name.startswith(("meta.", "ent.", "rel.")):
            return False
        if any(folder.startswith(".") and folder != ".." for folder in path.parts):
            return False
        # SuiteSparse adds NAME_coord.mtx and the like to NAME/NAME.mtx. Newman explains NAME.gml in NAME.txt.
        folder = path.parent
        if path.name.startswith(f"{folder.name}_") and str(folder / f"{folder.name}.mtx") in present:
            return False
        return not (path.suffix == ".txt" and str(path.with_suffix(".gml")) in present)

    return [name for name in files if could_be(PurePosixPath(name))]


def named(names: Sequence[str], wanted: str) -> list[str]:
    """Those that --member means: by the whole name, or else by its end, in any case."""
    exact = [name for name in names if name == wanted.removeprefix("./")]
    return exact or [name for name in names if f"/{name}".casefold().endswith(f"/{wanted}".casefold())]


def choose(holder: str, noun: str, names: Sequence[str], likely: Sequence[str], wanted: str | None) -> str:
    """The one of `names` that is `wanted`, or else the only one that is `likely`."""
    found = likely if wanted is None else named(names, wanted)
    if len(found) == 1:
        return found[0]
    if not names:
        raise InputError(f"{holder} holds no {noun} with anything in it")
    offered = found or likely or names
    listed = ", ".join(map(repr, offered[:_LISTED])) + ", ..." * (len(offered) > _LISTED)
    if found:
        problem = f"holds several {noun}s that could be meant:"
    else:
        problem = f"has no {noun} {'that seems a graph' if wanted is None else repr(wanted)}; it holds"
    example = next((name for name in offered if re.search("(?i)edge|link", name)), offered[0])
    advice = f". Choose one, as with --member {shlex.quote(example)}"
    raise SeveralMembers(f"{holder} {problem} {listed}", advice)
