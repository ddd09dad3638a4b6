"""The command that checks an installation."""

import json
from typing import Any

import click

import mpiapp
from mpiapp.bsp import launch
from mpiapp.cli import signals
from mpiapp.cli.options import display_options
from mpiapp.cli.progress import open_display
from mpiapp.errors import InputError
from mpiapp.views.text import table_lines, value_lines


@click.command()
@click.option("--warm/--no-warm", default=True, help="Compile and try each solving command. [default: warm]")
@click.option(
    "--srun-plugin",
    metavar="DEFAULT",
    help="Only print what `srun --mpi` should name, given Slurm's MpiDefault, or none.",
)
@display_options
def doctor(warm: bool, srun_plugin: str | None, as_json: bool, quiet: bool) -> None:
    """Check MPI, launcher, hosts and kernel cache.

    Launch it as you would a real job. It exits with 2 if jobs cannot run, and says how to mend that.

    \b
    Example:
      srun --mpi=pmix -N 2 -n 8 mpiapp doctor
    """
    if srun_plugin is not None:
        print(launch.srun_plugin(srun_plugin))
        return
    from mpiapp.jit.cache import explain_compiling

    with open_display(launch.is_first() and not quiet) as progress:
        explain_compiling(progress.note)
        report = mpiapp.doctor(warm=warm, progress=progress, stop_reason=signals.stop_reason)
    if launch.is_first():
        print(json.dumps(report) if as_json else "\n".join(_lines(report)), flush=True)
    if report["errors"]:
        raise InputError("; ".join(report["errors"]))


def _lines(report: dict[str, Any]) -> list[str]:
    library = report["library"]
    values = {"MPI library": f"{library['name']} {library['path']}".strip() if library else "none"}
    values["launcher"] = report["launcher"]
    heading = f"mpiapp {report['version']}:"
    if "hosts" not in report:
        return [heading, *value_lines(values)]
    exchange = report["exchange"]
    values |= {
        "ranks": report["ranks"],
        "memory limit": f"{_gigabytes(report['memory_limit'])} a rank",
        "exchange": f"{'intact' if exchange['intact'] else 'DAMAGED'}, "
        f"{exchange['superstep_seconds'] * 1e6:,.0f} microseconds a superstep, "
        f"{_gigabytes(exchange['bytes_per_second'])} a second from a rank",
    }
    hosts = [{name.replace("_", " "): value for name, value in host.items()} for host in report["hosts"]]
    for host in hosts:
        host["memory"] = _gigabytes(host.pop("memory bytes"))
    verdict = [f"warning: {text}" for text in report["warnings"]]
    if not verdict and not report["errors"]:
        verdict = ["Nothing is wrong."]
    return [heading, *value_lines(values), "", *table_lines(hosts), "", *verdict]


def _gigabytes(size: int) -> str:
    return f"{size / (1 << 30):,.1f} GB"
