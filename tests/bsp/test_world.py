import numpy as np
import pytest

from mpiapp.bsp import Route
from mpiapp.errors import InputError


@pytest.mark.parametrize("round_bytes", [1 << 28, 100])
def test_exchange_delivers_rows_in_order_of_sender(world, round_bytes):
    def rows(sender, receiver):
        return [[sender, receiver, i] for i in range((3 * sender + 5 * receiver) % 7 * 3)]

    world.round_bytes = round_bytes
    parts = [rows(world.rank, other) for other in range(world.size)]
    sent = np.array([row for part in parts for row in part], np.int32).reshape(-1, 3)
    got, counts = world.exchange(sent, np.array([len(part) for part in parts]))
    assert got.tolist() == [row for other in range(world.size) for row in rows(other, world.rank)]
    assert counts.tolist() == [len(rows(other, world.rank)) for other in range(world.size)]
    assert world.bytes_sent == 12 * (len(sent) - len(parts[world.rank]))


def test_replies_return_to_the_rows_that_asked(world):
    destinations = np.random.default_rng(world.rank).integers(0, world.size, 50 * world.rank)
    route, questions = Route(world, destinations), np.arange(len(destinations))
    assert (route.reply(route.send(questions) * 10 + world.rank) == questions * 10 + destinations).all()


def test_scalars(world):
    ranks = range(world.size)
    for value in (
        lambda r: r - 1,
        lambda r: (-1) ** r * (2**64 - r),
        lambda r: 2**64 - 1,
        lambda r: 3 ** (60 * r),
    ):
        assert world.total(value(world.rank)) == sum(map(value, ranks))
    assert world.exscan(2**40 + world.rank) == sum(2**40 + r for r in range(world.rank))
    assert world.maximum(-5 - world.rank) == -5
    assert (world.any(world.rank == world.size - 1), world.any(False)) == (True, False)


def test_the_lowest_ranks_failure_is_the_one_raised(world):
    with pytest.raises(InputError, match=f"^{world.size // 2}$"), world.agree():
        if world.rank >= world.size // 2:
            raise InputError(str(world.rank))


def test_funnel_and_deal_keep_order_and_survive_a_failure(world):
    seen = []
    world.gather_stream([(world.rank, i) for i in range(2)], seen.extend)
    assert seen == [(rank, i) for rank in range(world.size * world.is_root) for i in range(2)]
    assert world.scatter_stream(lambda rank: [rank] * rank) == [world.rank] * world.rank

    def fail(*anything):
        raise InputError("full")

    for attempt in (
        lambda: world.gather_stream([1], fail),
        lambda: world.gather_stream(map(fail, [1]), list),
        lambda: world.scatter_stream(fail),
    ):
        with pytest.raises(InputError, match="full"):
            attempt()
    assert world.total(1) == world.size
