"""From how a command ended to one message and an exit status, on every rank."""

import io
import os
import sys
import traceback
from contextlib import suppress

import click

from mpiapp.bsp import launch
from mpiapp.cli.program import program
from mpiapp.disk.files import Sink
from mpiapp.errors import InputError, MpiappError, VerificationError


def _guard(name: str) -> Sink:
    """A closed pipe or a full disk behind standard output or error must not end a run halfway."""
    given = getattr(sys, name)
    raw = Sink(given.fileno(), "w", closefd=False) if given else Sink(os.devnull, "w")
    encoding = given.encoding if given else None
    setattr(sys, name, io.TextIOWrapper(io.BufferedWriter(raw), encoding, "backslashreplace", None, True))
    return raw


def conclude(arguments: list[str]) -> int:
    status, output = 0, _guard("stdout")
    _guard("stderr")
    try:
        with suppress(click.exceptions.Exit), program.make_context("mpiapp", arguments) as context:
            program.invoke(context)
        sys.stdout.flush()
        # A broken pipe is no failure: its reader has seen enough.
        if output.failure and not isinstance(output.failure, BrokenPipeError):
            raise InputError(f"cannot write to standard output: {output.failure.strerror}")
    except click.ClickException as error:
        status = InputError.status
        if launch.is_first():
            error.show()
    except MpiappError as error:
        status = error.status
        if launch.is_first():
            failed = isinstance(error, InputError | VerificationError)
            print(f"mpiapp: {'error: ' if failed else ''}{error}", file=sys.stderr)
    except MemoryError:
        print("mpiapp: error: out of memory; use more ranks, on more nodes", file=sys.stderr)
        return launch.abort(InputError.status)
    except Exception:
        traceback.print_exc()
        print("mpiapp: internal error; please report it with the lines above", file=sys.stderr)
        return launch.abort(MpiappError.status)
    sys.stderr.flush()
    launch.leave()
    return status
