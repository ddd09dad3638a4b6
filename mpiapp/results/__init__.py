"""Results and checkpoints as files."""
