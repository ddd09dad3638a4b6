"""Seeded random input. With NUMBA_BOUNDSCHECK=1, a kernel that steps out of an array fails these."""

import contextlib
import os
import random

from mpiapp.edges.readers import blocks
from mpiapp.errors import InputError
from tests.edges.reading import read, write

ROUNDS = int(os.environ.get("MPIAPP_TEST_FUZZ", "300"))
SAMPLES = [
    ("g.txt", "# c\n1 2\n2 3\n30 4000\n"),
    ("g.txt", "% sym positive\n1 2 3 4\n2 3 1.5 9\n"),
    ("g.txt", "a b {}\nb c {'w': 1}\n"),
    ("g.txt", "1 2 {'weight': 1.5}\n2 3 {'x': 'y', 'weight': 2}\n"),
    ("g.txt", 'a  "b c"  1\n"b c"  a  2\n'),
    ("g.tsv", "1\t2\t3\n2\t3\t4\n3\t1\t5\n"),
    ("g.csv", 'Title;;\n\nfrom;to;weight\n"a\n;b";c;2,5\nc;d;1.000\n'),
    ("g.csv", "x,y,Type,Weight\na,b,Undirected,1\nb,a,Directed,inf\n"),
    ("g.mtx", "%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n2 1 .5\n3 2 1e3\n"),
    ("g.max", "c x\np max 3 2\nn 1 s\nn 3 t\na 1 2 4\na 2 3 5\n"),
    ("g.graph", "3 2 11\n1 2 4\n1 1 4 3 5\n1 2 5\n"),
]
PIECES = [*(bytes([byte]) for byte in b' \t\r\n\n",;#%-.0019acenp\0\xff\x0c\x1c'), b"9" * 8, b"9" * 20, b""]
PIECES += ["\ufeff".encode(), "\u00a0".encode(), "\u0663".encode()]


def test_the_tokenizer_agrees_with_split(tmp_path, monkeypatch):
    rng = random.Random(1)

    def field(odd):
        digits = str(rng.randrange(10 ** rng.randrange(1, 21 if odd else 10)))
        strange = [f"-{digits}", f"0{digits}", f"{digits}x", f"é{digits}", str(2**63), str(-(2**63)), "-"]
        return rng.choice(strange) if odd and rng.random() < 0.2 else digits

    for _ in range(ROUNDS):
        monkeypatch.setattr(blocks, "BLOCK_BYTES", rng.choice([5, 64, 4096]))
        odd, ends = rng.random() < 0.5, ["\n", "\n", "\n", "\r\n", "\r", " \n", "\n\n ", "\n# 1 2\n"]
        pairs = [("1", "2"), *((field(odd), field(odd)) for _ in range(rng.randrange(30)))]
        text = "".join(rng.choice([" ", " ", "\t", " \t "]).join(pair) + rng.choice(ends) for pair in pairs)
        assert read(write(tmp_path, text), delimiter=" ").pairs == sorted(pairs), text


def test_damaged_files_are_read_or_refused_alike_at_any_block_size(tmp_path, monkeypatch):
    rng = random.Random(2)
    outcomes = set()
    for _ in range(ROUNDS):
        name, text = rng.choice(SAMPLES)
        data = bytearray(text.encode())
        for _ in range(rng.randrange(1, 4)):
            at = rng.randrange(len(data) + 1)
            data[at : at + rng.choice([0, 0, 1, 1, 5, 99])] = rng.choice(PIECES)
        path, found = write(tmp_path, bytes(data), name), [None, None]
        for turn, size in enumerate((4096, rng.randrange(1, 20))):
            monkeypatch.setattr(blocks, "BLOCK_BYTES", size)
            with contextlib.suppress(InputError):
                graph = read(path, memory_limit=1 << 20)
                faulty = bool(graph.fault)
                found[turn] = sorted(graph.pairs) if faulty else graph.edges, graph.vertices, faulty
        assert found[0] == found[1], data
        outcomes.add(found[0] is None)
    assert outcomes == {True, False}
