"""TNTP's road networks: some counts in angle brackets, and then a table of links."""

import re

from mpiapp.edges.columns.names import key
from mpiapp.edges.readers.whole.network import BYTES_A_VERTEX, Document, Network

#: The columns of a file whose header is missing, or has names that cannot be told apart.
_USUAL = "init_node term_node capacity length free_flow_time b power speed toll link_type"


def _names(header: str, width: int) -> list[str] | None:
    """Older files give units, as in `Capacity (veh/h)`."""
    header = re.sub(r"\([^()]*\)|[;:]", "", header.replace("\xa0", " ")).strip("~ \t")
    for names in (re.split(r"\s*\t\s*", header), header.split(), re.split(r"\s\s+", header)):
        if len(set(names)) == len(names) == width and re.match("(?i)init|from|tail|a$|.*node", names[0]):
            return names
    if width > 2 and "volume" not in header.lower():
        return [*_USUAL.split(), *(f"column{at + 1}" for at in range(len(_USUAL.split()), width))][:width]
    return None if width > 2 else _USUAL.split()[:2]


def read_tntp(document: Document) -> Network:
    declared: dict[str, tuple[int, int]] = {}
    header, rows, lines = "", list[list[str]](), []
    for number, line in document.lines():
        cells = line.replace(";", " ").replace(":", " ").split()
        if found := re.match(r"\s*<([^>]*)>\s*(\d{1,10}\b)?", line):
            declared[key(found[1])] = int(found[2] or 0), number
        elif "totalodflow" in declared or cells[:1] == ["Origin"]:
            raise document.error(None, "this is a TNTP table of trips; the network is in the _net file")
        elif cells and (cells[0].startswith("~") or not (rows or cells[0].isdigit())):
            header = header if rows or len(cells) < 3 else line
        elif cells:
            if len(cells) != len((rows or [cells])[0]) or len(cells) < 2:
                expected = len(rows[0]) if rows else "2 or more"
                raise document.error(number, f"found {len(cells)} fields, expected {expected}")
            rows.append(cells)
            lines.append(number)
    links, line_of_links = declared.get("numberoflinks", (0, 0))
    if links and links != len(rows):
        raise document.error(
            line_of_links, f"the header declares {links} links, but the file holds {len(rows)}"
        )
    if re.match(r"(?i)[~\s]*node\w*\s+(x|lon)", header):
        raise document.error(None, "this is a TNTP table of nodes; the network is in the _net file")
    if not (names := _names(header, len(rows[0]) if rows else 2)):
        raise document.error(lines[0], f"the header does not name each of the {len(rows[0])} fields")
    tails, heads, *others = ([row[at] for row in rows] for at in range(len(names)))
    network = Network(tails, heads, lines, dict(zip(names[2:], others, strict=True)), [False] * len(rows))
    network.ends, network.type_attribute = (names[0], names[1]), "Type"
    if (first := declared.get("firstthrunode", (1, 0))[0]) > 1:
        network.remarks["zones"] = f"open to through flow, despite FIRST THRU NODE {first}"
    nodes = declared.get("numberofnodes", (0, 0))[0]
    document.reserve(BYTES_A_VERTEX * nodes)
    numbered = list(map(str, range(1, nodes + 1)))
    if set(numbered).issuperset(tails + heads):  # Some networks keep the ids of a larger one.
        network.vertices = numbered
    return network
