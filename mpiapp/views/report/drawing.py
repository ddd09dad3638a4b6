"""Small graphs, laid out for the template to draw. Their names stay text, which the browser sets."""

import math
from dataclasses import dataclass, field

import numpy as np

from mpiapp.views.queries import Record, kind_of, records
from mpiapp.views.report.blocks import PLAIN, RED, Key, Section, short, vertices
from mpiapp.views.report.subject import Subject, Vertex, isolated, vertex_in
from mpiapp.views.text import spell, text_width

MOST_VERTICES, MOST_EDGES = 150, 3000
_WIDTH, _HEIGHT, _MARGIN = 540, 440, 26
_LABELS, _LABEL_WIDTH = 40, 18
#: Past so many vertices and so many edges for each, lines can no longer be told apart, and a grid is drawn.
_FEW_VERTICES, _FEW_EDGES_EACH = 24, 3
#: The most rows and columns of a grid, the side of a square, and the room for names.
_GRID, _SQUARE, _GRID_NAMES = 26, 15, 136
#: A group has two sides if this share of its edges runs between them.
_CROSSING = 0.8
#: The height of a row of a fan, and the room for its names.
_FAN_ROW, _FAN_NAMES = 18, 165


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
    #: Whether the label runs upwards, as over a column.
    upright: bool = False


@dataclass
class Drawing:
    description: str
    width: int
    height: int
    nodes: list[Node]
    #: SVG paths, each with its width, its opacity and a tip.
    paths: list[tuple[str, float, float, str]]
    keys: list[Key] = field(default_factory=list)
    #: SVG paths that are filled, each with its colour.
    areas: list[tuple[str, str]] = field(default_factory=list)


#: Rows of /vertices, and the edges among them as pairs of indices.
Part = tuple[list[Record], np.ndarray]


def part_of(subject: Subject, edges: list[Record]) -> Part:
    """The first vertices that these rows name in `from` and `to`, and the rows among those."""
    ends = [vertex_in(edge, end) for edge in edges for end in ("from", "to")]
    # A table that is full has cut its last vertex's edges short, so that vertex is left out.
    complete = -1 if len(edges) == MOST_EDGES else MOST_VERTICES
    found = subject.look_up(list(dict.fromkeys(ends))[:complete][:MOST_VERTICES])
    ordered = sorted(found, key=lambda vertex: (vertex[0], found[vertex]["id"]))
    places = {vertex: place for place, vertex in enumerate(ordered)}
    pairs = np.array([places.get(end, -1) for end in ends], np.int64).reshape(-1, 2)
    return [found[vertex] for vertex in ordered], pairs[(pairs >= 0).all(axis=1)]


def drawn_part(subject: Subject) -> Part:
    """What /drawing holds."""
    stored = subject.stored
    return part_of(
        subject, records(stored, "drawing", slice(MOST_EDGES)) if "drawing" in stored.tables else []
    )


def _layout(count: int, pairs: np.ndarray) -> np.ndarray:
    """Points in the unit square whose distances are near those in the graph, by stress majorisation."""
    if 4 * len(pairs) > count * (count - 1):
        # Where most pairs are joined, only a circle keeps every line clear of the dots between its ends.
        angles = 2 * np.pi * (np.arange(count) + 0.5) / count
        return 0.5 + np.column_stack([np.sin(angles), -np.cos(angles)]) / 2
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


def _label(name: str) -> str:
    """As much as fits the room for names. A Chinese character takes that of two letters."""
    labels = (short(name, limit) for limit in range(_LABEL_WIDTH, 0, -1))
    return next(label for label in labels if text_width(label) <= _LABEL_WIDTH)


def _label_where_free(nodes: list[Node], names: list[str]) -> None:
    """The largest nodes first; a label that would touch another is left to the tip."""
    taken: list[tuple[float, float, float]] = []
    for node, name in sorted(zip(nodes, names, strict=True), key=lambda pair: -pair[0].radius):
        half, y = 3.4 * text_width(name) + 3, node.y - node.radius
        if len(taken) < (_LABELS if len(nodes) <= _LABELS else 12) and all(
            abs(node.x - x) > half + other or abs(y - top) > 14 for x, top, other in taken
        ):
            node.label = name
            taken.append((node.x, y, half))


