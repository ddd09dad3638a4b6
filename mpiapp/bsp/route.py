"""Sending the rows of a table to the ranks that they belong on, and answers back."""

import numpy as np

from mpiapp.bsp.world import World


class Route:
    """Row i goes to rank `destinations[i]`. Rows arrive in order of sender, then in the sender's order."""

    def __init__(self, world: World, destinations: np.ndarray) -> None:
        self.world = world
        #: The rows in the order of sending; None if they already are.
        self.order: np.ndarray | None = None
        if world.size == 1:
            self.sent = np.array([len(destinations)])
        elif (destinations[1:] < destinations[:-1]).any():
            # NumPy sorts narrow keys by radix, in linear time.
            narrow = destinations.astype(np.min_scalar_type(world.size))
            self.order = np.argsort(narrow, kind="stable")
            self.sent = np.bincount(narrow, minlength=world.size)
        else:
            ends = np.searchsorted(destinations, np.arange(world.size, dtype=destinations.dtype), "right")
            self.sent = np.diff(ends, prepend=0)
        self.manifest = world.announce(self.sent)
        self.received = np.array(self.manifest.received)

    def send(self, column: np.ndarray) -> np.ndarray:
        """One value (or array row) for each row; returns those that were sent here."""
        ordered = np.ascontiguousarray(column) if self.order is None else column.take(self.order, axis=0)
        return self.world.deliver(ordered, self.manifest)

    def reply(self, answers: np.ndarray) -> np.ndarray:
        """One answer for each row received; returns the answers to this rank's rows, in their order."""
        returned = self.world.deliver(np.ascontiguousarray(answers), self.manifest.reversed())
        if self.order is None:
            return returned
        restored = np.empty_like(returned)
        restored[self.order] = returned
        return restored
