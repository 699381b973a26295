"""An envelope's rates and scores as text, each with its interval and what doing nothing earns."""

from collections.abc import Sequence

from callproof._json import Object
from callproof._results.records import SIDES

Rows = tuple[tuple[str, ...], list[tuple[str, ...]]]  # a header, and the rows under it
SIDE_TITLES = {"raw": "Raw: what a client gets", "shim": "Shim: what the model did"}
SCORE_KEYS = {"raw": "final_score", "shim": "shim_score"}
IDLE = "Doing nothing"


def score(value: float, ends: Sequence[float]) -> str:
    return f"{value:.0f} ({ends[0]:.0f} to {ends[1]:.0f})"


def rate(value: float, ends: Sequence[float]) -> str:
    return f"{value:.1%} ({100 * ends[0]:.1f} to {100 * ends[1]:.1f})"


def category_name(row: Object) -> str:
    return " ".join(dict.fromkeys((row["category"], row["label"])))


def rate_table(head: Object) -> Rows:
    total, idle = head["scores"]["max_points"] // 2, head["baseline"]
    rates = (f"{head['pass_rate'][side]:.1%} ({head['passed'][side]}/{total})" for side in SIDES)
    ranges = ("{:.1%} to {:.1%}".format(*head["pass_rate_interval"][side]) for side in SIDES)
    scores = (score(head[SCORE_KEYS[side]], head["score_interval"][side]) for side in SIDES)
    rows = [
        ("Pass rate", *rates, f"{idle['pass_rate']:.1%}" if idle else ""),
        ("95% interval", *ranges, ""),
        ("Score of 100", *scores, str(idle["final_score"]) if idle else ""),
    ]
    if "weighted_score" in head:
        weighted = score(head["weighted_score"], head["weighted_score_interval"])
        rows.append(("Weighted by difficulty", weighted, "", str(idle and idle["weighted_score"])))
    return _with_idle(("", *SIDE_TITLES.values(), IDLE), rows, idle)


def category_table(categories: list[Object], idle: Object | None) -> Rows:
    rows: list[tuple[str, ...]] = [
        (
            category_name(row),
            f"{row['earned']}/{row['max']}",
            score(row["percent"], row["interval"]),
            str(idle and idle["categories"][row["category"]]),
        )
        for row in categories
    ]
    return _with_idle(("Category", "Raw points", "Score (95% interval)", IDLE), rows, idle)


def _with_idle(header: tuple[str, ...], rows: list[tuple[str, ...]], idle: Object | None) -> Rows:
    return (header, rows) if idle else (header[:-1], [row[:-1] for row in rows])


def trial_table(trials: Object) -> Rows:
    titles = {"pass_hat_k": "pass^k, all of k pass", "pass_at_k": "pass@k, any of k passes"}
    differ = any(row[name]["raw"] != row[name]["shim"] for row in trials["by_k"] for name in titles)
    columns = [(name, side) for side in (SIDES if differ else SIDES[:1]) for name in titles]
    header = [f"{side.title()} {titles[name]}" for name, side in columns]
    rows = [
        (str(row["k"]), *(rate(row[n][side], row[f"{n}_interval"][side]) for n, side in columns))
        for row in trials["by_k"]
    ]
    return ("k", *header), rows


def flip(case: Object) -> str:
    raw, shim = (", ".join(f"{n} {status}" for status, n in case[side].items()) for side in SIDES)
    return f"{case['scenario_id']}: " + (raw if raw == shim else f"raw {raw}; shim {shim}")
