"""A result as text, tables and pages. Nothing here needs MPI."""
