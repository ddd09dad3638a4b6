"""From how a command ended to one message and an exit status, on every rank."""

import sys
import traceback
from contextlib import suppress

import click

from mpiapp.bsp import launch
from mpiapp.cli.program import program
from mpiapp.errors import InputError, MpiappError, VerificationError


def conclude(arguments: list[str]) -> int:
    status = 0
    try:
        with suppress(click.exceptions.Exit), program.make_context("mpiapp", arguments) as context:
            program.invoke(context)
        sys.stdout.flush()
    except click.ClickException as error:
        status = InputError.status
        if launch.is_first():
            error.show()
    except MpiappError as error:
        status = error.status
        if launch.is_first():
            failed = isinstance(error, InputError | VerificationError)
            print(f"mpiapp: {'error: ' if failed else ''}{error}", file=sys.stderr)
    except BrokenPipeError:
        pass  # whoever read the summary has seen enough
    except KeyboardInterrupt:
        return launch.abort(130)
    except MemoryError:
        print("mpiapp: error: out of memory; use more ranks, on more nodes", file=sys.stderr, flush=True)
        return launch.abort(InputError.status)
    except Exception:
        traceback.print_exc()
        print("mpiapp: internal error; please report it with the lines above", file=sys.stderr, flush=True)
        return launch.abort(MpiappError.status)
    sys.stderr.flush()
    launch.leave()
    return status
