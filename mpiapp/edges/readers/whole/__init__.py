"""Formats that one rank parses whole. Each adapter gives a `Network`, which is then read as a table."""

from mpiapp.budget import Budget
from mpiapp.edges.options import ReadOptions
from mpiapp.edges.readers import held
from mpiapp.edges.readers.layout import FileLayout
from mpiapp.edges.readers.sources import InputFile
from mpiapp.edges.readers.whole.gml import read_gml
from mpiapp.edges.readers.whole.grid import read_grid
from mpiapp.edges.readers.whole.lists import read_adjacency_list, read_sif
from mpiapp.edges.readers.whole.markup import read_gexf, read_graphml
from mpiapp.edges.readers.whole.network import Document
from mpiapp.edges.readers.whole.pajek import read_pajek
from mpiapp.edges.readers.whole.table import as_table
from mpiapp.edges.readers.whole.tntp import read_tntp

#: For each format: what it is called, its adapter, and the bytes that this takes for a byte of short records.
_ADAPTERS = {
    "graphml": ("GraphML", read_graphml, 20),
    "gexf": ("GEXF", read_gexf, 20),
    "gml": ("GML", read_gml, 30),
    "pajek": ("a Pajek file", read_pajek, 50),
    "adjlist": ("an adjacency list", read_adjacency_list, 50),
    "sif": ("SIF", read_sif, 30),
    "tntp": ("TNTP", read_tntp, 50),
    "matrix": ("a labelled matrix", read_grid, 4),
}


def read_whole(source: InputFile, form: str, options: ReadOptions, budget: Budget) -> FileLayout:
    what, adapter, bytes_a_byte = _ADAPTERS[form]
    document = Document(source, held.content_of(source, what, held.WHOLE_BYTES, budget), options, budget)
    document.reserve(bytes_a_byte * len(document.content))
    network = adapter(document)
    document.content = b""
    source.release()
    return as_table(network, document)
