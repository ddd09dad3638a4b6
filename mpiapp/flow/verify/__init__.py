"""Proofs of stored results. A solver may supply a flow, which is then checked as a stranger's would be."""

from mpiapp.flow.verify.cut import verify_cut
from mpiapp.flow.verify.density import verify_density
from mpiapp.flow.verify.matching import require_single_use, verify_matching

__all__ = ["require_single_use", "verify_cut", "verify_density", "verify_matching"]