def _nodes(
    subject: Subject, rows: list[Record], points: list, radii: list[float]
) -> tuple[list[Node], list[str]]:
    """Dots without labels, and what their labels would be."""
    names, nodes = subject.names(list(map(vertex_in, rows))), []
    for row, name, (x, y), radius in zip(rows, names, points, radii, strict=True):
        facts = [f"{fact} {spell(row[fact])}" for fact in ("core", "truss", "degree") if fact in row]
        called = map(short, dict.fromkeys([name, str(row["id"])]))
        tip = ", ".join(filter(None, [*called, short(kind_of(row)), *facts]))
        nodes.append(Node(x, y, radius, subject.colour(kind_of(row)), tip, flagged=row.get("flagged", False)))
    return nodes, list(map(_label, names))


def _keys(subject: Subject, rows: list[Record]) -> list[Key]:
    return subject.keys(rows) + [Key("flagged", RED, "ring")] * any(row.get("flagged") for row in rows)


def _network(subject: Subject, rows: list[Record], pairs: np.ndarray, description: str) -> Drawing:
    """A vertex's size shows its degree in the whole graph."""
    inset = np.array([_MARGIN + 36, _MARGIN])
    degrees = np.array([row.get("degree", 1) for row in rows])
    radii = (3.5 + 6.5 * np.sqrt(degrees / (degrees.max() or 1))) * (1 if len(rows) <= _LABELS else 0.8)
    height = _HEIGHT if len(rows) > 6 else _HEIGHT // 2
    placed = inset + _layout(len(rows), pairs) * ([_WIDTH, height] - 2 * inset)
    points = _spread(placed, radii).round(1).tolist()
    nodes, labels = _nodes(subject, rows, points, radii.round(1).tolist())
    _label_where_free(nodes, labels)
    lines = ["M{} {}L{} {}".format(*points[tail], *points[head]) for tail, head in pairs.tolist()]
    opacity = round(min(0.7, 7 / len(lines) ** 0.5), 2)
    return Drawing(
        description, _WIDTH, height, nodes, [("".join(lines), 0.9, opacity, "")], _keys(subject, rows)
    )


def _larger_side(kinds: np.ndarray, pairs: np.ndarray) -> np.ndarray | None:
    """Which vertices are like buyers, if the edges join two sides. The busiest may all be shops, unjoined."""
    is_common = kinds == max(sorted(set(kinds)), key=kinds.tolist().count)
    if not is_common[pairs].all(axis=1).any():
        return is_common
    # Where the types do not tell, the eigenvector of the least eigenvalue has a sign for each side.
    joined = np.zeros((len(kinds), len(kinds)))
    joined[pairs[:, 0], pairs[:, 1]] = joined[pairs[:, 1], pairs[:, 0]] = 1
    side = np.linalg.eigh(joined)[1][:, 0] > 0
    if np.mean(side[pairs[:, 0]] != side[pairs[:, 1]]) < _CROSSING:
        return None
    return side if 2 * side.sum() > len(side) else ~side


def _grid(subject: Subject, rows: list[Record], pairs: np.ndarray, description: str) -> tuple[Drawing, str]:
    """A square for each edge between the vertices that have most, and a sentence on which those are."""
    kinds, inner = np.array([kind_of(row) for row in rows]), np.bincount(pairs.ravel(), minlength=len(rows))
    inner = np.array([row.get("ring_degree", count) for row, count in zip(rows, inner, strict=True)])
    busiest, is_row = np.argsort(-inner, kind="stable"), _larger_side(kinds, pairs)
    has_sides = is_row is not None
    axes = [busiest if is_row is None else busiest[is_row[busiest] == side] for side in (True, False)]
    down, across = (axis[:_GRID][np.argsort(kinds[axis[:_GRID]], kind="stable")] for axis in axes)
    joined = np.zeros((len(down), len(across)), np.bool_)
    for one, other in pairs.T, pairs.T[::-1]:
        shown = np.isin(one, down) & np.isin(other, across)
        joined[(one[shown, None] == down).argmax(axis=1), (other[shown, None] == across).argmax(axis=1)] = (
            True
        )

    left = _GRID_NAMES + (_GRID - len(across)) * _SQUARE // 2
    top, half = _GRID_NAMES - 10, _SQUARE // 2
    points = [(left - 9, top + _SQUARE * at + half) for at in range(len(down))]
    points += [(left + _SQUARE * at + half, top - 9) for at in range(len(across))]
    named = [rows[at] for at in (*down, *across)]
    nodes, labels = _nodes(subject, named, points, [4.5] * len(points))
    for at, (node, label) in enumerate(zip(nodes, labels, strict=True)):
        node.label, node.upright, node.anchor = label, at >= len(down), "end" if at < len(down) else "start"
    areas = [
        (
            "".join(f"M{left + _SQUARE * x} {top + _SQUARE * y}h14v14h-14z" for y, x in np.argwhere(marked)),
            colour,
        )
        for marked, colour in ((joined, PLAIN), (~joined, "#f0f2f5"))
    ]
    drawing = Drawing(description, _WIDTH, top + _SQUARE * len(down), nodes, [], _keys(subject, named), areas)
    count = len(down) + len(across) * has_sides
    return drawing, f"{count:,} vertices" * (count < len(rows))


