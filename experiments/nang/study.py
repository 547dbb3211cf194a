"""The grid of runs that a command line selects."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from experiments.data import should_download
from experiments.nang.runs import METHOD_TITLES, Run
from experiments.store import RunNotFoundError, RunStore
lazy from experiments.download import SOURCES


@dataclass(frozen=True)
class Study:
    """The requested datasets, methods and seeds.

    Attributes:
        store: Caches the runs.
        datasets: If empty, each table and figure uses the paper's.
        methods: Keys of `METHOD_TITLES`.
        seeds: Each method runs once per seed.
        quick: As in `Run`.
        overrides: As in `Run`.
    """

    store: RunStore
    datasets: Sequence[str] = ()
    methods: Sequence[str] = tuple(METHOD_TITLES)
    seeds: Sequence[int] = (0,)
    quick: bool = False
    overrides: dict[str, Any] = field(default_factory=dict)

    def select_datasets(self, defaults: Sequence[str], supported: Sequence[str]) -> list[str]:
        """Selects the datasets of one table or figure.

        Args:
            defaults: The paper's datasets for it. Those that cannot be downloaded are dropped if a
                run would have to download them.
            supported: The datasets for which it is defined.

        Returns:
            The supported ones among `datasets` or, if that is empty, among `defaults`.
        """
        if should_download() and not self.store.read_only:
            defaults = [name for name in defaults if name in SOURCES]
        return [name for name in self.datasets or defaults if name in supported]

    def evaluate_seeds[Result](
        self,
        evaluate_fn: Callable[[Run], Result],
        dataset: str,
        method: str,
        observed_fraction: float = 1.0,
        **overrides: Any,
    ) -> list[Result]:
        """Evaluates one method on one dataset with each seed.

        Args:
            evaluate_fn: Computes a result from a run.
            dataset, method, observed_fraction: As in `Run`.
            **overrides: Fields of `NangConfig`, which take precedence over the study's.

        Returns:
            A result per seed, omitting the seeds that a read-only store does not have.
        """
        results, overrides = [], self.overrides | overrides
        for seed in self.seeds:
            run = Run(self.store, dataset, method, seed, self.quick, observed_fraction, overrides)
            with suppress(RunNotFoundError):
                results.append(evaluate_fn(run))
        return results
