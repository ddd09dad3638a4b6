"""Which arcs a set of vertices cuts or holds."""

import numpy as np

from mpiapp.bsp import World
from mpiapp.jit import kernel, u32, u64
from mpiapp.shards.blocks import own_vertices, values_at


@kernel
def _select(bits: np.ndarray, tails: np.ndarray, heads: np.ndarray, head_side: int, rows: np.ndarray) -> int:
    count = 0
    for i in range(len(tails)):
        tail, head = tails[i], heads[i]
        rows[u64(count)] = i
        count += (
            (bits[u32(tail >> 3)] >> (tail & 7)) & ~((bits[u32(head >> 3)] >> (head & 7)) ^ head_side) & 1
        )
    return count


def arcs_from(
    world: World,
    vertices: int,
    tails: np.ndarray,
    heads: np.ndarray,
    side: np.ndarray,
    memory_limit: int,
    *,
    staying: bool = False,
) -> np.ndarray:
    """The rows of this rank's arcs that leave `side`, a bool by vertex; or of those that stay in it."""
    if vertices > memory_limit // 2:
        ends_inside = values_at(world, vertices, side, heads)
        return np.flatnonzero(values_at(world, vertices, side, tails) & (ends_inside == staying))
    # A bit for every vertex takes at most a sixteenth of the limit, and spares an exchange for each arc.
    first_byte, skipped = divmod(own_vertices(world, vertices).start, 8)
    own = np.packbits(np.concatenate([np.zeros(skipped, np.bool_), side]), bitorder="little")
    bits = np.zeros(vertices // 8 + 1, np.uint8)
    bits[first_byte : first_byte + len(own)] = own
    rows = np.empty(len(tails), np.int64)  # only the pages that are written take memory
    return rows[: _select(world.reduce(bits, "or"), tails, heads, int(staying), rows)]
