"""One residual graph that is spread over the ranks."""
