"""Run every command on small graphs in the working folder, and print the answers as lines of JSON."""

import json
from pathlib import Path

import numpy as np
from numba.core import event

import mpiapp
from mpiapp.bsp import connect

INPUTS = Path(__file__).parents[2] / "inputs"
FAMILIES = {
    "rmat.txt": ("rmat", {"scale": 5, "edge_factor": 3}),
    "path.txt": ("path", {"vertices": 9, "shuffle": True}),
    "shops.csv": ("buyers", {"buyers": 20, "shops": 4, "orders": 2}),
    "rmf.max": ("rmf", {"side": 3, "frames": 3}),
    "pairs.max": ("matching", {"side": 12, "degree": 2}),
}
TEXTS = {
    "a.konect": "% sym\n1 2\n2 3\n1 3\n3 123456789012\n",
    "a.metis": "4 4\n2 3\n1 3\n1 2 4\n3\n",
    "quoted.csv": 'from,to,weight\r\n"a,""1",b,2\r\nb,"a long\nname",5\r\n-7,b,3\r\n',
}
world = connect()


def note(label, value):
    if world.is_root:
        print(json.dumps([label, value], default=np.ndarray.tolist))


def solve(command, graph, **options):
    result = getattr(mpiapp, command)(graph, output="r.h5", **options)
    if options or command != "kcore":
        mpiapp.verify("r.h5", graph)
    tables = [result.gather(name) for name in result.tables if not name.startswith("run")]
    note(f"{command} {graph} {options}", [result.summary, *tables])


def note_file(name):
    note(name, world.on_root(Path(name).read_text))


def run_all():
    for name, (family, sizes) in FAMILIES.items():
        mpiapp.generate(family, name, **sizes)
        note_file(name)
    world.on_root(lambda: [Path(name).write_text(text) for name, text in TEXTS.items()])
    converted = ["g.tsv", "g.parquet", "g.h5", "g.txt.gz"]
    for name in converted:
        mpiapp.convert(INPUTS / "backbone.csv", name)
    mpiapp.convert("rmat.txt", "g.mtx", renumber=True)
    mpiapp.convert("rmat.txt", "rmat.h5")
    mpiapp.convert("rmf.max", "rmf.h5")
    for name in [*TEXTS, *converted, "g.mtx", "path.txt", "rmf.max"]:
        solve("kcore", name)
    solve("kcore", "g.h5", weighted=True)
    solve("kcore", "rmat.h5", onion=True, order=True, partition="random")
    for direction, partition in ("in", "block"), ("out", "even"), ("total", "auto"):
        solve("kcore", "rmat.h5", direction=direction, partition=partition)
    solve("screen", "shops.csv")
    solve("rings", "shops.csv")
    solve("densest", "rmat.h5")
    mpiapp.extract("rmat.txt", "core.txt", core=3)
    note_file("core.txt")
    for method in ("nested", "sharded"):
        for kernel in ("auto", "push-relabel", "pseudoflow", "fifo", "search-trees"):
            solve("mincut", "rmf.h5", method=method, kernel=kernel, flows=True)
    solve("mincut", "pairs.max", cut="near-source")
    solve("mincut", "g.h5", source="Lisbon", sink="Helsinki", undirected=True, flows=True)
    solve("match", "rmat.h5")
    solve("match", "g.h5", weighted=True)
    world.on_root(lambda: mpiapp.export("r.h5", "r.csv"))
    note_file("r.csv")


with event.install_recorder("numba:compiler_lock") as compiler:  # Loading from the cache takes it too.
    run_all()
note("ranks that compiled", world.total(int(bool(compiler.buffer))))
