"""The neighbours rule of `screen`: flag a vertex with a heap of early neighbours, like throwaway accounts.

`scores` is the driver. It counts each vertex's neighbours by their level, which `early` defines. `peers`
learns what counts are usual, and `excess` fits a vertex's counts to them.
"""
