"""The options that every command shares."""

import math
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from mpiapp.bsp import World
from mpiapp.bsp.machine import default_memory_limit
from mpiapp.control import Progress
from mpiapp.edges.options import ReadOptions
from mpiapp.errors import InputError, UsageError

PARTITIONS = ("auto", "even", "random", "block")
CHECKPOINT_EVERY = 600.0

PathLike = str | os.PathLike[str]


@dataclass
class RunOptions:
    #: An mpi4py communicator; by default, all ranks.
    comm: Any = None
    partition: str = "auto"
    #: For each rank: bytes, or text such as "4G". By default, its share of the node, cgroup or Slurm job.
    memory_limit: int | str | None = None
    #: Where to save the work if the run must stop. By default beside the output, if there is one.
    checkpoint: PathLike | None = None
    checkpoint_every: float = CHECKPOINT_EVERY
    time_limit: float | None = None
    progress: Progress = field(default_factory=Progress)
    #: Polled on each rank. Once it gives a reason, the run saves its work and raises Stopped.
    stop_reason: Callable[[], str | None] = lambda: None

    def __post_init__(self) -> None:
        require_choice("partition", self.partition, PARTITIONS)
        for name in ("checkpoint_every", "time_limit"):
            if not (getattr(self, name) or 0) >= 0:
                raise InputError(f"--{name.replace('_', '-')} must be a number of seconds, 0 or more")


_RUNNING = {option.name for option in fields(RunOptions)}
_READING = {option.name for option in fields(ReadOptions)} - _RUNNING - {"weights", "records"}


def plain(value: Any) -> Any:
    """With Python's numbers in place of NumPy's, as results and checkpoints store them."""
    if isinstance(value, list | tuple):
        return type(value)(map(plain, value))
    return value.item() if isinstance(value, np.generic) else value


def split_options(options: Mapping[str, Any], defaults: dict[str, Any]) -> tuple[RunOptions, dict[str, Any]]:
    """The run options, and the input options that were given. None stands for an option's default."""
    if unknown := options.keys() - _RUNNING - _READING:
        raise UsageError(f"unexpected keyword argument {min(unknown)!r}")
    given = {n: plain(v) for n, v in (*defaults.items(), *options.items()) if v is not None}
    if "vertices" in given and isinstance(given["vertices"], os.PathLike):
        given["vertices"] = os.fspath(given["vertices"])
    input_options = {name: given.pop(name) for name in list(given) if name in _READING}
    return RunOptions(**given), input_options


def require_choice(option: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"--{option} must be one of {', '.join(choices)}, not {value!r}")


def require_integer(option: str, value: Any, least: int, most: float = 2**31 - 1) -> int:
    """The value as an int. A float such as 3.0 will do."""
    if not (least <= value < math.inf and value == int(value)):
        raise InputError(f"--{option} takes an integer from {least}, not {value}")
    if value > most:
        raise InputError(f"--{option} takes an integer up to {most:,}, not {value}")
    return int(value)


def parse_size(size: int | float | str) -> int:
    """Bytes, from a number or from text such as 512M, 1.5GB or 2GiB. Units are powers of 1024."""
    match = re.fullmatch(r"(\d+\.?\d*(?:e\+?\d+)?)\s*(?:([kmgt])i?)?(?:b|bytes)?", str(size).strip().lower())
    value = float(match[1]) * 1024 ** " kmgt".index(match[2] or " ") if match else 0
    if not 1 <= value < math.inf:
        raise InputError(f"--memory-limit must be a size such as 512M or 4G, not {size!r}")
    return min(int(value), 1 << 62)


def agreed_memory_limit(world: World, given: int | str | None) -> int:
    """The least of the ranks' limits: ranks that planned with different ones would part ways. Collective."""
    if world.size == 1:
        return default_memory_limit(world) if given is None else parse_size(given)
    with world.agree():
        limit = None if given is None else parse_size(given)
    limits = world.allgather(limit)
    if None in limits:
        default = default_memory_limit(world)
        limits = world.allgather(limit or default)
    return min(filter(None, limits))


def core_level(part: str, level: Any) -> Any:
    """A core number as an int or a float, or "max"."""
    try:
        if level == "max":
            return level
        if 0 <= (number := int(level) if str(level).isdecimal() else float(level)) < 2**63:
            return number
    except ValueError:
        pass
    raise InputError(f"--{part} takes a number from 0, or max, not {level!r}")


def paths_of(source: Any) -> list[str]:
    """The files that a source names; none if it is an object."""
    items = source if isinstance(source, list | tuple) else [source]
    return [os.fspath(item) for item in items] if all(isinstance(i, str | os.PathLike) for i in items) else []
