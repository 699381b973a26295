"""Several cards' results on the same cases, ranked, with what backs each."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from callproof._cards.card_file import card_path
from callproof._cards.claims import Claim, claims_of, stated_pin
from callproof._cards.pins import origin_of
from callproof._cards.published import model_reference, open_card
from callproof._cards.standings import Entrant, metric_on, standings
from callproof._cards.table_text import row_key
from callproof._hub.calls import HubUnavailableError, RepoMissingError
from callproof._hub.snapshot import open_snapshot
from callproof._model.case import Pin
from callproof._model.outputs import Leaderboard, RankedApart
from callproof._model.records import Side
from callproof._results.folder import SETTINGS, open_run
from callproof.errors import CallproofError, InvalidInputError


def is_card(name: str) -> bool:
    path = Path(name).expanduser()
    if path.is_dir():
        return not (path / SETTINGS).exists() and card_path(path).is_file()
    return path.suffix.lower() == ".md" if path.exists() else bool(model_reference(name))


def leaderboard(names: Sequence[str], suite: str | None, side: Side) -> Leaderboard:
    """Ranks the results on `suite`, or by default on the cases that most of the cards share."""
    left_out: list[str] = []
    groups: dict[tuple[object, ...], list[Entrant]] = {}
    origin_problem = cache(_origin_problem)
    for name in dict.fromkeys(names):
        for entrant in _entrants(name, side, left_out):
            problem = entrant.problem or origin_problem(entrant.claim.dataset)
            entrant = replace(entrant, problem=problem)
            groups.setdefault(_cases_of(entrant.claim), []).append(entrant)
    chosen = _choose(list(groups.values()), suite, left_out)
    for group in groups.values():
        if group is not chosen:
            left_out += [
                f"{e.source}: its result on {_scope(e.claim)} is of other cases."
                + (f" {e.problem}" if e.problem else "")
                for e in group
            ]
    # A changed prompt can hold the answers, so only results with the same one are compared.
    by_prompt: dict[str, list[Entrant]] = {}
    for entrant in sorted(chosen, key=lambda entrant: bool(entrant.claim.changed_prompt)):
        by_prompt.setdefault(entrant.claim.changed_prompt or "", []).append(entrant)
    main, *apart = (
        RankedApart(prompt=prompt, rows=standings(group, side, left_out))
        for prompt, group in by_prompt.items()
    )
    typical = next((entrant for entrant in chosen if not entrant.problem), chosen[0])
    kind = typical.claim.kind
    return Leaderboard(
        schema_version="1",
        dataset=stated_pin(typical.claim.dataset),
        scope=_scope(typical.claim) + (f", with {main['prompt']}" if main["prompt"] else ""),
        side=side,
        metric=typical.metric.type,
        measure=f"{side.title()} pass rate" if "shim" in kind.sides else kind.measure_name,
        rows=main["rows"],
        apart=apart,
        left_out=left_out,
    )


def _entrants(name: str, side: Side, left_out: list[str]) -> Iterator[Entrant]:
    run = card = problem = None
    if is_card(name):
        try:
            card = open_card(name)
            claims, problem = card.claims, next(iter(card.problems()), None)
        except RepoMissingError:
            raise
        except InvalidInputError as error:  # one stranger's broken card must not end the table
            left_out.append(f"{name}: {error}")
            return
        left_out += card.unreadable
        if card.third_party:
            left_out.append(f"{name} has results that other tools wrote.")
        elif not claims and not card.unreadable:
            left_out.append(f"{name} has no result of callproof's.")
    else:
        run = open_run(name)
        name, claims = run.setup.model, claims_of(run)
    for claim in claims:
        if metric := metric_on(claim, side):
            has_weights = bool(card and card.weights_file(claim))
            yield Entrant(name, claim, metric, problem, run, has_weights)
        else:
            left_out.append(f"{name}: its result on {_scope(claim)} has no {side} rate.")


def _origin_problem(dataset: Pin) -> str | None:
    try:
        return origin_of(dataset).problem
    except HubUnavailableError:
        raise
    except CallproofError as error:  # such as a dataset that is gone, or hidden from us
        return str(error)


def _cases_of(claim: Claim) -> tuple[object, ...]:
    """Two commits that hold the same cases count as one revision."""
    pin, judge = claim.dataset, claim.kind.judge
    return pin.id, pin.config, pin.split, pin.digest, pin.cases, judge and judge.label


def _scope(claim: Claim) -> str:
    revision, judge = claim.dataset.revision, claim.kind.judge
    commit = f" at {revision[:8]}" if revision and revision[:8] not in claim.dataset_label else ""
    return claim.dataset_label + commit + (f", judged by {judge.model}" if judge else "")


def _choose(groups: list[list[Entrant]], suite: str | None, notes: list[str]) -> list[Entrant]:
    if not groups:
        raise InvalidInputError(" ".join(["There is no result to rank.", *notes]))
    if not (fitting := _on_suite(groups, suite) if suite else groups):
        known = "; ".join(dict.fromkeys(_scope(group[0].claim) for group in groups))
        raise InvalidInputError(f"No card has a result on {suite}. They have: {known}.")

    def appeal(group: list[Entrant]) -> tuple[int, ...]:
        """The most cards, and then the most files. Copies and false results count for nothing."""
        sound = {entrant.run_key: entrant for entrant in group if not entrant.problem}.values()
        cards, files = {e.source for e in sound}, {(e.source, row_key(e.claim)) for e in sound}
        is_backed, claim = any(e.claim.transcripts or e.run for e in sound), group[0].claim
        return len(cards), len(files), claim.kind.offers_tools, is_backed, claim.dataset.cases

    return max(fitting, key=appeal)


def _on_suite(groups: list[list[Entrant]], suite: str) -> list[list[Entrant]]:
    name, _, revision = suite.partition("@")

    def fits(claim: Claim, wanted: str) -> bool:
        pin = claim.dataset
        is_named = name.casefold() in (pin.id.casefold(), claim.kind.part_name(pin))
        return is_named and ((pin.revision or "").startswith(wanted) or pin.version == wanted)

    def at(wanted: str) -> list[list[Entrant]]:
        return [group for group in groups if any(fits(e.claim, wanted) for e in group)]

    if found := at(revision):
        return found
    may_be_tag = revision and "/" in name and at("")
    return at(open_snapshot(name, revision).commit) if may_be_tag else []
