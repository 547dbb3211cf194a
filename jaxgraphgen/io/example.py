"""The example data set: a synthetic company. It contains no data on actual people."""

from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from jaxgraphgen.errors import InputError

_FILE_NAMES = ("edges.csv", "labels.csv", "attributes.csv", "scenario.toml")
_SCENARIO = """\
# What if Legal worked twice as closely with Trading?
[scale.Legal]
Trading = 2
"""

# The constants below give a graph that is small enough for a quick demo, with visible communities
# and attributes that the edges help to predict. The examples in the docs depend on them.
_TEAM_COUNT_BY_DEPARTMENT = {"Legal": 3, "Trading": 5, "Other": 8}
_TEAM_SIZE = 11

# The Poisson rate of contacts between two people whose activity is 1.
_SAME_TEAM_RATE = 0.7
_SAME_DEPARTMENT_RATE = 0.035
_LEGAL_TRADING_RATE = 0.016
_BACKGROUND_RATE = 0.004
# The standard deviation of log activity, which sets how skewed the degrees are.
_LOG_ACTIVITY_SIGMA = 0.55
_MEAN_MESSAGES_PER_CONTACT = 4

_OFFICES = ("Houston", "London", "Oslo", "Singapore")
# The others work in the office of a random team.
_TEAM_OFFICE_PROBABILITY = 0.9
# Every third team is mostly remote.
_REMOTE_TEAM_INTERVAL = 3
_REMOTE_PROBABILITY_IN_REMOTE_TEAM = 0.9
_REMOTE_PROBABILITY_IN_OFFICE_TEAM = 0.1
# A team's mean is uniform in these ranges.
_MEAN_YEARS_RANGE = (2, 20)
_MEAN_HOURS_RANGE = (32, 48)
_HOURS_SIGMA = 2
_MISSING_FRACTION = 0.2


def write_example(folder: str | PathLike[str]) -> list[Path]:
    """Write the demo's input files, which describe a small synthetic company.

    The groups are Legal, Trading and Other, an edge's weight is a message count, and a fifth of
    the attribute cells are empty. Every call writes the same data.

    Args:
        folder: The output directory, which is created if it does not exist.

    Returns:
        The paths of `edges.csv`, `labels.csv`, `attributes.csv` and `scenario.toml`, in that order.

    Raises:
        InputError: One of these files already exists. Nothing is written.
    """
    directory = Path(folder)
    paths = [directory / name for name in _FILE_NAMES]
    for path in paths:
        if path.exists():
            raise InputError(f"{path} already exists. Specify another directory for the example.")
    directory.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    people = _build_people()
    tables = _sample_edges(rng, people), people[["node", "label"]], _sample_attributes(rng, people)
    *table_paths, scenario_path = paths
    for table, path in zip(tables, table_paths, strict=True):
        table.to_csv(path, index=False, lineterminator="\n")
    scenario_path.write_text(_SCENARIO, encoding="utf-8")
    return paths


def _build_people() -> pd.DataFrame:
    """Each person's id ("node"), department ("label") and team index."""
    departments = np.repeat(
        list(_TEAM_COUNT_BY_DEPARTMENT), list(_TEAM_COUNT_BY_DEPARTMENT.values())
    )
    teams = np.repeat(np.arange(len(departments)), _TEAM_SIZE)
    ids = [f"person{number:03}" for number in range(1, len(teams) + 1)]
    return pd.DataFrame({"node": ids, "label": departments[teams], "team": teams})


def _sample_edges(rng: np.random.Generator, people: pd.DataFrame) -> pd.DataFrame:
    """A weighted edge list from a degree-corrected stochastic block model."""
    sources, targets = np.triu_indices(len(people), 1)
    teams, labels, ids = (people[column].to_numpy() for column in ("team", "label", "node"))
    rates = np.select(
        [
            teams[sources] == teams[targets],
            labels[sources] == labels[targets],
            (labels[sources] == "Legal") & (labels[targets] == "Trading"),
        ],
        [_SAME_TEAM_RATE, _SAME_DEPARTMENT_RATE, _LEGAL_TRADING_RATE],
        _BACKGROUND_RATE,
    )
    activity = rng.lognormal(0, _LOG_ACTIVITY_SIGMA, len(people))
    contact_counts = rng.poisson(rates * activity[sources] * activity[targets])
    is_edge = contact_counts > 0
    weights = rng.geometric(1 / (_MEAN_MESSAGES_PER_CONTACT * contact_counts[is_edge]))
    return pd.DataFrame(
        {"source": ids[sources[is_edge]], "target": ids[targets[is_edge]], "weight": weights}
    )


def _sample_attributes(rng: np.random.Generator, people: pd.DataFrame) -> pd.DataFrame:
    """A table with missing cells, whose columns vary more between teams than within a team."""
    teams = people["team"].to_numpy()
    person_count, team_count = len(teams), teams.max() + 1
    is_in_team_office = rng.random(person_count) < _TEAM_OFFICE_PROBABILITY
    office_indices = np.where(is_in_team_office, teams, rng.integers(team_count, size=person_count))
    remote_probabilities = np.where(
        teams % _REMOTE_TEAM_INTERVAL == 0,
        _REMOTE_PROBABILITY_IN_REMOTE_TEAM,
        _REMOTE_PROBABILITY_IN_OFFICE_TEAM,
    )
    is_remote = rng.random(person_count) < remote_probabilities
    years = rng.poisson(rng.uniform(*_MEAN_YEARS_RANGE, team_count)[teams])
    hours = rng.normal(rng.uniform(*_MEAN_HOURS_RANGE, team_count)[teams], _HOURS_SIGMA)
    table = pd.DataFrame(
        {
            "office": np.take(_OFFICES, office_indices, mode="wrap"),
            "remote": np.where(is_remote, "yes", "no"),
            "years": pd.array(years, "Int64"),
            "hours": hours.round(1),
        }
    )
    is_missing = rng.random(table.shape) < _MISSING_FRACTION
    return pd.concat([people["node"], table.mask(is_missing)], axis=1)
