"""k-core decomposition and exact minimum cuts of large graphs, under MPI.

Names are imported on first use, so importing the package starts no MPI and loads no compiler.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mpiapp.errors import InputError, MpiappError, Stopped, VerificationError
from mpiapp.version import VERSION as __version__

if TYPE_CHECKING:
    from mpiapp.api.cores import densest, extract, kcore  # noqa: F401
    from mpiapp.api.doctor import doctor  # noqa: F401
    from mpiapp.api.findings import rings, screen  # noqa: F401
    from mpiapp.api.flows import match, mincut  # noqa: F401
    from mpiapp.api.graphs import convert, from_arrays, generate, read  # noqa: F401
    from mpiapp.api.groups import components, truss  # noqa: F401
    from mpiapp.api.network import FlowNetwork  # noqa: F401
    from mpiapp.api.questions import cuttree, globalcut  # noqa: F401
    from mpiapp.api.verify import verify  # noqa: F401
    from mpiapp.api.views import export, report, show  # noqa: F401
    from mpiapp.results.result import Result  # noqa: F401
    from mpiapp.results.stored import StoredResult, load_result  # noqa: F401
    from mpiapp.shards.graph import Graph  # noqa: F401

_HOMES = {
    "api.graphs": ("read", "from_arrays", "convert", "generate"),
    "api.cores": ("kcore", "densest", "extract"),
    "api.findings": ("screen", "rings"),
    "api.groups": ("components", "truss"),
    "api.flows": ("mincut", "match"),
    "api.network": ("FlowNetwork",),
    "api.questions": ("globalcut", "cuttree"),
    "api.verify": ("verify",),
    "api.doctor": ("doctor",),
    "api.views": ("show", "export", "report"),
    "results.result": ("Result",),
    "results.stored": ("load_result", "StoredResult"),
    "shards.graph": ("Graph",),
}
_LAZY = {name: module for module, names in _HOMES.items() for name in names}

__all__ = ["InputError", "MpiappError", "Stopped", "VerificationError", "__version__", *_LAZY]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'mpiapp' has no attribute {name!r}")
    from mpiapp.api.keywords import for_python

    found = getattr(import_module(f"mpiapp.{_LAZY[name]}"), name)
    return globals().setdefault(name, found if isinstance(found, type) else for_python(found))


def __dir__() -> list[str]:
    return __all__
