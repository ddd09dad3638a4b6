"""The keywords that functions share, as completion and `help()` show them, and calls that do not fit them.

A function takes a group by `**options: Unpack[Group]`, which type checkers and editors read. `spelled_out`
tells Python the same. The defaults are those of `RunOptions` and `ReadOptions`.
"""

import difflib
import inspect
import numbers
import os
from collections.abc import Callable, Mapping, Sequence
from inspect import Parameter, Signature
from types import UnionType
from typing import Annotated, Any, TypedDict, Union, get_args, get_origin

from mpiapp.api.options import PathLike, RunOptions
from mpiapp.control import Progress
from mpiapp.edges.options import ReadOptions
from mpiapp.errors import UsageError

Column = int | str | None


class RunKeywords(TypedDict, total=False):
    comm: Annotated[Any, "an mpi4py communicator; by default, all ranks"]
    partition: Annotated[str, "who owns a vertex: auto, even, random or block"]
    memory_limit: Annotated[int | str | None, 'for each rank, in bytes or as "4G"']
    checkpoint: Annotated[PathLike | None, "where work is saved; by default, beside the output"]
    checkpoint_every: Annotated[float, "seconds between checkpoints"]
    time_limit: Annotated[float | None, "seconds, after which the work is saved and Stopped is raised"]
    progress: Annotated[Progress | None, "is told how far the run is"]
    stop_reason: Annotated[Callable[[], str | None] | None, "gives text once the run should save and stop"]


class LaunchKeywords(RunKeywords, total=False):
    ranks: Annotated[int | None, "run on so many local ranks, which are started for this call"]


class ReadKeywords(TypedDict, total=False):
    format: Annotated[str | None, "of files; by default, their content decides"]
    member: Annotated[str | None, "which file of an archive, or sheet of a workbook"]
    encoding: Annotated[str, "of text files"]
    header: Annotated[bool | None, "whether the first row names the columns"]
    delimiter: Annotated[str | None, "between fields"]
    from_column: Annotated[Column, "the name, or position from 1, of the tails"]
    to_column: Annotated[Column | Sequence[str], "that of the heads, or several for a link to each"]
    weight_column: Annotated[Column, "that of the weights or capacities, or an edge attribute"]
    type_column: Annotated[Column, "that of the link types"]
    link_type: Annotated[str | Sequence[str], "keep only the links of these types"]
    where: Annotated[str | None, "keep only the rows that meet this SQL condition"]
    skip_incomplete: Annotated[bool, "skip rows that lack an end or a needed weight"]
    bipartite: Annotated[bool | None, "whether the ends are in two id spaces"]
    ids: Annotated[str, "auto, integer or text"]
    vertices: Annotated[Any, "a path or a data frame with id, and optionally type and capacity"]
    vertex_id_column: Annotated[Column, "the column of the vertex table's ids"]
    vertex_type_column: Annotated[Column, "that of its types"]
    load: Annotated[str, "who reads files: auto, master or parallel"]
    parts: Annotated[bool, "the ranks' objects are parts of the graph, even if they are the same"]


class LoadKeywords(ReadKeywords, RunKeywords, total=False):
    """For what keeps its graph on the ranks that call it."""


class Keywords(ReadKeywords, LaunchKeywords, total=False):
    """For a function that takes a graph."""


#: What other libraries call a keyword, and what to try here.
_ELSEWHERE = {
    "G": "graph",
    "s": "source",
    "t": "sink",
    "target": "sink",
    "k": "core",
    "capacity": "weight_column",
    "sep": "delimiter",
    "directed": "undirected",
    **dict.fromkeys(("n_jobs", "workers", "processes", "threads", "np"), "ranks"),
}
#: What passes for these types. Any value is a flag.
_ABSTRACT = {int: numbers.Integral, float: numbers.Real, bool: object, Any: object}
_NOUNS = {int: "an integer", float: "a number", str: "text", os.PathLike: "a path", Mapping: "a dict"}
_NOUNS |= {Sequence: "a list", Callable: "a function"}  # type: ignore[dict-item]


def spelled_out(function: Callable[..., Any]) -> tuple[Signature, str]:
    """The signature with a parameter for each shared keyword, and a line of help for each.

    `**options: Any` stays, as for a generator's parameters, and takes the `LaunchKeywords` too.
    """
    signature = inspect.signature(function)
    parameters, lines = dict(signature.parameters), []
    if not (rest := [p for p in parameters.values() if p.kind is p.VAR_KEYWORD]):
        return signature, ""
    del parameters[rest[0].name]
    group = get_args(rest[0].annotation)
    defaults = vars(RunOptions()) | vars(ReadOptions()) | {"progress": None, "stop_reason": None}
    for name, annotation in (group[0] if group else LaunchKeywords).__annotations__.items():
        kind, meaning = get_args(annotation)
        parameters[name] = Parameter(
            name, Parameter.KEYWORD_ONLY, default=defaults.get(name), annotation=kind
        )
        lines.append(f"{name}: {meaning}")
    return signature.replace(parameters=[*parameters.values(), *([] if group else rest)]), "\n".join(lines)


def check_call(name: str, signature: Signature, arguments: tuple, keywords: dict[str, Any]) -> None:
    """Raise UsageError if the call does not fit the signature, by its names or by its types."""
    parameters = signature.parameters
    is_open = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    for keyword in () if is_open else [keyword for keyword in keywords if keyword not in parameters]:
        like = [_ELSEWHERE[keyword]] if _ELSEWHERE.get(keyword) in parameters else []
        like = like or [n for n in parameters if n.startswith(keyword)][:3]
        like = like or difflib.get_close_matches(keyword, parameters, 1, 0.7)
        hint = f"did you mean {' or '.join(like)}?" if like else f"help(mpiapp.{name}) lists those it has"
        raise UsageError(f"{name}() has no keyword {keyword!r}; {hint}") from None
    try:
        bound = signature.bind(*arguments, **keywords)
    except TypeError as error:
        leading = [n for n, p in parameters.items() if p.kind is p.POSITIONAL_OR_KEYWORD and n != "self"]
        raise UsageError(f"{name}(): {error}; call it as {name}({', '.join(leading)}, keyword=...)") from None
    for keyword, value in bound.arguments.items():
        parameter = parameters[keyword]
        kinds = [get_origin(kind) or kind for kind in _alternatives(parameter.annotation)]
        if parameter.annotation is parameter.empty or (
            value is None and parameter.default is not parameter.empty
        ):
            continue
        values = value if parameter.kind is parameter.VAR_POSITIONAL else [value]
        for item in () if parameter.kind is parameter.VAR_KEYWORD else values:
            if not isinstance(item, tuple(_ABSTRACT.get(kind, kind) for kind in kinds)):
                nouns = [_NOUNS.get(k, f"a {k.__name__}") for k in kinds if k is not type(None)]
                wanted = " or ".join(n for n in nouns if n != "text" or "a path" not in nouns)
                raise UsageError(f"{name}(): {keyword} takes {wanted}, not {_described(item)}") from None


def _alternatives(annotation: Any) -> tuple[Any, ...]:
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


def _described(value: Any) -> str:
    return repr(value) if isinstance(value, str | numbers.Number | None) else f"a {type(value).__name__}"
