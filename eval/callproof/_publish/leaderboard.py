"""Several cards' results on the same cases, ranked, with what backs each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from callproof._data.hub import open_snapshot, parse_reference
from callproof._data.hub_calls import RepoMissingError
from callproof._json import Object, dumps_line
from callproof._publish.card_file import card_path
from callproof._publish.claims import Claim, claims_of
from callproof._publish.measures import Metric
from callproof._publish.published import card_faults, open_card, transcripts_of, verify_claims
from callproof._results.compare import by_family
from callproof._results.outcomes import outcomes_of
from callproof._results.stats import interval, rank_runs, wilson
from callproof._results.store import SETTINGS, Run, open_run
from callproof._suites.catalog import BENCHMARKS
from callproof.errors import InvalidInputError

SCHEMA_VERSION = "1"


@dataclass(frozen=True)
class _Entrant:
    source: str
    claim: Claim
    fault: str | None = None
    run: Run | None = None  # when the user named a run of their own


def is_card(name: str) -> bool:
    path = Path(name).expanduser()
    if path.exists():
        return path.suffix.lower() == ".md" or (
            path.is_dir() and not (path / SETTINGS).exists() and card_path(path).is_file()
        )
    return bool(parse_reference(name.removeprefix("https://huggingface.co/").rstrip("/")))


def leaderboard(names: Sequence[str], suite: str | None, side: str) -> Object:
    """Ranks the results on `suite`, or by default on the cases that most of the cards share."""
    left_out: list[str] = []
    groups: dict[str, list[_Entrant]] = {}
    for name in dict.fromkeys(names):
        for entrant in _entrants(name, side, left_out):
            groups.setdefault(_cases_of(entrant.claim), []).append(entrant)
    chosen = _choose(list(groups.values()), suite, left_out)
    left_out += [
        f"{entrant.source}: its result on {_scope(entrant.claim)} is of other cases."
        for group in groups.values()
        if group is not chosen
        for entrant in group
    ]
    checked = [_checked(entrant, side) for entrant in chosen]
    rows = _ranked([row for row, _ in checked], [families for _, families in checked])
    model = next((e.claim for e in chosen if not e.fault), chosen[0].claim)
    metric = _metric(model, side)
    return {
        "schema_version": SCHEMA_VERSION,
        "dataset": model.dataset,
        "scope": _scope(model),
        "side": side,
        "metric": metric and metric.type,
        "rows": rows,
        "left_out": left_out,
    }


def _entrants(name: str, side: str, left_out: list[str]) -> Iterator[_Entrant]:
    if not is_card(name):
        run = open_run(name)
        yield from (_Entrant(run.config["model"], claim, run=run) for claim in claims_of(run))
        return
    try:
        card = open_card(name)
        fault = next(iter(card_faults(card)), None)
    except RepoMissingError:
        raise
    except InvalidInputError as error:  # one stranger's broken card must not end the table
        left_out.append(f"{name}: {error}")
        return
    left_out += card.faults
    if card.foreign or not (card.claims or card.faults):
        what = "results that other tools wrote" if card.foreign else "no result of callproof's"
        left_out.append(f"{name} has {what}.")
    for claim in card.claims:
        if _metric(claim, side):
            yield _Entrant(name, claim, fault)
        else:
            left_out.append(f"{name}: its result on {_scope(claim)} has no {side} rate.")


def _metric(claim: Claim, side: str) -> Metric | None:
    if benchmark := BENCHMARKS.get(claim.dataset.get("benchmark", "")):
        wanted = [m for m in claim.metrics if m.type == benchmark.metrics[0].type]
    else:
        ending = "pass_rate_shim" if side == "shim" else "pass_rate"
        wanted = [m for m in claim.metrics if m.type.endswith(ending)]
    return next(iter(wanted), None)


def _cases_of(claim: Claim) -> str:
    """Two commits that hold the same cases count as one revision."""
    dataset = [claim.dataset[name] for name in ("id", "config", "split", "digest", "cases")]
    return dumps_line([*dataset, claim.judge.get("model"), claim.judge.get("prompt_version")])


def _scope(claim: Claim) -> str:
    commit = f" at {revision[:8]}" if (revision := claim.dataset.get("revision")) else ""
    judge = f", judged by {claim.judge.get('model')}" if claim.judge else ""
    return claim.dataset_label + commit + judge


def _choose(groups: list[list[_Entrant]], suite: str | None, notes: list[str]) -> list[_Entrant]:
    if not groups:
        raise InvalidInputError(" ".join(["There is no result to rank.", *notes]))
    if suite and not (fitting := _on_suite(groups, suite)):
        known = "; ".join(dict.fromkeys(_scope(group[0].claim) for group in groups))
        raise InvalidInputError(f"No card has a result on {suite}. They have: {known}.")

    def appeal(group: list[_Entrant]) -> tuple[int, bool, int]:
        dataset = group[0].claim.dataset
        return len({e.source for e in group}), "benchmark" not in dataset, dataset["cases"]

    return max(fitting if suite else groups, key=appeal)


def _on_suite(groups: list[list[_Entrant]], suite: str) -> list[list[_Entrant]]:
    name, _, revision = suite.partition("@")

    def at(wanted: str) -> list[list[_Entrant]]:
        def fits(dataset: Object) -> bool:
            names = (dataset["id"].casefold(), dataset.get("benchmark"))
            return name.casefold() in names and (
                dataset.get("revision", "").startswith(wanted) or dataset.get("version") == wanted
            )

        return [group for group in groups if any(fits(e.claim.dataset) for e in group)]

    if found := at(revision):
        return found
    is_tag = revision and "/" in name and at("")
    return at(open_snapshot(name, revision).commit) if is_tag else []


def _checked(entrant: _Entrant, side: str) -> tuple[Object, list[tuple[float, int]] | None]:
    """The row, and each family's passes where transcripts back it."""
    claim, fault, families = entrant.claim, entrant.fault, None
    evidence = "claimed"
    if entrant.run:
        evidence, families = "own_run", _passes(entrant.run, claim, side)
    elif claim.transcripts and not fault:
        (found,) = verify_claims([claim])
        if not (fault := next(iter(found.faults), None)):
            with transcripts_of(claim) as run:
                evidence, families = "verified", _passes(run, claim, side)
    metric, raw, shim = (_metric(claim, which) for which in (side, "raw", "shim"))
    assert metric
    cases = claim.dataset["cases"]
    row = {
        "source": entrant.source,
        "model": claim.model,
        "setup": claim.setup_label,
        "run_id": claim.run_id,
        "value": metric.value,
        "interval": [
            round(end, 4) for end in (interval(families) if families else _widest(metric, cases))
        ],
        "raw": raw and raw.value,
        "shim": shim.value if shim and shim is not raw else None,
        "evidence": "failed" if fault else evidence,
        "fault": fault,
    }
    return row, families


