"""k-core decomposition and exact minimum cuts of large graphs, under MPI."""
