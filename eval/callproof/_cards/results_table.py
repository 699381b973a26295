"""The results table in a model card's body: where it stands, and whether it is true."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from callproof._cards.card_file import CardFile
from callproof._cards.claims import Claim
from callproof._cards.table_text import first_layout, row_key, table_text
from callproof.errors import InvalidInputError

_START, _END = "<!-- callproof results -->", "<!-- end of callproof results -->"
_LAYOUT = re.compile(r"<!-- layout 2(?:, reference (\w{1,64}))? -->")
_SUBJECT = re.compile(r"`callproof verify ([\w./-]{1,200})`")
_RULE = re.compile(r":?-+:?")


@dataclass(frozen=True, kw_only=True)
class TableWish:
    """A table that is there is always kept up to date, with what it had for each None."""

    add: bool = False
    reference: str | None = None  # a row's key
    subject: str | None = None  # what its commands name


def with_table(card: CardFile, claims: list[Claim], wish: TableWish) -> CardFile:
    if wish.reference and wish.reference not in map(row_key, claims):
        raise InvalidInputError("--baseline must be one of the card's runs.")
    span = _span(card)
    block = _block(claims, card.body[span] if span else "", wish).replace("\n", card.newline)
    if span:
        return replace(card, body=card.body[: span.start] + block + card.body[span.stop :])
    if not wish.add:
        return card
    gap = card.newline * (1 if card.body.endswith(("\n", "\r")) or not card.body else 2)
    return replace(card, body=card.body + gap + block + card.newline)


def table_problems(card: CardFile, claims: list[Claim]) -> Iterator[str]:
    span = _span(card)
    outside = card.body[: span.start] + card.body[span.stop :] if span else card.body
    if _START in outside or _END in outside or _LAYOUT.search(outside):
        yield "The card's text has a results table outside the one that is checked."
    if not span:
        return
    shown = _unpadded(card.body[span])
    if _LAYOUT.search(shown) or any(claim.card_format > 1 for claim in claims):
        is_true = shown == _unpadded(_block(claims, shown, TableWish()))
    else:  # its rows were in the metadata's order, which other tools change
        written = _unpadded(f"{_START}\n\n{first_layout(claims)}\n\n{_END}").split("\n")
        lines = shown.split("\n")
        is_true = lines[:3] == written[:3] and sorted(lines) == sorted(written)
    if not is_true:
        yield "The results table in the card's text differs from its metadata."


def _unpadded(text: str) -> str:
    """A Markdown formatter may align the columns, and wrap the paragraphs."""
    pieces = []
    for line in text.splitlines():
        if line.startswith("|"):
            cells = (" ".join(cell.split()) for cell in line.split("|"))
            pieces.append("\0" + "|".join("-" if _RULE.fullmatch(c) else c for c in cells) + "\0")
        else:
            pieces += line.split()
    return re.sub(r" ?\0[ \0]*", "\n", " ".join(pieces))


def _block(claims: list[Claim], earlier: str, wish: TableWish) -> str:
    layout, named = _LAYOUT.search(earlier), _SUBJECT.search(earlier)
    reference = wish.reference or (layout[1] if layout else None)
    subject = wish.subject or (named[1] if named else "README.md")
    mark = f"<!-- layout 2{f', reference {reference}' if reference else ''} -->"
    return f"{_START}\n{mark}\n\n{table_text(claims, reference, subject)}\n\n{_END}"


def _span(card: CardFile) -> slice | None:
    start, end = card.body.find(_START), card.body.find(_END)
    if start == end == -1:
        return None
    if not 0 <= start < end:
        raise InvalidInputError(f"{card.origin}: `{_START}` and `{_END}` must come as a pair")
    return slice(start, end + len(_END))
