"""Small graphs, laid out for the template to draw. Their names stay text, which the browser sets."""

from dataclasses import dataclass, field

import numpy as np

from mpiapp.results.stored import StoredResult
from mpiapp.views.queries import Record, kind_of, records
from mpiapp.views.report.blocks import BLUE, GREY, ORANGE, Key, kind_name, short
from mpiapp.views.text import spell

_MOST_VERTICES, _MOST_EDGES = 150, 3000
_WIDTH, _HEIGHT, _MARGIN = 540, 440, 26
_LABELS, _LABEL_CHARACTERS = 40, 18


@dataclass
class Node:
    x: float
    y: float
    radius: float
    colour: str
    #: What shows when the pointer rests on it.
    tip: str
    label: str = ""
    #: Where the label lies: above (middle), to the right (start) or to the left (end).
    anchor: str = "middle"
    flagged: bool = False


@dataclass
class Drawing:
    description: str
    width: int
    height: int
    nodes: list[Node]
    #: SVG paths, each with its width, its opacity and a tip.
    paths: list[tuple[str, float, float, str]]
    keys: list[Key] = field(default_factory=list)


def drawn_part(stored: StoredResult) -> tuple[list[Record], np.ndarray]:
    """The vertices that /drawing names, and its edges as pairs of indices into them."""
    edges = records(stored, "drawing", slice(_MOST_EDGES)) if "drawing" in stored.tables else []
    ends = [(edge.get(f"{end}_side", 0), edge[end]) for edge in edges for end in ("from", "to")]
    # A table that is full has cut its last vertex's edges short, so that vertex is left out.
    complete = -1 if len(edges) == _MOST_EDGES else _MOST_VERTICES
    spaces, names = stored.id_spaces(), sorted(list(dict.fromkeys(ends))[:complete][:_MOST_VERTICES])
    rows = {name: stored.search("vertices/id", name[1], spaces[name[0]]) for name in names}
    found = {name: row for name, row in rows.items() if row is not None}
    places = {name: place for place, name in enumerate(found)}
    pairs = np.array([places.get(end, -1) for end in ends], np.int64).reshape(-1, 2)
    return records(stored, "vertices", list(found.values())), pairs[(pairs >= 0).all(axis=1)]


def _layout(count: int, pairs: np.ndarray) -> np.ndarray:
    """Points in the unit square whose distances are near those in the graph, by stress majorisation."""
    distance = np.full((count, count), np.inf)
    distance[pairs[:, 0], pairs[:, 1]] = distance[pairs[:, 1], pairs[:, 0]] = 1
    np.fill_diagonal(distance, 0)
    for middle in range(count):
        distance = np.minimum(distance, distance[:, middle, None] + distance[middle])
    distance[np.isinf(distance)] = distance[np.isfinite(distance)].max() + 1
    weight = np.divide(1, distance**2, out=np.zeros_like(distance), where=distance > 0)
    centred = np.eye(count) - 1 / count
    values, vectors = np.linalg.eigh(-centred @ distance**2 @ centred / 2)
    points = vectors[:, -2:][:, ::-1] * np.sqrt(np.abs(values[-2:][::-1]))
    # Vertices with the same neighbours start on one spot, and a little noise parts them.
    points += np.random.default_rng(1).normal(0, 0.01, points.shape)
    inverse = np.linalg.pinv(np.diag(weight.sum(axis=1)) - weight)
    for _ in range(200):
        pull = weight * distance / np.maximum(np.hypot(*(axis - axis[:, None] for axis in points.T)), 1e-9)
        points = inverse @ (np.diag(pull.sum(axis=1)) - pull) @ points
    points -= (points.min(axis=0) + points.max(axis=0)) / 2
    return 0.5 + points / np.maximum(np.ptp(points, axis=0), np.ptp(points) / 1.3)


