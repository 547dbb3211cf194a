"""How closely generated logs match the originals: `python -m benchmarks.event_quality`.

Every cell is the worst value over three seeds. The measures use pandas, and none of the model.
"""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pandas as pd
from scipy import stats

import jaxgraphgen as jgg
from benchmarks.synthetic_log import simulate_message_log
from experiments.hardware import describe_hardware
from experiments.markdown import Row, format_markdown_table
from jaxgraphgen.generation.groups import anonymize_groups
from jaxgraphgen.graph import Graph
from jaxgraphgen.metrics.mixing import (
    compute_mixing_matrix,
    compute_total_variation,
    get_label_codes,
)

_LOGS = ("bitcoin-otc", "school-contacts", "messages")
_SEED_COUNT = 3
_RELATIVE_STATISTICS = (
    *("edges", "triangles", "mean_clustering", "gini", "path_length"),
    *("max_degree", "four_cycles", "modularity"),
)
_ACTIVITY_BIN_COUNT = 200


def load_log(name: str) -> Graph:
    """Reads a reference log from JAXGRAPHGEN_DATA, or simulates the one named "messages"."""
    if name == "messages":
        return jgg.read_graph(*simulate_message_log(400, 50_000), directed=True, time="sent")
    directory = Path(os.environ["JAXGRAPHGEN_DATA"], name)
    labels = min(directory.glob("labels.csv"), default=None)
    events = min(directory.glob("events.csv*"))
    return jgg.read_graph(events, labels, directed=name == "bitcoin-otc", time="time")


def build_event_frame(graph: Graph) -> pd.DataFrame:
    """Lists the events by time, with each one's gap and its time until the next reverse event."""
    events = graph.events
    assert events is not None and events.times is not None
    frame = pd.DataFrame(events.pairs, columns=["source", "target"]).assign(
        time=events.times.values
    )
    for column in events.columns.columns if events.columns else ():
        frame[column.name] = column.values
    frame["pair"] = np.sort(events.pairs, axis=1) @ [graph.num_nodes, 1]
    groups, names = get_label_codes(graph)
    frame["groups"] = np.sort(groups[events.pairs], axis=1) @ [len(names), 1]
    frame = frame.sort_values("time", kind="stable", ignore_index=True)
    frame["gap"] = frame.groupby("pair")["time"].diff()
    forward = frame["source"] < frame["target"]
    next_times = [
        frame["time"].where(is_reply).groupby(frame["pair"]).bfill()
        for is_reply in (~forward, forward)
    ]
    frame["reply_time"] = next_times[0].where(forward, next_times[1]) - frame["time"]
    if frame["reply_time"].isna().all():  # Contacts have no direction, so any next one counts.
        frame["reply_time"] = frame.groupby("pair")["gap"].shift(-1)
    return frame


def measure_events(original: Graph, generated: Graph) -> dict[str, float]:
    """Returns errors by name: a Kolmogorov-Smirnov distance, or a relative error."""
    frames = real, synthetic = build_event_frame(original), build_event_frame(generated)
    samples = [_list_samples(frame) for frame in frames]
    samples[0]["events per pair"], samples[1]["events per pair"] = (
        original.weights,
        generated.weights,
    )
    median = real["reply_time"].median()
    answered = [(frame["reply_time"] <= median).mean() for frame in frames]
    bins = np.linspace(real["time"].min(), real["time"].max(), _ACTIVITY_BIN_COUNT + 1)
    errors = {
        "rows": len(synthetic) / len(real) - 1,
        "answered within the median": answered[1] / answered[0] - 1,
        "activity TV": compute_total_variation(*(np.histogram(f["time"], bins)[0] for f in frames)),
    }
    errors["times by pair of groups KS"] = _compare_group_times(real, synthetic)
    for name, values in samples[0].items():
        errors[f"{name} KS"] = stats.ks_2samp(values, samples[1][name], method="asymp").statistic
    assert original.events is not None
    for column in original.events.columns.columns if original.events.columns else ():
        if column.levels is None and column.name in synthetic:
            errors[f"{column.name} KS"] = stats.ks_2samp(
                *(f[column.name] for f in frames)
            ).statistic
            expected, actual = (_correlate_with_previous(frame, column.name) for frame in frames)
            errors[f"{column.name}, rank correlation with the previous"] = actual - expected
    return errors


