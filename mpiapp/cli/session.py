"""Running one function of the API for a user: progress while it runs, and its summary afterwards."""

import json
from typing import Any

import mpiapp
from mpiapp import process
from mpiapp.api.ranks import on_local_ranks, starts_ranks
from mpiapp.bsp import connect, launch
from mpiapp.cli import signals
from mpiapp.cli.progress import open_display
from mpiapp.cli.summary import for_people, for_programs
from mpiapp.views.text import for_json, with_reading


def run(
    command: str, /, *arguments: Any, as_json: bool, quiet: bool, ranks: int | None, **options: Any
) -> None:
    options["stop_reason"] = signals.stop_reason
    if ranks is not None and starts_ranks(ranks):
        process.imports_are_done()
        with open_display(not quiet) as progress:
            facts = on_local_ranks(ranks, command, arguments, options | {"progress": progress}, _facts)
    else:
        from mpiapp.jit.cache import explain_compiling

        world = connect()
        signals.listen_as_rank(world.is_root, launch.abort)
        function = getattr(mpiapp, command).__wrapped__
        process.imports_are_done()
        with open_display(world.is_root and not quiet) as progress:
            explain_compiling(progress.note)
            outcome = function(*arguments, progress=progress, **options)
        facts = _facts(outcome)
    if launch.is_first():
        shown = for_json(with_reading(facts))
        print(json.dumps(shown) if as_json else for_people(command, facts, options.get("output")))


def _facts(outcome: Any) -> dict[str, Any]:
    return outcome if isinstance(outcome, dict) else for_programs(outcome)
