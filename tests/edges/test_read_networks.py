"""The formats that are parsed whole, as other programs write them."""

import random

import igraph
import networkx
import pandas
import pytest

import mpiapp
from mpiapp.edges.readers import held
from mpiapp.errors import InputError
from tests.edges.reading import read, write

INF = float("inf")
YED = """<?xml version="1.0" encoding="UTF-8" standalone="no"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns" xmlns:y="http://www.yworks.com/xml/graphml">
  <!--Created by yEd-->
  <key for="node" id="d6" yfiles.type="nodegraphics"/><key for="edge" id="d9" yfiles.type="edgegraphics"/>
  <key attr.name="Capacity" attr.type="double" for="edge" id="d7"><default>4.0</default></key>
  <graph edgedefault="directed" id="G">
    <data key="d0" xml:space="preserve"/>
    <node id="n0"><data key="d6"><y:ShapeNode><y:NodeLabel>A</y:NodeLabel></y:ShapeNode></data></node>
    <node id="n1" yfiles.foldertype="group">
      <graph edgedefault="directed" id="n1:">
        <node id="n1::n0"/><node id="n1::n1"/>
        <edge id="n1::e0" source="n1::n0" target="n1::n1"><data key="d7">2.5</data></edge>
      </graph>
    </node>
    <edge id="e0" source="n0" target="n1::n0">
      <data key="d9"><y:PolyLineEdge><y:EdgeLabel>7</y:EdgeLabel></y:PolyLineEdge></data>
    </edge>
  </graph>
  <data key="d8"><y:Resources/></data>
</graphml>
"""
GEPHI = """<?xml version='1.0' encoding='UTF-8'?>
<gexf xmlns="http://gexf.net/1.3" version="1.3" xmlns:viz="http://gexf.net/1.3/viz">
  <meta><creator>Gephi 0.10.1</creator></meta>
  <graph defaultedgetype="undirected" mode="static">
    <attributes class="edge"><attribute id="0" title="year" type="integer"/></attributes>
    <nodes>
      <node id="1" label="Ann"><viz:size value="4.0"/></node><node id="2" label="Ann"/><node id="3"/>
    </nodes>
    <edges>
      <edge id="0" source="1" target="2" kind="call">
        <attvalues><attvalue for="0" value="2020"/></attvalues>
      </edge>
      <edge id="1" source="1" target="2" type="directed" kind="mail" weight="2.5"/>
    </edges>
  </graph>
</gexf>
"""
CYTOSCAPE_GML = """Creator "Cytoscape"
Version 1.0
graph [
  node [ root_index -2 id -2 graphics [ x 1.0 fill "#ff9999" ] label "Gr\xfcn" ]
  node [ root_index -1 id -1 label "two
lines" ]
  edge [ target -1 source -2 weight 1e-05 label "pp" ]
  edge [ target -1 source -2 weight 3 ]
]
""".encode("latin-1")
PAJEK = """% made by hand
*Network both kinds
*Vertices 4
  1 "New York" 0.1 0.2 0.5 ic Red
  2 "O'Neil"
  3 Rio
*Arcs :1 "flies to"
1 2 5 c Blue
*Edges :2 "knows"
2 3
*Arcslist
3 1 2
*Partition kinds
*Vertices 4
1
1
2
2
"""
TNTP = """<NUMBER OF ZONES> 1
<NUMBER OF NODES> 4
<FIRST THRU NODE> 1
<NUMBER OF LINKS> 2
<END OF METADATA>

~ \tInit node \tTerm node \tCapacity (veh/h) \tLength \tType\t;
\t1\t2\t250.5\t6\t1\t;
\t2\t3\t100\t4\t2\t;
"""


def ids(found):
    return sorted({vertex[1] for vertex in found.vertices})


def unordered(edges):
    return sorted((*sorted(edge[:2]), edge[2]) for edge in edges)


