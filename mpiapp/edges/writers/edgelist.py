"""Whitespace edge lists. A first line as in KONECT says whatever a reader would otherwise have to guess."""

from typing import Any

import pyarrow.compute as pc

from mpiapp.edges.chunks import EdgeChunk
from mpiapp.edges.columns.text import shown
from mpiapp.edges.writers.text import TextWriter, spelled, spelled_weights


class EdgeList(TextWriter):
    title = "an edge list"

    def begin(self) -> None:
        self.require_three_fields()
        self.note_terminals()
        self.header_is_late = self.layout.directions
        # The line also tells readers that no header row follows, and that a third field is no id or time.
        if self.stream.bipartite or self.layout.text_ids or self.layout.weights:
            self._name_structure("bip" if self.stream.bipartite else "asym")

    def _name_structure(self, structure: str) -> None:
        self.header = f"% {structure} {'posweighted' if self.layout.weights else 'unweighted'}\n"

    def encode(self, chunk: EdgeChunk) -> bytes:
        if self.layout.text_ids:
            self._require_words(chunk.tails, r"^[#%]|\s")
            self._require_words(chunk.heads, r"^%$|\s")  # The id % would make a record of the first line.
        self.count_directions(chunk)
        weights = [] if chunk.weights is None else [spelled_weights(chunk.weights)]
        return self.lines([spelled(chunk.tails), spelled(chunk.heads), *weights])

    def _require_words(self, ids: Any, awkward: str) -> None:
        if len(found := ids.filter(pc.match_substring_regex(ids, awkward))):
            raise self.refusal(f"the id {shown(found[0])}")

    def end(self) -> None:
        if self.is_symmetric():
            self._name_structure("sym")
