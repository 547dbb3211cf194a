"""Aggregating the reports of several generated graphs into one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from copy import deepcopy
from statistics import fmean, stdev
from typing import Any

from jaxgraphgen.report.matrix_encoding import decode_matrix, encode_matrix
from jaxgraphgen.report.schemas.generation import GenerationReport
from jaxgraphgen.report.verdict import format_generation_verdict

_AVERAGED_MATRICES = ("delivered", "delivered_weight")


def aggregate_reports(reports: Iterable[GenerationReport]) -> GenerationReport:
    """Average the reports of several samples, in one pass that retains only the first.

    Args:
        reports: At least one, all with the same original graph, recipe and `keep_ids`.

    Returns:
        A report with the mean statistics, overlap, match rates and delivered mixing, each
        statistic's sample standard deviation as "spread", and the union of the notes. The other
        fields, including the histograms, are those of the first report.
    """
    notes: dict[str, None] = {}
    values_by_field: defaultdict[str, list[float]] = defaultdict(list)
    matrix_sums: defaultdict[str, Any] = defaultdict(float)
    aggregate: Any = None
    for report in reports:
        aggregate = aggregate or {**deepcopy(report), "samples": 0}
        aggregate["samples"] += 1
        aggregate["disclosure"]["is_copy"] |= report["disclosure"]["is_copy"]
        notes |= dict.fromkeys(report["notes"])
        for field, record, key in _iterate_averaged_scalars(report):
            if record[key] is not None:
                values_by_field[field].append(record[key])
        mixing: Any = report["mixing"]
        for key in mixing.keys() & _AVERAGED_MATRICES:
            matrix_sums[key] += decode_matrix(mixing[key])

    aggregate["notes"] = list(notes)
    for field, record, key in _iterate_averaged_scalars(aggregate):
        values = values_by_field[field]
        record[key] = fmean(values) if values else None
        if key == "generated":
            record["spread"] = stdev(values) if len(values) > 1 else None
    for key, matrix_sum in matrix_sums.items():
        aggregate["mixing"][key] = encode_matrix(matrix_sum / aggregate["samples"])
    verdict = format_generation_verdict(aggregate)
    aggregate["verdict"] = f"On average over {aggregate['samples']} graphs: {verdict}"
    return aggregate


def _iterate_averaged_scalars(report: Any) -> Iterator[tuple[str, dict[str, Any], str]]:
    """Yield a unique name for each averaged number, with the dict that holds it and its key."""
    for name, row in report["statistics"].items():
        yield f"statistics.{name}", row, "generated"
    for section in ("overlap", "matchable"):
        for key in report[section] or ():
            yield f"{section}.{key}", report[section], key
    for name, row in report["controls"].items():
        yield f"controls.{name}", row, "delivered"
    yield "disclosure.edge_recovery", report["disclosure"], "edge_recovery"
    yield "mixing.distance", report["mixing"], "distance"
