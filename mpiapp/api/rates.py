"""About what each command takes on a rank, so that an early refusal can name a limit for the whole job.

No job is refused by these numbers, though they also say whether a small graph may be gathered. They are
peaks on stars and on random graphs, rounded up.
"""

from mpiapp.budget import Rates

_PLAIN = {
    "kcore": Rates(16, 80),
    "screen": Rates(16, 128),
    "rings": Rates(32, 120),
    "extract": Rates(32, 56),
    "densest": Rates(76, 80),
    "components": Rates(16, 112),
    "truss": Rates(80, 56),
    "match": Rates(40, 48),
    "mincut": Rates(64, 64),
    "pairs": Rates(176, 80),
    "globalcut": Rates(128, 96),
    "cuttree": Rates(128, 152),
}
#: What an option adds to those, and what checking a result does.
_MORE = {
    "weighted": Rates(56, 24),
    "ordered": Rates(0, 32),
    "flows": Rates(24, 40),
    "truss": Rates(56, 0),
    "verify": Rates(24, 40),
}


def rates_of(command: str, **options: object) -> Rates:
    parts = [_PLAIN[command], *(_MORE[name] for name, is_given in options.items() if is_given)]
    return Rates(*map(sum, zip(*parts, strict=True)))
