"""Proving a stored result: the same graph, a proof of the answer, and every other value recomputed."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Unpack

from mpiapp.api.live import saved_for_now
from mpiapp.api.options import PathLike, paths_of
from mpiapp.api.proofs import PROOFS
from mpiapp.api.signatures import Keywords
from mpiapp.api.verification import Verification
from mpiapp.bsp import World, connect
from mpiapp.errors import InputError, VerificationError
from mpiapp.results.form import require_form
from mpiapp.results.origin import earlier_options, named_files, run_paths
from mpiapp.results.result import Result
from mpiapp.results.stored import StoredResult
from mpiapp.shards.graph import Graph

#: What no short proof can show, so that it is only found again.
_RECOMPUTED = {"globalcut": "that no cut is less", "rings": "who is in a ring, and that there is no other"}


def verify(result: PathLike | Result, graph: Any, **options: Unpack[Keywords]) -> dict[str, Any]:
    """Prove the result right for the graph and return a summary, or raise VerificationError.

    Terminals and options, input options included, come from the result unless they are given again. The
    summary's `unproved` names what only the run's own input could show, such as its count of repeats.
    """
    if isinstance(result, Result):
        ranks = result.world.comm or result.world  # One that was pickled has no communicator.
        with saved_for_now(result) as path:
            return verify(path, graph, **options | {"comm": options.get("comm") or ranks})
    world: World = graph.world if isinstance(graph, Graph) else connect(options.get("comm"))
    stored = world.on_root(lambda: StoredResult(result, despite_damage=True))
    with _naming(stored):
        world.on_root(lambda: require_form(stored))
        given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
        if not isinstance(graph, Graph):
            given = world.on_root(lambda: _as_before(stored, graph)) | given
            if not world.any(given["vertices"] is not None):
                given |= dict.fromkeys(("vertex_id_column", "vertex_type_column"))
        with Verification(graph, given, stored) as job:
            graph, proven = PROOFS[stored.kind](job)
            unproved = job.account_for_the_rest(graph, proven)
            if stored.damage:
                raise VerificationError(f"no wrong value was found, but {stored.damage}")
            verdict = {"verified": True, "kind": stored.kind, "unproved": unproved}
            if stored.kind in _RECOMPUTED:
                verdict["recomputed"] = _RECOMPUTED[stored.kind]
            return job.report(verdict, graph)


@contextmanager
def _naming(stored: StoredResult) -> Iterator[None]:
    """Name the result in a verdict. A damaged one is wrong, whatever else its damage leads to."""
    try:
        yield
    except VerificationError as error:
        raise VerificationError(f"{stored.path} is wrong: {error}") from None
    except InputError as error:
        if stored.damage:
            raise VerificationError(f"{stored.path} is wrong: {stored.damage}. Also: {error}") from None
        raise


def _as_before(stored: StoredResult, source: Any) -> dict[str, Any]:
    tables = named_files(stored, "vertex_table") or run_paths(stored, "vertex_table")
    options = earlier_options(stored, files := paths_of(source)) | {"vertices": next(iter(tables), None)}
    if files:
        return options
    from mpiapp.edges.objects import unused_options

    return options | dict.fromkeys(("format", *unused_options(source)))
