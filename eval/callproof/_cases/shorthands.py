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
    try:
        reference = resolve(row["proof"]["pass"][0], [])
        calls = (call for step in reference if isinstance(step, list) for call in step)
        writes = [call for call in calls if next(iter(call)) in row.get("writes", ())]
    except (LookupError, TypeError, ValueError):
        return row  # validation and the proof say what is wrong with it
    # The proof is no part of a run or a digest, so the check must hold the calls itself.
    return row | {
        "expect": [
            check | {"ends_as": writes}
            if isinstance(check, dict) and check.get("ends_as") == "reference"
            else check
            for check in expect
        ]
    }


def _with_json_as_text(node: Any) -> Any:
    if isinstance(node, list):
        return list(map(_with_json_as_text, node))
    return dumps(node["$json"]) if isinstance(node, dict) and node.keys() == {"$json"} else node
