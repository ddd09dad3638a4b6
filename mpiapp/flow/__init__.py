"""Minimum cuts and maximum flows, and the matchings that they give."""
