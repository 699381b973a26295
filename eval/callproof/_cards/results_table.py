"""The results table in a model card's body."""

import re
from collections.abc import Iterator
from dataclasses import replace

from callproof._cards.card_file import CardFile
from callproof._cards.claims import Claim
from callproof._cards.model_index import transcripts_url
from callproof._results.figures import interval_text
from callproof._text import markdown
from callproof.errors import InvalidInputError

_START, _END = "<!-- callproof results -->", "<!-- end of callproof results -->"
_RESULT_CELL = re.compile(r"\|\s*([\d.]+)\s*%")


def with_table(card: CardFile, claims: list[Claim], *, add: bool) -> CardFile:
    block = f"{_START}\n\n{_table(claims)}\n\n{_END}".replace("\n", card.newline)
    if span := _span(card):
        return replace(card, body=card.body[: span.start] + block + card.body[span.stop :])
    if not add:
        return card
    gap = card.newline * (1 if card.body.endswith(("\n", "\r")) or not card.body else 2)
    return replace(card, body=card.body + gap + block + card.newline)


def table_problems(card: CardFile, claims: list[Claim]) -> Iterator[str]:
    if span := _span(card):
        shown, backed = (_RESULT_CELL.findall(t) for t in (card.body[span], _table(claims)))
        if shown != backed:
            yield "The results table in the card's text differs from its metadata."


def _span(card: CardFile) -> slice | None:
    start, end = card.body.find(_START), card.body.find(_END)
    if start == end == -1:
        return None
    if not 0 <= start < end:
        raise InvalidInputError(f"{card.origin}: `{_START}` and `{_END}` must come as a pair")
    return slice(start, end + len(_END))


def _table(claims: list[Claim]) -> str:
    rows = [("Dataset", "Set-up", "Measure", "Result", "95% interval", "Transcripts")]
    rows.append(("---", "---", "---", "--:", "--:", "---"))
    for claim in claims:
        link = ""
        if claim.transcripts:
            link = f"[{markdown(claim.transcripts['repo'])}]({transcripts_url(claim.transcripts)})"
        setup = ", ".join(filter(None, (claim.model, claim.setup_label)))
        for metric in claim.metrics:
            dataset, served, measure = map(markdown, (claim.dataset_label, setup, metric.name))
            ends = interval_text(metric.stated_interval) if metric.stated_interval else ""
            rows.append((dataset, served, measure, f"{metric.value:.1%}", ends, link))
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
