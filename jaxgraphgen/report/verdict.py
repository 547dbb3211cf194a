"""The verdict of a report of `generate`: what the graph discloses, and how well it matches."""

import math

from jaxgraphgen.metrics.statistics import STATISTIC_TITLES
from jaxgraphgen.report.comparison_report import (
    AGREEMENT_TOLERANCE,
    compute_deviations,
    find_deviating_statistics,
)
from jaxgraphgen.report.schemas.generation import GenerationReport

# A control near 0 counts as delivered within this absolute error.
_MIN_CONTROL_ERROR = 0.005


def format_generation_verdict(report: GenerationReport) -> str:
    """Describe a report's disclosure and fidelity in a few sentences.

    Args:
        report: Its own "verdict" is not read.

    Returns:
        The text for the "verdict" key.
    """
    if report["scenario"]:
        mixing = report["mixing"]
        outcome = f"{mixing['distance']:.1%} from the one asked for"
        if not mixing["distance"]:
            is_exact = mixing["delivered"] == mixing["requested"]
            outcome = "exactly as asked" if is_exact else "in the proportions asked for"
        fidelity = f"The mixing of groups is {outcome}; other statistics move with it."
        for name, row in report["controls"].items():
            if not math.isclose(
                row["delivered"],
                row["requested"],
                rel_tol=AGREEMENT_TOLERANCE,
                abs_tol=_MIN_CONTROL_ERROR,
            ):
                fidelity += (
                    f" The requested {name} of {row['requested']:.3g} was not reached: it is "
                    f"{row['delivered']:.3g}."
                )
    elif report["resized"]:
        fidelity = f"{_format_agreement(report, held=True)} The others change with the size."
    elif report["disclosure"]["epsilon"]:
        fidelity = _format_agreement(report, held=True)
    else:
        fidelity = " ".join(_format_agreement(report, held) for held in (True, False))
    return f"{_format_disclosure(report)} {fidelity}"


def _format_disclosure(report: GenerationReport) -> str:
    disclosure, overlap = report["disclosure"], report["overlap"]
    if overlap["reached"] == 1:
        return "Every edge is an original edge: this is a copy."
    if disclosure["is_copy"]:
        aside = ", ignoring direction" if report["directed"] else ""
        return f"The result is isomorphic to the original{aside}: it is a copy with other names."
    if disclosure["epsilon"]:
        return (
            f"The nodes are new, and any one real edge is hidden by differential privacy with "
            f"epsilon {disclosure['epsilon']:g}. Nodes, labels and attributes are treated as "
            "public, and the original's figures here are noisy estimates."
        )
    if disclosure["new_nodes"]:
        return (
            "The nodes are new. Someone who knew every real node's community and degree could "
            f"guess {disclosure['edge_recovery']:.0%} of the real edges."
        )
    clause = f"{overlap['reached']:.0%} of the edges are original edges"
    if overlap["cap"] is not None:
        relation = "within" if overlap["reached"] <= overlap["cap"] else "above"
        clause += f", {relation} the cap of {overlap['cap']:.0%}"
    return f"{clause}; chance alone gives {overlap['chance']:.0%}."


def _format_agreement(report: GenerationReport, held: bool) -> str:
    """How many of the held, or else of the free, statistics agree with the original's."""
    deviations = compute_deviations(
        {name: row for name, row in report["statistics"].items() if row["held"] == held}
    )
    deviating = find_deviating_statistics(deviations)
    suffix = f" (furthest: {STATISTIC_TITLES[deviating[0]]})" if deviating else ""
    return (
        f"{len(deviations) - len(deviating)} of {len(deviations)} {'held' if held else 'free'} "
        f"statistics are within {AGREEMENT_TOLERANCE:.0%} of the original's{suffix}."
    )
