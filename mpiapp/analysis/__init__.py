"""Findings that build on core numbers and cuts."""
