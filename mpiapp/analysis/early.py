"""Which vertices count as peeled early, for the neighbours rule and for its report."""

import numpy as np

#: Up to this core number a vertex is early whatever its degree, as is an account with its own card and phone.
SHALLOW = 2


def early_levels(core: np.ndarray, degree: np.ndarray) -> np.ndarray:
    """The least cut at which each vertex is early.

    A higher core number alone says little, since in a small community nobody gets past it.
    """
    return np.where(core <= SHALLOW, core, degree)