def multigraph(directed):
    generator = random.Random(directed)
    graph = networkx.MultiDiGraph() if directed else networkx.MultiGraph()
    graph.add_nodes_from(range(14))  # the last two have no edge
    for _ in range(40):
        graph.add_edge(*generator.choices(range(12), k=2), weight=generator.randrange(1, 99) / 4)
    return graph


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(
    ("library", "form"),
    [("networkx", form) for form in ("graphml", "gexf", "gml", "pajek")]
    + [("igraph", form) for form in ("graphml", "gml", "pajek")],
)
def test_what_a_library_wrote_is_read_back_by_its_content(tmp_path, library, form, directed):
    graph, path, spelled = multigraph(directed), str(tmp_path / "g"), str
    if library == "networkx":
        getattr(networkx, f"write_{form}")(graph, path)
    else:
        copy = igraph.Graph(14, list(graph.edges()), directed)
        copy.es["weight"] = [weight for *_, weight in graph.edges(data="weight")]
        copy.write(path, form)
        spelled = {"graphml": "n{}".format, "gml": str, "pajek": lambda node: str(node + 1)}[form]
    found = read(path)
    edges = [(spelled(tail), spelled(head), weight) for tail, head, weight in graph.edges(data="weight")]
    assert found.edges == sorted(edges) if directed else unordered(found.edges) == unordered(edges)
    assert (found.undirected, found.fault) == (0 if directed else 40, None)
    assert ids(found) == sorted(map(spelled, graph))


def test_yed_groups_defaults_and_drawings(tmp_path):
    found = read(write(tmp_path, YED))
    assert found.edges == [("n0", "n1::n0", 4.0), ("n1::n0", "n1::n1", 2.5)]
    assert ids(found) == ["n0", "n1", "n1::n0", "n1::n1"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_gephi_has_edges_of_both_kinds_and_leaves_out_a_weight_of_one(tmp_path, encoding):
    path = write(tmp_path, GEPHI.replace("UTF-8", encoding.removesuffix("-sig")).encode(encoding))
    found = read(path)
    assert (found.edges, found.undirected) == ([("1", "2", 1), ("1", "2", 2.5)], 1)
    assert (found.types, ids(found)) == (["call", "mail"], ["1", "2", "3"])
    assert read(path, where="year >= 2020").weights == read(path, link_type="call").weights == [1]
    assert read(path, weight_column="year", skip_incomplete=True).weights == [2020]


def test_networkx_may_put_a_link_type_where_gexf_has_the_direction(tmp_path):
    networkx.write_gexf(networkx.Graph([("a", "b", {"type": "friend"})]), path := str(tmp_path / "g"))
    assert (read(path).types, read(path).undirected) == (["friend"], 1)


def test_gml_from_cytoscape(tmp_path):
    assert read(write(tmp_path, CYTOSCAPE_GML)).edges == [("-2", "-1", 1e-5), ("-2", "-1", 3)]


def test_gml_has_entities_comments_and_lists_that_are_no_edges(tmp_path):
    text = 'graph [ # "why\n edge [ source "&#252;&amp;&lt" target "#]" x [ edge [ value 1 ] ] value Inf ]]'
    assert read(write(tmp_path, text)).edges == [("\xfc&&lt", "#]", float("inf"))]


def test_gml_from_gephi(tmp_path):
    edges = "edge [ id 0 source 1 target 2 value 2.5 directed 1 ] "
    edges += "edge [ id 1 source 2 target 1 directed 0 value 1 ]"
    found = read(write(tmp_path, f'graph\n[\n Creator "Gephi"\n node [ id 1 ] node [ id 2 ] {edges}\n]\n'))
    assert (found.edges, found.undirected) == ([("1", "2", 2.5), ("2", "1", 1)], 1)


def test_pajek_has_labels_for_ids_and_sections_of_several_kinds(tmp_path):
    found = read(write(tmp_path, PAJEK))
    arcs = [("New York", "O'Neil", 5), ("O'Neil", "Rio", 1), ("Rio", "New York", 1), ("Rio", "O'Neil", 1)]
    assert (found.edges, found.undirected, found.types) == (arcs, 1, ["", "", "flies to", "knows"])
    assert ids(found) == ["4", "New York", "O'Neil", "Rio"]


def test_pajek_with_two_modes_repeated_labels_or_several_networks(tmp_path):
    found = read(write(tmp_path, '*Vertices 3 1\n1 "a"\n2 "a"\n3 "b"\n*Matrix\n2 0\n'))
    assert (found.stream.bipartite, found.edges) == (True, [("a", "a", 2)])
    assert read(write(tmp_path, '*Vertices 2\n1 "a"\n2 "a"\n*Arcs\n1 2\n')).pairs == [("1", "2")]
    path = write(tmp_path, PAJEK + "*Network other\n*Vertices 2\n*Edges\n2 1\n")
    assert read(path, member="other").pairs == [("2", "1")]
    with pytest.raises(InputError, match=r"'both kinds', 'other'.*--member"):
        read(path)


def test_tntp(tmp_path):
    found = read(path := write(tmp_path, TNTP))
    assert (found.edges, ids(found)) == ([("1", "2", 250.5), ("2", "3", 100)], ["1", "2", "3", "4"])
    assert read(path, link_type="2", weight_column="length").edges == [("2", "3", 4)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.adjlist", "a b c\nb c\nd\n"),
        ("g.adjlist", "a,b,c\r\nb,c,\r\nd,,\r\n"),
        ("g.adjlist", "a\xa0b c\nb c\nd\n"),
        ("g.adj", "a: b c\nb: c\nd:\n"),
        ("g.txt", "#make.py\n# GMT Sat Jan 2\n# \na b c\nb c\nd\n"),
        ("g.sif", "a pp b c\nb pd c\nd\n"),
        ("g.sif", "a\tbinds to\tb\na\t1\tc\nb\t-1\tc\nd\n"),
    ],
)
def test_lines_that_list_neighbours(tmp_path, name, text):
    found = read(write(tmp_path, text, name))
    assert found.pairs == [("a", "b"), ("a", "c"), ("b", "c")]
    assert "d" in ids(found)


