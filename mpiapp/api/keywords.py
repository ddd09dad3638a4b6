"""Messages name the command's options. A Python caller is told the keywords instead."""

import functools
import re
import shlex
from collections.abc import Callable
from typing import Any

from mpiapp.errors import MpiappError

_FLAGS = (
    "bipartite|critical|flows|header|onion|order|paths|raw|renumber|skip-incomplete|undirected|unit|weighted"
)
_CHOICES = "master|parallel|text|integer|edgelist|nested|sharded"
# Quoted text is the user's own, or another program's options.
_OPTION = re.compile(
    r"(?<!\w)('[^'\n]*'|`[^`]*`)"
    r"|(?P<ends>--from-column .+ --to-column .+(?<!and --to-column)$)"
    rf"|(?<![\w/-])--(?:(?P<no>no-)?(?P<flag>{_FLAGS})"
    rf"|(?P<name>[a-z][a-z-]*)(?: (?P<choice>{_CHOICES}))?)(?![\w=-])"
)


def _keyword(found: re.Match[str]) -> str:
    if found["ends"]:
        tail, head = (value if value.isdecimal() else repr(value) for value in shlex.split(found[0])[1:4:2])
        return f"from_column={tail}, to_column={head}"
    if found["flag"]:
        return f"{found['flag'].replace('-', '_')}={not found['no']}"
    if found["name"]:
        return found["name"].replace("-", "_") + (f"={found['choice']!r}" if found["choice"] else "")
    return found[0]


def for_python(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function as the package offers it. The command calls its `__wrapped__`."""

    @functools.wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        try:
            return function(*arguments, **options)
        except MpiappError as error:
            error.args = tuple(_OPTION.sub(_keyword, a) if isinstance(a, str) else a for a in error.args)
            raise

    call.__module__ = "mpiapp"
    return call
