"""Running one function of the API for a user: progress while it runs, and its summary afterwards."""

import gc
import json
from typing import Any

import mpiapp
from mpiapp.bsp import connect, launch
from mpiapp.cli import signals
from mpiapp.cli.progress import open_display
from mpiapp.cli.summary import for_people, for_programs
from mpiapp.views.text import for_json, with_reading


def run(command: str, /, *arguments: Any, as_json: bool, quiet: bool, **options: Any) -> None:
    world = connect()
    signals.listen_as_rank(world.is_root, launch.abort)
    function = getattr(mpiapp, command).__wrapped__
    gc.freeze()
    gc.enable()
    with open_display(world.is_root and not quiet) as progress:
        outcome = function(*arguments, progress=progress, stop_reason=signals.stop_reason, **options)
    facts = outcome if isinstance(outcome, dict) else for_programs(outcome)
    if world.is_root:
        shown = for_json(with_reading(facts))
        print(json.dumps(shown) if as_json else for_people(command, facts, options.get("output")))
