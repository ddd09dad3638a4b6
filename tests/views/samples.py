"""Small graphs, and results of every kind. Run as a script, it writes them into the current folder."""

import csv
import random
from pathlib import Path

#: A clique of names that are markup, formulas, math text, or in other scripts.
AWKWARD = [
    "<script>document.title='run'</script>",
    '"><img src=x onerror=alert(1)>',
    "a&b <c> ]]>",
    "=1+1",
    "'=1+1",
    "+49 30",
    "-x",
    "-5",
    "@sum",
    r"$\frac{a$",
    "{{ 7 * 7 }}",
    "tab\there, and;",
    "two\r\nlines",
    "東京\u3000商店",
    "می\u200cخواهم",
    "Ελένη",
    "007",
]
FORMULAS = ["=1+1", "'=1+1", "+49 30", "-x", "@sum"]
TYPES = ["<b>user</b>", "=shop", "$商品$"]


def typed_edges():
    """The clique, a random fringe, and a hub of leaves. Each record has a link type."""
    rng = random.Random(1)
    edges = [(a, b, "funds") for i, a in enumerate(AWKWARD) for b in AWKWARD[:i]]
    edges += [(AWKWARD[0], AWKWARD[1], "calls"), (AWKWARD[2], AWKWARD[2], "calls")]
    edges += [(f"v{rng.randrange(60)}", f"v{rng.randrange(60)}", "calls") for _ in range(150)]
    edges += [(AWKWARD[i], f"v{i}", "calls") for i in range(9)]
    return edges + [("=hub", f"leaf{i}", "calls") for i in range(80)]


def vertex_types():
    names = sorted({name for edge in typed_edges() for name in edge[:2]})
    return {name: TYPES[place % 3] for place, name in enumerate(names)}


def number_edges():
    """Weighted arcs with loops and repeats, on ids that reach both ends of int64."""
    rng = random.Random(2)
    ids = [-(2**63), 2**63 - 1, 2**53 + 1, *range(-40, 41)]
    return [(rng.choice(ids), rng.choice(ids), rng.randrange(1, 40) / 4) for _ in range(500)]


def pair_edges():
    """Two id spaces that use the same numbers."""
    rng = random.Random(3)
    return [(rng.randrange(30), rng.randrange(25), rng.randrange(1, 9)) for _ in range(90)]


def _write(name, header, rows):
    with open(name, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])


def main():
    import mpiapp

    _write("typed.csv", ["from", "to", "kind"], typed_edges())
    _write("types.csv", ["id", "type"], vertex_types().items())
    _write("numbers.csv", ["from", "to", "weight"], number_edges())
    _write("pairs.csv", ["from", "to", "weight"], pair_edges())
    _write("long.csv", ["from", "to"], [("x" * 5000, "y\x07"), ("y\x07", "z"), ("z", "x" * 5000)])
    _write("valves.csv", ["from", "to", "capacity"], [("s", "=a", 9), ("=a", "t", 9), ("s", "t", 0.5)])
    _write("limits.csv", ["id", "capacity"], [("=a", 2)])
    Path("loop.txt").write_text("7 7\n")
    Path("back.txt").write_text("1 11 5\n2 11 1\n2 12 5\n")
    Path("twins.txt").write_text("1 1 5\n1 2 1\n2 2 5\n")
    Path("vast.txt").write_text("1 2 1e200\n2 3 3e200\n3 1 2e200\n3 4 0\n")
    Path("apart.txt").write_text("1 2 5\n3 4 5\n")

    typed = {"vertices": "types.csv", "type_column": "kind"}
    mpiapp.kcore("typed.csv", output="typed.h5", **typed)
    mpiapp.screen("typed.csv", rule="limit", output="screen.h5", **typed)
    mpiapp.densest("typed.csv", output="densest.h5", **typed)
    mpiapp.mincut("typed.csv", AWKWARD[0], "v20", undirected=True, flows=True, output="names.h5", **typed)
    mpiapp.kcore("numbers.csv", output="numbers.h5")
    mpiapp.kcore("numbers.csv", weighted=True, output="weighted.h5")
    for direction in ("in", "total"):
        mpiapp.kcore("numbers.csv", direction=direction, output=f"{direction}.h5")
    mpiapp.mincut("numbers.csv", -1, 2, method="nested", flows=True, trace="trace.json", output="cut.h5")
    mpiapp.kcore("pairs.csv", bipartite=True, output="sides.h5")
    mpiapp.mincut("pairs.csv", range(1, 9), range(10, 20), bipartite=True, output="sides-cut.h5")
    both_ways = {"bipartite": True, "undirected": True}
    mpiapp.mincut("back.txt", 1, 12, output="back.h5", **both_ways)
    mpiapp.mincut("twins.txt", 1, 2, output="twins.h5", **both_ways)
    mpiapp.kcore("vast.txt", weighted=True, output="vast.h5")
    mpiapp.match("pairs.csv", output="match.h5")
    mpiapp.match("pairs.csv", weighted=True, output="heaviest.h5")
    mpiapp.kcore("long.csv", output="long.h5")
    mpiapp.mincut("valves.csv", "s", "t", vertices="limits.csv", method="nested", output="valves.h5")
    mpiapp.screen("loop.txt", output="loop.h5")
    mpiapp.densest("loop.txt", output="loop-densest.h5")
    mpiapp.mincut("apart.txt", 1, 4, output="apart.h5")


if __name__ == "__main__":
    main()
