"""What every function of the package gains: keywords that show, `ranks=`, and errors in Python's terms.

Messages name the command's options. A Python caller is told the keywords instead.
"""

import functools
import inspect
import re
import shlex
import textwrap
from collections.abc import Callable
from typing import Any, TypeVar, cast

from mpiapp.api.signatures import check_call, spelled_out
from mpiapp.errors import MpiappError

F = TypeVar("F", bound=Callable[..., Any])

_FLAGS = (
    "bipartite|critical|flows|header|onion|order|paths|raw|renumber|skip-incomplete|undirected|unit|weighted"
)
_CHOICES = "master|parallel|text|integer|edgelist|nested|sharded"
# Quoted text is the user's own, or another program's options.
_OPTION = re.compile(
    r"(?<!\w)('[^'\n]*'|`[^`]*`)"
    r"|(?<=give one with )(?P<terminal>-[st]$)"
    r"|(?P<ends>--from-column .+ --to-column .+(?<!and --to-column)$)"
    rf"|(?<![\w/-])--(?:(?P<no>no-)?(?P<flag>{_FLAGS})"
    rf"|(?P<name>[a-z][a-z-]*)(?: (?P<choice>{_CHOICES}))?)(?![\w=-])"
)


def _keyword(found: re.Match[str]) -> str:
    if found["ends"]:
        tail, head = (value if value.isdecimal() else repr(value) for value in shlex.split(found[0])[1:4:2])
        return f"from_column={tail}, to_column={head}"
    if found["terminal"]:
        return {"-s": "source=", "-t": "sink="}[found[0]]
    if found["flag"]:
        return f"{found['flag'].replace('-', '_')}={not found['no']}"
    if found["name"]:
        return found["name"].replace("-", "_") + (f"={found['choice']!r}" if found["choice"] else "")
    return found[0]


def for_python(function: F) -> F:
    """The function as the package offers it. The command calls its `__wrapped__`."""
    name, (signature, shared) = function.__qualname__.removesuffix(".__init__"), spelled_out(function)
    parameters = signature.parameters
    is_open = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        try:
            if not (is_open or keywords.keys() <= parameters.keys()):
                check_call(name, signature, arguments, keywords)
            if "ranks" not in keywords:
                return function(*arguments, **keywords)
            return _with_ranks(function, signature, arguments, dict(keywords))
        except MpiappError as error:
            error.args = tuple(_OPTION.sub(_keyword, a) if isinstance(a, str) else a for a in error.args)
            raise
        except (TypeError, ValueError, AttributeError):
            # Types are looked at only now, so that whatever works is allowed, and costs nothing.
            check_call(name, signature, arguments, keywords)
            raise

    call.__module__, call.__signature__ = "mpiapp", signature  # type: ignore[attr-defined]
    if shared:
        own = inspect.getdoc(function) or ""
        call.__doc__ = f"{own}\n\nShared keywords:\n{textwrap.indent(shared, '    ')}"
    return cast(F, call)


def _with_ranks(
    function: Any, signature: inspect.Signature, arguments: tuple, keywords: dict[str, Any]
) -> Any:
    from mpiapp.api.ranks import on_local_ranks, starts_ranks

    if not starts_ranks(ranks := keywords.pop("ranks"), keywords.get("comm")):
        return function(*arguments, **keywords)
    signature.bind(*arguments, **keywords)  # A bad call starts no rank.
    named = signature.bind_partial(*arguments).arguments
    if more := named.pop("more", ()):
        named["source"] = [named["source"], *more]
    return on_local_ranks(ranks, function.__name__, (), named | keywords)
