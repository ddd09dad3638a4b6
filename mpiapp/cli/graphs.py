"""The commands that write a graph."""

from typing import Any

import click

from mpiapp.cli.options import (
    core_options,
    graph_argument,
    graph_output,
    input_options,
    limit_options,
    run_options,
)
from mpiapp.cli.session import run
from mpiapp.edges.generators import FAMILIES, Family

_unit = click.option("--unit", is_flag=True, help="Leave the weights and capacities of the records out.")


def _thresholds(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, int]:
    thresholds: dict[str, int] = {}
    for text in given:
        name, equals, degree = (part.strip() for part in text.rpartition("="))
        if not equals or not degree.isdecimal() or name in thresholds:
            raise click.BadParameter(f"{text!r}: give each type once, as in shop=20")
        thresholds[name] = int(degree)
    return thresholds


@click.command()
@graph_argument
@graph_output
@click.option("--core", metavar="K|max", help="The vertices of core K or more.")
@click.option("--shell", metavar="K", help="Those of core exactly K.")
@click.option("--crust", metavar="K", help="Those of core K or less.")
@click.option("--corona", metavar="K", help="Those of the K-core with exactly K neighbours in it.")
@click.option("--truss", metavar="K|max", help="The edges of truss number K or more.")
@click.option(
    "--min-degree",
    multiple=True,
    metavar="TYPE=K",
    callback=_thresholds,
    help="The largest part in which each vertex of this type has K neighbours. Repeatable.",
)
@_unit
@core_options
@input_options
@run_options
def extract(**options: Any) -> None:
    """A core, shell, crust, corona or truss, as a graph.

    \b
    Example:
      mpiapp extract orders.csv --vertices accounts.csv --min-degree user=3 --min-degree shop=20 -o core.csv
    """
    run("extract", **options)


@click.command()
@graph_argument
@graph_output
@click.option("--renumber", is_flag=True, help="Allow ids to be renumbered from 1, for .mtx and DIMACS.")
@_unit
@input_options
@limit_options
def convert(**options: Any) -> None:
    """A graph in another format.

    The native one, .h5, loads in parallel and without parsing.

    \b
    Example:
      mpirun -n 4 mpiapp convert parts/ -o graph.h5
    """
    run("convert", **options)


@click.group(subcommand_metavar="FAMILY [OPTIONS]")
def generate() -> None:
    """A seeded synthetic graph, the same at any rank count.

    \b
    Example:
      mpiapp generate rmat --scale 20 --seed 1 -o rmat.h5
    """


def _family_command(name: str, family: Family) -> click.Command:
    def command(**options: Any) -> None:
        run("generate", name, **options)

    command = limit_options(command)
    if name == "marketplace":
        command = click.option("--truth", metavar="FILE.csv", help="[default: NAME.truth.csv]")(command)
    for key, parameter in reversed(family.parameters.items()):
        shape: dict = {"is_flag": True} if parameter.kind is bool else {"type": parameter.kind}
        flag = f"--{key.replace('_', '-')}"
        shape |= {"default": parameter.default, "show_default": parameter.kind is not bool}
        command = click.option(flag, help=parameter.help, **shape)(command)
    command = graph_output(click.option("--seed", type=int, default=1, show_default=True)(command))
    example = f"\b\nExample:\n  mpiapp generate {name} -o graph.h5"
    return click.command(name, help=f"{family.help}\n\n{example}")(command)


for _name, _family in FAMILIES.items():
    generate.add_command(_family_command(_name, _family))
