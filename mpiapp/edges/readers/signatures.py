"""What the first bytes of a file show it to be."""

import re

from mpiapp.edges.readers.sources import InputFile
from mpiapp.errors import InputError

_START_BYTES = 1 << 14
_XML = rb"(?s)\s*+<(?=[?!]|(\w+:)?%s)(.*?<)??(\w+:)?%s[\s>]"
#: The formats that are read whole and that announce themselves.
_ANNOUNCED = {
    "graphml": _XML % (b"graphml", b"graphml"),
    "gexf": _XML % (b"gexf", b"gexf"),
    "gml": rb'(\s++|#[^\r\n]*+|(?!graph\b)[A-Za-z]\w*+\s++("[^"]*+"|[\d.]++))*+graph\s*\[',
    "pajek": rb"(?i)(\s++|[%#][^\r\n]*+|/\*[^\r\n]*+)*+\*(vertices|network)\b",
    "tntp": rb"(?i)(\s++|~[^\r\n]*+)*+<(number of \w+|first thru node|total od flow)>",
    "adjlist": rb"#.*\n# GMT .*\n#",
}
_AS_CSV = "save the graph as GraphML or CSV"
_UNREADABLE = {
    rb"PK\x03\x04|(?s:.{257}ustar)": "an archive inside an archive; unpack it",
    rb"\xd0\xcf\x11\xe0": "an old (.xls) or encrypted Excel workbook; save it as .xlsx, without a password",
    rb"\x89HDF": "HDF5 inside an archive; unpack it",
    rb"ARROW1\x00": "an Arrow or Feather file; save the table as Parquet",
    rb"\x93NUMPY": "a NumPy array; save it with savetxt, or pass its columns to mpiapp.from_arrays",
    rb"MATLAB \d": "a MATLAB file; load it with scipy.io.loadmat, and pass the matrix to mpiapp.read",
    rb"SQLite format 3": "an SQLite database; save the table as CSV",
    rb"\x80[\x02-\x05]": "a Python pickle; pass the object to mpiapp.read, or save it as CSV",
    rb"RD[AX]\d\n|X\n\x00\x00": "an R data file; save the table with write.csv",
    rb"ORC[\x00-\x1f]|Obj\x01": "ORC or Avro; save the table as Parquet",
    rb"7z\xbc\xaf|Rar!\x1a|\x04\x22\x4d\x18": "a 7z, RAR or LZ4 archive; unpack it",
    rb"\x1f[\x8b\x9d]|\xfd7zXZ|\x5d\x00\x00": "compressed twice, or with compress or lzma; unpack it",
    rb"%PDF-|\x89PNG|\xff\xd8\xff": "a document or a picture, and no graph",
    rb"\xe2\x9b\xbe gt": f"in graph-tool's own format; {_AS_CSV}",
    rb"\xff\xfe|\xfe\xff": "not UTF-8; give its --encoding, probably utf-16",
    rb"(?s)\x00?([^\x00]\x00{1,3}){2}": "not UTF-8 text; give its --encoding, such as utf-16-le",
    rb"(?s).*\x00": "binary data in a format that is not read, or text that needs its --encoding",
    rb"(?is)\s*<.*xgmml": f"XGMML; {_AS_CSV}",
    rb"(?is)\s*<\?xml.*<osm\b": f"an OpenStreetMap file; {_AS_CSV}, as OSMnx does",
    rb"(?is)\s*(<\?xml.*)?<(!doctype )?html": "an HTML page, as a failed download may leave, and no graph",
    rb"(?i)\s*<(\?xml|!doctype|graphml|gexf)": f"XML that is not read as GraphML or GEXF; {_AS_CSV}",
    rb"(?i)\s*(/\*.*\*/\s*|//.*\s*)*(strict )?(di)?graph\b.*\s*\{\s": f"DOT; {_AS_CSV}",
    rb"(?i)\s*dl[\s,]+(n[rcm]?\s*=|format\b)": f"in UCINET's DL format; {_AS_CSV}",
    rb"(?i)\s*nodedef>": f"GDF; {_AS_CSV}",
    rb"(?i)\s*\*(node|tie) (data|properties)": f"in NetDraw's VNA format; {_AS_CSV}",
    rb"(#.*\s*)*LEDA\.GRAPH": f"in LEDA's format; {_AS_CSV}",
    rb"\s*\(tlp ": f"in Tulip's format; {_AS_CSV}",
    rb"(Weighted)?AdjacencyGraph\s": f"in Ligra's format; {_AS_CSV}",
    rb">>(di)?(graph|sparse)6<<": f"graph6 or sparse6; {_AS_CSV}",
    rb".*\n[ \d]+\r?\n(?i:[rcpi][surhz][ae]) +\d.*\n *\(": "a Harwell-Boeing matrix; use its .mtx form",
    rb"version https://git-lfs": "a Git LFS pointer; fetch the file itself with `git lfs pull`",
    rb"\(('.*'|-?\d+), .*\)( \{.*\})?\r?\n": "made of Python tuples; save the graph as CSV",
    rb'\[("[^"]*"|-?\d+),[^\[\]\n]*\]\r?\n': "made of JSON arrays; save an object a line, or save it as CSV",
}
#: These can look just like edge lists, so the name and a line decide together.
_LOOK_ALIKES = {
    ".tgf": (rb"(?m)^#\s*$", "in the Trivial Graph Format"),
    ".lgl": (rb"# \S+\s+[^#\s]", "in the LGL format"),
    ".g6": (rb"^\S+\s*$", "graph6"),
}


def first_bytes(source: InputFile, *, raw: bool = False) -> bytes:
    start, held = bytearray(_START_BYTES), 0
    with source.open(raw=raw) as stream:
        while held < len(start) and (count := stream.readinto(memoryview(start)[held:])):
            held += count
    return bytes(start[:held]) if raw else bytes(start[:held]).removeprefix(b"\xef\xbb\xbf")


def archive_kind(start: bytes) -> str | None:
    """Of raw bytes. A workbook is a zip archive too."""
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return "zip"
    return "tar" if start[257:263] in (b"ustar\0", b"ustar ") and b"\0" in start[:257] else None


def announced_format(start: bytes, suffix: str) -> str | None:
    if start.startswith((b"\xff\xfe<\0", b"\xfe\xff\0<")):  # XML names its own encoding.
        start = start[2:].replace(b"\0", b"")
    named = "tntp" if suffix == ".tntp" else None  # Its tables of flows lack the counts at the top.
    return next((name for name, pattern in _ANNOUNCED.items() if re.match(pattern, start)), named)


def is_json(start: bytes) -> bool:
    """Perhaps below comments, or a title."""
    return bool(
        re.match(rb'\s*\x1e?(\[\s*[\[{]|\{\s*")|(\s*+#.*+)*+(\s*+[^{\n]*+\n)?\s*+\{"[^"]*" ?:', start)
    )


def refuse_unreadable(source: InputFile, start: bytes, by_name: bool) -> None:
    if not start and source.suffix in (".graphml", ".gexf", ".gml", ".xlsx", ".zip"):
        raise InputError(f"{source.name} is empty, and so no whole {source.suffix} file")
    for pattern, what in _UNREADABLE.items():
        if re.match(pattern, start[:512]):
            raise InputError(f"{source.name} is {what}")
    line, what = _LOOK_ALIKES.get(source.suffix, (b"", ""))
    if by_name and what and re.search(line, start):
        raise InputError(f"{source.name} is {what}; {_AS_CSV}")
