"""Many questions to one network, and what else a cut can tell."""
