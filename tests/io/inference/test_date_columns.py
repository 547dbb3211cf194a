"""Columns of dates: their values, and their spelling when they are written again."""

import datetime

import numpy as np
import pandas as pd
import pytest

from jaxgraphgen import InputError, read_graph
from jaxgraphgen.dates import format_dates

MOMENTS = [
    datetime.datetime(*fields, tzinfo=datetime.UTC)
    for fields in [
        (2021, 3, 4, 0, 5, 7),
        (2020, 2, 29, 12, 30, 0),
        (1999, 12, 31, 23, 59, 59),
        (2024, 5, 13, 9, 1, 2),
    ]
]
SECONDS = np.array([moment.timestamp() for moment in MOMENTS])


def read_column(cells, name="x", **options):
    attributes = pd.DataFrame({"node": range(len(cells)), name: cells})
    return read_graph([(0, 1)], attributes=attributes, **options).attributes.columns[0]


@pytest.mark.parametrize(
    ("pattern", "resolution"),
    [
        ("%Y-%m-%d", 86400),
        ("%Y%m%d", 86400),
        ("%d.%m.%Y", 86400),
        ("%d-%b-%y", 86400),
        ("%A, %B %-d, %Y", 86400),
        ("%-m/%-d/%Y %-I:%M %p", 60),
        ("%d/%m/%Y %H:%M", 60),
        ("%Y-%m-%dT%H:%M:%SZ", 1),
        ("%Y/%m/%d %H:%M:%S UTC", 1),
        ("%Y%m%d%H%M%S", 1),
        ("%a, %-d %b %Y %H:%M:%S +0000 (UTC)", 1),
    ],
)
def test_text_dates_keep_value_and_spelling(pattern, resolution):
    texts = [moment.strftime(pattern) for moment in MOMENTS]
    column = read_column([*texts, "n/a"])
    np.testing.assert_array_equal(column.values, [*SECONDS // resolution * resolution, np.nan])
    assert column.date_format.resolution == resolution
    assert format_dates(column.values, column.date_format).dropna().tolist() == texts


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (SECONDS.astype(int), SECONDS),
        (SECONDS + 0.25, SECONDS + 0.25),
        (SECONDS.astype(int) * 1000 + 123, SECONDS + 0.123),
        (SECONDS.astype(int) * 10**9, SECONDS),
        ([44259, 43890], SECONDS[:2] // 86400 * 86400),
        ([44259.003553, 43890.520833], SECONDS[:2]),
        ([20210304, 20200229], SECONDS[:2] // 86400 * 86400),
        (pd.DatetimeIndex(MOMENTS).tz_convert("Europe/Vienna"), SECONDS),
        (pd.DatetimeIndex(MOMENTS).tz_localize(None), SECONDS),
    ],
)
def test_typed_dates_keep_value_and_type(cells, expected):
    column = read_column(cells, "created_at")
    np.testing.assert_allclose(column.values, expected, rtol=0, atol=1e-6)
    assert format_dates(column.values, column.date_format).tolist() == list(cells)


@pytest.mark.parametrize("pattern", ["%Y-%m", "%Y%m", "%-m/%Y", "%b %Y", "%B %Y", "%Y-%m-%d"])
def test_months_keep_value_and_spelling(pattern):
    months = pd.date_range("2020-11", periods=6, freq="MS")
    texts = [month.strftime(pattern) for month in months]
    column = read_column(texts)
    assert column.values.tolist() == [month.timestamp() for month in months]
    assert format_dates(column.values - 9 * 86400, column.date_format).tolist() == texts


def test_mixed_offsets_and_precisions_are_instants_in_the_most_frequent_zone():
    texts = ["2021-03-04T10:00:00+01:00", "2021-07-04T10:00:00.250+02:00", "2021-01-04T10:00+01:00"]
    column = read_column(texts)
    expected = [datetime.datetime.fromisoformat(text).timestamp() for text in texts]
    assert column.values.tolist() == expected
    assert format_dates(column.values, column.date_format)[1] == "2021-07-04T09:00:00.250+01:00"


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("population", [20210304, 19453561, 20104999, 19999999, 20500000], "integer"),
        ("population", [20210304, 20200229], "integer"),
        ("views", [1614816307, 1582979400], "integer"),
        ("salary", [44259, 43890], "integer"),
        ("time", [44259, 43890], "integer"),
        ("season", ["2008-09", "2009-10", "2010-11", "2011-12"], "category"),
        ("order_id", [20210304, 20210305, 20210306, 20210307], "category"),
        ("version", ["1.2.10", "1.3.11", "2.1.10", "2.4.12", "2.0.10"], "category"),
    ],
)
def test_other_columns_are_not_dates(name, cells, kind):
    assert read_column(cells, name).kind == kind


def test_declared_date_needs_no_name():
    assert read_column([44259, 43890], types={"x": "date"}).values[0] == SECONDS[0] - 307
    with pytest.raises(InputError, match=r'row 1, column "x": "red" is not a valid date'):
        read_column(["red", "blue"], types={"x": "date"})


def test_invalid_date_names_its_line(node_file_reader):
    cells = ["2021-03-04", "2021-02-30", "2021-03-05"]
    with pytest.raises(InputError, match=r'line 3.*"2021-02-30" is not a valid date.*--missing'):
        node_file_reader("attributes", "node,x\na,{}\nb,{}\nc,{}\n".format(*cells))
    assert read_column(cells, missing="2021-02-30").known.tolist() == [True, False, True]


def test_ambiguous_day_and_month_need_date_order(node_file_reader):
    cells = ["04/03/2021", "05/03/2021"]
    with pytest.raises(InputError, match="--date-order dmy"):
        node_file_reader("attributes", "node,x\na,{}\nb,{}\n".format(*cells))
    assert read_column(cells).kind == "category"
    steps = [np.diff(read_column(cells, date_order=order).values)[0] for order in ("dmy", "mdy")]
    assert steps == [86400, 30 * 86400]
