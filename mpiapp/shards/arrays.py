"""Two operations on a rank's own arrays that NumPy lacks."""

import numpy as np

from mpiapp.jit import kernel


def read_only(values: np.ndarray) -> np.ndarray:
    """A view that has one type for Numba, whether or not the owner of the array allows writing."""
    view = values.view()
    view.flags.writeable = False
    return view


@kernel
def look_up(values: np.ndarray, rows: np.ndarray, found: np.ndarray) -> None:
    """`found[:] = values[rows]`, where NumPy would first widen the rows to 64 bits. `found` may be `rows`."""
    for i in range(len(rows)):
        found[i] = values[rows[i]]
