"""A play, added to the proof of the source row that it was played on."""

import json
import re
from pathlib import Path

from callproof._cases.plays import Step
from callproof._cases.schema import PLACEHOLDER
from callproof._data.bundle import bundled_sources
from callproof._data.jsonl import SUFFIXES
from callproof._json_data import FINITE, Object, dumps
from callproof._model.case import Case
from callproof._model.records import Outcome
from callproof._text import open_text, read_text, write_text
from callproof.errors import InvalidInputError


def save_play(case: Case, steps: list[Step], outcome: Outcome) -> str:
    """Only that row is written anew. Returns the play's place in it."""
    play = [step[0] if isinstance(step, list) and len(step) == 1 else step for step in steps]
    name, _, line = case.origin.rpartition(":")
    path, by_hand = Path(name), f"Add this to its proof.{outcome} yourself: {dumps(play)}"
    is_bundled = any(path.is_relative_to(folder) for folder in bundled_sources().values())
    if not path.is_file() or path.suffix.lower() not in SUFFIXES or is_bundled:
        raise InvalidInputError(f"{case.name} is not in a source file of your own. {by_hand}")
    text = read_text(path)
    start, end, row = _row_at(text, int(line), case.name)
    proof = row.setdefault("proof", {})
    if (
        row.get("name") != case.name
        or re.search(PLACEHOLDER, text[start:end])
        or not isinstance(proof, dict)
    ):
        raise InvalidInputError(f"{case.origin}: a play must fit all of its variants. {by_hand}")
    plays = proof.setdefault(outcome, [])
    if play not in plays:
        plays.append(play)
        indent = 2 if "\n" in text[start:end] else None
        text = text[:start] + json.dumps(row, ensure_ascii=False, indent=indent) + text[end:]
        write_text(path, text.replace("\n", _line_end_of(path)))
    return f"proof.{outcome}[{plays.index(play)}]"


def _row_at(text: str, line: int, name: str) -> tuple[int, int, Object]:
    """Where a row begins and ends. An array may have many on one line."""
    end = sum(len(earlier) + 1 for earlier in text.split("\n")[: line - 1])
    while True:
        start = text.index("{", end)
        row, end = FINITE.raw_decode(text, start)
        if f"{name}/".startswith(f"{row.get('name')}/"):
            return start, end, row


def _line_end_of(path: Path) -> str:
    with open_text(path) as file:
        file.read()
        return "\r\n" if file.newlines == "\r\n" else "\n"
