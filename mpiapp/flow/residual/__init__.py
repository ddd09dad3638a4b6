"""One residual graph on one rank, and the algorithms that solve it."""