def _list_samples(frame: pd.DataFrame) -> dict[str, Any]:
    by_node = frame.melt("time", ["source", "target"]).sort_values("time").groupby("value")["time"]
    return {
        "times": frame["time"],
        "gaps within a pair": frame["gap"].dropna(),
        "gaps within a node": by_node.diff().dropna(),
        "nodes' active spans": by_node.max() - by_node.min(),
    }


def _compare_group_times(real: pd.DataFrame, synthetic: pd.DataFrame) -> float:
    """Returns the mean distance of a pair of groups' times, weighted by its number of events."""
    times = dict(list(synthetic.groupby("groups")["time"]))
    return sum(
        len(values) / len(real) * stats.ks_2samp(values, times[groups], method="asymp").statistic
        for groups, values in real.groupby("groups")["time"]
        if len(values) > 1
    )


def _correlate_with_previous(frame: pd.DataFrame, name: str) -> float:
    return frame[name].corr(frame.groupby("pair")[name].shift(), method="spearman")


def _measure_copies(original: Graph, generated: Graph) -> dict[str, float]:
    """Returns how often a row or a timeline equals a real one, ignoring who the nodes are.

    The rate at which a real one equals another real one shows what chance gives.
    """
    rows, timelines = [], []
    for graph in (original, generated):
        assert graph.events is not None and graph.events.times is not None
        columns = (
            graph.events.times,
            *(graph.events.columns.columns if graph.events.columns else ()),
        )
        cells = [c.values if c.levels is None else c.levels[c.values.astype(int)] for c in columns]
        rows.append(pd.MultiIndex.from_arrays(cells))
        times = build_event_frame(graph).groupby("pair")["time"].agg(tuple)
        timelines.append(times[times.map(len) > 1])
    rates = {}
    for name, (real, synthetic) in {"rows": rows, "timelines": timelines}.items():
        rates[f"{name} equal to a real one"] = synthetic.isin(real).mean()
        rates[f"{name} equal to a real one, by chance"] = real.duplicated(keep=False).mean()
    return rates


def _measure_structure(summary: jgg.GraphSummary, generated: Graph) -> dict[str, float]:
    expected: dict[str, Any] = dict(summary.statistics)
    actual: dict[str, Any] = dict(jgg.statistics(generated))
    mixings = summary.compute_group_mixing().edge_counts, compute_mixing_matrix(generated)
    return {name: actual[name] / expected[name] - 1 for name in _RELATIVE_STATISTICS} | {
        "assortativity": actual["assortativity"] - expected["assortativity"],
        "mixing": compute_total_variation(*mixings),
    }


def main(arguments: Sequence[str] | None = None) -> None:
    """Prints a table of errors, with a column for each log.

    Args:
        arguments: The command-line arguments; by default the process's.
    """
    parser = argparse.ArgumentParser("python -m benchmarks.event_quality", description=__doc__)
    parser.add_argument("logs", nargs="*", help=f"any of {', '.join(_LOGS)}")
    columns = {}
    for name in parser.parse_args(arguments).logs or _LOGS:
        original = anonymize_groups(jgg.check_request(jax.random.key(0), load_log(name)))[0]
        summary = jgg.fit_summary(jax.random.key(0), original)
        graphs = [jgg.generate(jax.random.key(seed), summary).graph for seed in range(_SEED_COUNT)]
        runs = pd.DataFrame(
            measure_events(original, graph)
            | _measure_copies(original, graph)
            | _measure_structure(summary, graph)
            for graph in graphs
        )
        columns[name] = runs.apply(lambda errors: f"{max(errors, key=abs):z.4f}")
    rows: list[Row] = (
        pd.DataFrame(columns).fillna("").reset_index(names="error").to_dict(orient="records")
    )
    print(format_markdown_table(rows), describe_hardware(), sep="\n\n")


if __name__ == "__main__":
    main()
