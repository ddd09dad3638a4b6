"""What `screen` and `rings` find of synthetic fraud, in generated markets and in real graphs."""

from collections import Counter

import numpy as np

import mpiapp
from scripts.bench.markets import Planted


def findings(planted: Planted, *, two_sides: bool) -> Counter:
    """Counts of what was planted, what was found, and what is both: in all, and for each disguise."""
    graph, tally = mpiapp.from_arrays(*planted.orders(), bipartite=two_sides), Counter(runs=1)
    vertices = mpiapp.screen(graph).gather()
    flagged = set(vertices["id"][vertices["flagged"]].tolist())
    tally.update({"flagged": len(flagged), "viral flagged": len(flagged & set(planted.viral))})
    for shop, burners in planted.fakes.items():
        tally.update(
            {"fakes": 1, "fakes found": shop in flagged, burners: 1, f"{burners} found": shop in flagged}
        )
    result = mpiapp.rings(graph)
    vertices = result.gather()
    ids = vertices["id"][vertices["ring"] > 0]
    tally.update({"rings": result.summary["rings"], "in rings": len(ids)})
    for disguise, members in planted.rings:
        found = int(np.isin(members, ids).sum())
        tally.update({"members": len(members), "members found": found, disguise: len(members)})
        tally[f"{disguise} found"] += found
    return tally