def group_section(subject: Subject, title: str, part: Part, size: int) -> Section:
    """A drawing of a group of `size` vertices, of which the part has some or all."""
    rows, pairs = part
    if not len(pairs):
        cause = "No edge joins its vertices of highest degree" if size > MOST_VERTICES else "It has no edge"
        return Section(title, f"{cause}, so there is nothing to draw.", half=True)
    if len(rows) > MOST_VERTICES or (len(rows) > _FEW_VERTICES and len(pairs) > _FEW_EDGES_EACH * len(rows)):
        drawing, some = _grid(subject, rows, pairs, title)
        some = some or f"{len(rows):,} vertices" * (len(rows) < size)
        which = f"The {some} with most edges inside, of {size:,}." if some else f"All {vertices(size)}."
        return Section(
            title, f"{which} A dark square is an edge between its row and its column.", [drawing], True
        )
    text = f"All {vertices(size)}."
    if len(rows) < size:
        text = f"{len(rows):,} of its {vertices(size)}, and the edges among them."
    text += " A larger dot has a higher degree; point at one for its name."
    return Section(title, text, [_network(subject, rows, pairs, title)], half=True)


def crossing(subject: Subject, arcs: list[Record], amount: str, description: str) -> Drawing:
    """Arcs, from a column of their tails to one of their heads, each as wide as its `amount`."""
    ends = [[vertex_in(arc, end) for arc in arcs] for end in ("from", "to")]
    found = subject.look_up([*ends[0], *ends[1]])
    height = max(120, 26 * max(len(set(column)) for column in ends))
    left, right = 160, _WIDTH - 160
    columns: list[dict[Vertex, Node]] = []
    for column, x, anchor in zip(ends, (left, right), ("end", "start"), strict=True):
        distinct = list(dict.fromkeys(column))
        points = [(x, round(height * (at + 0.5) / len(distinct), 1)) for at in range(len(distinct))]
        rows = [found.get(vertex, {"id": vertex[1]}) for vertex in distinct]
        nodes, labels = _nodes(subject, rows, points, [6] * len(rows))
        for node, label in zip(nodes, labels, strict=True):
            node.label, node.anchor = label, anchor
        columns.append(dict(zip(distinct, nodes, strict=True)))
    widest, middle = max(arc[amount] for arc in arcs) or 1, _WIDTH // 2
    paths = []
    for arc, one, other in zip(arcs, *ends, strict=True):
        tail, head = columns[0][one], columns[1][other]
        curve = f"M{left} {tail.y}C{middle} {tail.y} {middle} {head.y} {right} {head.y}"
        tip = f"{tail.label} to {head.label}: {spell(arc[amount])}"
        paths.append((curve, round(0.8 + 9 * (arc[amount] / widest), 1), 0.5, tip))
    nodes = [node for column in columns for node in column.values()]
    return Drawing(description, _WIDTH, height, nodes, paths, subject.keys(found.values()))


def fan(
    subject: Subject, centre: Record, left: list[Record], right: list[Record], description: str
) -> Drawing:
    """A vertex between two columns of its neighbours. A dot's size shows its degree."""
    height, middle = max(120, _FAN_ROW * max(len(left), len(right))), _WIDTH // 2
    points = [(middle, height / 2)]
    for column, x in (left, _FAN_NAMES), (right, _WIDTH - _FAN_NAMES):
        points += [(x, round(height * (at + 0.5) / len(column), 1)) for at in range(len(column))]
    rows = [centre, *left, *right]
    radii = [10, *(round(min(8, 2.5 + math.log2(1 + row["degree"])), 1) for row in rows[1:])]
    nodes, labels = _nodes(subject, rows, points, radii)
    nodes[0].label = labels[0]
    for node, label, row in zip(nodes[1:], labels[1:], rows[1:], strict=True):
        node.label, node.anchor = (
            f"{isolated(label)} · {row['degree']:,}",
            "end" if node.x < middle else "start",
        )
    lines = "".join(f"M{middle} {height / 2}L{x} {y}" for x, y in points[1:])
    return Drawing(description, _WIDTH, height, nodes, [(lines, 0.9, 0.5, "")], _keys(subject, rows))
