"""Logs: reading them, and writing them in their own columns."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import jaxgraphgen as jgg
from jaxgraphgen.io.formula_escaping import escape_formulas

ROWS = [
    "2024-03-01T09:00:00+01:00,ann,bob,-2.5,mail",
    "2024-03-01T09:05:00+01:00,bob,ann,10,chat",
    "2024-03-02T10:00:00+01:00,ann,ann,,mail",
    "2024-03-13T11:00:00+01:00,ann,bob,3,mail",
    ",cy,ann,4,chat",
]
LOG = "\n".join(["Sent at,From,To,weight,channel", *ROWS, ""])


def write_log(graph, directory):
    return jgg.write_graph(graph, directory / "out")[-1].read_text()


def test_log_is_written_back_whole_and_sorted(file_factory, tmp_path):
    shuffled = "\n".join([LOG.partition("\n")[0], *ROWS[::-1]])
    graph = jgg.read_graph(file_factory(shuffled), events=True)
    assert write_log(graph, tmp_path) == LOG
    assert {"Kept 1 event without a time.", "Kept 1 self-loop as events without an edge."} <= set(
        graph.notes
    )


@pytest.mark.parametrize(("directed", "weights"), [(True, [2, 1, 1]), (False, [3, 1])])
def test_weights_count_events(file_factory, directed, weights):
    graph = jgg.read_graph(file_factory(LOG), time="sent_at", directed=directed)
    assert graph.weighted and graph.weights.tolist() == weights


def test_events_follow_their_nodes(file_factory):
    graph = jgg.read_graph(file_factory(LOG), nodes=["abe"], events=True)
    subgraph = graph.take(graph.ids.get_indexer(["cy", "ann"]))
    rows = jgg.to_pandas(subgraph).edges[["From", "To", "channel"]]
    assert rows.to_numpy().tolist() == [["ann", "ann", "mail"], ["cy", "ann", "chat"]]


@pytest.mark.parametrize(
    ("content", "options", "time_index", "kind"),
    [
        ("1,2,1289241912\n2,3,1289241942\n", {}, 2, "date"),
        ("1,2,-4,1289241912\n2,3,5,1289241942\n", {}, 3, "date"),
        ("2021-03-04,a,b\n2021-03-05,b,c\n", {}, 0, "date"),
        ("0,a,b\n20,b,c\n40,a,c\n", {"source": 2, "target": 3}, 0, "integer"),
        ("time,i,j\n31220,1,2\n31240,2,3\n", {}, 0, "integer"),
        ("source,target,time\na,b,44259.5\nb,c,44260.25\n", {}, 2, "date"),
        ("source,target,time\na,b,0.5\nb,c,1.25\n", {}, 2, "number"),
        ("source,target,time,day\na,b,30,2021-03-04\nb,c,20,2021-03-05\n", {}, 3, "date"),
        ("source,target,period\na,b,2021-02\nb,c,2021-03\n", {}, 2, "date"),
        ("source,target,month,day\na,b,2021-03,2021-03-04\n", {}, 3, "date"),
        ("caller,callee,x\n1289241912,1289241913,5\n", {}, None, None),
    ],
)
def test_time_column_is_inferred(file_factory, tmp_path, content, options, time_index, kind):
    graph = jgg.read_graph(file_factory(content), events=True, **options)
    assert graph.events.layout.time == time_index
    assert (graph.events.times and graph.events.times.kind) == kind
    assert write_log(graph, tmp_path) == content


def test_data_frame_round_trip_keeps_types():
    log = pd.DataFrame(
        {
            "payee": [2, 1, 3],
            "payer": [1, 2, 1],
            "booked": pd.date_range("2024-03-30", periods=3, tz="Europe/Paris", unit="us"),
            "amount": [-1.5, 2.0, 3.0],
        }
    )
    graph = jgg.read_graph(log, source="payer", target="payee", time="booked", directed=True)
    restored = jgg.from_pandas(*jgg.to_pandas(graph))
    pd.testing.assert_frame_equal(jgg.to_pandas(restored).edges, log)
    np.testing.assert_array_equal(restored.edges, graph.edges)


@pytest.mark.parametrize("day", ["13.03.2024", "2024-03-01", "45364"])
@pytest.mark.parametrize("time", [None, "Time"])
def test_day_and_time_of_day_are_one_time(file_factory, tmp_path, time, day):
    content = f"Date,Time,from,to\n{day},09:30,a,b\n{day},23:45,b,a\n"
    graph = jgg.read_graph(file_factory(content), events=True, time=time)
    assert np.diff(graph.events.times.values) == 14.25 * 3600 and graph.events.columns is None
    assert write_log(graph, tmp_path) == content


def test_omitted_event_ids_are_numbered(file_factory, tmp_path):
    graph = jgg.read_graph(file_factory(",from,to,id,x\n0,a,b,k7,p\n1,b,c,k9,q\n"), events=True)
    graph = graph.with_events(replace(graph.events, columns=None))
    assert write_log(graph, tmp_path) == ",from,to,id,x\n1,a,b,1,\n2,b,c,2,\n"


@pytest.mark.parametrize("file_format", ["csv", "parquet", "xlsx", "graphml"])
@pytest.mark.parametrize(("step", "zone"), [("D", None), ("90s", None), ("D", "Asia/Tokyo")])
def test_timestamps_survive_every_format(tmp_path, file_format, step, zone):
    times = pd.date_range("2024-03-30", periods=2, freq=step, tz=zone)
    log = pd.DataFrame({"source": ["a", "b"], "target": ["b", "a"], "time": times})
    people = pd.DataFrame({"node": ["a", "b"], "joined": times})
    paths = jgg.write_graph(jgg.read_graph(log, None, people, events=True), tmp_path, file_format)
    restored = jgg.read_graph(paths[-1], None, paths[-2], events=True)
    for column in restored.events.times, *restored.attributes.columns:
        assert column.values.tolist() == [time.timestamp() for time in times]
    is_typed = file_format == "parquet" or (file_format == "xlsx" and zone is None)
    assert (jgg.to_pandas(restored).edges["time"].dtype.kind == "M") == is_typed


def test_types_apply_to_log_and_attributes(file_factory):
    people = pd.DataFrame({"node": ["ann", "bob"], "floor": [2, 3]})
    types = {"weight": "category", "floor": "category"}
    graph = jgg.read_graph(file_factory(LOG), attributes=people, events=True, types=types)
    assert graph.events.columns.columns[0].kind == graph.attributes.columns[0].kind == "category"
    with pytest.raises(jgg.InputError, match='no column "flor"'):
        jgg.read_graph(file_factory(LOG), attributes=people, events=True, types={"flor": "text"})


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (LOG.replace("03-13", "13-03"), {}, r'line 5, column "Sent at".*not a valid date'),
        (LOG, {"time": "channel"}, r'line 2, column "channel".*"mail" is not a date or a number'),
        (LOG, {"weight": "weight"}, "--weight cannot be combined"),
        (LOG.replace("channel", "weight"), {}, 'two columns for "weight"'),
    ],
)
def test_invalid_log_is_rejected(file_factory, content, options, message):
    with pytest.raises(jgg.InputError, match=message):
        jgg.read_graph(file_factory(content), events=True, **options)


@pytest.mark.parametrize(
    ("content", "is_log"),
    [
        ("source,target\n" + "a,b\nb,c\n" * 10, True),
        ("source,target,date\na,b,2021-03-04\n", True),
        ("source,target\n" + "".join(f"{n},{n + 1}\n{n + 1},{n}\n" for n in range(20)), False),
    ],
)
def test_plain_read_of_log_points_to_events(file_factory, content, is_log):
    assert any("--events" in note for note in jgg.read_graph(file_factory(content)).notes) == is_log


def test_formulas_in_log_are_escaped(file_factory, tmp_path):
    graph = jgg.read_graph(file_factory("source,target,=x,y\na,b,@sum,-1\n"), events=True)
    assert write_log(escape_formulas(graph), tmp_path) == "source,target,'=x,y\na,b,'@sum,-1\n"


def test_one_file_of_labels_and_attributes_is_written_back(file_factory, tmp_path):
    content = "joined,Person,team\n13/02/2020,a,x\n14/03/2021,b,y\n"
    people = tmp_path / "people.csv"
    people.write_text(content)
    graph = jgg.read_graph(file_factory("source,target\na,b\n"), people, str(people))
    path = jgg.write_graph(graph, tmp_path / "out")[-1]
    assert (path.name, path.read_text()) == ("nodes.csv", content)
