"""Sample sorts across ranks: of rows by numeric keys, and of ids. Equal keys always meet on one rank."""

import numpy as np

from mpiapp.bsp import Route, World
from mpiapp.edges.chunks import Ids
from mpiapp.shards import ids as id_columns
from mpiapp.shards.text_table import IdTable, id_table
from mpiapp.shards.textorder import ORDER_BYTES, search_text, text_order

_SAMPLES_PER_RANK = 128
#: What `local_order` takes for a row.
_ORDER_BYTES = 24
#: Up to so many rows are sorted plainly in less time than any better way takes to set up.
FEW_ROWS = 256
_SORTING, _NUMBERING = "sorting a table", "numbering the vertices"


def local_order(keys: list[np.ndarray]) -> np.ndarray:
    """The stable order of rows by several keys, the first being the most significant."""
    rows = len(keys[0])
    if rows > FEW_ROWS and all(key.dtype.kind in "biu" for key in keys):
        spans = [(int(key.min()), int(key.max())) for key in keys]
        widths = [(high - low).bit_length() for low, high in spans]
        if sum(widths) + rows.bit_length() < 64 and all(high < 1 << 63 for _, high in spans):
            packed = np.zeros(rows, np.int64)  # NumPy sorts single words fastest. The row number goes last.
            for key, (low, _), width in zip(keys, spans, widths, strict=True):
                packed <<= width
                packed += key.astype(np.int64) - low
            packed <<= rows.bit_length()
            packed += np.arange(rows)
            packed.sort()
            return packed & ((1 << rows.bit_length()) - 1)
    return np.lexsort(keys[::-1])


def run_starts(keys: list[np.ndarray]) -> np.ndarray:
    """For sorted rows, whether each differs from the one before."""
    starts = np.zeros(len(keys[0]), np.bool_)
    starts[:1] = True
    for key in keys:
        starts[1:] |= key[1:] != key[:-1]
    return starts


def _row_bytes(*columns: np.ndarray) -> int:
    return sum(column.itemsize for column in columns)


