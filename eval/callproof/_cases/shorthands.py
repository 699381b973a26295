"""The shorthands of a format 2 source row: `{"$json": …}` in a play, and `ends_as` "reference"."""

from typing import Any

from callproof._cases.plays import resolve
from callproof._json_data import Object, dumps
from callproof._model.records import OUTCOMES


def spelled_out(row: Object) -> Object:
    """The row may be invalid, as it has not been checked yet."""
    proof, expect = row.get("proof"), row.get("expect")
    if not isinstance(proof, dict) or not isinstance(expect, list):
        return row
    plays = {key: _with_json_as_text(proof[key]) for key in OUTCOMES if key in proof}
    row = row | {"proof": proof | plays}
    if not any(map(_ends_as_reference, expect)):
        return row
    try:
        reference = resolve(row["proof"]["pass"][0], [])
        calls = (call for step in reference if isinstance(step, list) for call in step)
        writes = [call for call in calls if next(iter(call)) in row.get("writes", ())]
    except (LookupError, TypeError, ValueError):
        return row  # validation and the proof say what is wrong with it
    # The proof is no part of a run or a digest, so the check must hold the calls itself.
    checks = [c | {"ends_as": writes} if _ends_as_reference(c) else c for c in expect]
    return row | {"expect": checks}


def _ends_as_reference(check: object) -> bool:
    return isinstance(check, dict) and check.get("ends_as") == "reference"


def json_as_text(step: Any) -> Any:
    """A step that is `{"$json": …}` as the reply that it stands for. Any other is unchanged."""
    return dumps(step["$json"]) if isinstance(step, dict) and step.keys() == {"$json"} else step


def _with_json_as_text(node: Any) -> Any:
    return list(map(_with_json_as_text, node)) if isinstance(node, list) else json_as_text(node)
