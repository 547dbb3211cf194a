"""The "field" method for tags: a ranker stacks local frequencies and a decoded low-rank GMRF.

The rankers are cross-fitted: one is trained on each half of the validation nodes and evaluated on
the other. Predictions average the two.
"""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, PRNGKeyArray

from jaxgraphgen.completion.candidates import Block, CandidateColumns
from jaxgraphgen.completion.config import CompletionConfig
from jaxgraphgen.completion.methods.base import (
    Estimate,
    FitResult,
    Predictor,
    concatenate_estimates,
)
from jaxgraphgen.completion.methods.baselines import OverallMean
from jaxgraphgen.completion.methods.gmrf import STAGE, GmrfPrior, GmrfSolver
from jaxgraphgen.completion.methods.ranker import (
    EXAMPLE_COUNT,
    RankerExamples,
    RankerFeatures,
    RankerParams,
    score_pairs,
    train_ranker,
)
from jaxgraphgen.completion.methods.tag_decoder import (
    compress_tags,
    fit_tag_decoder,
    tune_shared_prior,
)
from jaxgraphgen.completion.methods.tag_features import (
    LABEL_ESTIMATE_INDEX,
    FeatureFn,
    ValueMoments,
    compute_ranking_weight,
    compute_sample_weight,
    compute_value_moments,
    make_feature_fn,
    standardize_tag_values,
)
from jaxgraphgen.completion.methods.tag_labels import build_label_evidence, find_labeled_nodes
from jaxgraphgen.completion.task import CompletionTask, NodeIndices
from jaxgraphgen.monitor import Monitor
from jaxgraphgen.prng import make_host_rng

# Each half's features are computed in this many blocks. Frequencies exclude a whole block, so
# fewer blocks lose more data, and more blocks leak more of the target.
_FEATURE_BLOCKS_PER_HALF = 5
# Positive pairs are oversampled up to this ratio, so that every batch has many.
_MAX_NEGATIVES_PER_POSITIVE = 3
# Each hop beyond the validated distances multiplies the ranker's weight by this, in favor of the
# overall frequencies.
_WEIGHT_DECAY_PER_HOP = np.float32(0.5)
# With this many known nodes alone in their components, the ranker has learned about such nodes.
_MIN_ISOLATED_TRAINING_NODES = 200
# Keeps a ratio finite for a tag that no known node of this graph has.
_MIN_FREQUENCY = 1e-12
_PROGRESS_STEP_COUNT = 4


def _estimate_tags(
    ranker_params: list[RankerParams],
    features: RankerFeatures,
    candidates: CandidateColumns,
    value_moments: ValueMoments | None,
) -> Estimate:
    outputs = score_pairs(ranker_params, features)
    if value_moments is None:
        return Estimate(outputs[0])
    probabilities, z_scores = outputs
    means, deviations = map(candidates.broadcast_row, value_moments)
    return Estimate(probabilities, probabilities * (means + deviations * z_scores))


@dataclass(frozen=True, eq=False)
class TagGmrf:
    """The fitted method. The decoder is not stored, but refitted to each graph's known nodes.

    Attributes:
        prior: One pair of hyperparameters for all columns.
        ranker_params: The parameters of each ranker.
        value_moments: For valued tags, what converts the rankers' z-scores to values.
        rank: The maximum number of GMRF columns.
        max_landmark_count: The maximum rank of the decoder's kernel.
        uses_labels: Whether the graph's labels are evidence.
        uses_cooccurrence: As in `fit_tag_decoder`. Format 1's rankers were trained without it.
    """

    prior: GmrfPrior
    ranker_params: list[RankerParams]
    value_moments: ValueMoments | None
    rank: int
    max_landmark_count: int
    uses_labels: bool = False
    uses_cooccurrence: bool = True

    def build_predictor(self, task: CompletionTask) -> Predictor:
        """See `Estimator`."""
        sample_weight = compute_sample_weight(task)
        columns = compress_tags(task, sample_weight, self.rank)
        solver = GmrfSolver(task.operators, columns.shape[1])
        labels = build_label_evidence(task) if self.uses_labels else None
        decode_tags = fit_tag_decoder(
            task,
            solver,
            columns,
            self.prior,
            sample_weight,
            self.max_landmark_count,
            labels,
            self.uses_cooccurrence,
        )
        feature_fn = make_feature_fn(task, decode_tags, sample_weight, self.value_moments, labels)
        return _make_predictor(self, task, feature_fn)


def _make_predictor(estimator: TagGmrf, task: CompletionTask, feature_fn: FeatureFn) -> Predictor:
    """Applies the rankers, and shrinks towards the frequencies where they would extrapolate.

    For a labeled node, those are the frequencies among the nodes with its label.
    """
    predict_overall_mean = OverallMean().build_predictor(task)
    is_labeled = find_labeled_nodes(task)
    ranker_weights = _WEIGHT_DECAY_PER_HOP**task.excess_distances
    if task.operators.find_isolated_sources(task.known).sum() >= _MIN_ISOLATED_TRAINING_NODES:
        ranker_weights[~task.operators.find_reachable_nodes(task.known)] = 1

    def predict_block(nodes: NodeIndices) -> Estimate:
        candidates = task.select_candidates(nodes)
        features = feature_fn(nodes, candidates)
        estimate = _estimate_tags(
            estimator.ranker_params, features, candidates, estimator.value_moments
        )
        is_remote = ranker_weights[nodes, 0] < 1
        weights = ranker_weights[nodes[is_remote]]
        baselines = predict_overall_mean(nodes[is_remote])
        if estimator.uses_labels:
            means = features.probabilities[LABEL_ESTIMATE_INDEX, is_remote]
            has_label = is_labeled[nodes[is_remote], None]
            ratios = np.where(has_label, means / baselines.mean.clip(_MIN_FREQUENCY), 1)
            values = baselines.tag_values
            baselines = Estimate(
                baselines.mean * ratios, None if values is None else values * ratios
            )
        for output, baseline in zip(estimate, baselines, strict=True):
            if output is not None:
                output[is_remote] = baseline + weights * (output[is_remote] - baseline)
        return estimate

    return predict_block


