"""A result as one HTML page. Its size is bounded, whatever the graph's."""
