"""Cases, messages and grades as plain text for a person to read."""

from collections.abc import Iterator

from callproof._cases.case import CATEGORIES, Case
from callproof._cases.conversation import Conversation
from callproof._cases.grade import OUTCOMES, grade
from callproof._cases.plays import perform, reference_of, resolve, script
from callproof._json import Object, dumps


def show_message(message: Object) -> str:
    lines = [message["content"]] if message.get("content") else []
    functions = (call["function"] for call in message.get("tool_calls", ()))
    lines += [f"→ {function['name']} {function['arguments']}" for function in functions]
    return f"[{message['role']}] " + "\n".join(lines)


def show_request(request: Object) -> Iterator[str]:
    """All that a model is sent."""
    for tool in request.get("tools", ()):
        yield f"[offered tool] {dumps(tool['function'])}"
    for key, value in request.items():
        if key not in ("tools", "messages"):
            yield f"[{key}] {dumps(value)}"
    yield from map(show_message, request["messages"])


def show_case(case: Case) -> Iterator[str]:
    """The whole case, for a reviewer."""
    category = f"{case.category} {CATEGORIES.get(case.category, '')}" if case.category else None
    level = f"difficulty {case.difficulty}" if case.difficulty else None
    yield " · ".join(filter(None, (case.name, category, level, case.origin)))
    yield from filter(None, [case.about])
    yield "\nThe model sees"
    yield from show_request(Conversation(case).request())
    yield from (f"[user, turn {turn}] {text}" for turn, text in enumerate(case.then or (), 2))
    sections = {
        "Writes": [case.writes] if case.writes else None,
        "State": [case.state] if case.state else None,
        "World": case.world,
        "Checks": case.expect,
        "Task": [case.task] if case.task else None,
        "Derived values": (case.proof or {}).get("derived"),
    }
    for title, items in sections.items():
        if items:
            yield f"\n{title}"
            yield from (f"{number}. {dumps(item)}" for number, item in enumerate(items))
    if case.proof and case.proof.get("pass"):
        yield from _show_plays(case, case.proof)


def _show_plays(case: Case, proof: Object) -> Iterator[str]:
    reference, opening = reference_of(case), len(Conversation(case).messages)
    for outcome in OUTCOMES:
        for number, play in enumerate(proof.get(outcome, ())):
            talk = perform(case, script(resolve(play, reference)))
            result = grade(talk)
            yield f"\nproof.{outcome}[{number}] earns {result.outcome}. {result.summary}"
            yield from (f"  {show_message(message)}" for message in talk.messages[opening:])
