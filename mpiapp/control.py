"""What an algorithm is handed in place of a screen, a clock and a disk."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass
class State:
    """Enough to resume a stage, at any rank count and on any partition.

    `values` are JSON values, the same on every rank. Each table is this rank's rows, as columns of equal
    length with the same types on every rank. On resuming, a rank gets an even slice of all the rows saved.
    So a row's place, and every vertex number in it, must follow from positions and never from ranks.
    """

    values: dict[str, Any] = field(default_factory=dict)
    tables: dict[str, dict[str, np.ndarray]] = field(default_factory=dict)


class Progress:
    """Where a run says how far it is. This one shows nothing."""

    def note(self, text: str) -> None:
        """Something that the user should know. Not collective."""

    def phase(self, name: str, total: int | None = None, unit: str = "") -> None:
        """A new phase begins, which will take `total` units if that is known. Not collective."""

    def advance(self, done: int) -> None:
        """`done` units of the phase are finished. Cheap enough for every superstep. Not collective."""


class Control(Progress):
    """Progress and checkpoints. This one shows nothing and saves nothing."""

    #: False if a pause could save nothing, so that a short job need offer none.
    may_save = True

    def worked(self) -> None:
        """The run has just done work that a pause would save, and that no earlier run did. Not collective.

        Until then the time limit waits, so loading, resuming and building a network do not count.
        """

    def wants_pause(self) -> bool:
        """Whether this rank wants a checkpoint now. Ranks differ: put it in the superstep's vote."""
        return False

    def pause(self, stage: str, state: Callable[[], State] | None) -> None:
        """Called by all ranks once any has voted for it. Saves the state, then raises Stopped if time is up.

        `state` is collective. It is None where a stage has nothing to save.
        """

    def resume(self, stage: str) -> State | None:
        """The state that an earlier run saved or kept for this stage, if any. Collective."""
        return None

    def keep(self, stage: str, state: Callable[[], State]) -> None:
        """Put this stage's state in every later checkpoint too: for stages that others build on."""

    def complete(self, stage: str, state: Callable[[], State]) -> None:
        """Keep a finished stage's outcome, and pause if any rank wants to. Collective."""

    def forget(self, stage: str) -> None:
        """Keep this stage no longer, since another that is kept has taken its place."""
