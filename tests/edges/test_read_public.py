"""Public graphs, with the values in their manifest. $MPIAPP_TEST_GRAPHS names the folder."""

import json
import os
import re
import shlex
from pathlib import Path

import pytest

import mpiapp

FOLDER = os.environ.get("MPIAPP_TEST_GRAPHS")
ENTRIES = json.loads(Path(FOLDER, "manifest.json").read_text()) if FOLDER else []


@pytest.mark.skipif(not FOLDER, reason="MPIAPP_TEST_GRAPHS is not set")
@pytest.mark.parametrize("entry", ENTRIES, ids=[entry["file"] for entry in ENTRIES])
def test_public_graph(world, entry):
    path = Path(FOLDER, entry["file"])
    if "error" in entry:
        with pytest.raises(mpiapp.InputError, match=re.compile(entry["error"], re.IGNORECASE)):
            mpiapp.read(path, load="parallel")
        return
    graph = mpiapp.read(path, load="parallel")
    command, _, *words = shlex.split(entry["run"])
    options = dict(zip(words[::2], words[1::2], strict=True))
    if command == "kcore":
        result = mpiapp.kcore(graph)
    else:
        terminals = [int(options[flag]) for flag in ("-s", "-t") if flag in options]
        result = mpiapp.mincut(graph, *terminals, cut=options["--cut"])
    assert {name: result.summary[name] for name in entry["summary"]} == entry["summary"]
    if "core_sum" in entry and (columns := result.gather()):
        assert columns["core"].sum() == entry["core_sum"]