def _passes(run: Run, claim: Claim, side: str) -> list[tuple[float, int]]:
    return by_family(
        (outcome.family, outcome.on(side).statuses.count("pass") / run.trials)
        for outcome in outcomes_of(run).values()
        if outcome.benchmark == claim.dataset.get("benchmark")
    )


def _widest(metric: Metric, cases: int) -> tuple[float, float]:
    """A card's own interval may widen the one that its number of cases allows, never narrow it."""
    low, high = wilson(metric.value, cases)
    match metric.details.get("interval"):
        case [int() | float() as start, int() | float() as end] if 0 <= start <= end <= 1:
            return min(low, start), max(high, end)
    return low, high


def _ranked(rows: list[Object], families: list[list[tuple[float, int]] | None]) -> list[Object]:
    """Two results with transcripts get a paired test; other pairs must have intervals apart."""
    backed = {at: own for at, own in enumerate(families) if own}
    places = list(backed)
    paired = rank_runs(list(backed.values())) if backed else []
    wins = {
        (places[standing.run], places[other]) for standing in paired for other in standing.beats
    }
    ranked = [at for at, row in enumerate(rows) if row["evidence"] != "failed"]

    def beats(one: int, other: int) -> bool:
        if one in backed and other in backed:
            return (one, other) in wins
        return bool(rows[one]["interval"][0] > rows[other]["interval"][1])

    ranks = {at: 1 + sum(beats(other, at) for other in ranked) for at in ranked}
    for at in ranks.keys() - backed:  # the blunter test must not reward holding transcripts back
        no_worse = (other for other in backed if rows[other]["value"] >= rows[at]["value"])
        ranks[at] = max([ranks[at], *(ranks[other] for other in no_worse)])
    rows = [{"rank": ranks.get(at)} | row for at, row in enumerate(rows)]
    return sorted(
        rows,
        key=lambda row: (row["rank"] or len(rows) + 1, -row["value"], row["evidence"] == "claimed"),
    )
