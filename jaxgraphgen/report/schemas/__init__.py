"""The `TypedDict` schemas of the reports.

At run time a report is a plain dict of JSON values. Its keys are those of `report.json`, so they
are a public interface.
"""

from jaxgraphgen.report.schemas.comparison import ComparisonReport
from jaxgraphgen.report.schemas.completion import CompletionReport
from jaxgraphgen.report.schemas.generation import GenerationReport

# Tagged unions: a test of `report["job"]` narrows them.
GraphPairReport = GenerationReport | ComparisonReport
Report = GraphPairReport | CompletionReport
