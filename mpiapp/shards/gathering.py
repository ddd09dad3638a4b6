"""When ranks should give up a thin remainder of their work, and leave it to rank 0.

Work that follows a long chain takes a superstep whenever the chain changes rank, and each costs its latency
however little it does. Nobody knows how many more will follow. So the ranks go on until thin supersteps have
cost as much as gathering would, which at worst doubles the cost of the better choice.
"""

from mpiapp.bsp import World

#: The latency of a superstep, in seconds, as measured on two ranks of one node.
_SUPERSTEP = 50e-6
#: The bytes that a search takes on the rank that has gathered its graph.
_BYTES_AN_ARC, _BYTES_A_VERTEX = 48, 40


def gathering_pays(thin_supersteps: int, arcs: int, seconds_an_arc: float) -> bool:
    """Whether those supersteps have cost more than it would to move so many arcs to rank 0."""
    return thin_supersteps * _SUPERSTEP > arcs * seconds_an_arc


def can_gather(world: World, vertices: int, own_arcs: int, memory_limit: int) -> bool:
    """Whether rank 0 can search all ranks' arcs in the memory that it has left. Collective."""
    need = _BYTES_AN_ARC * world.total(own_arcs) + _BYTES_A_VERTEX * vertices
    return need <= memory_limit // 2 and world.has_room(need * world.is_root)
