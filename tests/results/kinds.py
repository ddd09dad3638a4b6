"""A small result of every kind, on a graph for which each option changes the answer."""

import mpiapp

#: A clique, a ring around it, a hub of leaves, a loop and a repeat. Two cuts from s to t tie.
RECORDS = [
    *((a, b, 2.5 + (a < "c"), "funds") for a in "abcde" for b in "abcde" if a < b),
    *(("hub", f"leaf{i}", 1, "calls") for i in range(12)),
    *(("s", "a", 3, "calls"), ("e", "t", 3, "calls"), ("t", "s", 1.5, "calls"), ("hub", "a", 1, "calls")),
    *(("s", "v", 9, "calls"), ("v", "t", 9, "calls"), ("a", "a", 1, "calls"), ("a", "b", 1, "calls")),
    ("c", "d", 1, "other"),
]
KINDS = {
    "kcore": ("kcore", {"onion": True, "order": True}),
    "weighted": ("kcore", {"weighted": True, "direction": "in", "link_type": ["calls", "funds"]}),
    "screen": ("screen", {}),
    "limit": ("screen", {"rule": "limit"}),
    "rings": ("rings", {}),
    "densest": ("densest", {}),
    "components": ("components", {"max_degree": 5}),
    "truss": ("truss", {}),
    "mincut": ("mincut", {"source": "s", "sink": "t", "flows": True}),
    "paths": ("mincut", {"source": "s", "sink": "t", "paths": True, "critical": True}),
    "vertex-cut": ("mincut", {"source": "s", "sink": "t", "vertex_cut": True}),
    "sides": ("mincut", {"source": "s", "sink": "t", "bipartite": True, "undirected": True}),
    "pairs": ("mincut", {"pairs": [("s", "t"), ("hub", "e"), ("t", "leaf1")]}),
    "pairs-sides": ("mincut", {"pairs": [("s", "t"), ("a", "a")], "bipartite": True, "undirected": True}),
    "globalcut": ("globalcut", {"largest_component": True}),
    "cuttree": ("cuttree", {}),
    "match": ("match", {}),
    "heaviest": ("match", {"weighted": True}),
}


def write_inputs(folder):
    rows = [("from", "to", "weight", "kind"), *RECORDS]
    (folder / "g.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    (folder / "v.csv").write_text("id,type,capacity\nv,valve,2\ns,end,\nt,end,\n")


def solve(folder, name):
    """Collective, once the inputs are there. Returns the live result, which is saved as NAME.h5."""
    command, options = KINDS[name]
    if command != "match" and "bipartite" not in options:
        options = options | {"vertices": folder / "v.csv"}
    return getattr(mpiapp, command)(
        folder / "g.csv", type_column="kind", output=folder / f"{name}.h5", **options
    )
