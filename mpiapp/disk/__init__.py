"""Files and pipes: outputs that appear whole or not at all, reads that can be stopped, and HDF5."""
