"""The commands that read a result. Under a launcher, only the first process acts."""

import gc
import json
import signal
from collections.abc import Callable
from types import FrameType
from typing import Any

import click

import mpiapp
from mpiapp.bsp.launch import is_first
from mpiapp.cli import signals
from mpiapp.cli.options import display_options, output
from mpiapp.errors import Stopped
from mpiapp.views.text import counted, for_json, spell


def _view(function: Callable[..., None]) -> click.Command:
    """A command that reads a result. Its own options come before the shared ones."""
    return display_options(click.command()(click.argument("result", metavar="R.h5")(function)))


def _stop(number: int = 0, frame: FrameType | None = None) -> None:
    raise Stopped("stopped by a signal; run it again")


def _run(
    command: str, describe: Callable[[dict], str], *, as_json: bool, quiet: bool, **options: Any
) -> None:
    if not is_first():
        return
    gc.enable()
    for number in (signal.SIGUSR1, signal.SIGTERM):
        # There is no work to save, only a partial file to remove.
        signal.signal(number, _stop)
    if signals.stop_reason():
        _stop()
    facts = getattr(mpiapp, command).__wrapped__(**options)
    print(json.dumps(for_json(facts)) if as_json else describe(facts))


def _written(facts: dict[str, Any]) -> str:
    if "table" in facts:
        contents = f"{counted(facts['rows'], 'row')} of /{facts['table']}"
    elif "records" in facts:
        contents = f"{counted(facts['records'], 'record')}, with the column {spell(facts['column'])} added"
    elif "edges" in facts:
        contents = f"{counted(facts['vertices'], 'vertex', 'vertices')} and {counted(facts['edges'], 'edge')}"
    else:
        contents = f"one HTML page of {facts['bytes'] / 1000:,.0f} kB"
    return f"wrote {spell(facts['output'])}: {contents}"


@_view
@click.option("--top", type=int, metavar="N", help="How many vertices, cut arcs or pairs. [default: 10]")
@click.option("--type", metavar="TYPE", help="List only vertices of this type.")
@click.option("--vertex", metavar="ID", help="Show this one vertex instead.")
@click.option("--between", nargs=2, metavar="A B", help="Of a cut tree: the minimum cut of two vertices.")
def show(**options: Any) -> None:
    """A result's summary and leading rows, or one vertex.

    \b
    Example:
      mpiapp show cores.h5 --top 20 --type shop
      mpiapp show cut.h5 --vertex Lisbon
    """
    from mpiapp.views.show import as_text

    _run("show", as_text, **options)


@_view
@output("FILE", "A table (.csv, .tsv, .parquet), a subgraph (.graphml) or DIMACS flows (.sol).")
@click.option("--table", metavar="NAME", help="Any that `show` lists. [default: vertices, pairs or tree]")
@click.option("--type", metavar="TYPE", help="Only the rows of vertices of this type.")
@click.option(
    "--output-format", metavar="FORMAT", help="csv, tsv, parquet, graphml or dimacs, for other names."
)
@click.option("--records", is_flag=True, help="The input's own rows behind the findings, with all columns.")
@click.option("--raw", is_flag=True, help="In CSV and TSV, put no ' before text that looks like a formula.")
@click.option("--core", metavar="K|max", help="The core for GraphML or --records. [default: max]")
@click.option(
    "--graph",
    multiple=True,
    metavar="FILE",
    help="The input, for --records or a core's edges. Repeatable. [default: the run's files]",
)
def export(**options: Any) -> None:
    """A result's table, records or subgraph, for other programs.

    \b
    Example:
      mpiapp export leads.h5 --table ranked -o leads.csv
      mpiapp export rings.h5 --records -o orders.csv
      mpiapp export cores.h5 --core 10 -o core.graphml
    """
    _run("export", _written, **options)


@_view
@output("FILE.html", "The page.")
@click.option("--title", metavar="TEXT", help="The page's heading.")
@click.option(
    "--top", type=int, metavar="N", help="The rings or flagged vertices that get a section. [default: 25]"
)
@click.option("--graph", multiple=True, metavar="FILE", help="For their records. [default: the run's files]")
@click.option("--vertices", metavar="FILE", help="A table of ids and names. [default: the run's own]")
@click.option("--name-column", metavar="COLUMN", help="Of that table. [default: name, label or title]")
@click.option("--trace", metavar="FILE.json", help="From `mincut --trace`. [default: the run's own]")
def report(**options: Any) -> None:
    """A result as one self-contained HTML page.

    \b
    Example:
      mpiapp report leads.h5 --title "Orders of March" -o leads.html
    """
    _run("report", _written, **options)
