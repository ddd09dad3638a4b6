"""Whitespace edge lists. A first line as in KONECT says whatever a reader would otherwise have to guess."""

from mpiapp.edges.chunks import EdgeChunk, VertexChunk
from mpiapp.edges.writers.text import TextWriter, spelled, spelled_weights

#: The id % would make a record of the first line. The rest are blanks, of ASCII or of Unicode.
_NO_WORD = r"^%$|\s|^[\pZ\x1c-\x1f\x85]+$"


class EdgeList(TextWriter):
    title = "an edge list"

    def declare(self, chunk: VertexChunk) -> None:
        if self.schema.text_ids:
            self.require_none(chunk.ids, "^%$", instead=".csv, .parquet or .h5")

    def begin(self) -> None:
        self.require_three_fields()
        self.note_terminals()
        self.header_is_late = self.schema.directions
        # With text ids, the line tells readers that no header row follows. Integer ids go without it, so
        # that NumPy and NetworkX read the file as it is.
        if self.stream.bipartite or self.schema.text_ids:
            self._name_structure("bip" if self.stream.bipartite else "asym")

    def _name_structure(self, structure: str) -> None:
        matrix = " symmetric" * (structure == "sym" and self.stream.reading.symmetric)
        self.header = f"% {structure} {'posweighted' if self.schema.weights else 'unweighted'}{matrix}\n"

    def encode(self, chunk: EdgeChunk) -> bytes:
        if self.schema.text_ids:
            self.require_none(chunk.tails, f"^[#%]|{_NO_WORD}", instead=".csv, .parquet or .h5")
            self.require_none(chunk.heads, _NO_WORD, instead=".csv, .parquet or .h5")
        self.count_directions(chunk)
        weights = [] if chunk.weights is None else [spelled_weights(chunk.weights)]
        return self.lines([spelled(chunk.tails), spelled(chunk.heads), *weights])

    def end(self) -> None:
        if self.is_symmetric():
            self._name_structure("sym")
