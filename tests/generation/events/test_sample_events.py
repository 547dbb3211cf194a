"""The event model alone: it is fitted on a log, and sampled on the same graph of pairs."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import jaxgraphgen as jgg
from benchmarks.event_quality import build_event_frame, measure_events
from benchmarks.synthetic_log import simulate_message_log
from jaxgraphgen.attributes import Column, Table
from jaxgraphgen.dates import SECONDS_PER_MONTH, DateFormat
from jaxgraphgen.events import Events
from jaxgraphgen.generation.edge_weights import fit_weight_summary, sample_weights
from jaxgraphgen.generation.events.sampling import sample_events
from jaxgraphgen.generation.events.summary import fit_event_summary
from jaxgraphgen.graph import Graph
from jaxgraphgen.persistence.serialization import serialize_record

DAY = 86_400
START = 1_704_067_200  # a Monday


def build_log(pairs, times=None, columns=(), directed=False, kind="integer", resolution=1):
    pairs = np.array(pairs, np.int32)
    node_count = pairs.max() + 1
    if times is not None:
        date_format = DateFormat(resolution=resolution) if kind == "date" else None
        times = Column("time", kind, np.array(times, float), date_format=date_format)
    ids = pd.Index([f"n{node:04}" for node in range(node_count)])
    nodes = Graph(ids, None, directed, labels=pd.Categorical(["a"] * node_count))
    return nodes.with_events(Events(pairs, times, Table(columns) if columns else None))


def resample_log(original, seed=0, summary=None):
    rng, group_count = np.random.default_rng(seed), len(original.labels.categories)
    factors = np.full((group_count, group_count), np.nan)
    weights = sample_weights(rng, fit_weight_summary(original, True), original, factors)
    structure = original.with_edges(original.edges, weights)
    return sample_events(rng, summary or fit_event_summary(original), structure, factors)[0]


def sample_pairs(rng, count, node_count=40):
    sources = rng.integers(node_count, size=count)
    return np.column_stack([sources, (sources + rng.integers(1, 6, count)) % node_count])


@pytest.fixture(scope="module", params=[True, False], ids=["directed", "undirected"])
def messages(request):
    log, labels = simulate_message_log(150, 12_000)
    original = jgg.read_graph(log.iloc[:, :3], labels, directed=request.param, time="sent")
    return original, resample_log(original)


def test_times_gaps_replies_and_active_periods_are_preserved(messages):
    errors = measure_events(*messages)
    assert errors["rows"] == pytest.approx(0, abs=0.001)
    assert errors["times KS"] < 0.02 and errors["activity TV"] < 0.06
    assert errors["gaps within a pair KS"] < 0.06 and errors["gaps within a node KS"] < 0.06
    assert errors["nodes' active spans KS"] < 0.2
    assert abs(errors["answered within the median"]) < 0.1


def test_week_and_holiday_are_preserved(messages):
    real, generated = (graph.events.times.values - START for graph in messages)
    for unit, count in ((3600, 24), (DAY, 7)):
        fractions = [
            np.bincount((t // unit % count).astype(int)) / len(t) for t in (real, generated)
        ]
        assert np.abs(fractions[0] - fractions[1]).sum() / 2 < 0.04
    assert np.mean((generated > 85 * DAY) & (generated < 90 * DAY)) < 0.002
    assert real.min() <= generated.min() and generated.max() <= real.max()
    assert (np.diff(generated) >= 0).all()


def test_messages_to_several_recipients_share_their_time(messages):
    real, generated = (build_event_frame(g).duplicated(["source", "time"]).mean() for g in messages)
    assert real > 0.05 and generated == pytest.approx(real, rel=0.25)


def test_no_timeline_is_reproduced_beyond_chance(messages):
    """The pairs are the real ones here, so a copy would show. Shuffling them gives chance."""
    real, generated = map(build_event_frame, messages)
    permuted = generated.assign(pair=np.random.default_rng(0).permutation(generated["pair"]))
    counts = [
        len(
            set(zip(real["pair"], real["time"] // 3600, strict=True)).intersection(
                zip(frame["pair"], frame["time"] // 3600, strict=True)
            )
        )
        for frame in (generated, permuted)
    ]
    assert counts[0] < 1.5 * counts[1]
    sequences = [
        {tuple(gaps) for _, gaps in frame.dropna().groupby("pair")["gap"] if len(gaps) > 1}
        for frame in (real, generated)
    ]
    assert not sequences[0] & sequences[1]


def test_summary_holds_no_real_time_and_ignores_an_outlier():
    rng = np.random.default_rng(0)
    pairs, times = sample_pairs(rng, 2000), START + rng.integers(100 * DAY, size=2000)
    times[0] = START + 5000 * DAY
    original = build_log(pairs, times, kind="date")
    summary = fit_event_summary(original)
    assert not any(np.isin(array, times).any() for array in serialize_record(summary)[1])
    assert summary.times.activity.segments.max() < START + 101 * DAY
    assert resample_log(original).events.times.values.max() < START + 101 * DAY


def test_activity_of_a_single_pair_is_not_reproduced():
    rng = np.random.default_rng(0)
    times = np.concatenate([rng.integers(1000, size=900), 5000 + np.arange(200)])
    pairs = np.vstack([sample_pairs(rng, 900), np.tile([0, 1], (200, 1))])
    generated = resample_log(build_log(pairs, times)).events.times.values
    assert np.sum(generated >= 5000) < 20


def test_contacts_stay_on_their_grid_without_repeats():
    rng = np.random.default_rng(0)
    ticks = np.where(rng.random(1500) < 0.5, 0, 2000) + rng.integers(300, size=1500)
    lengths = rng.geometric(0.3, 1500)
    ticks = np.concatenate([tick + np.arange(n) for tick, n in zip(ticks, lengths, strict=True)])
    rows = np.column_stack([np.sort(sample_pairs(rng, 1500)).repeat(lengths, 0), 7 + 20 * ticks])
    rows = np.unique(rows, axis=0)
    original = build_log(rows[:, :2], rows[:, 2])
    generated = resample_log(original)
    frame = build_event_frame(generated)
    assert (frame["time"] % 20 == 7).all() and not frame.duplicated(["pair", "time"]).any()
    assert frame["time"].between(20 * 350, 20 * 1990).mean() < 0.005
    assert measure_events(original, generated)["gaps within a pair KS"] < 0.06


@pytest.mark.parametrize("count", [1, 3, 8, 30, 2000])
def test_distinct_times_stay_distinct_and_are_not_reproduced(count):
    times = START + np.random.default_rng(0).integers(3000 * DAY, size=count)
    pairs = np.arange(2 * count).reshape(count, 2)
    generated = resample_log(build_log(pairs, times, kind="date")).events.times.values
    assert len(np.unique(generated)) == count and not np.isin(generated, times).any()


def test_coarse_grid_keeps_its_activity():
    rng = np.random.default_rng(0)
    rates = np.array([6, 5, 5, 6, 8, 4]) / 34
    original = build_log(sample_pairs(rng, 4000, 300), rng.choice(6, 4000, p=rates))
    counts = [
        np.bincount(g.events.times.values.astype(int)) for g in (resample_log(original), original)
    ]
    np.testing.assert_allclose(*counts, rtol=0.1)


def test_working_days_stay_working_days():
    rng = np.random.default_rng(0)
    days = 7 * rng.integers(30, size=1500) + rng.integers(5, size=1500)
    rows = np.unique(np.column_stack([np.sort(sample_pairs(rng, 1500)), days]), axis=0)
    original = build_log(rows[:, :2], START + DAY * rows[:, 2], kind="date", resolution=DAY)
    frame = build_event_frame(resample_log(original))
    assert (frame["time"] % DAY == 0).all() and not frame.duplicated(["pair", "time"]).any()
    assert ((frame["time"] - START) // DAY % 7 < 5).all()


def test_monthly_dates_stay_on_the_first_of_a_month():
    rng = np.random.default_rng(0)
    rows = np.unique(np.column_stack([sample_pairs(rng, 900), rng.integers(600, 640, 900)]), axis=0)
    times = rows[:, 2].astype("datetime64[M]").astype("datetime64[s]").astype(float)
    original = build_log(rows[:, :2], times, (), True, "date", SECONDS_PER_MONTH)
    frame = build_event_frame(resample_log(original))
    assert frame["time"].isin(times).all() and not frame.duplicated(["pair", "time"]).any()


def test_groups_keep_their_own_periods():
    rng = np.random.default_rng(0)
    is_late = np.arange(3000) % 2
    pairs = sample_pairs(rng, 3000) + 40 * is_late[:, None]
    original = build_log(pairs, 10_000 * is_late + rng.integers(10_000, size=3000))
    original = replace(original, labels=pd.Categorical(np.repeat(["early", "late"], 40)))
    events = resample_log(original).events
    assert np.mean((events.times.values > 10_000) == (events.pairs[:, 0] >= 40)) > 0.97


def test_undirected_log_keeps_buyers_and_goods_in_their_columns():
    rng = np.random.default_rng(0)
    pairs = np.column_stack([rng.integers(30, size=400), rng.integers(30, 45, 400)])
    events = resample_log(build_log(pairs)).events
    assert events.times is None and (events.pairs[:, 0] < 30).all() and len(events) == 400


def test_self_loops_unknown_times_and_decimals_keep_their_rates():
    rng = np.random.default_rng(0)
    pairs, times = sample_pairs(rng, 1000), rng.uniform(-5, 50, 1000).round(2)
    pairs[:100, 1], times[50:250] = pairs[:100, 0], np.nan
    events = resample_log(build_log(pairs, times, kind="number", directed=True)).events
    assert len(events) == 1000 and np.sum(events.pairs[:, 0] == events.pairs[:, 1]) == 100
    known = events.times.values[events.times.known]
    assert len(known) == 800 and np.array_equal(known, known.round(2))
    assert stats.ks_2samp(known, times[~np.isnan(times)]).statistic < 0.05


@pytest.mark.parametrize("seed", range(40))
def test_small_and_degenerate_logs_give_valid_events(seed):
    rng = np.random.default_rng(seed)
    count, node_count = rng.choice([1, 2, 6, 30, 200]), rng.choice([2, 4, 12])
    pairs = np.vstack([[0, 1], rng.integers(node_count, size=(count - 1, 2))])
    times = rng.integers(rng.choice([1, 3, 10**9, 10**18]), size=count).astype(float)
    times[rng.random(count) < rng.choice([0, 0, 0.5, 1])] = np.nan
    kind = "date" if seed % 4 < 2 and not np.any(times > 10**9) else "integer"
    original = build_log(pairs, times, kind=kind, directed=bool(seed % 2))
    generated = resample_log(original, seed)
    assert np.array_equal(generated.edges, original.edges)
    assert generated.events.times is None or not np.any(generated.events.times.values % 1 > 0)


def test_columns_depend_on_time_on_each_other_and_on_what_a_reply_answers():
    rng = np.random.default_rng(0)
    pairs, times = sample_pairs(rng, 1500), START + rng.integers(200 * DAY, size=1500)
    pairs, times = np.vstack([pairs, pairs[:, ::-1]]), np.append(times, times + 60)
    topics = np.tile(rng.integers(3, size=1500), 2).astype(float)
    amounts = 100 * topics + (times - START) / (10 * DAY) + rng.normal(size=3000) - 50
    accounts = np.where(np.sort(pairs)[:, 0] == 7, 2, rng.integers(2, size=3000)).astype(float)
    accounts[np.ptp(pairs, axis=1) > 2] %= 2
    columns = (
        Column("topic", "category", topics, pd.Index(["x", "y", "z"])),
        Column("amount", "number", amounts.round(2)),
        Column("end", "date", times + rng.uniform(5, 50, 3000).round(), date_format=DateFormat()),
        Column("account", "category", accounts, pd.Index(["cash", "card", "secret"])),
    )
    generated = resample_log(build_log(pairs, times, columns, directed=True, kind="date"))
    frame = build_event_frame(generated)
    assert (frame["topic"] == frame.groupby("pair")["topic"].shift())[
        frame["gap"] == 60
    ].mean() > 0.8
    trend = frame["amount"] - 100 * frame["topic"]
    assert trend.between(-56, -24).mean() > 0.98 and trend.corr(frame["time"], "spearman") > 0.8
    assert (frame["end"] - frame["time"]).between(5, 50).all()
    assert np.sum(accounts == 2) > 10 and "secret" not in generated.events.columns.columns[3].levels


def test_ratings_of_popular_items_are_not_taken_for_user_ids():
    rng = np.random.default_rng(0)
    pairs = np.column_stack([rng.integers(100, size=1000), rng.integers(100, 108, 1000)])
    ratings = Column("rating", "integer", rng.integers(1, 6, 1000).astype(float))
    original = replace(build_log(pairs, columns=(ratings,)), ids=pd.RangeIndex(108).astype(str))
    assert resample_log(original).events.columns is not None
