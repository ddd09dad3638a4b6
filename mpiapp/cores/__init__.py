"""Peeling, and what is read off it."""
