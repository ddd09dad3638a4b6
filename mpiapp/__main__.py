"""`python -m mpiapp`."""

from mpiapp.cli import main

main()