@pytest.mark.parametrize(
    "text",
    [
        ",a,b,c\na,0,1,2\nb,0,0,3\nc,0,0,0\n",
        "name,a,b,c\nc,,,\nb,,,3\na,,1,2\n",
        ";a;b;c\na;0,0;1,0;2,0\nb;0,0;0,0;3,0\nc;0,0;0,0;0,0\n",
        '"a" "b" "c"\n"a" 0 1 2\n"b" NA 0 3\n"c" 0 0 0\n',
        "Trips,,,,\n,,,,\n,,a,b,c\n,a,0,1,2\n,b,0,0,3\n,c,0,0,0\n",
    ],
)
def test_a_square_matrix_has_one_id_space(tmp_path, text):
    found = read(write(tmp_path, text, "g.csv"))
    assert found.edges == [("a", "b", 1), ("a", "c", 2), ("b", "c", 3)]
    assert (found.undirected, found.stream.bipartite) == (0, False)


@pytest.mark.parametrize("shape", [(5, 5), (80, 80), (6, 11), (40, 4)])
def test_a_matrix_as_pandas_saves_it(tmp_path, shape):
    generator, (height, width) = random.Random(1), shape
    rows = [f"r{at}" for at in range(height)]
    columns = rows if height == width else [f"c{at}" for at in range(width)]
    cells = [[generator.choice([0, 0, 1, 2.5]) for _ in columns] for _ in rows]
    frame = pandas.DataFrame(cells, rows, columns)
    frame.to_csv(path := str(tmp_path / "g.csv"))
    found = read(path)
    assert found.edges == sorted((*ends, cell) for ends, cell in frame.stack().items() if cell)
    assert (found.stream.bipartite, ids(found)) == (height != width, sorted({*rows, *columns}))


def test_a_symmetric_matrix_is_undirected(tmp_path):
    found = read(write(tmp_path, "id,1,2,3\n1,5,1,0\n2,1,0,3\n3,0,3,0\n", "g.csv"))
    assert (found.edges, found.undirected) == ([("1", "1", 5), ("1", "2", 1), ("2", "3", 3)], 3)


