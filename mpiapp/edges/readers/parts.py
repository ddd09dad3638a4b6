"""What the parts of one graph must agree on, and how they were read, taken together."""

from dataclasses import replace
from pathlib import PurePath

from mpiapp.edges.columns import EdgeColumns
from mpiapp.edges.columns.names import AMOUNTS, DESCRIBING, ends_in
from mpiapp.edges.options import ReadOptions
from mpiapp.edges.readers.folders import two_copies
from mpiapp.edges.readers.held import HeldFile
from mpiapp.edges.readers.layout import FileLayout
from mpiapp.edges.reading import Reading, reading_of
from mpiapp.errors import InputError


def _edge_parts(layouts: list[FileLayout]) -> dict[str, EdgeColumns]:
    return {part.source.name: part.columns for part in layouts if isinstance(part.columns, EdgeColumns)}


def refuse_unpacked_copies(layouts: list[FileLayout]) -> None:
    """An archive that was unpacked where it lies would count twice."""
    sources = [layout.source for layout in layouts]
    plain = {(PurePath(one.path).name, one.size): one for one in sources if not isinstance(one, HeldFile)}
    for member in (source for source in sources if isinstance(source, HeldFile)):
        if twin := plain.get((PurePath(member.member).name, member.size)):
            raise two_copies(twin.name, member.name)


def refuse_unused_member(layouts: list[FileLayout], options: ReadOptions, name: str) -> None:
    if options.member is not None and not any(layout.is_member for layout in layouts):
        raise InputError(f"{name}: --member applies only to an archive, a workbook or a Pajek project")


def has_two_id_spaces(layouts: list[FileLayout], options: ReadOptions) -> bool:
    kinds = {layout.bipartite: layout.source.name for layout in layouts}
    if True in kinds and False in kinds and not options.bipartite:
        raise InputError(
            f"{kinds[True]} has two id spaces and {kinds[False]} has one; give --bipartite if both have two"
        )
    return options.bipartite or True in kinds


def joint_reading(layouts: list[FileLayout]) -> Reading:
    """Refuse a part that seems to be another kind of table than the rest.

    Where columns' names go into ids, all parts take those of the first, however they spell them.
    """
    named = [(part, part.columns) for part in layouts if isinstance(part.columns, EdgeColumns)]
    named = [(part, columns) for part, columns in named if columns.kinds]
    for part, columns in named:
        part.columns = replace(columns, kinds=named[0][1].kinds)
    parts = _edge_parts(layouts)
    kinds = {columns.assumed: name for name, columns in parts.items()}
    for ends, name in kinds.items() if len(kinds) > 1 else ():
        other = next(part for kind, part in kinds.items() if kind != ends)
        if any(ends_in(end, f"id {AMOUNTS} {DESCRIBING}") for end in ends):
            raise InputError(
                f"{name} has the columns {' and '.join(map(repr, ends))}, unlike {other}, and seems to hold "
                "no edges; if it lists vertices, give it as --vertices, or else name only the files to read. "
                "If it does hold edges, give --from-column 1 --to-column 2"
            )
        if ends and ends[::-1] in kinds:
            raise InputError(
                f"{name} has its columns in another order than {kinds[ends[::-1]]}; "
                "give --from-column and --to-column"
            )
    reading = reading_of(parts.values())
    halves = [layout.symmetric for layout in layouts if layout.source.name in parts]
    reading.symmetric = bool(halves) and all(halves)
    reading.square = range(1, 1 + max(count for layout in layouts for count in (0, *layout.declared)))
    return reading


def lacking_weights(layouts: list[FileLayout]) -> dict[str, str]:
    """A weight fault for each part that has no weights though another has: its edges do not weigh 1."""
    parts = _edge_parts(layouts)
    weighted = next((name for name, columns in parts.items() if columns.weight is not None), None)
    return {
        name: f"{name} has no weights or capacities, but {weighted} has; add them, or give --unit"
        for name, columns in parts.items()
        if weighted and columns.weight is None
    }