def _sample_examples(
    rng: np.random.Generator,
    features: RankerFeatures,
    labels: Block,
    z_scores: Block,
    ranking_weight: Float[np.ndarray, " rows"],
) -> RankerExamples:
    """Samples (node, tag) pairs with replacement, and oversamples the positive ones."""
    positives, pair_count = np.flatnonzero(labels != 0), labels.size
    negative_count = pair_count - len(positives)
    oversampling = max(1.0, negative_count / (_MAX_NEGATIVES_PER_POSITIVE * max(len(positives), 1)))
    uniform_fraction = pair_count / (pair_count + (oversampling - 1) * len(positives))
    extra_count = round(EXAMPLE_COUNT * (1 - uniform_fraction))
    extra_pairs = rng.choice(positives, extra_count)
    uniform_pairs = rng.integers(pair_count, size=EXAMPLE_COUNT - extra_count)
    pairs = rng.permutation(np.concatenate([extra_pairs, uniform_pairs]))
    rows = pairs // labels.shape[1]
    weights, sampled_labels = ranking_weight[rows], labels.take(pairs)
    # The data is worth about as many independent pairs as a balanced sample of it would have.
    effective_count = min((1 + _MAX_NEGATIVES_PER_POSITIVE) * (len(positives) + 1), pair_count)
    return RankerExamples(
        features=RankerFeatures(
            features.probabilities.reshape(-1, pair_count).take(pairs, axis=1),
            features.value_means.reshape(-1, pair_count).take(pairs, axis=1),
            features.node_features.take(rows, axis=1),
        ),
        labels=sampled_labels,
        z_scores=z_scores.take(pairs),
        weights=weights * (sampled_labels.sum() + 1) / (weights @ sampled_labels + weights.mean()),
        log_oversampling=np.log(oversampling, dtype=np.float32),
        l2_penalty=np.float32(1 / effective_count),
    )


def _compute_training_features(
    task: CompletionTask, feature_fn: FeatureFn, nodes: NodeIndices
) -> RankerFeatures:
    blocks = np.array_split(nodes, _FEATURE_BLOCKS_PER_HALF)
    features = [feature_fn(block, task.select_candidates(block)) for block in blocks]
    return RankerFeatures(*(np.concatenate(field, axis=1) for field in zip(*features, strict=True)))


def fit_tag_gmrf(
    key: PRNGKeyArray, task: CompletionTask, config: CompletionConfig, monitor: Monitor
) -> FitResult:
    """Tunes the GMRF, fits the decoder, and trains the rankers on the validation nodes.

    Args:
        key: The PRNG key of the rankers' examples and initial parameters.
        task: Encoded tags.
        config: Gives `rank`, `landmarks` and `ranker_steps`.
        monitor: Receives progress callbacks.

    Returns:
        A `TagGmrf`, with its estimates for `task.validation_nodes`.
    """
    rng, moments = make_host_rng(key), compute_value_moments(task)
    sample_weight, ranking_weight = compute_sample_weight(task), compute_ranking_weight(task)
    monitor.progress(STAGE, 0, _PROGRESS_STEP_COUNT)
    columns = compress_tags(task, sample_weight, config.rank)
    solver = GmrfSolver(task.operators, columns.shape[1])
    prior = tune_shared_prior(task, solver, columns)
    monitor.progress(STAGE, 1, _PROGRESS_STEP_COUNT)
    uses_labels = bool(find_labeled_nodes(task).any())
    evidence = build_label_evidence(task) if uses_labels else None
    decode_tags = fit_tag_decoder(
        task, solver, columns, prior, sample_weight, config.landmarks, evidence
    )
    feature_fn = make_feature_fn(task, decode_tags, sample_weight, moments, evidence)
    all_z_scores = None if moments is None else standardize_tag_values(task, moments)
    ranker_params, halves = [], []
    for done, nodes in enumerate(np.array_split(task.validation_nodes, 2), start=2):
        monitor.progress(STAGE, done, _PROGRESS_STEP_COUNT)
        candidates = task.select_candidates(nodes)
        features = _compute_training_features(task, feature_fn, nodes)
        halves.append((features, candidates))
        # A tag is a column only if some node has it, which leaks the label of its only holder.
        has_other_holder = candidates.broadcast_row(task.column_sums) > 1
        labels = candidates.gather_entries(task.values[nodes]) * has_other_holder
        if all_z_scores is None:
            z_scores = np.zeros_like(labels)
        else:
            z_scores = candidates.gather_entries(all_z_scores[nodes])
        examples = _sample_examples(rng, features, labels, z_scores, ranking_weight[nodes])
        ranker_params.append(train_ranker(rng, examples, config.ranker_steps))
    held_out = concatenate_estimates(
        [
            _estimate_tags([params], features, candidates, moments)
            for params, (features, candidates) in zip(ranker_params[::-1], halves, strict=True)
        ]
    )
    monitor.progress(STAGE, _PROGRESS_STEP_COUNT, _PROGRESS_STEP_COUNT)
    estimator = TagGmrf(prior, ranker_params, moments, config.rank, config.landmarks, uses_labels)
    predict = _make_predictor(estimator, task, feature_fn)
    return FitResult(estimator, predict, task.validation_nodes, held_out)
