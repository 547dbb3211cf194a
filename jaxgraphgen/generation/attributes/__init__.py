"""Synthetic node attributes: a summary of the original's, and sampling from it.

Samples preserve each group's distribution of values and the similarity of adjacent nodes.
"""

from jaxtyping import PRNGKeyArray

from jaxgraphgen.attributes import Attributes, Table
from jaxgraphgen.generation.attributes.summary import AttributeSummary
from jaxgraphgen.graph import Graph
from jaxgraphgen.prng import make_host_rng
lazy from jaxgraphgen.generation.attributes.tables import fit_table_summary, sample_table
lazy from jaxgraphgen.generation.attributes.tag_statistics import fit_tag_summary
lazy from jaxgraphgen.generation.attributes.tags import sample_tags


def fit_attribute_summary(graph: Graph) -> AttributeSummary:
    """Summarize a graph's attributes by aggregates. The result is deterministic.

    Args:
        graph: A graph with attributes, in which every node is labeled. If it has no edges, samples
            depend on the groups only.

    Returns:
        A summary without rare values, node ids or personal names.
    """
    assert graph.attributes is not None
    if isinstance(graph.attributes, Table):
        return fit_table_summary(graph.attributes, graph)
    return fit_tag_summary(graph.attributes, graph)


def sample_attributes(
    key: PRNGKeyArray, summary: AttributeSummary, generated: Graph
) -> tuple[Attributes | None, list[str]]:
    """Sample attributes for the nodes of a generated graph.

    Args:
        key: The PRNG key.
        summary: From `fit_attribute_summary`.
        generated: A graph of any size in which every node is labeled, with the original's
            categories.

    Returns:
        Attributes for every node, or None if everything was suppressed; and sentences for
        the report: `summary.notes`, then any about a target that was missed.
    """
    rng, notes = make_host_rng(key), list(summary.notes)
    if summary.tags is not None:
        tags, similarity_notes = sample_tags(rng, summary.tags, generated)
        return tags, notes + similarity_notes
    if summary.rows is not None:
        table, similarity_notes = sample_table(
            rng, summary.rows, summary.column_similarities, generated
        )
        return table, notes + similarity_notes
    return None, notes
