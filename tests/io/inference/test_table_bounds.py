from jaxgraphgen import read_graph


def test_read_graph_distinguishes_ids_from_comments(file_factory):
    graph = read_graph(file_factory('source,target\n# 1,a\nb,# 1\n"# 2",a\n# c,d\n'))
    assert set(graph.ids) == {"# 1", "# 2", "a", "b"}


def test_read_graph_distinguishes_hashtags_from_comments(file_factory):
    assert (
        read_graph(file_factory("#jax #flax\n#flax #optax\n# a comment\n#jax #optax\n")).num_edges
        == 3
    )