def test_two_id_spaces_come_from_an_attribute(tmp_path):
    graph = networkx.Graph([("x", "a"), ("b", "x")])
    networkx.write_graphml(graph, path := str(tmp_path / "g"))
    with pytest.raises(InputError, match="attribute `bipartite`"):
        read(path, bipartite=True)
    networkx.set_node_attributes(graph, {"a": 0, "b": 0, "x": 1}, "bipartite")
    networkx.write_graphml(graph, path)
    assert read(path, bipartite=True).pairs == [("a", "x"), ("b", "x")]


def test_an_attribute_is_a_weight_by_its_name_alone(tmp_path):
    def with_attributes(**given):
        networkx.write_graphml(networkx.DiGraph([(1, 2, given), (2, 3, {})]), path := str(tmp_path / "g"))
        return read(path)

    assert with_attributes(weight=4).weights == [4, 1]
    assert with_attributes(capacity=4).weights == [4, INF]
    assert "could be in 'SUID'" in with_attributes(SUID=4).fault


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g", YED[:-30], r"line 19: the XML is damaged"),
        ("g", YED.replace("<graphml ", '<!DOCTYPE g [<!ENTITY a "b">]><graphml '), "line 2.*not expanded"),
        ("g", YED.replace("<graphml ", '<!DOCTYPE g SYSTEM "g.dtd"><graphml ').replace("2.5", "&a;"), "'a'"),
        ("g", YED.replace("</graphml>", "<graph/></graphml>"), "a second graph"),
        ("g", YED.replace('<node id="n1::n0"/>', "<hyperedge/>"), "line 11: a <hyperedge>"),
        ("g", YED.replace('source="n0"', ""), "line 15: an id is empty"),
        ("g", GEPHI.replace('id="3"', 'id="2.0"'), "'2' and '2.0' would have the same id"),
        ("g", CYTOSCAPE_GML[:-9], "GML is damaged"),
        ("g", CYTOSCAPE_GML.replace(b'"pp"', b'"\xfc"'), "--encoding"),
        ("g", CYTOSCAPE_GML.replace(b"id -1", b"id 7"), "line 7: the edge ends at '-1'"),
        ("g", CYTOSCAPE_GML.replace(b'"pp"', b'"pp'), "line 7: the GML is damaged.*'label'"),
        ("g", CYTOSCAPE_GML.replace(b"weight 3", b"weight 3 4"), "line 8: the GML is damaged.*'4'"),
        ("g", CYTOSCAPE_GML + b"]", "line 10: the GML is damaged"),
        ("g", CYTOSCAPE_GML * 2, "several graphs"),
        ("g", PAJEK.replace("2 3\n", "2 9\n"), "line 10: '9' is not the number"),
        ("g", PAJEK.replace("Rio", "R\xedo").encode("latin-1"), "line 6.*--encoding"),
        ("g", "*Vertices 9999999999\n*Arcs\n", "--memory-limit"),
        ("g", TNTP.rsplit("\t2\t3", 1)[0], "line 4: the header declares 2 links"),
        ("g", "<NUMBER OF ZONES> 2\n<TOTAL OD FLOW> 5\nOrigin 1\n 2 : 5;\n", "table of trips"),
        ("g.tntp", "From To Volume Capacity Cost\n1 2 4.5 6\n", "does not name each of the 4 fields"),
        ("g.gexf", "", "is empty"),
        ("g.csv", ",a,b,c\na,-,1,2\nb,1,-,#REF!\nc,2,3,-\n", "line 3: the matrix holds '#REF!'"),
        ("g.sif", "a pp b\nb pp\n", "line 2: expected a node"),
        ("g.adjlist", "a b 0.5 c 1.5\nb c 2.5\n", "seem to have weights"),
        ("g.txt", "1 2 3 4\n2 3\n3\n4 1\n", "--format adjlist"),
        ("g.csv", ",a,b,c,Total\na,0,1,0,1\nb,1,0,0,1\nc,0,0,0,0\nTotal,1,1,0,2\n", "totals"),
        ("g.csv", ",a,b,c,d\na,0,1,0,1\nb,1,0,0,1\nc,0,0,0,0\nD2,1,1,0,0\n", "--bipartite or"),
        ("g.csv", "plant,ant,bee,fly\nash,3,1,2\nelm,4,7,1\noak,9,2,2\n", "--format matrix"),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_a_bad_file_is_refused_with_its_place_and_cause(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path, text, name), memory_limit=1 << 30)


