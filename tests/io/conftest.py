import pytest

from jaxgraphgen import read_graph


@pytest.fixture
def file_factory(tmp_path):
    """A function that writes text or bytes to a temporary file, and returns its path."""

    def write_file(content, name="edges.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write_file


@pytest.fixture
def node_file_reader(file_factory):
    """A function that reads a label, attribute or node file with the path graph a-b-c-d."""

    def read_node_file(role, content, edges="a,b\nb,c\nc,d", **options):
        files = {role: file_factory(content, f"{role}.csv")}
        return read_graph(file_factory("source,target\n" + edges), **files, **options)

    return read_node_file
