"""A typed marketplace: honest heavy-tailed trade, with fake-order shops and collusion rings hidden in it.

The planted shops have a few real customers, and the rings' members shop like anyone else. Ids are
shuffled, so that nothing but the links gives them away.
"""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mpiapp.edges.chunks import EdgeChunk, Ids, VertexChunk
from mpiapp.edges.generators.blocks import Part, Recipe, heavy_tailed, random
from mpiapp.edges.generators.shuffle import Shuffle
from mpiapp.errors import InputError

#: The arguments of `heavy_tailed` that say how activity is spread over each type of vertex.
SPREAD = {"user": (0.5, 200), "shop": (0.8, 10), "product": (0.7, 10)}
ORDERS_A_USER = 4
#: A fake shop's one-off buyers, as a multiple of the orders of the busiest honest shop. The low end is
#: under the default factor of screening.
INFLATION = (1.7, 5.0)
#: A fake shop's real orders. With many, it can reach the innermost core and hide itself and the others.
CUSTOMERS = (2, 24)
#: The chance that two members of a ring have passed money.
COHESION = (0.6, 0.9)


def _spelled(kind: str, numbers: np.ndarray) -> Ids:
    return pc.binary_replace_slice(pa.array(numbers).cast(pa.large_string()), 0, 0, f"{kind}-")


class _Market:
    """Within a type, vertices are numbered by falling activity; one-off buyers and fake shops come last."""

    def __init__(self, seed: int, users: int, fake_shops: int, rings: int, ring_size: int) -> None:
        self.seed = seed
        self.honest = {"user": users, "shop": users // 20, "product": users // 4}
        if rings * ring_size > users // 2:
            raise InputError(f"{users} users are too few to hide so many rings; raise --users")
        rng = random(seed, "plants")
        self.fake_shops = self.honest["shop"] + np.arange(fake_shops)
        sample = heavy_tailed(rng, 1 << 18, self.honest["shop"], *SPREAD["shop"])
        busiest = ORDERS_A_USER * users * np.mean(sample == 0)
        #: The one-off buyers of fake shop i end at `fake_ends[i]`.
        self.fake_ends = np.cumsum(busiest * rng.uniform(*INFLATION, fake_shops)).astype(np.int64)
        self.one_off = int(self.fake_ends.max(initial=0))
        sizes = np.maximum(3, np.linspace(ring_size, ring_size * 0.6, rings).astype(np.int64))
        self.rings = np.split(rng.choice(users, sizes.sum(), replace=False), np.cumsum(sizes))[:-1]
        self.counts = {**self.honest, "user": users + self.one_off, "shop": self.honest["shop"] + fake_shops}

    def names(self, kind: str, numbers: np.ndarray) -> Ids:
        return _spelled(kind, Shuffle(self.counts[kind], self.seed, kind)(numbers.astype(np.int64)))

    def vertices(self, kind: str, start: int, stop: int) -> VertexChunk:
        return VertexChunk(_spelled(kind, np.arange(start, stop)), types=pa.repeat(kind, stop - start))

    def links(self, link: str, source: str, tails: np.ndarray, target: str, heads: np.ndarray) -> EdgeChunk:
        types = pa.repeat(link, len(tails))
        return EdgeChunk(self.names(source, tails), self.names(target, heads), link_types=types)

    def trade(self, link: str, target: str, start: int, stop: int) -> EdgeChunk:
        rng = random(self.seed, link, start)
        tails, heads = (heavy_tailed(rng, stop - start, self.honest[k], *SPREAD[k]) for k in ("user", target))
        others = (tails != heads) | (target != "user")
        return self.links(link, "user", tails[others], target, heads[others])

    def listings(self, start: int, stop: int) -> EdgeChunk:
        rng = random(self.seed, "listing", start)
        shops = heavy_tailed(rng, stop - start, self.honest["shop"], *SPREAD["shop"])
        return self.links("listing", "shop", shops, "product", np.arange(start, stop))

    def fake_orders(self, start: int, stop: int) -> EdgeChunk:
        buyers = np.arange(start, stop)
        shops = self.fake_shops[np.searchsorted(self.fake_ends, buyers, "right")]
        return self.links("order", "user", self.honest["user"] + buyers, "shop", shops)

    def real_orders(self, start: int, stop: int) -> EdgeChunk:
        rng = random(self.seed, "customers", start)
        shops = np.repeat(self.fake_shops[start:stop], rng.integers(*CUSTOMERS, stop - start))
        buyers = heavy_tailed(rng, len(shops), self.honest["user"], *SPREAD["user"])
        return self.links("order", "user", buyers, "shop", shops)

    def collusion(self, start: int, stop: int) -> EdgeChunk:
        pairs = []
        for ring in range(start, stop):
            rng, members = random(self.seed, "ring", ring), self.rings[ring]
            possible = members[np.column_stack(np.triu_indices(len(members), 1))]
            pairs.append(rng.permuted(possible[rng.random(len(possible)) < rng.uniform(*COHESION)], axis=1))
        tails, heads = np.concatenate(pairs).T
        return self.links("transfer", "user", tails, "user", heads)

    def truth(self) -> dict[str, list]:
        planted = {"fake-shop": self.names("shop", self.fake_shops)}
        planted |= {f"ring-{ring}": self.names("user", members) for ring, members in enumerate(self.rings, 1)}
        planted["fake-buyer"] = self.names("user", self.honest["user"] + np.arange(self.one_off))
        return {
            "id": [name for names in planted.values() for name in sorted(names.to_pylist())],
            "role": [role for role, names in planted.items() for _ in range(len(names))],
        }


def marketplace(seed: int, users: int, fake_shops: int, rings: int, ring_size: int) -> Recipe:
    market = _Market(seed, users, fake_shops, rings, ring_size)
    edges = [
        Part(ORDERS_A_USER * users, partial(market.trade, "order", "shop")),
        Part(market.one_off, market.fake_orders),
        Part(fake_shops, market.real_orders),
        Part(users, partial(market.trade, "review", "product")),
        Part(market.honest["product"], market.listings),
        Part(users // 2, partial(market.trade, "transfer", "user")),
        Part(rings, market.collusion, ring_size**2),
    ]
    vertices = [Part(count, partial(market.vertices, kind)) for kind, count in market.counts.items()]
    return Recipe(edges, vertices, text_ids=True, truth=market.truth, record_bytes=104)
