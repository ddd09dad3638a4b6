"""Rings: disjoint groups that are far denser than their members' degrees explain.

`search` is the driver. It takes first guesses from `seeds`, lets `groups` settle their members, and keeps
those that pass `judge`. `describe` gives their figures.
"""
