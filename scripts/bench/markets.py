"""Honest markets of several kinds, and fraud to plant in them or in a real graph. Every label is synthetic.

A market is two columns, of buyers and of shops. A seed also draws its size and shape.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

Rng = np.random.Generator
Orders = tuple[np.ndarray, np.ndarray]


def _pick(rng: Rng, weights: np.ndarray, count: int) -> np.ndarray:
    bounds = np.cumsum(weights, dtype=np.float64)
    return np.searchsorted(bounds, rng.random(count) * bounds[-1], "right")


def _buyers(rng: Rng, users: int) -> np.ndarray:
    """Each order's buyer, in order. Activity is Pareto or log-normal, with a mean of 2 to 9 orders."""
    heavy = rng.random() < 0.5
    activity = (
        rng.pareto(rng.uniform(1.5, 2.5), users) + 0.3
        if heavy
        else rng.lognormal(0, rng.uniform(0.5, 1.2), users)
    )
    extra = np.minimum(activity / activity.mean() * rng.uniform(1, 8), 2000)
    return np.repeat(np.arange(users), 1 + rng.poisson(extra))


def _popularity(rng: Rng, users: int) -> np.ndarray:
    """Zipf's law, for a shop to every 10 to 50 buyers, in random order."""
    shops = users // rng.integers(10, 50)
    return rng.permutation((np.arange(shops) + rng.uniform(1, 10)) ** -rng.uniform(0.7, 1.1))


