"""Minimum cuts and maximum flows. `mincut.py` is the way in, and `questions/` has what builds on a cut."""
