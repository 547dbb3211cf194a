"""The evaluation on held-out nodes."""

import numpy as np
import pytest

from jaxgraphgen.completion.ensemble import EnsembleFit
from jaxgraphgen.completion.evaluation import evaluate_tags
from jaxgraphgen.completion.graph_operators import GraphOperators
from jaxgraphgen.completion.methods.base import Estimate
from jaxgraphgen.completion.task import CompletionTask
from jaxgraphgen.encoding import fit_encoders
from tests.planted import build_tags, compute_tag_probabilities, hide_rows, sample_planted_partition


@pytest.mark.parametrize("is_informative", [True, False])
def test_evaluate_tags_credits_better_ranking_despite_miscalibration(is_informative):
    graph, groups = sample_planted_partition()
    probabilities = compute_tag_probabilities(groups)
    tags = build_tags(np.random.default_rng(0).random(probabilities.shape) < probabilities)
    tags = hide_rows(graph, tags)[0].attributes
    task = CompletionTask(GraphOperators(graph), *fit_encoders(tags)[0].encode(tags))
    targets = task.get_targets(task.validation_nodes)
    noise = np.random.default_rng(0).random(targets.shape)
    overconfident = Estimate(0.9 + 0.05 * (noise + is_informative * targets))
    baseline = Estimate(np.full(targets.shape, targets.mean()))
    fit = EnsembleFit(None, None, task.validation_nodes, overconfident, {"mean": baseline})
    assert evaluate_tags(task, fit)["graph_helps"] == {"tags": is_informative}
