"""The report as one HTML file that needs nothing else."""

from collections.abc import Iterator

from callproof._cases.case import CATEGORIES
from callproof._json import Object
from callproof._report import charts, comparison, tables
from callproof._report.case_list import FILTERS, case_rows
from callproof._report.content import Report, shareable
from callproof._report.render import render_page
from callproof._results.causes import label_of
from callproof._results.settings import all_settings, show_setting
from callproof._results.summary import Table


def html_report(report: Report, max_cases: int) -> Iterator[str]:
    rows, total = case_rows(report, max_cases)
    tags = {tag for row in rows for tag in row.tags}
    categories = sorted({o.category for row in rows for o in row.present if o.category})
    result = report.comparison
    return render_page(
        "report.html",
        report=report,
        verdict=result and comparison.verdict(result),
        ranking=result and "ranking" in result and comparison.standings(result),
        difference=result and "difference" in result and _difference(result),
        category_changes=result and "categories" in result and comparison.category_changes(result),
        remarks=list(tables.remarks(report)),
        safety=tables.safety_warnings(report),
        scores=charts.score_chart(report),
        categories=charts.category_chart(report),
        causes=charts.cause_chart(report),
        fixes=tables.fixes(report),
        extras=list(tables.extra_sections(report)),
        speed=tables.speed_table(report),
        settings=_settings(report),
        rows=rows,
        total=total,
        filters={tag: words for tag, words in FILTERS.items() if tag in tags},
        category_names={c: f"{c} {CATEGORIES.get(c, '')}".strip() for c in categories},
        label_of=label_of,
    )


def _difference(result: Object) -> Object:
    """Places from 0 to 100 on an axis that has zero in the middle."""
    reach = next(r for r in (5, 10, 20, 50, 100) if r >= max(map(abs, result["interval"])))
    value, *ends = (50 + 50 * x / reach for x in (result["difference"], *result["interval"]))
    return {"reach": reach, "value": value, "ends": ends}


def _settings(report: Report) -> tuple[Table, Table]:
    """Those that differ, and those that all runs share."""
    settings = shareable(all_settings([entry.run for entry in report.entries]))
    differing = {name: v for name, v in settings.items() if any(each != v[0] for each in v)}
    shared: list[tuple[str, ...]] = [
        (name, show_setting(name, value))
        for name, (value, *_) in settings.items()
        if name not in differing and value is not False and value not in (None, [], {})
    ]
    labels = [entry.label for entry in report.entries]
    return comparison.settings_table(differing, labels), Table(("Setting", "Value"), shared)
