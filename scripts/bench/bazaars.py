"""Marketplaces from three models of honest trade, with viral shops and, if asked, planted fraud.

These are held out: they were written without sight of the detectors or of `markets`, and share no code with
it. Do not tune a rule on them. Every label is synthetic.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator


class Bazaar(NamedTuple):
    buyers: np.ndarray  # one entry an order; buyers and shops share one id space
    shops: np.ndarray
    fakes: dict[int, str]  # fake shop -> how its burners behave
    rings: list[tuple[str, np.ndarray]]  # the disguise, and all accounts and shops

    def orders(self) -> tuple[np.ndarray, np.ndarray]:
        return self.buyers, self.shops


def _draw(rng: Generator, weight: np.ndarray, n: int) -> np.ndarray:
    return rng.choice(len(weight), n, p=weight / weight.sum())


def _within(rng: Generator, weight: np.ndarray, group: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """A shop from each wanted group, by weight. No wanted group may be empty."""
    order = np.argsort(group, kind="stable")
    mass = np.bincount(group, weight)
    at = mass.cumsum()[wanted] - rng.random(len(wanted)) * mass[wanted]
    return order[np.searchsorted(weight[order].cumsum()[:-1], at)]


def _towns(rng: Generator, who: np.ndarray, n: int, m: int) -> np.ndarray:
    """Delivery: people order in their own town, in the next ones, and from national chains."""
    k = int(rng.integers(15, 80))
    size = np.arange(1, k + 1) ** -rng.uniform(0.7, 1.1)
    size = rng.permutation(size)
    town = _draw(rng, size, m)
    town[:k] = np.arange(k)
    weight = rng.lognormal(0, rng.uniform(1.1, 1.6), m)
    trip = rng.choice([-2, -1, 1, 2], len(who)) * (rng.random(len(who)) < rng.uniform(0.05, 0.15))
    shop = _within(rng, weight, town, (_draw(rng, size, n)[who] + trip) % k)
    chain = rng.random(len(who)) < rng.beta(2, rng.uniform(4, 10), n)[who]
    shop[chain] = m - 1 - _draw(rng, 1 / np.arange(2, m // 50), int(chain.sum()))
    return shop


def _catalogue(rng: Generator, who: np.ndarray, n: int, m: int) -> np.ndarray:
    """A catalogue: people keep to a few categories, and regulars go further into the long tail."""
    k = int(rng.integers(20, 120))
    demand = rng.lognormal(0, 1, k)
    category = _draw(rng, demand**0.7, m)
    category[:k] = np.arange(k)
    weight = rng.permutation(np.arange(3, m + 3) ** -rng.uniform(0.85, 1.15))
    likes = _draw(rng, demand, 3 * n).reshape(n, 3)
    wanted = likes[who, _draw(rng, np.array([6.0, 3.0, 1.0]), len(who))]
    stray = rng.random(len(who)) < rng.uniform(0.1, 0.3)
    wanted[stray] = _draw(rng, demand, int(stray.sum()))
    shop = _within(rng, weight, category, wanted)
    picky = rng.random(len(who)) < rng.uniform(0.2, 0.5) * (1 - np.bincount(who)[who] ** -0.5)
    shop[picky] = _within(rng, np.sqrt(weight), category, wanted[picky])
    return shop


def _growth(rng: Generator, who: np.ndarray, n: int, m: int) -> np.ndarray:
    """A growing site: shops open over time, recent sales bring sales, and buyers come and go."""
    steps = 40
    joined = rng.random(n) ** rng.uniform(0.6, 1)
    stay = (1 - joined) * rng.beta(1, 1.5, n)
    when = ((joined[who] + stay[who] * rng.random(len(who))) * steps).astype(np.int64)
    opened = rng.integers(-steps // 3, steps, m)
    quality = rng.lognormal(0, rng.uniform(0.3, 0.45), m)
    listing = rng.lognormal(0, 1, m)
    fade, search = rng.uniform(0.6, 0.9), rng.uniform(0.2, 0.4)
    sales, shop = np.zeros(m), np.zeros(len(who), np.int64)
    for step in range(steps):
        now = np.flatnonzero(when == step)
        shown = listing * (opened <= step) * 0.95 ** (step - opened)
        weight = search * shown / shown.sum() + (1 - search) * sales / max(sales.sum(), 1)
        shop[now] = _draw(rng, quality * weight, len(now))
        sales = fade * sales + np.bincount(shop[now], minlength=m)
    return shop


_MODELS = {"towns": _towns, "catalogue": _catalogue, "growth": _growth}
KINDS: tuple[str, ...] = tuple(_MODELS)
# How burners behave, and the share of them that also order from popular shops.
_BURNERS = (
    ("one order each", 0.0),
    ("repeat orders", 0.0),
    ("a few shop around", 0.2),
    ("many shop around", 0.6),
)
_DISGUISES = ("open", "camouflage", "stolen accounts", "camouflage", "camouflage and stolen accounts")


def bazaar(kind: str, seed: int, *, fraud: bool) -> Bazaar:
    """A market. One kind and seed give the same honest trade with and without fraud, under other ids."""
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    n = int(30_000 * 9 ** rng.random())  # leaves room for the accounts added below
    m = int(n / rng.uniform(15, 50))
    visits = 1 + np.minimum(rng.pareto(rng.uniform(1.8, 2.6), n) * rng.uniform(2.5, 4.5), m / 5)
    visits = np.where(rng.random(n) < rng.uniform(0.3, 0.5), 1, np.ceil(visits)).astype(np.int64)
    who = np.repeat(np.arange(n), visits)
    where = _MODELS[kind](rng, who, n, m)
    # Buyers who came back also have favourites, where they order again and again.
    again = rng.geometric(1 / (1 + rng.gamma(0.4, 1.5, len(who)))) - 1
    again *= visits[who] > 1
    again = rng.binomial(again, np.clip((2_200_000 - len(who)) / again.sum(), 0, 1))
    who += m  # shops come first until the ids are shuffled
    buyers, shops = [np.repeat(who, 1 + again)], [np.repeat(where, 1 + again)]
    pairs = np.sort(who * m + where)
    fans = np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] % m, minlength=m)
    popular = np.argsort(-fans, kind="stable")[: max(20, m // 100)]
    free = fans > 0
    free[popular[:10]] = False
    top = m + n

    def fresh(count: int) -> np.ndarray:
        nonlocal top
        top += count
        return np.arange(top - count, top)

    def order(accounts: np.ndarray, at: np.ndarray | int, mean: float = 1.0) -> None:
        times = rng.geometric(1 / mean, len(accounts))
        buyers.append(np.repeat(accounts, times))
        shops.append(np.repeat(np.broadcast_to(at, accounts.shape), times))

    def browse(accounts: np.ndarray, times: np.ndarray, among: np.ndarray) -> None:
        order(np.repeat(accounts, times), among[_draw(rng, fans[among], int(times.sum()))])

    def cover_shops() -> np.ndarray:
        """The popular shops that have no other part."""
        return np.union1d(popular[:10], popular[free[popular]])

    def take(size: float) -> int:
        """An unused shop with about this many buyers."""
        shop = int(np.argmin(np.where(free, np.abs(fans - size), np.inf)))
        free[shop] = False
        return shop

    # A viral shop draws people from the whole site, and new ones: 10% to 30% of all its buyers.
    for _ in range(rng.integers(3, 7)):
        shop = take(rng.uniform(150, 1000))
        crowd = np.unique(rng.choice(who, int(fans[shop] * rng.uniform(0.5, 2))))
        known = len(np.union1d(crowd, who[where == shop]))
        share = rng.uniform(0.1, 0.3)
        new = fresh(int(known * share / (1 - share)))
        order(np.concatenate([crowd, new]), shop, 1.1)
        browse(new, rng.poisson(0.2, len(new)), np.flatnonzero(free))

    fakes: dict[int, str] = {}
    rings: list[tuple[str, np.ndarray]] = []
    if fraud:
        # A fake shop keeps its honest trade, and adds burners: 40% to 90% of all its buyers.
        for i in range(rng.integers(9, 12)):
            habit, roam = _BURNERS[i % len(_BURNERS)]
            count, share = 200 * 5 ** rng.random(), rng.uniform(0.4, 0.9)
            shop = take(count * (1 - share) / share)
            known = len(np.unique(np.concatenate([b[s == shop] for b, s in zip(buyers, shops, strict=True)])))
            burners = fresh(max(200, int(np.ceil(known * share / (1 - share)))))
            order(burners, shop, 2.5 if habit == "repeat orders" else 1.0)
            cover = rng.integers(1, 4, len(burners)) * (rng.random(len(burners)) < roam)
            browse(burners, cover, cover_shops())
            fakes[shop] = habit
        # A ring's accounts each order from many of its shops. Stolen ones keep their owners' orders.
        victims = m + rng.permutation(np.flatnonzero(visits > 1))
        for disguise in _DISGUISES:
            size = int(rng.integers(70, 301))
            fronts = fresh(max(12, int(size * rng.uniform(0.1, 0.3))))
            count = size - len(fronts)
            stolen = int(count * rng.uniform(0.3, 0.8)) if "stolen" in disguise else 0
            own = fresh(count - stolen)
            accounts, victims = np.concatenate([own, victims[:stolen]]), victims[stolen:]
            each = rng.binomial(len(fronts), rng.uniform(0.35, 0.85), count).clip(3)
            rows, columns = np.nonzero(rng.random((count, len(fronts))).argsort(axis=1) < each[:, None])
            order(accounts[rows], fronts[columns], rng.uniform(1, 2))
            if "camouflage" in disguise:
                browse(own, rng.poisson(each[: len(own)] * rng.uniform(0.3, 1)), cover_shops())
            if disguise != "open":  # a few honest buyers wander in
                passing = np.repeat(fronts, rng.poisson(3, len(fronts)))
                order(rng.choice(who, len(passing)), passing)
            rings.append((disguise, np.concatenate([accounts, fronts])))

    # Neither an id nor a place in the list gives anything away.
    ids = rng.permutation(top)
    mix = rng.permutation(sum(map(len, buyers)))
    return Bazaar(
        ids[np.concatenate(buyers)[mix]],
        ids[np.concatenate(shops)[mix]],
        {int(ids[shop]): habit for shop, habit in fakes.items()},
        [(disguise, np.sort(ids[members])) for disguise, members in rings],
    )
