"""GraphML and GEXF, from the events of the standard library's XML parser.

NetworkX's readers expand entities, drop nested graphs other than yEd's groups, merge parallel edges that
share an id, refuse mixed directions, and know no line numbers.
"""

import codecs
from xml.parsers import expat

from mpiapp.edges.readers.whole.network import VERTEX_ATTRIBUTES, Document, Network
from mpiapp.errors import InputError

Record = dict[str, str]


class _Markup:
    """What both formats have: nodes and edges, whose attributes are declared under keys."""

    root: str
    #: The XML attribute of a graph that gives the usual direction; that of an edge, and what its values mean.
    default_attribute: str
    direction_attribute: str
    undirected: dict[str, bool]

    def __init__(self, document: Document) -> None:
        self.document, self.network = document, Network()
        is_recoded = codecs.lookup(document.options.encoding).name != "utf-8"
        self.parser = expat.ParserCreate("utf-8" if is_recoded else None)
        self.records: dict[str, list[Record]] = {"node": [], "edge": []}
        #: By kind of element: the name that each key stands for, and the defaults by name.
        self.names: dict[str, Record] = {"node": {}, "edge": {}}
        self.defaults: dict[str, Record] = {"node": {}, "edge": {}}
        #: The open elements, each with its XML attributes; and of those, the graphs' directions.
        self.open: list[tuple[str, Record]] = []
        self.graphs: list[bool] = []
        self.text: list[str] = []
        self.has_graph = False

    def error(self, cause: str) -> InputError:
        return self.document.error(self.parser.CurrentLineNumber, cause)

    def read(self) -> Network:
        parser, network = self.parser, self.network
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self.text.append
        parser.EntityDeclHandler = parser.SkippedEntityHandler = self._refuse_entity
        content = self.document.content
        blank = len(content[:100]) - len(content[:100].lstrip())
        if content.startswith(b"<?xml", blank) and blank:  # The declaration must come first.
            declaration, end, rest = content[blank:].partition(b"?>")
            content = declaration + end + content[:blank] + rest
        try:
            parser.Parse(content, True)
        except expat.ExpatError as error:
            cause = (
                f"the XML is damaged or cut short, or needs its --encoding: {expat.ErrorString(error.code)}"
            )
            raise self.document.error(error.lineno, cause) from None
        except (ValueError, LookupError):
            raise self.error("the XML is in an encoding that must be given as --encoding") from None
        finally:
            del self.parser  # It refers back to this object, and so would keep the records alive.
        if not self.has_graph:
            raise self.document.error(None, "the file holds no <graph>")
        for kind, defaults in self.defaults.items():
            for record in self.records[kind] if defaults else ():
                record.update(defaults | record)
        network.attributes = self.document.columns(self.records["edge"])
        network.vertex_attributes = self.document.columns(self.records["node"])
        return network

    def _refuse_entity(self, name: str, *_: object) -> None:
        raise self.error(f"the XML has the entity {name!r}, and entities are not expanded")

    def _start(self, name: str, given: Record) -> None:
        tag = name.rpartition(":")[2]
        if not self.open and tag != self.root:
            raise self.error(f"the XML begins with <{name}>, not with <{self.root}>")
        parent = self.open[-1][0] if self.open else ""
        if parent in ("data", "foreign"):  # An editor's drawing may have elements of any name.
            tag = "foreign"
        self.open.append((tag, given))
        self.text.clear()
        if tag == "graph":
            if self.has_graph and not self.graphs:
                raise self.error("a second graph begins here; save each in a file of its own")
            self.has_graph = True
            self.graphs.append(self._meaning(given.get(self.default_attribute), all(self.graphs[-1:])))
        elif tag in ("node", "edge") and self.graphs:
            self._add(tag, given)
        elif tag in ("hyperedge", "locator"):
            raise self.error(f"a <{tag}> is not read; save the graph with plain edges")

    def _meaning(self, direction: str | None, default: bool) -> bool:
        if direction and direction.lower() not in self.undirected:
            raise self.error(f"the direction {direction!r} is neither directed nor undirected")
        return self.undirected[direction.lower()] if direction else default

    def _add(self, tag: str, given: Record) -> None:
        """The XML attributes that are left over begin the element's record."""
        ids = [given.pop(name, "") for name in (("id",) if tag == "node" else ("source", "target"))]
        if tag == "node":
            if not ids[0].strip():
                raise self.error("a node has no id")
            self.network.vertices += ids
            for name in set(given).difference(VERTEX_ATTRIBUTES):
                del given[name]
        else:
            # NetworkX writes whatever attribute is called `type` where GEXF has the direction.
            is_link_type = given.get("type", "").lower() not in self.undirected and self.root == "gexf"
            direction = None if is_link_type else given.pop(self.direction_attribute, None)
            undirected = self._meaning(direction, self.graphs[-1])
            self.network.add(ids[0], ids[1:], self.parser.CurrentLineNumber, undirected)
        self.records[tag].append(given)

    def _end(self, name: str) -> None:
        tag, given = self.open.pop()
        if tag == "graph":
            self.graphs.pop()
        elif self.open:
            self.close(tag, given)
        self.text.clear()

    def close(self, tag: str, given: Record) -> None:
        raise NotImplementedError

    def declare(self, kinds: list[str], key: str, name: str, default: str | None) -> None:
        for kind in set(kinds).intersection(self.names):
            self.names[kind][key] = name
            if default and (kind == "edge" or name in VERTEX_ATTRIBUTES):
                self.defaults[kind][name] = default

    def assign(self, owner: tuple[str, Record], key: str, value: str) -> None:
        """Values that differ, as they may over time, are all kept, so that none passes for the weight."""
        kind, record = owner
        if kind in self.names and (value := value.strip()):
            name = self.names[kind].get(key, key)
            if kind == "edge" or name in VERTEX_ATTRIBUTES:
                earlier = record.get(name, value)
                record[name] = value if earlier == value or name == "id" else f"{earlier}; {value}"


