"""A simulated log of office messages, of any size. It shares no mechanism with the event model."""

import numpy as np
import pandas as pd

from benchmarks.synthetic import build_social_graph

# The values are arbitrary, but changing one changes the input of every measurement on this log.
_START = pd.Timestamp("2024-01-01")  # a Monday
_DAY_COUNT = 182
_HOLIDAYS = range(84, 91)
_WEEKDAY_RATES = (1.2, 1.1, 1, 1, 0.7, 0.05, 0.05)
_HOUR_RATES = (*[0.02] * 8, 0.5, 1, 1.2, 1, 0.4, 0.8, 1, 1, 0.8, 0.4, *[0.05] * 6)
_EDGES_PER_NODE = 8
_TEMPORARY_FRACTION = 0.4
_COPY_PROBABILITY = 0.3
_TOPIC_CHANGE_PROBABILITY = 0.1
_TOPICS = ("billing", "hiring", "legal", "product", "social")
_REPLY_PROBABILITIES = np.array([0.55, 0.5, 0.3, 0.45, 0.6])
_MEAN_LOG_SIZES = np.array([7, 8, 10, 9, 6])
# More than enough threads are simulated, since some fall outside their nodes' employment.
_THREADS_PER_EVENT = 1.0


def simulate_message_log(
    node_count: int, event_count: int, seed: int = 0
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Simulates half a year of threads, with office hours, a holiday, copies and temporary staff.

    Args:
        node_count: The number of people; at least 10.
        event_count: The number of messages.
        seed: Determines the log.

    Returns:
        The log, with the columns sent, from, to, topic, bytes and tone; and each node's label.
    """
    rng = np.random.default_rng(seed)
    graph = build_social_graph(node_count, _EDGES_PER_NODE * node_count, seed=seed)
    assert graph.labels is not None
    day_rates = np.resize(_WEEKDAY_RATES, _DAY_COUNT) * np.linspace(1, 2, _DAY_COUNT)
    day_rates[_HOLIDAYS] = 0
    hour_rates = np.outer(day_rates, _HOUR_RATES).ravel()
    # A clock that advances with activity, so that a reply due at night arrives the next morning.
    clock = np.append(0, np.cumsum(hour_rates))

    thread_count = round(_THREADS_PER_EVENT * event_count)
    rates = rng.lognormal(0, 1.2, graph.num_edges)
    pairs = graph.edges[rng.choice(graph.num_edges, thread_count, p=rates / rates.sum())]
    pairs = rng.permuted(pairs, axis=1)
    hours = rng.uniform(0, clock[-1], thread_count)
    groups = graph.labels.codes[pairs[:, 0]]
    topics = (groups + rng.geometric(0.6, thread_count)) % len(_TOPICS)
    threads = pd.DataFrame({"from": pairs[:, 0], "to": pairs[:, 1], "hour": hours, "topic": topics})
    threads["tone"] = rng.normal(0, 2, thread_count)
    copies = threads[rng.random(thread_count) < _COPY_PROBABILITY].copy()
    senders = copies["from"].to_numpy()
    neighbor_slots = graph.adjacency.indptr[senders] + rng.integers(graph.degrees[senders])
    copies["to"] = graph.adjacency.indices[neighbor_slots]
    rounds = [pd.concat([threads, copies]).drop_duplicates(["from", "to", "hour"])]
    while len(rounds[-1]):
        rounds.append(_simulate_replies(rng, rounds[-1]))
    log = pd.concat(rounds, ignore_index=True)

    periods = np.sort(rng.uniform(0, clock[-1], (node_count, 2)))
    periods[rng.random(node_count) > _TEMPORARY_FRACTION] = 0, clock[-1]
    for role in ("from", "to"):
        log = log[log["hour"].between(*periods[log[role]].T)]
    log = log.sort_values("hour", kind="stable").head(event_count)
    seconds = np.interp(log["hour"], clock, np.arange(len(clock)) * 3600).round()
    columns = {
        "sent": _START + pd.to_timedelta(seconds, unit="s"),
        "from": graph.ids[log["from"]],
        "to": graph.ids[log["to"]],
        "topic": pd.Categorical.from_codes(log["topic"], _TOPICS),
        "bytes": rng.lognormal(_MEAN_LOG_SIZES[log["topic"]]).astype(np.int64),
        "tone": log["tone"].to_numpy().round().astype(np.int64),
    }
    return pd.DataFrame(columns), pd.DataFrame({"node": graph.ids, "label": graph.labels})


def _simulate_replies(rng: np.random.Generator, messages: pd.DataFrame) -> pd.DataFrame:
    is_answered = rng.random(len(messages)) < _REPLY_PROBABILITIES[messages["topic"]]
    replies = messages[is_answered].rename(columns={"from": "to", "to": "from"})
    count = len(replies)
    topic_steps = rng.random(count) < _TOPIC_CHANGE_PROBABILITY
    return replies.assign(
        hour=replies["hour"] + rng.lognormal(-1.5, 1.5, count),
        topic=(replies["topic"] + topic_steps) % len(_TOPICS),
        tone=0.8 * replies["tone"] + rng.normal(0, 1.2, count),
    )
