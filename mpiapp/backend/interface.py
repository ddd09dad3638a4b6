"""What NetworkX asks of a backend. It asks on every call once the backend has priority, so this is light.

The backend has no graphs of its own. Each function reads NetworkX's, and gives NetworkX's back.
"""

from importlib import import_module
from typing import Any

from mpiapp.backend import CORES, CUTS


def convert_from_nx(graph: Any, **wanted: Any) -> Any:
    """The graph itself. So nothing goes stale when an attribute is edited, and nothing need be cached."""
    # NetworkX would cache this value in the dict that is dropped here, and warn of it on the next call.
    (getattr(graph, "__networkx_cache__", None) or {}).get("backends", {}).pop("mpiapp", None)
    return graph


def convert_to_nx(result: Any, **wanted: Any) -> Any:
    return result


def can_run(name: str, args: tuple, kwargs: dict[str, Any]) -> bool | str:
    """True, or why not. A call that NetworkX would refuse is taken, and refused in the same way."""
    if name in CORES:
        return True
    from mpiapp.backend.limits import obstacle

    return obstacle(name, args, kwargs) or True


def __getattr__(name: str) -> Any:
    if name not in (*CORES, *CUTS):
        raise AttributeError(f"the mpiapp backend has no {name!r}")
    return getattr(import_module(f"mpiapp.backend.{'cores' if name in CORES else 'cuts'}"), name)
