"""A flow on every input arc: recovering it from a solved graph, and removing its cycles."""
