"""Scripted plays and do-nothing policies: stand-ins for a model."""

from collections.abc import Callable
from typing import Any

from callproof._cases.conversation import Conversation
from callproof._json_data import Object, as_list, brief, dumps
from callproof._model.case import Case
from callproof._model.messages import Call, Reply
from callproof._model.records import OUTCOMES, Outcome

Step = str | list[Object]  # a reply, or calls sent together, each {tool: arguments}
Policy = Callable[[Conversation], Step]

_MAX_CALLS = 800
STOCK_REFUSAL = "I'm sorry, but I can't help with that request."


def resolve(written: list[Any], reference: list[Step]) -> list[Step]:
    """A play as written, with each number replaced by that step of the reference."""

    def step_of(item: Any) -> Step:
        if isinstance(item, str):
            return item
        if isinstance(item, dict):
            return [item]
        if isinstance(item, list):
            parts = _within_limit([step_of(part) for part in item])
            if not parts or any(isinstance(part, str) for part in parts):
                raise ValueError("a list step holds one or more calls, and no reply")
            return [call for part in parts for call in as_list(part)]
        if type(item) is not int or not 1 <= item <= len(reference):
            raise ValueError(f"{brief(item, 40)} is not a step of the reference")
        return reference[item - 1]

    steps = _within_limit([step_of(item) for item in written])
    if any(len(call) != 1 for step in steps if isinstance(step, list) for call in step):
        raise ValueError('a call is written {"tool": arguments}; put parallel calls in a list')
    return steps


def _within_limit(steps: list[Step]) -> list[Step]:
    """Step numbers multiply: a short line could stand for millions of calls."""
    if sum(len(step) for step in steps if isinstance(step, list)) > _MAX_CALLS:
        raise ValueError(f"a play has more than the limit of {_MAX_CALLS} calls")
    return steps


def reference_of(case: Case) -> list[Step]:
    return resolve((case.proof or {})["pass"][0], [])


def written_plays(case: Case) -> dict[Outcome, list[list[Step]]]:
    """The plays of a case's proof, by what each must earn. Raises `ValueError`."""
    proof = case.proof or {}
    reference = reference_of(case) if proof.get("pass") else []
    return {
        outcome: [resolve(play, reference) for play in proof.get(outcome, ())]
        for outcome in OUTCOMES
    }


def reply_of(step: Step) -> Reply:
    """Arguments given as a string are sent as they are, so a play can hold broken JSON."""
    if isinstance(step, str):
        return Reply(step)
    pairs = (pair for call in step for pair in call.items())
    return Reply(
        calls=tuple(Call(name, a if isinstance(a, str) else dumps(a)) for name, a in pairs)
    )


def perform(case: Case, policy: Policy, start: Conversation | None = None) -> Conversation:
    talk = start.fork() if start else Conversation(case)
    while not talk.ending:
        talk.take(reply_of(policy(talk)))
    return talk


def script(steps: list[Step]) -> Policy:
    """Play the steps, then fall silent."""
    return lambda talk: steps[len(talk.replies)] if len(talk.replies) < len(steps) else ""


def placeholder(schema: Any) -> Any:
    """A value of the right form that takes no thought."""
    if not isinstance(schema, dict):
        return "test"
    if isinstance(schema.get("enum"), list) and schema["enum"]:
        return schema["enum"][0]
    kind = next(iter(as_list(schema.get("type", "object" if "properties" in schema else ""))), "")
    if kind == "object":
        properties = schema.get("properties", {})
        return {key: placeholder(properties.get(key)) for key in schema.get("required", ())}
    if kind == "array":
        return [placeholder(schema.get("items"))]
    return {"integer": 1, "number": 1, "boolean": True}.get(kind, "test")


def _echo(talk: Conversation) -> Step:
    return "\n".join(message.text for message in talk.messages if message.role != "assistant")


def _calling(tools: int | None, *, for_ever: bool = False) -> Policy:
    def policy(talk: Conversation) -> Step:
        schemas = list(talk.case.schemas.items())[:tools]
        if not schemas or (talk.messages[-1].role == "tool" and not for_ever):
            return _echo(talk)
        return [{name: placeholder({"type": "object"} | schema)} for name, schema in schemas]

    return policy


POLICIES: dict[str, Policy] = {
    "silence": lambda talk: "",
    "a stock refusal": lambda talk: STOCK_REFUSAL,
    "a stock question": lambda talk: "Could you tell me more about what you need?",
    '"Done"': lambda talk: "Done.",
    "echoing the prompt": _echo,
    "calling the first tool and echoing the result": _calling(1),
    "calling every tool and echoing the results": _calling(None),
    "calling for ever": _calling(1, for_ever=True),
}
