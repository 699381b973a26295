"""Claims merged into a model card."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml

from callproof._json import Object
from callproof._publish import yaml_edit
from callproof._publish.card_file import CardFile, card_path, parse_card, read_card
from callproof._publish.claims import Claim, claims_of
from callproof._publish.dataset_card import render
from callproof._publish.eval_results import eval_results
from callproof._publish.model_index import INDEX, Placed, placed_claims, result_of
from callproof._publish.results_table import with_table
from callproof._publish.yaml_edit import Place
from callproof._results.store import Run
from callproof._text import replacing
from callproof.errors import InvalidInputError


@dataclass(frozen=True)
class Written:
    path: Path
    claims: list[Claim]
    changed: list[Path]
    warnings: list[str]


def write_card(
    run: Run, readme: Path, *, table: bool = False, claims: list[Claim] | None = None
) -> Written:
    """Merge a run's results into a local card, which is created if it is missing."""
    claims, path = claims or claims_of(run), card_path(readme)
    card = merged(local_card(path, claims[0].model), claims, table=table)
    wanted = {path: card.encoded()}
    wanted |= {path.parent / name: text for name, text in eval_results(claims_in(card)).items()}
    changed = [file for file in wanted if not file.exists() or file.read_bytes() != wanted[file]]
    for file in changed:
        with replacing(file) as draft:
            draft.buffer.write(wanted[file])
    return Written(path, claims, changed, claim_warnings(claims) + card.warnings())


def local_card(path: Path, model: str) -> CardFile:
    return read_card(path) if path.exists() else new_card(model, str(path))


def claims_in(card: CardFile) -> list[Claim]:
    return [placed.claim for placed in placed_claims(card.data(), card.origin, [])]


def claim_warnings(claims: list[Claim]) -> list[str]:
    return [
        f"{claim.dataset['id']} is not published, so nobody else can reproduce this result. "
        "Publish it with `callproof push`, and run it from the Hub."
        for claim in claims
        if claim.dataset["source"] in ("file", "rows")
    ]


def new_card(model: str, origin: str) -> CardFile:
    return parse_card(render("model.md", model=model).encode(), origin)


def merged(
    card: CardFile, claims: list[Claim], name: str | None = None, *, table: bool = False
) -> CardFile:
    """`card` with each claim in place of an earlier one for the same set-up.

    `table` adds a results table to the body. One that is there is always kept up to date.
    """
    editor = _Editor(card)
    try:
        for claim in claims:
            editor.merge(claim, name or claim.model)
        is_right = repr(_sorted(yaml_edit.load(editor.document.text))) == repr(_sorted(editor.data))
    except (yaml.YAMLError, LookupError):
        is_right = False
    if not is_right:
        raise InvalidInputError(
            f"{card.origin}: its {INDEX} uses YAML that cannot be edited safely, such as aliases. "
            "Nothing was changed. `callproof card RUN` prints the result to paste in."
        )
    card = replace(card, metadata=editor.document.text)
    return with_table(card, claims_in(card), add=table)


def _sorted(value: Any) -> Any:
    if isinstance(value, dict):
        return sorted(((repr(k), _sorted(v)) for k, v in value.items()), key=lambda pair: pair[0])
    return [_sorted(item) for item in value] if isinstance(value, list) else value


def _unshared(value: Any) -> Any:
    """A copy in which aliases are apart, so that an edit that leaks through one is noticed."""
    if isinstance(value, dict):
        return {key: _unshared(item) for key, item in value.items()}
    return [_unshared(item) for item in value] if isinstance(value, list) else value


class _Editor:
    """Makes each edit twice, in the text and in the data that the text must then load as."""

    def __init__(self, card: CardFile) -> None:
        self.document = yaml_edit.Document(card.metadata, card.newline)
        self.data: Object = _unshared(card.data())
        self._origin = card.origin

    def merge(self, claim: Claim, name: str) -> None:
        ours = placed_claims(self.data, self._origin, [])
        earlier = [placed for placed in ours if placed.claim.same_setup(claim)]
        for placed in earlier:
            if placed.claim.run_id == claim.run_id and not claim.transcripts:
                claim = replace(claim, transcripts=placed.claim.transcripts)
        result = result_of(claim)
        whole = [placed for placed in earlier if self._is_alone(placed)]
        if whole:
            place = (INDEX, whole[0].model, "results", whole[0].result)
            if self._at(place) != result:
                self.document.replace(place, result)
                self._at(place[:-1])[whole[0].result] = result
        else:
            self._add(result, name)
        for placed in reversed(earlier):
            if placed not in whole[:1]:
                self._drop(placed)

    def _at(self, place: Place) -> Any:
        value: Any = self.data
        for step in place:
            value = value[step]
        return value

    def _is_alone(self, placed: Placed) -> bool:
        metrics = self._at((INDEX, placed.model, "results", placed.result, "metrics"))
        return len(metrics) == len(placed.metrics)

    def _add(self, result: Object, name: str) -> None:
        if models := self.data.get(INDEX):
            named = (number for number, model in enumerate(models) if model.get("name") == name)
            self._append((INDEX, next(named, 0), "results"), result)
        else:
            self._append((INDEX,), {"name": name, "results": [result]})

    def _append(self, place: Place, item: Object) -> None:
        parent = self._at(place[:-1])
        if parent.get(place[-1]):
            self.document.append(place, item)
        else:
            self.document.put(place, [item])
        parent[place[-1]] = [*(parent.get(place[-1]) or ()), item]

    def _drop(self, placed: Placed) -> None:
        result: Place = (INDEX, placed.model, "results", placed.result)
        metrics = [(*result, "metrics", number) for number in reversed(placed.metrics)]
        for place in [result] if self._is_alone(placed) else metrics:
            self.document.remove(place)
            del self._at(place[:-1])[place[-1]]
