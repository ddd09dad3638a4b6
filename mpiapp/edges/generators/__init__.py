"""Seeded synthetic graphs. Each block of a graph has its own seed, so any rank count makes the same graph."""

from importlib import import_module
from typing import Any

from mpiapp.bsp import World
from mpiapp.edges.chunks import EdgeStream
from mpiapp.edges.generators.blocks import Arrays, Recipe
from mpiapp.edges.generators.families import FAMILIES, Family, Parameter, settings

__all__ = ["FAMILIES", "Arrays", "Family", "Parameter", "generate", "ground_truth", "whole_graph"]


def _recipe(family: str, seed: int, parameters: dict[str, Any]) -> Recipe:
    values = settings(family, seed, parameters)
    module, function = FAMILIES[family].maker.split(".")
    return getattr(import_module(f"{__name__}.{module}"), function)(**values)


def generate(world: World, family: str, *, seed: int = 1, **parameters: Any) -> EdgeStream:
    """A graph of one of the `FAMILIES`. Collective. Its blocks are dealt to the ranks in turn."""
    with world.agree():
        recipe = _recipe(family, seed, parameters)
    return EdgeStream(
        recipe.chunks(world.rank, world.size, world.budget),
        name=f"the {family} graph",
        text_ids=recipe.text_ids,
        sources=() if recipe.source is None else (recipe.source,),
        sinks=() if recipe.sink is None else (recipe.sink,),
        files=recipe.files,
    )


def whole_graph(family: str, *, seed: int = 1, **parameters: Any) -> Arrays:
    """The records of `generate`, in the order of a written file, as arrays in this process. Needs no MPI."""
    return _recipe(family, seed, parameters).arrays()


def ground_truth(family: str, *, seed: int = 1, **parameters: Any) -> dict[str, list] | None:
    """The `id` and `role` of each planted vertex; None for a family that plants nothing."""
    truth = _recipe(family, seed, parameters).truth
    return truth() if truth else None
