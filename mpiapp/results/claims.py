"""A stored result read back over the ranks, as the claims that `verify` must prove."""

from mpiapp.bsp import World
from mpiapp.errors import VerificationError
from mpiapp.results.stored import StoredResult
from mpiapp.results.tables import read_columns
from mpiapp.shards.answer import Answer, Table


def read_answer(world: World, stored: StoredResult, vertices: int) -> Answer:
    """Every table but the record of the run, sliced as the `block` partition would. Collective."""
    listed = [f"{table}/{name}" for table, names in stored.tables.items() for name in names]
    # A weighted matching's duals depend on the run, but are its proof.
    paths = [
        path
        for path in dict.fromkeys([*listed, *stored.lengths])
        if not path.startswith("run/") or path.startswith("run/duals/")
    ]
    tables: dict[str, Table] = {"vertices": {}}
    lengths = {"vertices": vertices}
    for path, column in read_columns(world, stored.path, paths).items():
        group, _, leaf = path.rpartition("/")
        if path not in listed:
            group += "/"
        if lengths.setdefault(group, stored.lengths[path]) != stored.lengths[path]:
            raise VerificationError(f"/{path} has {stored.lengths[path]:,} rows, not {lengths[group]:,}")
        tables.setdefault(group, {})[leaf] = column
    return Answer(dict(stored.summary), tables)