def _sample_rows(world: World, rows: int) -> np.ndarray:
    stride = max(1, world.total(rows) // (_SAMPLES_PER_RANK * world.size))
    return np.arange(world.rank % stride, rows, stride)


def _splitter_rows(world: World, samples: int) -> np.ndarray:
    return np.arange(1, world.size if samples else 1) * samples // world.size


def _route_by_keys(world: World, keys: list[np.ndarray]) -> Route:
    if world.size == 1:
        return Route(world, np.zeros(len(keys[0]), np.uint8))
    chosen = _sample_rows(world, len(keys[0]))
    samples = [world.allgatherv(key[chosen]) for key in keys]
    splitters = local_order(samples)[_splitter_rows(world, len(samples[0]))]
    world.reserve(len(keys[0]) * (28 + _row_bytes(*keys) * (len(keys) > 1)), _SORTING)
    if len(keys) == 1 or not len(splitters):
        return Route(world, np.searchsorted(samples[0][splitters], keys[0], "right"))
    order = local_order([np.concatenate([s[splitters], key]) for s, key in zip(samples, keys, strict=True)])
    destinations = np.empty(len(order), np.int64)
    destinations[order] = np.cumsum(order < len(splitters))
    return Route(world, destinations[len(splitters) :])


def sort_rows(world: World, keys: list[np.ndarray], *others: np.ndarray) -> list[np.ndarray]:
    """The keys, then the other columns, such that the ranks' rows in rank order are sorted by the keys."""
    route = _route_by_keys(world, keys)
    world.reserve(
        route.received.sum() * (_row_bytes(*keys, *others) + _ORDER_BYTES)
        + 8 * len(keys[0]) * (world.size > 1),
        _SORTING,
    )
    columns = [route.send(column) for column in (*keys, *others)]
    del route
    order = local_order(columns[: len(keys)])
    for at in range(len(columns)):
        columns[at] = columns[at][order]
    return columns


def sort_words(world: World, words: np.ndarray) -> np.ndarray:
    """As `sort_rows` for one column, which is changed. That is far faster, since no order is kept."""
    words.sort()
    if world.size > 1:
        route = _route_by_keys(world, [words])
        world.reserve(12 * route.received.sum(), _SORTING)
        words = route.send(words)
        words.sort(kind="stable")  # This merges the ranks' runs.
    return words


def sum_by_key(world: World, keys: list[np.ndarray], *values: np.ndarray) -> list[np.ndarray]:
    """As `sort_rows`, with rows of equal keys added up into one."""

    def added(columns: list[np.ndarray]) -> list[np.ndarray]:
        firsts = np.flatnonzero(run_starts(columns[: len(keys)]))
        sums = [np.add.reduceat(column, firsts) for column in columns[len(keys) :]]
        return [column[firsts] for column in columns[: len(keys)]] + sums

    key = keys[0]
    is_small = len(keys) == 1 and key.dtype.kind == "i" and 0 <= np.bitwise_or.reduce(key) < 1 << 16
    world.reserve(len(key) * (8 if is_small else 16 + 2 * _row_bytes(*keys, *values)), _SORTING)
    if is_small:
        met = (counts := np.bincount(key)).nonzero()[0]  # Small keys index a table, which spares the sort.
        own = [met.astype(key.dtype)]
        for column in values:
            sums = np.zeros(len(counts), np.add.reduce(column[:0]).dtype)
            np.add.at(sums, key, column)
            own.append(sums[met])
    else:
        order = local_order(keys)
        own = added([column[order] for column in (*keys, *values)])
        del order
    if world.size == 1:
        return own
    own = sort_rows(world, own[: len(keys)], *own[len(keys) :])
    world.reserve(len(own[0]) * (9 + _row_bytes(*own)), _SORTING)
    return added(own)


def distinct_rows(keys: list[np.ndarray]) -> tuple[list[np.ndarray], np.ndarray]:
    """This rank's distinct rows, sorted, and each row's place among them. Not collective."""
    order = local_order(keys)
    starts = run_starts([key[order] for key in keys])
    places = np.empty(len(order), np.int64)
    places[order] = np.cumsum(starts) - 1
    return [key[order[starts]] for key in keys], places


def dense_ranks(world: World, keys: list[np.ndarray]) -> np.ndarray:
    """For each row, how many distinct rows on all ranks come before it."""
    world.reserve(len(keys[0]) * (26 + _row_bytes(*keys)), _SORTING)
    own, own_places = distinct_rows(keys)
    if world.size == 1:
        return own_places
    route = _route_by_keys(world, own)
    world.reserve(route.received.sum() * (26 + 2 * _row_bytes(*keys)) + 16 * len(own[0]), _SORTING)
    met, places = distinct_rows([route.send(key) for key in own])
    world.reserve(8 * len(places) + 16 * len(own[0]) + 8 * len(own_places), _SORTING)
    return route.reply(places + world.exscan(len(met[0])))[own_places]


def number_members(world: World, member: np.ndarray) -> np.ndarray:
    """For each row that is a member, how many members on all ranks come before it, as a uint32."""
    first = np.uint32(world.exscan(np.count_nonzero(member)))
    return np.cumsum(member, dtype=np.uint32) + first - np.uint32(1)


def number_arrivals(table: IdTable, route: Route, ids: Ids) -> np.ndarray:
    """Send the ids, and return the table's numbers for those that arrive here."""
    route.world.reserve(8 * (len(ids) + route.received.sum()), _NUMBERING)
    arrived = id_columns.send(route, ids)
    route.world.reserve(table.bytes_to_number(arrived), _NUMBERING)
    return table.number(arrived)


def number_ids(world: World, ids: Ids) -> tuple[Ids, np.ndarray]:
    """This rank's run of all the distinct ids, sorted, and the place among them of each id given."""
    text = id_columns.is_text(ids)
    samples = world.allgather(id_columns.to_list(id_columns.take(ids, _sample_rows(world, len(ids)))))
    ordered = sorted(sample for part in samples for sample in part)
    splitters = [ordered[row] for row in _splitter_rows(world, len(ordered))]
    world.reserve(28 * len(ids), _NUMBERING)
    if text:
        route = Route(world, search_text(id_columns.as_text(splitters), ids))
    else:
        route = Route(world, np.asarray(np.searchsorted(np.array(splitters, np.int64), ids, "right")))
    table = id_table(text)
    numbers = number_arrivals(table, route, ids)
    world.reserve(table.distinct_bytes, _NUMBERING)
    distinct = table.distinct()
    del table
    world.reserve(ORDER_BYTES * len(distinct) + distinct.nbytes if text else 24 * len(distinct), _NUMBERING)
    order = text_order(distinct) if text else np.argsort(distinct)
    first = world.exscan(len(distinct))
    places = np.empty(len(distinct), np.int64)
    places[order] = np.arange(first, first + len(distinct))
    run = id_columns.pick(world, distinct, order)
    del distinct, order
    world.reserve(16 * (len(numbers) + len(ids)), _NUMBERING)
    return run, route.reply(places[numbers])
