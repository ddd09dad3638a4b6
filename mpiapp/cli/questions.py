"""The commands that cut an undirected graph without terminals."""

from typing import Any

import click

from mpiapp.cli.session import run
from mpiapp.cli.solvers import solver

_unit = click.option("--unit", is_flag=True, help="Every capacity is 1.")


@solver
@_unit
@click.option("--largest-component", is_flag=True, help="Cut only that, since the graph itself falls apart.")
def globalcut(**options: Any) -> None:
    """The weakest point: the least cut between any two sides.

    Each record is an undirected edge.

    \b
    Example:
      mpiapp globalcut links.csv --largest-component -o weakest.h5
    """
    run("globalcut", **options)


@solver
@_unit
def cuttree(**options: Any) -> None:
    """A tree that holds the minimum cut of every two vertices.

    Each record is an undirected edge.

    \b
    Example:
      mpirun -n 4 mpiapp cuttree links.csv -o tree.h5
      mpiapp show tree.h5 --between Lisbon Helsinki
    """
    run("cuttree", **options)
