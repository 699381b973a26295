"""`verify`: a run, a card or a transcripts repo, checked against its transcripts."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from callproof._cards.claims import Claim, claims_of
from callproof._cards.consistency import ROUNDING
from callproof._cards.published import Card, open_card, transcripts_of
from callproof._cards.transcripts import downloaded_run, runs_among
from callproof._cards.verify_run import Verification, verify_run
from callproof._hub.calls import RepoMissingError
from callproof._hub.snapshot import Snapshot, open_snapshot, parse_reference
from callproof._json_data import brief, dumps_line
from callproof._model.outputs import Verified, VerifyResult
from callproof._play.differences import differences
from callproof._results.folder import find_run, open_run
from callproof._wire.names import quantization_in
from callproof.errors import CallproofError, InvalidInputError

_CANNOT_PROVE = (
    "This cannot prove which model wrote the replies, or that this was the only attempt. "
    "To test the model itself, serve it and use `callproof reproduce`."
)


def verify_subject(name: str, local: str | None) -> VerifyResult:
    """`local` is the user's copy of cases that are unpublished."""
    may_be_card = Path(name).expanduser().exists() or "/" in name or "." in name
    not_checked: list[str] = []
    if name == "latest" or find_run(name) or not may_be_card:
        run = open_run(name)
        results = [verify_run(run, local).as_json(f"Run {run.id}")]
    else:
        try:
            card = open_card(name)
        except RepoMissingError:
            if not (results := list(_verify_transcripts_repo(name, local))):
                raise
        else:
            results = list(_verify_card(card, local))
            not_checked = card.others_figures()
    verified = all(result["verified"] for result in results)
    return VerifyResult(
        verified=verified, results=results, not_checked=not_checked, cannot_prove=_CANNOT_PROVE
    )


def _verify_card(card: Card, local: str | None) -> Iterator[Verified]:
    if not card.claims and not card.unreadable:
        raise InvalidInputError(
            f"{card.file.origin} has no result that callproof wrote, and so no transcripts."
            + (" `callproof reproduce` can run its tool-call rate." if card.third_party else "")
        )
    for claim, found in zip(card.claims, verify_claims(card.claims, local), strict=True):
        found.notes += _whose_model(card, claim)
        yield found.as_json(claim.label)
    of_the_card = Verification()
    with of_the_card.reading():
        for problem in card.problems():
            of_the_card.fail(problem)
    if not of_the_card.verified:
        yield of_the_card.as_json(card.file.origin)


def _family(model: str) -> str:
    """The same for each quantization of a model, which may all share a card."""
    return model.upper().removesuffix(".GGUF").replace(quantization_in(model) or "", "")


def _whose_model(card: Card, claim: Claim) -> list[str]:
    """Anyone can copy a card to another repo, so say what ties the result to this one."""
    ran = f"The model that ran was served as {brief(claim.model)}"
    if not isinstance(card.beside, Snapshot):
        listed = f"{ran}. The card lists all its results under the name {brief(claim.listed_as)}."
        is_other = claim.listed_as and _family(claim.listed_as) != _family(claim.model)
        return [listed] if is_other else []
    if file := card.weights_file(claim):
        return [f"{ran}, and the run states the hash of this repo's {file}."]
    lack = "no file here has its weights' hash" if claim.weights_sha256 else "no hash was recorded"
    return [f"{ran}. Nothing ties it to {card.beside.repo}: {lack}."]


def _verify_transcripts_repo(name: str, local: str | None) -> Iterator[Verified]:
    """Every run in it. There are none if `name` is no such repo."""
    if not (reference := parse_reference(name)):
        return
    try:
        snapshot = open_snapshot(*reference)
    except RepoMissingError:
        return
    for run_id in runs_among(snapshot.files):
        found = Verification()
        with found.reading(), downloaded_run(snapshot, run_id) as run:
            found = verify_run(run, local)
        yield found.as_json(f"Run {run_id}")


def verify_claims(claims: list[Claim], local: str | None = None) -> Iterator[Verification]:
    """For each claim, whether its transcripts bear it out. A run is replayed only once."""
    replayed: dict[str, tuple[Verification, list[Claim]]] = {}
    for claim in claims:
        if (key := dumps_line([claim.run_id, claim.transcripts])) not in replayed:
            replayed[key] = _replayed(claim, local)
        of_the_run, backed = replayed[key]
        found = copy.deepcopy(of_the_run)
        if found.verified:
            same = (other for other in backed if other.dataset.id == claim.dataset.id)
            for departure in _departures(claim, next(same, backed[0])):
                found.fail(f"On the card, {departure} as the transcripts give.")
        yield found


def _replayed(claim: Claim, local: str | None) -> tuple[Verification, list[Claim]]:
    """The verification of the claim's run, and the claims that the run does back."""
    failed = Verification()
    try:
        with failed.reading(), transcripts_of(claim) as run:
            found = verify_run(run, local)
            if not claim.transcripts:
                found.notes.append("The transcripts are from this machine; the card links none.")
            backed = claims_of(run) if found.verified else []
            # No result of a run had an earlier card format than the run's own.
            return found, [replace(own, card_format=run.settings.format) for own in backed]
    except CallproofError as error:  # the Hub failed, which says nothing about the other claims
        failed.fail(str(error))
    return failed, []


def _departures(claim: Claim, backed: Claim) -> Iterator[str]:
    """Where what the card says is not what the transcripts give."""
    if claim.card_format < backed.card_format:
        yield f"callproof_format is {claim.card_format}, not {backed.card_format}"
    stated = replace(claim, transcripts=None, listed_as=None).facts() | {"run_id": claim.run_id}
    yield from map(str, differences(stated, backed.facts() | {"run_id": backed.run_id}))
    true_metrics = {metric.type: metric for metric in backed.metrics}
    for metric in claim.metrics:
        if not (true := true_metrics.get(metric.type)):
            yield f"{metric.type} is {metric.value:.6g}, not absent"
            continue
        if abs(metric.value - true.value) > ROUNDING:
            yield f"{metric.type} is {metric.value:.6g}, not {true.value:.6g}"
        yield from map(str, differences(metric.details, true.details, metric.type))
