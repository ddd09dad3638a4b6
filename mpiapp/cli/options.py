"""Options that several commands share. One that is not given is None, which the API takes as its default."""

from collections.abc import Callable
from typing import Any

import click

from mpiapp.edges.options import FORMATS, ID_KINDS, LOADS

Decorator = Callable[[Any], Any]


def _together(*decorators: Decorator) -> Decorator:
    def apply(command: Any) -> Any:
        # Click lists a function's options from the last applied, and a finished command's from the first.
        for decorator in decorators if isinstance(command, click.Command) else reversed(decorators):
            command = decorator(command)
        return command

    return apply


_REPEATABLE: dict[str, Any] = {"multiple": True, "callback": lambda context, option, values: values or None}


def _all_of(context: Any, option: Any, conditions: tuple[str, ...]) -> str | None:
    """A second --where must not silently replace the first."""
    return " AND ".join(f"({one})" for one in conditions) if conditions[1:] else next(iter(conditions), None)


def _column(name: str, holds: str, **settings: Any) -> Decorator:
    return click.option(
        f"--{name}-column", metavar="COLUMN", help=f"The name, or position from 1, of {holds}.", **settings
    )


def output(metavar: str, what: str) -> Decorator:
    return click.option("-o", "--output", required=True, metavar=metavar, help=what)


graph_argument = click.argument("graph", nargs=-1, required=True, metavar="GRAPH...")
graph_output = _together(
    output("GRAPH", "The graph file: .txt, .csv, .tsv, .parquet, .mtx, .max or .h5; text also compressed."),
    click.option("--output-format", metavar="FORMAT", help="Where the output's extension does not say."),
)

core_options = _together(
    click.option("--direction", type=click.Choice(["in", "out", "total"]), help="Count distinct arcs."),
    click.option("--weighted", is_flag=True, help="Peel by summed weight."),
)

input_options = _together(
    click.option(
        "--format",
        type=click.Choice(FORMATS),
        metavar="FORMAT",
        help=f"By default the content decides. One of {', '.join(FORMATS)}.",
    ),
    click.option("--member", metavar="NAME", help="Which file of an archive, or sheet of a workbook."),
    click.option("--encoding", metavar="NAME", help="Of text files. [default: UTF-8]"),
    click.option("--header/--no-header", default=None, help="Whether the first row names the columns."),
    click.option(
        "--delimiter", metavar="TEXT", help="Between fields, as ';' or '::'; also 'tab' or 'space'."
    ),
    _column("from", "the tails"),
    _column("to", "the heads. Repeat it for a link to each", **_REPEATABLE),
    _column("weight", "the weights or capacities"),
    _column("type", "the link types"),
    click.option("--link-type", metavar="TYPE", help="Keep only these links. Repeatable.", **_REPEATABLE),
    click.option(
        "--where",
        metavar="CONDITION",
        help="Keep only the rows that meet it, in SQL.",
        multiple=True,
        callback=_all_of,
    ),
    click.option(
        "--skip-incomplete", is_flag=True, default=None, help="Skip rows that lack an end or a needed weight."
    ),
    click.option("--bipartite/--no-bipartite", default=None, help="Whether the ends are in two id spaces."),
    click.option("--ids", type=click.Choice(ID_KINDS), help="Integers if all are, by default."),
    click.option("--vertices", metavar="FILE", help="A table with id, and optionally type and capacity."),
    _column("vertex-id", "the vertex table's ids"),
    _column("vertex-type", "the vertex table's types"),
    click.option("--load", type=click.Choice(LOADS), help="Whether rank 0 reads, or every rank."),
)

display_options = _together(
    click.option("--json", "as_json", is_flag=True, help="Print the summary as one JSON object."),
    click.option("-q", "--quiet", is_flag=True, help="Show no progress."),
)

limit_options = _together(
    click.option(
        "--ranks", type=int, metavar="N", help="Start so many ranks on this machine, without mpirun."
    ),
    click.option(
        "--memory-limit", metavar="SIZE", help="For each rank, as 4G. [default: its share of the node]"
    ),
    click.option("--time-limit", type=float, metavar="SECONDS", help="Then save the work and exit with 75."),
    display_options,
)

run_options = _together(
    click.option(
        "--partition", type=click.Choice(["auto", "even", "random", "block"]), help="Who owns a vertex."
    ),
    click.option("--checkpoint", metavar="PATH", help="Where work is saved. [default: OUTPUT.ckpt]"),
    click.option("--checkpoint-every", type=float, metavar="SECONDS", help="[default: 600]"),
    limit_options,
)
