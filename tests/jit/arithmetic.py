"""Print what kernels make of each operator and pair of integer types. Run it compiled and interpreted."""

import itertools

import numpy as np

from mpiapp.jit import i64, kernel, load_word, popcount, prefetch, trailing_zeros, u32, u64


@kernel
def compute(lefts, rights, records):
    a, b = lefts[0], rights[0]
    prefetch(lefts, 99)
    record = records[0]
    record.narrow, record.signed = a * b, a - b
    return (
        (a + b, a - b, a * b, a & b, a | b, a ^ b, a << (b & 63), a >> (b & 63), ~(a + b), -(a + b), a * 0.5),
        (a - 1, 1 - a, a + (a > 0), (a > 0) - a, (a > 0) + (b > 0), u64(a) // u64(7), i64(a) % 7),
        (u32(a), i64(a), u64(a), min(u32(a), 5) - u32(9), record.narrow, records[0].signed),
        (popcount(u64(a)), trailing_zeros(u64(a)), trailing_zeros(u64(0)), ~(a > 0), (a > 0) ^ (b > 0)),
    )


@kernel
def load(text):
    return load_word(text, 1)


print(load(np.arange(247, 256, dtype=np.uint8)))
records = np.zeros(1, [("narrow", "u4"), ("signed", "i4")])
samples = np.random.default_rng(1).integers(-(2**63), 2**63, (20, 2, 1))
for left, right in [("u1", "i4"), ("u4", "u4"), ("u4", "i8"), ("u8", "u4"), ("u8", "i8"), ("i8", "u8")]:
    for a, b in itertools.chain(samples, samples % 3 - 1):
        print(left, right, a, b, compute(a.astype(left), b.astype(right), records))
