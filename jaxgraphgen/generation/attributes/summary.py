"""The records that summarize a graph's attributes. They hold only aggregates.

A *stratum* is a group, by label code; one more stratum pools the groups that have fewer than five
known nodes, whose own strata are empty. A *topic* is a cluster of a stratum's nodes.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from jaxtyping import Float, Int
from scipy import sparse

from jaxgraphgen.generation.attributes.rows import RowModel
from jaxgraphgen.generation.microaggregation import Histograms


@dataclass(frozen=True, eq=False)
class TagSummary:
    """The frequencies of tags by topic, the number of tags per node, and similarity along edges.

    Attributes:
        names: The disclosable tags.
        degree_bin_offsets: Each stratum's nodes are split into equal bins by rank of degree. This
            is the first bin of each stratum, then the number of bins.
        topics: The distribution of topics in each of those bins.
        topic_scores: The topics' coordinates, by which those of adjacent nodes are compared.
        topic_similarities: The excess similarity of adjacent nodes in topic and in each coordinate.
            None if too few edges join known nodes.
        frequencies: The number of nodes of each topic (row) that have each tag (column).
        topic_row_lengths: The number of tags per node, for each topic.
        bin_row_lengths: The same for each degree bin.
        values: The distributions of the tags' values; None if tags have no values.
        value_strata: For each stored entry of `frequencies`, its distribution in `values`.
        decimals: The number of decimals to which values are rounded; None for no rounding.
        excess_similarity: The mean cosine similarity of adjacent nodes, minus what groups and
            degrees explain. None if too few edges join known nodes.
    """

    names: pd.Index
    degree_bin_offsets: Int[np.ndarray, " strata+1"]
    topics: Histograms
    topic_scores: Float[np.ndarray, "topics axes"]
    topic_similarities: Float[np.ndarray, " axes+1"] | None
    frequencies: sparse.csr_array
    topic_row_lengths: Histograms
    bin_row_lengths: Histograms
    values: Histograms | None
    value_strata: Int[np.ndarray, " entries"] | None
    decimals: int | None
    excess_similarity: float | None


@dataclass(frozen=True, eq=False)
class AttributeSummary:
    """A summary of a table or of tags. It holds only `notes` if everything was omitted.

    Attributes:
        notes: Sentences for the report about what was omitted. They quote no value.
        rows: The model of a table's disclosable columns; None if there are none.
        column_similarities: The excess similarity of adjacent nodes in each of those columns; None
            if too few edges join known nodes.
        tags: The summary of tags; None for a table.
    """

    notes: tuple[str, ...]
    rows: RowModel | None = None
    column_similarities: Float[np.ndarray, " columns"] | None = None
    tags: TagSummary | None = None

    def describe_contents(self) -> list[str]:
        """Return phrases for the report's list of what a summary holds."""
        if self.tags is not None:
            contents = [
                f"the frequencies of tags ({len(self.tags.names):,}) in "
                f"{len(self.tags.topic_scores):,} clusters of similar nodes"
            ]
            if self.tags.values is not None:
                contents[0] += " and distributions of their values"
            if self.tags.excess_similarity is None:
                return [*contents, "the distribution of tags per node"]
            return [*contents, "tags per node by degree, and the mean similarity of neighbours"]
        if self.rows is None:
            return []
        contents = [
            f"the distribution of every attribute column ({len(self.rows.columns):,}) given the "
            "group and other columns, without rare values"
        ]
        if self.column_similarities is None:
            return contents
        return [*contents, "each column's relation to degree, and its similarity along edges"]
