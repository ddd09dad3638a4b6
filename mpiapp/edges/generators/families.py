"""The families and their parameters. The command builds its options from this table."""

import os
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from mpiapp.errors import InputError


@dataclass(frozen=True)
class Parameter:
    default: Any
    kind: type
    help: str
    #: The range of a number, ends included.
    least: float = 1
    most: float = 1 << 40

    def checked(self, name: str, value: Any) -> Any:
        option = "--" + name.replace("_", "-")
        kinds: dict[type, Any] = {int: Integral, float: Real, bool: bool, str: str | os.PathLike}
        if not isinstance(value, kinds[self.kind]) or (isinstance(value, bool) and self.kind is not bool):
            raise InputError(f"{option} must be of type {self.kind.__name__}, not {value!r}")
        if self.kind in (int, float) and not self.least <= value <= self.most:
            raise InputError(f"{option} must be from {self.least:,} to {self.most:,}, not {value}")
        return self.kind(value)


@dataclass(frozen=True)
class Family:
    help: str
    #: `module.function` in this package, which takes the seed and the parameters and returns a Recipe.
    maker: str
    #: By keyword name; the option has hyphens for underscores.
    parameters: dict[str, Parameter]


def _capacity(default: int, help: str = "Largest random capacity.") -> Parameter:
    return Parameter(default, int, help, most=10**9)


def _rmat(scale: int) -> dict[str, Parameter]:
    return {
        "scale": Parameter(scale, int, "There are 2^SCALE ids.", most=40),
        "edge_factor": Parameter(16, int, "Records for each id.", most=1 << 16),
    }


FAMILIES = {
    "rmat": Family("Power-law graph: R-MAT with Graph500's probabilities.", "rmat.rmat", _rmat(16)),
    "grid": Family(
        "Road-like graph: a square grid with links missing and a few diagonals.",
        "plain.grid",
        {
            "side": Parameter(1000, int, "Vertices along a side.", least=2, most=1 << 20),
            "missing": Parameter(0.2, float, "Share of the links left out.", least=0, most=0.9),
            "diagonals": Parameter(0.05, float, "Share of the cells with a diagonal.", least=0, most=1),
        },
    ),
    "path": Family(
        "One long path.",
        "plain.path",
        {
            "vertices": Parameter(1_000_000, int, "Vertices on the path.", least=2),
            "shuffle": Parameter(False, bool, "Shuffle the ids and the records."),
        },
    ),
    "buyers": Family(
        "Heavy-tailed orders from buyers to shops, in one id space.",
        "plain.buyers",
        {
            "buyers": Parameter(1_000_000, int, "Ids for buyers."),
            "shops": Parameter(50_000, int, "Ids for shops, after those of the buyers."),
            "orders": Parameter(8, int, "Mean number of records for each buyer.", most=1 << 16),
        },
    ),
    "rmf": Family(
        "Flow network: square frames joined by random permutations (GENRMF).",
        "networks.rmf",
        {
            "side": Parameter(32, int, "Vertices along a side of a frame.", most=2048),
            "frames": Parameter(256, int, "Number of frames.", least=2, most=1 << 30),
            "capacity": _capacity(10_000),
        },
    ),
    "level": Family(
        "Flow network: levels joined by three random arcs a vertex (Washington).",
        "networks.level",
        {
            "rows": Parameter(2048, int, "Vertices in a level.", least=3, most=1 << 30),
            "levels": Parameter(128, int, "Number of levels.", least=2, most=1 << 30),
            "capacity": _capacity(10_000),
        },
    ),
    "image": Family(
        "Flow network: segmentation of a noisy image or volume, or of a picture.",
        "images.image",
        {
            "side": Parameter(None, int, "Pixels along a side: 1000 in 2-D, 100 in 3-D.", 2, 1 << 20),
            "dimensions": Parameter(2, int, "2 or 3.", least=2, most=3),
            "noise": Parameter(0.35, float, "Standard deviation of the noise; the contrast is 0.4.", 0, 100),
            "smoothness": Parameter(1.0, float, "Weight of the links against the data terms.", 0, 10_000),
            "picture": Parameter(None, str, "A .npy file of grey levels, 2-D or 3-D, to segment instead."),
        },
    ),
    "rmat-flow": Family(
        "Flow network: R-MAT with a tenth of the ids on each terminal.",
        "rmat.rmat_flow",
        {
            **_rmat(16),
            "scale": Parameter(16, int, "There are 2^SCALE ids beside the terminals.", least=4, most=40),
            "capacity": _capacity(100),
            "terminal_capacity": _capacity(10_000, "Capacity of each arc at a terminal."),
        },
    ),
    "matching": Family(
        "Flow network: a random bipartite graph with unit capacities.",
        "networks.matching",
        {
            "side": Parameter(500_000, int, "Vertices on each side."),
            "degree": Parameter(4, int, "Arcs out of each left vertex.", most=64),
        },
    ),
    "marketplace": Family(
        "Typed users, shops and products, with planted fake-order shops and collusion rings.",
        "marketplace.marketplace",
        {
            "users": Parameter(20_000, int, "Honest users; shops and products grow with them.", 200, 10**10),
            "fake_shops": Parameter(4, int, "Shops with orders from one-off accounts.", least=0, most=1000),
            "rings": Parameter(2, int, "Groups of users who pass money around.", least=0, most=1000),
            "ring_size": Parameter(
                32, int, "Users in the first ring; others have fewer.", least=4, most=1000
            ),
        },
    ),
}

_SEED = Parameter(1, int, "", least=0, most=(1 << 64) - 1)


def settings(family: str, seed: int, given: dict[str, Any]) -> dict[str, Any]:
    """The seed and every parameter of the family, checked. None stands for the default."""
    if family not in FAMILIES:
        raise InputError(f"there is no family {family!r}; choose from {', '.join(FAMILIES)}")
    parameters = FAMILIES[family].parameters
    values = {name: parameter.default for name, parameter in parameters.items()}
    for name, value in given.items():
        if name not in parameters:
            raise InputError(f"{family} has no parameter {name!r}; it takes {', '.join(parameters)}")
        if value is not None:
            values[name] = parameters[name].checked(name, value)
    return {"seed": _SEED.checked("seed", seed), **values}
