"""The schema of the report of `generate`."""

from typing import Literal, NotRequired, TypedDict

from jaxgraphgen.report.schemas.columns import ColumnSections
from jaxgraphgen.report.schemas.comparison import GraphComparison, MixingComparison


class GenerationOverlap(TypedDict):
    """Fractions of the generated edges that are also edges of the original.

    New nodes have no original edges, so for them `chance` and `reached` are 0.

    Attributes:
        chance: The expected overlap of a random graph with the same degrees and mixing.
        cap: The upper bound that rewiring targeted; None for the paper's recipe.
        reached: The overlap of the generated graph.
    """

    chance: float
    cap: float | None
    reached: float


class Disclosure(TypedDict):
    """What a recipient of the generated graph could learn about the original.

    Attributes:
        new_nodes: Whether the nodes are new, and not the original's.
        edge_recovery: The fraction of real edges among those that a recipient would read off the
            graph, given the best node correspondence considered. For new nodes that is by block
            and degree, and otherwise it is the true one. None with `epsilon`.
        is_copy: Whether the graph has the original's structure, up to the names of the nodes.
        epsilon: The ε of edge-level (ε, δ)-differential privacy; None without that guarantee.
        delta: Its δ.
        summary_contents: What the summary holds, as text for the user; empty without new nodes.
    """

    new_nodes: bool
    edge_recovery: float | None
    is_copy: bool
    epsilon: float | None
    delta: float | None
    summary_contents: list[str]


class MatchRates(TypedDict):
    """The fraction of linked nodes that can be re-identified from their group and degrees.

    Attributes:
        exact: By a unique exact match.
        best: By the nearest match, with ties broken at random.
    """

    exact: float
    best: float


class ControlOutcome(TypedDict):
    """One control of a scenario's `structure` table.

    Attributes:
        original: Its value without the scenario.
        requested: What the scenario asked for.
        delivered: Its value in the generated graph, or the mean over several.
    """

    original: float
    requested: float
    delivered: float


class TrainingCurve(TypedDict):
    """A training metric's `value` at each recorded `step`."""

    step: list[float]
    value: list[float]


class GenerationReport(GraphComparison, ColumnSections):
    """The report of `generate`, or of `summarise` on several of them.

    Attributes:
        verdict: The disclosure and the fidelity, as text for the user.
        disclosure: The figures behind the first.
        notes: Assumptions, omissions and unmet requests, as text for the user.
        recipe: "default" or "paper".
        keep_ids: Whether the generated graph has the original's ids and exact degrees.
        scenario: Whether a scenario changed the mixing, or specified weights or clustering.
        controls: The outcome of "homophily", "density" and "clustering", where they were requested.
        resized: Whether any group has another size than in the original.
        matchable: Only for the paper's recipe without `keep_ids`, which renames the real nodes.
        learning: The model's training curves, by title; empty for new nodes.
        samples: The number of generated graphs; only in the result of `summarise`.
    """

    verdict: str
    disclosure: Disclosure
    notes: list[str]
    job: Literal["generate"]
    recipe: str
    keep_ids: bool
    scenario: bool
    controls: dict[str, ControlOutcome]
    resized: bool
    overlap: GenerationOverlap
    matchable: MatchRates | None
    mixing: MixingComparison
    learning: dict[str, TrainingCurve]
    samples: NotRequired[int]
