"""Subgraphs that are solved on their own, and whose findings are merged into the terminals of larger ones."""
