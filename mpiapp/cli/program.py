"""The list of commands. Each is imported only when it is run or listed."""

from importlib import import_module

import click

from mpiapp.version import VERSION

_MODULES = {
    "solvers": ("kcore", "mincut", "screen", "rings", "densest", "match", "verify"),
    "groups": ("components", "truss"),
    "questions": ("globalcut", "cuttree"),
    "graphs": ("extract", "convert", "generate"),
    "views": ("show", "export", "report"),
    "doctor": ("doctor",),
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}


class _Program(click.Group):
    def list_commands(self, context: click.Context) -> list[str]:
        return list(_HOMES)

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        return getattr(import_module(f"mpiapp.cli.{_HOMES[name]}"), name) if name in _HOMES else None


@click.group(cls=_Program, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(VERSION, prog_name="mpiapp")
def program() -> None:
    """Cores and minimum cuts of large graphs. Run alone, with --ranks, or under mpirun or srun.

    \b
    Example:
      mpirun -n 4 mpiapp kcore edges.csv -o cores.h5
      mpiapp show cores.h5
    """
