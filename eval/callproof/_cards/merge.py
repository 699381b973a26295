"""Claims merged into a model card."""

from dataclasses import replace
from typing import Any

import yaml

from callproof._cards.card_file import CardFile
from callproof._cards.claims import Claim
from callproof._cards.model_index import INDEX, Placed, listed_as, placed_claims, result_of
from callproof._cards.results_table import TableWish, with_table
from callproof._cards.yaml_edit import YamlDocument, YamlPath, load_yaml
from callproof._json_data import Object, map_texts
from callproof.errors import InvalidInputError


def claims_in(card: CardFile) -> list[Claim]:
    return [placed.claim for placed in placed_claims(card.data(), card.origin, [])]


def merged(
    card: CardFile, claims: list[Claim], table: TableWish, name: str | None = None
) -> CardFile:
    """`card` with each claim in place of an earlier one for the same set-up."""
    editor = _Editor(card)
    try:
        for claim in claims:
            editor.merge(claim, name or claim.model)
        is_right = repr(_sorted(load_yaml(editor.document.text))) == repr(_sorted(editor.data))
    except (yaml.YAMLError, LookupError):
        is_right = False
    if not is_right:
        raise InvalidInputError(
            f"{card.origin}: its {INDEX} uses YAML that cannot be edited safely, such as aliases. "
            "Nothing was changed. `callproof card RUN` prints the result to paste in."
        )
    card = replace(card, metadata=editor.document.text)
    return with_table(card, claims_in(card), table)


def _sorted(value: object) -> object:
    if isinstance(value, dict):
        return sorted(((repr(k), _sorted(v)) for k, v in value.items()), key=lambda pair: pair[0])
    return [_sorted(item) for item in value] if isinstance(value, list) else value


class _Editor:
    """Makes each edit twice, in the text and in the data that the text must then load as."""

    def __init__(self, card: CardFile) -> None:
        self.document = YamlDocument(card.metadata, card.newline)
        # A copy in which aliases are apart, so that an edit that leaks through one is noticed.
        self.data: Object = map_texts(card.data(), str)
        self._origin = card.origin

    def merge(self, claim: Claim, name: str) -> None:
        ours = placed_claims(self.data, self._origin, [])
        earlier = [placed for placed in ours if placed.claim.same_setup(claim)]
        for placed in earlier:
            if placed.claim.run_id == claim.run_id and not claim.transcripts:
                claim = replace(claim, transcripts=placed.claim.transcripts)
        whole = [placed for placed in earlier if self._is_alone(placed)]
        if whole:
            own_name = self.data[INDEX][whole[0].model].get("name")
            self._replace(whole[0], result_of(listed_as(own_name, claim)))
        else:
            self._add(claim, name)
        for placed in reversed(earlier):
            if placed not in whole[:1]:
                self._drop(placed)
        if any(placed not in whole for placed in earlier):
            self._renew_headings()

    def _replace(self, placed: Placed, result: Object) -> None:
        place = (INDEX, placed.model, "results", placed.result)
        if self._at(place) != result:
            self.document.replace(place, result)
            self._at(place[:-1])[placed.result] = result

    def _renew_headings(self) -> None:
        """A folded result has the name and link of its first claim, which may have gone."""
        for placed in placed_claims(self.data, self._origin, []):
            if placed.metrics[0] == 0:
                metrics = self._at((INDEX, placed.model, "results", placed.result, "metrics"))
                self._replace(placed, result_of(placed.claim) | {"metrics": metrics})

    def _at(self, place: YamlPath) -> Any:
        value: Any = self.data
        for step in place:
            value = value[step]
        return value

    def _is_alone(self, placed: Placed) -> bool:
        metrics = self._at((INDEX, placed.model, "results", placed.result, "metrics"))
        return len(metrics) == len(placed.metrics)

    def _add(self, claim: Claim, name: str) -> None:
        if models := self.data.get(INDEX):
            named = (number for number, model in enumerate(models) if model.get("name") == name)
            at = next(named, 0)
            result = result_of(listed_as(models[at].get("name"), claim))
            self._append((INDEX, at, "results"), result)
        else:
            self._append((INDEX,), {"name": name, "results": [result_of(listed_as(name, claim))]})

    def _append(self, place: YamlPath, item: Object) -> None:
        parent = self._at(place[:-1])
        if parent.get(place[-1]):
            self.document.append(place, item)
        else:
            self.document.put(place, [item])
        parent[place[-1]] = [*(parent.get(place[-1]) or ()), item]

    def _drop(self, placed: Placed) -> None:
        result: YamlPath = (INDEX, placed.model, "results", placed.result)
        metrics = [(*result, "metrics", number) for number in reversed(placed.metrics)]
        for place in [result] if self._is_alone(placed) else metrics:
            self.document.remove(place)
            del self._at(place[:-1])[place[-1]]
