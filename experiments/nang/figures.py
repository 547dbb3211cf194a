"""Figures 2 to 5, as PNG files in the results directory."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
lazy from sklearn.manifold import TSNE

from experiments.nang import published
from experiments.nang.runs import METHOD_TITLES, Run, load_dataset
from experiments.nang.study import Study

MetricFn = Callable[[Run], float]

_COMBINED_ACCURACY_TITLE = "Accuracy, A+X"
# The curves of `CurveMonitor` that share each panel of Figure 5.
_CURVES_BY_PANEL = (
    ("joint loss",),
    ("generator loss", "discriminator loss"),
    ("validation score",),
    ("train MMD", "validation MMD"),
)


def _create_figure(panel_count: int) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(4 * panel_count, 4), layout="constrained")
    return figure, list(figure.subplots(1, panel_count, squeeze=False)[0])


def _add_legend(axes: Axes) -> None:
    """Puts the legend below the panel, where it covers no line."""
    axes.legend(frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=2)


def _save_figure(study: Study, figure: Figure, name: str) -> str:
    """Saves the figure unless it is empty, and returns a status line."""
    if not any(axes.has_data() for axes in figure.axes):
        return f"{name}: not run"
    path = study.store.directory / f"{name}.png"
    figure.savefig(path, dpi=90)
    return f"{name}: {path}"


def _evaluate_paper_accuracy(inputs: str, run: Run) -> float:
    return run.evaluate_accuracy(inputs)["paper"]


def _select_metrics(dataset: str, classifier_inputs: Sequence[str]) -> dict[str, MetricFn]:
    """Returns, by axis title, accuracy if the dataset has classes and recall if it has 0/1 tags."""
    metrics: dict[str, MetricFn] = {}
    if dataset in published.TABLE_1_DATASETS:
        for inputs in classifier_inputs:
            metrics[f"Accuracy, {inputs}"] = partial(_evaluate_paper_accuracy, inputs)
    if dataset in published.TABLE_2:
        middle_cutoff = published.get_cutoffs(dataset)[1]
        metrics[f"Recall@{middle_cutoff}"] = lambda run: run.evaluate_profiling()["recall"][1]
    return metrics


def _plot_means(axes: Axes, values_by_x: dict[float, list[float]], label: str) -> None:
    """Plots the mean over seeds at each x that has been run."""
    if means := {x: np.mean(values) for x, values in values_by_x.items() if values}:
        axes.plot(list(means), list(means.values()), "o-", label=label)
        _add_legend(axes)


def _plot_gcn_baseline(
    axes: Axes, study: Study, dataset: str, title: str, metric_fn: MetricFn
) -> None:
    """Plots the paper's reference line: the GCN as a classifier on A, or else as a predictor."""
    label = "GCN"
    if title == _COMBINED_ACCURACY_TITLE:
        label, metric_fn = "GCN on A alone", partial(_evaluate_paper_accuracy, "A")
    values = study.evaluate_seeds(metric_fn, dataset, "gcn")
    if values and axes.has_data():
        axes.axhline(float(np.mean(values)), color="gray", linestyle=":", label=label)
        _add_legend(axes)


def plot_observed_fraction_sweep(study: Study) -> Iterator[str]:
    """Plots Figure 2: accuracy and recall against the fraction of training nodes observed.

    Args:
        study: The runs to plot. Missing ones are computed unless its store is read-only.

    Yields:
        For each dataset, a line with the path of its PNG file or "not run".
    """
    fractions = (0.5, 1.0) if study.quick else (0.2, 0.4, 0.6, 0.8, 1.0)
    # Each fraction compiles the networks again, which a smoke test has no time for.
    compared = ("neighaggre",) if study.quick else ("neighaggre", "vae", "gcn", "nang")
    methods = [method for method in compared if method in study.methods]
    for dataset in study.select_datasets(("citeseer", "pubmed", "steam"), published.DATASETS):
        metrics = _select_metrics(dataset, ("X", "A+X"))
        figure, panels = _create_figure(len(metrics))
        for axes, (title, metric_fn) in zip(panels, metrics.items(), strict=True):
            for method in methods:
                values = {
                    fraction: study.evaluate_seeds(metric_fn, dataset, method, fraction)
                    for fraction in fractions
                }
                _plot_means(axes, values, METHOD_TITLES[method])
            if title == _COMBINED_ACCURACY_TITLE:
                _plot_gcn_baseline(axes, study, dataset, title, metric_fn)
            axes.set(title=dataset, xlabel="Fraction of training nodes observed", ylabel=title)
        yield _save_figure(study, figure, f"observed-{dataset}")


def plot_cross_weight_sweep(study: Study) -> Iterator[str]:
    """Plots Figure 4: accuracy and recall against the weight of the cross-reconstruction stream.

    Args:
        study: The runs to plot. Missing ones are computed unless its store is read-only.

    Yields:
        For each dataset, a line with the path of its PNG file or "not run".
    """
    weights = (0.0, 10.0) if study.quick else published.CROSS_WEIGHTS
    for dataset in study.select_datasets(published.DATASETS, published.DATASETS):
        metrics = _select_metrics(dataset, ("A+X",))
        figure, panels = _create_figure(len(metrics))
        for axes, (title, metric_fn) in zip(panels, metrics.items(), strict=True):
            values = {
                weight: study.evaluate_seeds(metric_fn, dataset, "nang", cross_weight=weight)
                for weight in weights
            }
            _plot_means(axes, values, "NANG")
            _plot_gcn_baseline(axes, study, dataset, title, metric_fn)
            axes.set(title=dataset, xlabel="Cross weight", ylabel=title)
        yield _save_figure(study, figure, f"cross-weight-{dataset}")


def plot_tsne(study: Study) -> Iterator[str]:
    """Plots Figure 3: the test nodes' latents under t-SNE, colored by class.

    Args:
        study: Its first available seed is plotted.

    Yields:
        For each dataset, a line with the path of its PNG file or "not run".
    """
    methods = ("vae", "gcn", "nang")
    for dataset in study.select_datasets(("cora",), published.TABLE_1_DATASETS):
        graph, _, split = load_dataset(dataset, study.quick)
        assert graph.labels is not None
        classes = graph.labels.codes[split.test]
        figure, panels = _create_figure(len(methods))
        for axes, method in zip(panels, methods, strict=True):
            axes.set(title=METHOD_TITLES[method], xticks=[], yticks=[])
            if outputs := study.evaluate_seeds(Run.load_outputs, dataset, method):
                points = TSNE(init="random", random_state=0).fit_transform(outputs[0]["codes"])
                axes.scatter(points[:, 0], points[:, 1], c=classes, s=5, cmap="tab10")
        yield _save_figure(study, figure, f"tsne-{dataset}")


def plot_learning_curves(study: Study) -> Iterator[str]:
    """Plots Figure 5: NANG's losses, validation score and MMD during training.

    Args:
        study: Its first available seed is plotted.

    Yields:
        For each dataset, a line with the path of its PNG file or "not run".
    """
    for dataset in study.select_datasets(("cora",), published.DATASETS):
        figure, panels = _create_figure(len(_CURVES_BY_PANEL))
        if results := study.evaluate_seeds(Run.evaluate_profiling, dataset, "nang"):
            curves = results[0]["curves"]
            for axes, names in zip(panels, _CURVES_BY_PANEL, strict=True):
                for name in names:
                    axes.plot(curves["iteration"], curves[name], label=name)
                axes.set(title=dataset, xlabel="Iteration")
                _add_legend(axes)
        yield _save_figure(study, figure, f"curves-{dataset}")
