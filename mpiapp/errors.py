"""The expected ways for a run to end badly. Each is raised on every rank."""


class MpiappError(Exception):
    """An outcome with one message and its own exit status."""

    status = 70


class VerificationError(MpiappError):
    """A stored result is not the right answer for the graph."""

    status = 1


class InputError(MpiappError):
    """Bad input or usage."""

    status = 2


class UsageError(InputError, TypeError):
    """A Python call that does not fit its function."""


class Stopped(MpiappError):
    """The run stopped early, at its time limit or on a signal. Running it again goes on."""

    status = 75
