"""The commands that write a result, and the one that proves it."""

from collections.abc import Callable
from typing import Any

import click

from mpiapp.cli.options import core_options, graph_argument, input_options, output, run_options
from mpiapp.cli.session import run


def solver(function: Callable[..., None]) -> click.Command:
    """A command that reads a graph and writes a result. Its own options come before the shared ones."""
    command = click.command()(graph_argument(output("R.h5", "The result file.")(function)))
    return run_options(input_options(command))


@solver
@core_options
@click.option("--onion", is_flag=True, help="Also give each vertex's onion layer.")
@click.option("--order", is_flag=True, help="Also give a removal order.")
def kcore(**options: Any) -> None:
    """The core number of every vertex.

    \b
    Example:
      mpirun -n 4 mpiapp kcore calls.csv.gz -o cores.h5
    """
    run("kcore", **options)


@solver
@click.option("-s", "--source", multiple=True, metavar="ID", help="Repeatable. DIMACS files name their own.")
@click.option("-t", "--sink", multiple=True, metavar="ID", help="Repeatable.")
@click.option("--sources", metavar="FILE", help="More sources, an id a line.")
@click.option("--sinks", metavar="FILE", help="More sinks, an id a line.")
@click.option("--vertex-cut", is_flag=True, help="Remove vertices, not arcs. Each costs its capacity, or 1.")
@click.option("--paths", is_flag=True, help="Also give a maximum flow as paths, shortest first.")
@click.option("--critical", is_flag=True, help="Also list the arcs in some minimum cut, and in every one.")
@click.option("--pairs", metavar="FILE", help="A cut for each row of a table of sources and sinks.")
@click.option("--method", type=click.Choice(["auto", "nested", "sharded"]), default="auto")
@click.option(
    "--cut",
    type=click.Choice(["near-sink", "near-source"]),
    help="Which of several minimum cuts. [default: near-sink; with --pairs, the one with the smaller side]",
)
@click.option("--kernel", default="auto", metavar="NAME", help="The local solver, such as push-relabel.")
@click.option("--flows", is_flag=True, help="Also give a maximum flow on each arc.")
@click.option("--undirected", is_flag=True, help="Each record is an arc in both directions.")
@click.option("--unit", is_flag=True, help="Every capacity is 1.")
@click.option("--trace", metavar="FILE.json", help="Keep snapshots of labels and excess, for `report`.")
def mincut(source: tuple[str, ...], sink: tuple[str, ...], **options: Any) -> None:
    """The minimum s-t cut, and the maximum flow.

    \b
    Example:
      mpirun -n 4 mpiapp mincut links.csv -s Lisbon -t Helsinki --undirected -o cut.h5
    """
    run("mincut", source=list(source) or None, sink=list(sink) or None, **options)


@solver
@click.option(
    "--rule",
    type=click.Choice(["neighbours", "limit"]),
    help="Flag by how early the neighbours are peeled, or by the limit degree. [default: neighbours]",
)
@click.option(
    "--factor", type=float, help="Flag above this many limit degrees. Implies --rule limit. [default: 2]"
)
@click.option("--cleaned", metavar="GRAPH", help="Write the graph without what is flagged.")
@click.option("--unit", is_flag=True, help="Leave the weights and capacities out of the cleaned graph.")
def screen(**options: Any) -> None:
    """Vertices with too many throwaway neighbours.

    A flag is a lead, not a verdict.

    \b
    Example:
      mpiapp screen orders.csv --vertices accounts.csv -o leads.h5
    """
    run("screen", **options)


@solver
@click.option("--top", type=int, metavar="K", help="Keep only the best K rings.")
@click.option("--weighted", is_flag=True, help="Measure by the edges' weights. Repeats add.")
def rings(**options: Any) -> None:
    """Groups far denser than their degrees explain.

    They are disjoint, and come best first. A ring is a lead, not a verdict.

    \b
    Example:
      mpiapp rings orders.csv --bipartite -o rings.h5
    """
    run("rings", **options)


@solver
def densest(**options: Any) -> None:
    """The exact densest subgraph.

    \b
    Example:
      mpiapp densest contacts.csv -o ring.h5
    """
    run("densest", **options)


@solver
@click.option("--weighted", is_flag=True, help="The heaviest matching, rather than the largest.")
def match(**options: Any) -> None:
    """A maximum bipartite matching.

    The first column is the left side, and the second the right.

    \b
    Example:
      mpiapp match offers.csv --weighted -o pairs.h5
    """
    run("match", **options)


@click.command()
@click.argument("result", metavar="R.h5")
@graph_argument
@input_options
@run_options
def verify(**options: Any) -> None:
    """Prove a stored result right, or exit with 1.

    Terminals and options come from the result.

    \b
    Example:
      mpirun -n 4 mpiapp verify cores.h5 calls.csv.gz
    """
    run("verify", **options)
