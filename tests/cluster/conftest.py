import pytest

from tests.cluster.support import write_layered_graph


@pytest.fixture
def folder(tmp_path):
    """The folder in which commands run, with graph.txt in it."""
    write_layered_graph(tmp_path / "graph.txt")
    return tmp_path
