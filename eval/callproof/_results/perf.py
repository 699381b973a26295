"""The figures of `--perf` as a table."""

from callproof._json import Object

_COLUMNS = (
    ("prompt_tokens", "Prompt tokens", "{:,.0f}"),
    ("concurrency", "At once", "{}"),
    ("ttft_ms", "First token, ms", "{:,.0f}"),
    ("prefill_tps", "Prefill, tok/s", "{:,.0f}"),
    ("decode_tps", "Decode, tok/s", "{:,.1f}"),
    ("total_tps", "Total, tok/s", "{:,.1f}"),
    ("draft_acceptance", "Drafts accepted", "{:.0%}"),
)


def perf_table(perf: Object) -> tuple[tuple[str, ...], list[tuple[str, ...]]]:
    """The header and rows. A column that no point could fill is left out."""
    points = [point for point in perf["points"] if "error" not in point]
    columns = [c for c in _COLUMNS if any(point[c[0]] is not None for point in points)]
    rows = [
        tuple("" if point[key] is None else form.format(point[key]) for key, _, form in columns)
        for point in points
    ]
    return tuple(title for _, title, _ in columns), rows
