"""Networks that one rank holds, and the kernels that solve them. Nothing here communicates."""
