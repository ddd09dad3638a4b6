"""What the name of a column suggests. The lists of words are patterns, with blanks between alternatives."""

import re
from collections.abc import Sequence

_FROM = "source src from origin orig sender"
_TO = "target tgt trg dst dest destination to sink receiver recipient"
_ROLES = """start-end head-tail tail-head parent-child left-right payer-payee caller-callee buyer-seller
buyer-shop user-item user-product follower-followee citing-cited subject-object row-col row-column 1-2 a-b"""
NUMBERED_ENDS = "(node|vertex)(id)?[1a](id)?", "(node|vertex)(id)?[2b](id)?"
AMOUNTS = """weight capacity amount value count cost price rating score total balance distance length duration
volume quantity cap w"""
TIMES = "time timestamp date datetime year month day when ts valid"
REMARKS = "type kind label relation category remarks? notes? comment currency"
EVENTS = "order transaction txn invoice payment booking trip event row record"
MEASURES, DESCRIBING = f"{AMOUNTS} {TIMES}", f"name {REMARKS}"
_PEOPLE = "user customer client buyer seller member person employee visitor reviewer"
_THINGS = """actor ad address album app applicant article artist author bank board book brand business card
class club company country course device director disease doctor document driver drug event film forum fund
game gene group hashtag investor ip isbn item job keyword location machine merchant movie order paper patient
player playlist post product project repo restaurant school session shop skill sku song store student tag task
teacher team term topic track transaction venue video word worker"""
#: A name such as manager_id or cited_id tells how its vertices relate to the others, not what kind they are.
_RELATIONS = rf"""\w*(er|or|ee|ed|ing|ent|s) {_FROM} {_TO} node vertex child friend contact neighbour next
previous link ref reference reply dependency counterparty start end head tail left right other
first second old new pre home away white black (in|out)(put)? (up|down)(stream)? query subject [qs]seq ."""


def key(name: str) -> str:
    """A name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name[:200].casefold())


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:200]).casefold())


def _is(word: str, listed: str) -> bool:
    return bool(re.fullmatch("|".join(listed.split()), word))


def _stem(name: str) -> str:
    """`source` for IdSource and for source_node_id."""
    return re.sub("^(?:n?id|node|vertex)*(.+?)(?:n?id|node|vertex)*$", r"\1", key(name))


def has_word(name: str, listed: str) -> bool:
    return any(_is(word, listed) for word in _words(name))


def ends_in(name: str, listed: str) -> bool:
    """The last word says what a column holds: `from_currency` is a currency, and `price_source` no price."""
    return any(_is(word, listed) for word in _words(name)[-1:])


def usual_ends(names: Sequence[str], tail: str = _FROM, head: str = _TO) -> tuple[int, int] | None:
    """The one pair of columns named like source and target, or else like source_id and target_id."""
    for simple in (list(map(key, names)), list(map(_stem, names))):
        tails, heads = ([at for at, name in enumerate(simple) if _is(name, end)] for end in (tail, head))
        if len(tails) == len(heads) == 1:
            return tails[0], heads[0]
    return None


def is_tail(name: str) -> bool:
    return _is(_stem(name), _FROM)


def pairing(tail: str, head: str) -> str | None:
    """How two names go together as a tail and a head, if they do."""
    if _is(f"{_stem(tail)}-{_stem(head)}", _ROLES) and len(key(tail) + key(head)) > 2:
        return "roles"  # payer and payee
    first, second = set(_words(tail)), set(_words(head))
    differing = f"{' '.join(first - second)}-{' '.join(second - first)}"
    if all(map(_is, differing.split("-"), (_FROM, _TO))):
        return "directions"  # from_account and to_account
    if first & second and _is(differing, f"{_ROLES} x-y -[12]?"):
        return "twins"  # Gene A and Gene B, or Account and Account.1
    return None


def are_two_kinds(one: str, other: str) -> bool:
    """Whether the names are of different kinds of thing, as user and movie are, but not user and friend."""
    first, second = _kinds(one), _kinds(other)
    return bool(first and second) and first.isdisjoint(second)


def _kinds(name: str) -> set[str]:
    nouns = {re.sub("(?<!s)s$", "", word) for word in (*_words(name), _stem(name))} - {"id"}
    known = {"person" if _is(noun, _PEOPLE) else noun for noun in nouns if _is(noun, f"{_PEOPLE} {_THINGS}")}
    is_id = key(name).endswith("id") and not has_word(name[:-2], _RELATIONS)
    return known or (nouns if is_id else set())
