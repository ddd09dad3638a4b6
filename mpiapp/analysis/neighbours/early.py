"""How early a neighbour is peeled, for the neighbours rule and for its report."""

import numpy as np

#: Up to this core number a vertex is early whatever its degree, as is an account with its own card and phone.
SHALLOW = 2
#: Neighbours are counted in bins of levels. A bin ends at each of these cuts, and one more has all the rest.
CUTS = np.array([1, 2, 3, 4, 6, 8, 12, 16, 24])
#: The logarithm of a typical level in each bin.
LOG_LEVELS = np.log([1, 2, 3, 4, 5.5, 7.5, 10.5, 14.5, 20.5, 28])
#: Throwaway accounts may be in the first four bins of any vertex, and never beyond the first six.
ALWAYS_EARLY, EVER_EARLY = 4, 6


def early_levels(core: np.ndarray, degree: np.ndarray) -> np.ndarray:
    """The least cut at which each vertex is early.

    A higher core number alone says little, since in a small community nobody gets past it.
    """
    return np.where(core <= SHALLOW, core, degree)