@pytest.mark.parametrize(
    ("text", "what"),
    [
        ("digraph G {\n a -> b;\n}\n", "DOT"),
        ('<?xml version="1.0"?>\n<graph xmlns="http://www.cs.rpi.edu/XGMML">', "XGMML"),
        ("<!DOCTYPE html>\n<html>", "an HTML page"),
        ("DL N=3\nFORMAT=edgelist1\nDATA:\n1 2\n", "in UCINET's DL"),
        ("nodedef>name VARCHAR\na\n", "GDF"),
        ('{"directed": false, "nodes": [{"id": 1}], "links": []}', "one JSON document"),
        ('{\n  "elements": {}\n}\n', "one JSON document"),
        ('[{"source": 1, "target": 2}]\n', "one JSON document"),
        ("version https://git-lfs.example/spec/v1\noid sha256:1\n", "a Git LFS pointer"),
    ],
)
def test_a_format_that_is_not_read_is_named(tmp_path, text, what):
    with pytest.raises(InputError, match=f"g.txt is {what}"):
        read(write(tmp_path, text))


def test_a_file_past_the_size_limit_is_refused_before_it_is_parsed(tmp_path, monkeypatch):
    monkeypatch.setattr(held, "WHOLE_BYTES", 500)
    with pytest.raises(InputError, match="the size limit for GraphML is 500 bytes"):
        read(write(tmp_path, YED[:-30]))


@pytest.mark.mpi
@pytest.mark.parametrize("load", ["master", "parallel"])
def test_parts_in_several_formats_make_one_graph(world, shared_tmp, load):
    paths = [write(shared_tmp, text, str(at), world) for at, text in enumerate([YED, TNTP, "x y 7\n", PAJEK])]
    assert read(paths, world, load=load).edges == sorted(edge for path in paths for edge in read(path).edges)


@pytest.mark.mpi
def test_an_exported_graph_reads_back(world, shared_tmp):
    graph = networkx.relabel_nodes(networkx.karate_club_graph(), {0: 'a <&> "b"', 1: "007", 2: "x\ty"})
    source, result, exported = (str(shared_tmp / name) for name in ("g.graphml", "r.h5", "out.graphml"))
    world.on_root(lambda: networkx.write_graphml(graph, source))
    cores = mpiapp.kcore(source, output=result, comm=world.comm).gather()
    world.on_root(lambda: mpiapp.export(result, exported, core=1))
    assert mpiapp.verify(result, exported, comm=world.comm)["verified"]
    if world.is_root:
        expected = {str(node): core for node, core in networkx.core_number(graph).items()}
        assert dict(zip(cores["id"], cores["core"], strict=True)) == expected


def test_a_condition_sees_the_spell_of_an_edge(tmp_path):
    def kept(spells):
        edges = f'<edge source="a" target="b" start="2020-01-01"/><edge source="b" target="c">{spells}</edge>'
        path = write(tmp_path, f"<gexf><graph><edges>{edges}</edges></graph></gexf>")
        return read(path, where="start < '2020-02-01' AND \"end\" IS NULL").pairs

    assert kept('<spells><spell start="2020-01-05"/></spells>') == [("a", "b"), ("b", "c")]
    with pytest.raises(InputError, match="is not a date"):
        kept('<spells><spell start="2020-01-05" end="2020-01-09"/><spell start="2020-03-01"/></spells>')