def _spread(points: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Push apart the dots that overlap."""
    for _ in range(30):
        apart = points[:, None] - points
        distance = np.maximum(np.hypot(apart[..., 0], apart[..., 1]), 1e-9)
        overlap = np.maximum(radii[:, None] + radii + 4 - distance, 0)
        points = points + (apart * (overlap / distance)[..., None]).sum(axis=1) / 3
    return points


def _label_where_free(nodes: list[Node], names: list[str]) -> None:
    """The largest nodes first; a label that would touch another is left to the tip."""
    taken: list[tuple[float, float, float]] = []
    for node, name in sorted(zip(nodes, names, strict=True), key=lambda pair: -pair[0].radius):
        half, y = sum(3.4 if c < "\u2e80" else 5.8 for c in name) + 3, node.y - node.radius
        if len(taken) < (_LABELS if len(nodes) <= _LABELS else 12) and all(
            abs(node.x - x) > half + other or abs(y - top) > 14 for x, top, other in taken
        ):
            node.label = name
            taken.append((node.x, y, half))


def network(vertices: list[Record], pairs: np.ndarray, colours: dict[str, str], description: str) -> Drawing:
    """A vertex's size shows its degree in the whole graph."""
    inset = np.array([_MARGIN + 36, _MARGIN])
    degrees = np.array([vertex.get("degree", 1) for vertex in vertices])
    radii = (3.5 + 6.5 * np.sqrt(degrees / (degrees.max() or 1))) * (1 if len(vertices) <= _LABELS else 0.8)
    placed = inset + _layout(len(vertices), pairs) * ([_WIDTH, _HEIGHT] - 2 * inset)
    points, nodes = _spread(placed, radii).round(1).tolist(), []
    for vertex, (x, y), radius in zip(vertices, points, radii.round(1).tolist(), strict=True):
        facts = [f"{name} {spell(vertex[name])}" for name in ("core", "degree") if name in vertex]
        tip = ", ".join(filter(None, [short(vertex["id"]), short(kind_of(vertex)), *facts]))
        colour = colours.get(kind_of(vertex), GREY)
        nodes.append(Node(x, y, radius, colour, tip, flagged=vertex.get("flagged", False)))
    _label_where_free(nodes, [short(vertex["id"], _LABEL_CHARACTERS) for vertex in vertices])
    lines = ["M{} {}L{} {}".format(*points[tail], *points[head]) for tail, head in pairs.tolist()]
    opacity = round(min(0.7, 7 / len(lines) ** 0.5), 2)
    kinds = set(map(kind_of, vertices))
    keys = [
        Key(kind_name(kind), colour) for kind, colour in colours.items() if kind in kinds and kinds != {""}
    ]
    keys += [Key("other types", GREY)] * bool(kinds - set(colours))
    return Drawing(description, _WIDTH, _HEIGHT, nodes, [("".join(lines), 0.9, opacity, "")], keys)


def crossing(arcs: list[Record]) -> Drawing:
    """Cut arcs, from a column of their tails to one of their heads, each as wide as its capacity."""
    ends = {end: list(dict.fromkeys(arc[end] for arc in arcs)) for end in ("from", "to")}
    height = max(120, 26 * max(map(len, ends.values())))
    left, right = 160, _WIDTH - 160
    nodes = {}
    for end, x, colour, anchor in (("from", left, BLUE, "end"), ("to", right, ORANGE, "start")):
        for place, name in enumerate(ends[end]):
            y = round(height * (place + 0.5) / len(ends[end]), 1)
            nodes[end, name] = Node(x, y, 6, colour, short(name), short(name, 20), anchor)
    widest, middle = max(arc["capacity"] for arc in arcs) or 1, _WIDTH // 2
    paths = []
    for arc in arcs:
        tail, head = nodes["from", arc["from"]], nodes["to", arc["to"]]
        curve = f"M{left} {tail.y}C{middle} {tail.y} {middle} {head.y} {right} {head.y}"
        tip = f"{tail.tip} to {head.tip}: {spell(arc['capacity'])}"
        paths.append((curve, round(0.8 + 9 * (arc["capacity"] / widest), 1), 0.5, tip))
    keys = [Key("source side", BLUE), Key("sink side", ORANGE)]
    return Drawing("The widest cut arcs", _WIDTH, height, list(nodes.values()), paths, keys)
