"""The report as one HTML file that needs nothing else."""

from collections.abc import Iterator

from callproof._json_data import without_blanks
from callproof._model.outputs import CompareResult
from callproof._report.case_list import FILTERS, case_rows, filter_choices
from callproof._report.charts import category_chart, cause_chart, score_chart
from callproof._report.comparison import category_changes, settings_table, standings
from callproof._report.content import Report, shareable
from callproof._report.labels import all_settings, differing_settings, show_setting
from callproof._report.render import render_page
from callproof._report.sections import (
    evidence_of,
    extra_sections,
    latency_table,
    remarks,
    safety_warnings,
)
from callproof._results.blocks import Table
from callproof._results.figures import likely_fixes
from callproof._results.summary import HARMLESS, UNSAFE


def html_report(report: Report, max_cases: int) -> Iterator[str]:
    rows, total = case_rows(report, max_cases)
    result, safety = report.comparison, safety_warnings(report)
    return render_page(
        "report.html",
        report=report,
        verdict=report.verdict,
        ranking=standings(result) if result and "ranking" in result else None,
        difference=_difference(result) if result and "difference" in result else None,
        category_changes=category_changes(result or {}),
        remarks=list(remarks(report)),
        safety={"unsafe": safety.get(UNSAFE, []), "harmless": safety.get(HARMLESS, [])},
        scores=score_chart(report),
        categories=category_chart(report),
        causes=cause_chart(report),
        evidence=list(evidence_of(report)),
        fixes=likely_fixes(*(entry.envelope for entry in report.entries)).items,
        extras=extra_sections(report).items(),
        speed=latency_table(report),
        settings=_settings(report),
        rows=rows,
        total=total,
        listed={row.name for row in rows},
        filters=FILTERS,
        choices=filter_choices(rows),
    )


def _difference(result: CompareResult) -> dict[str, object]:
    """Places from 0 to 100 on an axis that has zero in the middle."""
    reach = next(r for r in (5, 10, 20, 50, 100) if r >= max(map(abs, result["interval"])))
    value, *ends = (50 + 50 * x / reach for x in (result["difference"], *result["interval"]))
    return {"reach": reach, "value": value, "ends": ends}


def _settings(report: Report) -> tuple[Table, Table]:
    """Those that differ, and those that all runs share."""
    runs = [entry.run for entry in report.entries]
    differing = shareable(differing_settings(runs))
    shared = {n: v[0] for n, v in shareable(all_settings(runs)).items() if n not in differing}
    rows = [(name, show_setting(name, value)) for name, value in without_blanks(shared).items()]
    labels = [entry.label for entry in report.entries]
    return settings_table(differing, labels), Table(("Setting", "Value"), rows)
