"""The `mpiapp` command."""

import sys
from typing import NoReturn

from mpiapp import process
from mpiapp.cli import signals


def main() -> NoReturn:
    # This comes before the slow imports, since until now SIGUSR1 would kill this rank.
    signals.listen()
    process.dedicate()

    from mpiapp.bsp.launch import let_the_first_speak
    from mpiapp.cli.outcome import conclude

    if status := conclude(sys.argv[1:]):
        let_the_first_speak()
    process.exit_at_once(status)
