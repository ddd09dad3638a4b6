"""What a Python caller hears if it passes no `progress`."""

import functools
import logging

from mpiapp.control import Progress


class Logged(Progress):
    """Shows no phases. A note is a warning of the logger `mpiapp`, which by default goes to stderr."""

    def note(self, text: str) -> None:
        logging.getLogger("mpiapp").warning("mpiapp: %s", text)


@functools.cache
def logged_here() -> Progress:
    """For the process that runs the kernels. It also says, once, why a first call waits."""
    from mpiapp.jit.cache import explain_compiling

    explain_compiling((progress := Logged()).note)
    return progress
