"""Completion's configuration. The defaults are meant for every graph."""

import math
from dataclasses import dataclass, field, fields
from numbers import Integral
from typing import Any

from jaxgraphgen.errors import InputError
from jaxgraphgen.validation import validate_choice, validate_fields
lazy from jaxgraphgen.nang import NangConfig

METHODS = ("auto", "field", "boosting", "nang", "neighbours", "mean")
# The methods that fit a GMRF, and that condition a table's estimates on each row's known cells.
GMRF_METHODS = ("auto", "field")
# The methods that average the values as they are, even those of a heavy-tailed column.
BASELINE_METHODS = ("neighbours", "mean")
# Each imputation is a file. Analyses rarely gain from more than 100.
MAX_IMPUTATION_COUNT = 1000

# The smallest `rank` is one principal component and the two auxiliary columns.
_RANGES = dict.fromkeys(("rank", "landmarks", "ranker_steps"), (3, math.inf))


@dataclass(frozen=True)
class CompletionConfig:
    """Completion's settings.

    Attributes:
        rank: The number of columns of the low-rank GMRF of tags.
        landmarks: The maximum number of Nyström landmarks in the kernel regression that decodes it.
        ranker_steps: The ranker's number of Adam updates.
        try_nang: Whether "auto" also trains NANG, as a member of the ensemble.
        nang: Keyword arguments of `NangConfig`.
    """

    rank: int = 64
    landmarks: int = 1024
    ranker_steps: int = 1000
    try_nang: bool = False
    nang: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        validate_fields(self, _RANGES)


def build_completion_config(method: str, **settings: Any) -> CompletionConfig:
    """Validates a user's method and settings.

    Args:
        method: One of `METHODS`.
        **settings: Fields of `CompletionConfig`, and of `NangConfig` if NANG will be trained.

    Returns:
        The configuration.

    Raises:
        InputError: The method or a setting is unknown, out of range or not applicable.
    """
    validate_choice("a method", method, METHODS)
    names = [setting.name for setting in fields(CompletionConfig) if setting.name != "nang"]
    nang_settings = {name: value for name, value in settings.items() if name not in names}
    if nang_settings:
        nang_names = [setting.name for setting in fields(NangConfig)]
        for name in nang_settings:
            validate_choice("a setting", name, names + nang_names)
            if method != "nang" and not settings.get("try_nang"):
                raise InputError(f"{name} is a setting of NANG: it needs method nang or try_nang")
        NangConfig(**nang_settings)
    completion_settings = {name: value for name, value in settings.items() if name in names}
    return CompletionConfig(**completion_settings, nang=nang_settings)


def validate_top(top: object) -> None:
    """Checks the number of predictions that a user requests for each node.

    Args:
        top: The user's value.

    Raises:
        InputError: It is not a positive integer.
    """
    if not isinstance(top, Integral) or int(top) < 1:
        raise InputError(f"top must be a whole number of at least 1, not {top!r}")
