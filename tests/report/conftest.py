from dataclasses import replace

import jax
import pandas as pd
import pytest

import jaxgraphgen as jgg


@pytest.fixture(scope="session")
def markup_labels():
    """For each group of the example data set, a name that needs escaping."""
    return {"Legal": "<script>alert(1)</script>", "Other": '$x$ & "{{ 1 + 1 }}"', "Trading": "=1+1"}


@pytest.fixture(scope="session")
def markup_graph(tmp_path_factory, markup_labels):
    """The example data set, with markup in its ids, its labels and a column name."""
    edges, labels, attributes, _ = jgg.write_example(tmp_path_factory.mktemp("example"))
    table = pd.read_csv(attributes).rename(columns={"office": "<b>office</b>"})
    graph = jgg.read_graph(edges, labels, table)
    return replace(
        graph, ids="<img>" + graph.ids, labels=graph.labels.rename_categories(markup_labels)
    )


@pytest.fixture(scope="session")
def generator_model(markup_graph):
    return jgg.fit_generator(jax.random.key(0), replace(markup_graph, attributes=None))


@pytest.fixture(scope="session")
def generation_result(generator_model, markup_labels):
    factors = {markup_labels["Legal"]: {markup_labels["Trading"]: 2}}
    scenario = {"scale": factors, "weight": factors}
    return jgg.generate(jax.random.key(1), generator_model, scenario=scenario)


@pytest.fixture(scope="session")
def completion_result(markup_graph):
    return jgg.complete(jax.random.key(0), markup_graph)