class _GraphML(_Markup):
    root, default_attribute, direction_attribute = "graphml", "edgedefault", "directed"
    undirected = dict.fromkeys(("undirected", "false", "0"), True) | dict.fromkeys(
        ("directed", "true", "1"), False
    )

    def close(self, tag: str, given: Record) -> None:
        if tag == "data":
            self.assign(self.open[-1], given.get("key", ""), "".join(self.text))
        elif tag == "default":
            self.open[-1][1]["default"] = "".join(self.text).strip()
        elif tag == "key":
            kinds = list(self.names) if given.get("for", "all") == "all" else [given["for"]]
            key = given.get("id", "")
            self.declare(kinds, key, given.get("attr.name", key), given.get("default"))


class _Gexf(_Markup):
    root, default_attribute, direction_attribute = "gexf", "defaultedgetype", "type"
    undirected = dict.fromkeys(("undirected", "mutual", "und", "dou", "double"), True) | dict.fromkeys(
        ("directed", "dir", "sim", "simple"), False
    )

    def close(self, tag: str, given: Record) -> None:
        if tag == "attvalue":
            owner = self.open[-2 if self.open[-1][0] == "attvalues" else -1]
            self.assign(owner, given.get("for") or given.get("id", ""), given.get("value", ""))
        elif tag == "spell" and self.open[-1][0] == "spells":
            for bound in ("start", "end"):  # An open one is NULL, but must not pass for another spell's.
                self.assign(self.open[-2], bound, given.get(bound) or given.get(f"{bound}open") or "-")
        elif tag == "default":
            self.open[-1][1]["default"] = "".join(self.text).strip()
        elif tag == "attribute":
            key = given.get("id", "")
            name = "weight" if key == "weight" else given.get("title", key)
            self.declare([self.open[-1][1].get("class", "")], key, name, given.get("default"))


def read_graphml(document: Document) -> Network:
    return _GraphML(document).read()


def read_gexf(document: Document) -> Network:
    network = _Gexf(document).read()
    network.attributes.pop("networkx_key", None)
    if "kind" in network.attributes:
        network.type_attribute = "kind"
    if "weight" in network.attributes:  # Gephi leaves out a weight of 1.
        network.attributes["weight"] = [weight or "1" for weight in network.attributes["weight"]]
    return network
