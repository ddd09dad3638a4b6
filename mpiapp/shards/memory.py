"""The budget's refusal, for steps that state all that they hold."""

from mpiapp.budget import refuse_unless_fits, spell_size

__all__ = ["refuse_unless_fits", "spell_size"]
