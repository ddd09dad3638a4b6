"""Edge chunks numbered and spread over the ranks, and the local structures built from them."""