def _pick_within(rng: Rng, weights: np.ndarray, groups: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """For each wanted group, one of its members by weight. `groups` is sorted, and has each group."""
    bounds = np.concatenate([[0], np.cumsum(weights)])
    first, end = np.searchsorted(groups, wanted), np.searchsorted(groups, wanted, "right")
    spots = bounds[first] + rng.random(len(wanted)) * (bounds[end] - bounds[first])
    return np.clip(np.searchsorted(bounds, spots, "right") - 1, first, end - 1)


def independent(rng: Rng, users: int) -> Orders:
    """Heavy-tailed buyers choose among heavy-tailed shops, and nothing else matters."""
    buyers = _buyers(rng, users)
    return buyers, _pick(rng, _popularity(rng, users), len(buyers))


def audiences(rng: Rng, users: int) -> Orders:
    """Shops differ in their appeal to casual buyers, who also favour the famous ones."""
    buyers = _buyers(rng, users)
    steady = rng.lognormal(0, rng.uniform(1.2, 1.8), users // rng.integers(10, 50))
    casual = steady**1.15 * rng.lognormal(0, 0.3, len(steady))
    is_casual = np.bincount(buyers)[buyers] <= 2
    return buyers, np.where(is_casual, _pick(rng, casual, len(buyers)), _pick(rng, steady, len(buyers)))


def _local(rng: Rng, users: int, shops_a_place: int) -> Orders:
    buyers, weights = _buyers(rng, users), _popularity(rng, users)
    sizes = rng.lognormal(0, 0.7, max(2, len(weights) // shops_a_place))
    places = np.sort(_pick(rng, sizes, len(weights)))
    homes = rng.choice(places, users)
    is_local = rng.random(len(buyers)) < rng.uniform(0.6, 0.9)
    shops = np.where(
        is_local, _pick_within(rng, weights, places, homes[buyers]), _pick(rng, weights, len(buyers))
    )
    again = np.flatnonzero((rng.random(len(buyers) - 1) < 0.25) & (buyers[1:] == buyers[:-1]))
    shops[again + 1] = shops[again]
    return buyers, shops


def regions(rng: Rng, users: int) -> Orders:
    """Most orders stay in the buyer's region of some hundred shops, and a quarter repeat the one before."""
    return _local(rng, users, rng.integers(100, 500))


def villages(rng: Rng, users: int) -> Orders:
    """The same, in places of 10 to 40 shops: communities about as small as a ring."""
    return _local(rng, users, rng.integers(10, 40))


def tastes(rng: Rng, users: int) -> Orders:
    """Each buyer has three favourites among 20 to 200 categories, which overlap in their buyers."""
    buyers, weights = _buyers(rng, users), _popularity(rng, users)
    categories = np.sort(_pick(rng, np.arange(1, rng.integers(20, 200)) ** -0.7, len(weights)))
    favourites = rng.choice(categories, (users, 3))
    return buyers, _pick_within(
        rng, weights, categories, favourites[buyers, _pick(rng, [6, 3, 1], len(buyers))]
    )


def distances(rng: Rng, users: int) -> Orders:
    """Buyers and shops lie along a road. The way to a shop is heavy-tailed, and there are no borders."""
    buyers, weights = _buyers(rng, users), _popularity(rng, users) ** 0.8
    bounds = np.cumsum(weights) / weights.sum()
    spots = rng.random(users)[buyers] + rng.standard_cauchy(len(buyers)) * rng.uniform(10, 100) / len(weights)
    return buyers, np.minimum(np.searchsorted(bounds, spots % 1), len(weights) - 1)


def copying(rng: Rng, users: int) -> Orders:
    """A market that grows: an order opens a shop, or copies an order of the buyer's model, or anyone's."""
    buyers = _buyers(rng, users)
    orders, counts = np.arange(len(buyers)), np.bincount(buyers)
    models = (rng.random(users) * np.arange(users)).astype(np.int64)[buyers]
    of_model = (np.cumsum(counts) - counts)[models] + (rng.random(len(buyers)) * counts[models]).astype(
        np.int64
    )
    anyones = (rng.random(len(buyers)) * orders).astype(np.int64)
    copied = np.minimum(orders, np.where(rng.random(len(buyers)) < rng.uniform(0.2, 0.5), of_model, anyones))
    copied = np.where(rng.random(len(buyers)) < 0.004 + 3 / np.sqrt(orders + 1), orders, copied)
    while (copied != copied[copied]).any():
        copied = copied[copied]
    return buyers, np.unique(copied, return_inverse=True)[1]


#: The rules were chosen with these markets in view. Those of `bazaars` are held out.
KINDS = [independent, audiences, regions, villages, tastes, distances, copying]

#: How a ring hides. Each of a market's five rings has another way.
DISGUISES = ("in the open", "camouflage", "stolen accounts", "stolen, at real shops", "in the centre")
#: What else a fake shop's throwaway accounts order.
BURNERS = (
    "nothing else",
    "1 to 3 orders, by popularity",
    "1 or 2 orders, at the top 20",
    "1 order on average",
)


@dataclass
class Planted:
    """A graph in one id space. A real graph has no sides, so any of its vertices may be buyer or shop."""

    rng: Rng
    buyers: list[np.ndarray]
    shops: list[np.ndarray]
    #: By honest vertex: its distinct neighbours as a buyer, and as a shop.
    activity: np.ndarray
    custom: np.ndarray
    vertices: int
    taken: set[int] = field(default_factory=set)
    fakes: dict[int, str] = field(default_factory=dict)
    viral: list[int] = field(default_factory=list)
    rings: list[tuple[str, np.ndarray]] = field(default_factory=list)

    @classmethod
    def of(cls, rng: Rng, buyers: np.ndarray, shops: np.ndarray, *, two_sides: bool) -> "Planted":
        shops = shops + (buyers.max() + 1) * two_sides
        count = int(max(buyers.max(), shops.max())) + 1
        activity, custom = (
            np.bincount(x, minlength=count) for x in np.divmod(np.unique(buyers * count + shops), count)
        )
        if not two_sides:
            activity = custom = activity + custom
        return cls(rng, [buyers], [shops], activity, custom, count)

    def orders(self) -> Orders:
        return np.concatenate(self.buyers), np.concatenate(self.shops)

    def _add(self, buyers: np.ndarray, shops: np.ndarray | int) -> None:
        self.buyers.append(buyers)
        self.shops.append(np.broadcast_to(shops, len(buyers)))

    def _new(self, count: int) -> np.ndarray:
        self.vertices += count
        return np.arange(self.vertices - count, self.vertices)

    def _take(self, weights: np.ndarray, count: int) -> np.ndarray:
        """Honest vertices that have no other part yet."""
        weights = weights.astype(np.float64)
        weights[list(self.taken)] = 0
        chosen = self.rng.choice(len(weights), count, replace=False, p=weights / weights.sum())
        self.taken.update(chosen.tolist())
        return chosen

    def _popular(self, top: int | None, count: int) -> np.ndarray:
        if top is None:
            return _pick(self.rng, self.custom, count)
        return self.rng.choice(np.argsort(-self.custom)[:top], count)

    def add_viral_shop(self) -> None:
        """One of the 300 busiest shops, 15% to 30% of whose buyers are new."""
        shop, share = (
            self._take(self.custom >= np.sort(self.custom)[-300], 1)[0],
            self.rng.choice([0.15, 0.25, 0.3]),
        )
        self._add(self._new(int(self.custom[shop] * share / (1 - share))), shop)
        self.viral.append(int(shop))

    def add_fake_shop(self, burners: str) -> None:
        """A real shop buys 200 to 2,000 buyers, who are then 40% to 95% of all that it has."""
        share = self.rng.choice([0.4, 0.5, 0.6, 0.8, 0.95])
        least, most = (count * (1 - share) / share for count in (200, 2000))
        # A market may have no shop of that size. Then one of its smallest is taken, and the share differs.
        smallest = (self.custom > 0) * 1e-6 / np.maximum(self.custom, 1.0) ** 8
        shop = self._take(((self.custom >= least) & (self.custom <= most)) + smallest, 1)[0]
        accounts = self._new(int(np.clip(np.ceil(self.custom[shop] * share / (1 - share)), 200, 2000)))
        self._add(accounts, shop)
        if burners != BURNERS[0]:
            top, most = (20, 2) if burners == BURNERS[2] else (None, 3)
            fixed, varied = self.rng.integers(1, most + 1, len(accounts)), self.rng.poisson(1, len(accounts))
            accounts = np.repeat(accounts, varied if burners == BURNERS[3] else fixed)
            self._add(accounts, self._popular(top, len(accounts)))
        self.fakes[int(shop)] = burners

    def add_ring(self, disguise: str, links: float | None = None) -> None:
        """70 to 300 vertices, 15% to 40% of them shops. An account uses 20% to 90% of those, or `links`."""
        rng, way = self.rng, DISGUISES.index(disguise)
        size = rng.integers(70, 301)
        count = int(size * rng.uniform(0.15, 0.4))
        fill = links / count if links else rng.uniform(max(0.2, 6 / count), 0.9)
        # In the centre, accounts and shops are drawn by the square root of their degrees.
        power = 0.5 if way == 4 else 1e-9
        accounts = self._take(self.activity**power, size - count) if way >= 2 else self._new(size - count)
        shops = self._take(self.custom**power, count) if way >= 3 else self._new(count)
        rows, columns = np.nonzero(rng.random((len(accounts), count)) < fill)
        self._add(accounts[rows], shops[columns])
        if way in (1, 3):
            hiding = rng.choice(accounts, int(len(rows) * rng.uniform(0.3, 1)))
            self._add(hiding, self._popular(rng.choice([None, 50, 200]), len(hiding)))
        self.rings.append((disguise, np.concatenate([accounts, shops])))

    def add_all(self, *, fraud: bool) -> "Planted":
        for _ in range(3):
            self.add_viral_shop()
        for number in range(12 * fraud):
            self.add_fake_shop(BURNERS[number % len(BURNERS)])
        for disguise in DISGUISES * fraud:
            self.add_ring(disguise)
        return self


def market(kind: Callable[[Rng, int], Orders], seed: int, users: int | None = None) -> Planted:
    """An honest market, of 20,000 to 200,000 buyers unless `users` says so."""
    rng = np.random.default_rng([seed, *kind.__name__.encode()])
    return Planted.of(rng, *kind(rng, users or int(20_000 * 10 ** rng.random())), two_sides=True)
