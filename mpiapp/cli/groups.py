"""The commands that find components and trusses."""

from typing import Any

import click

from mpiapp.cli.session import run
from mpiapp.cli.solvers import solver


@solver
@click.option("--max-degree", type=int, metavar="D", help="A vertex of more neighbours joins nothing.")
def components(**options: Any) -> None:
    """The connected components, largest first.

    Direction is ignored.

    \b
    Example:
      mpiapp components logins.csv --max-degree 50 -o groups.h5
    """
    run("components", **options)


@solver
def truss(**options: Any) -> None:
    """The truss number of every edge.

    In the k-truss, every edge is in at least k - 2 triangles.

    \b
    Example:
      mpirun -n 4 mpiapp truss calls.csv.gz -o trusses.h5
    """
    run("truss", **options)
