"""Cases, messages and grades as plain text for a person to read."""

from collections.abc import Iterator

from callproof._cases.conversation import Conversation
from callproof._cases.grade import grade
from callproof._cases.plays import perform, script, written_plays
from callproof._json_data import dumps, with_real_letters
from callproof._model.case import CATEGORIES, Case
from callproof._model.messages import Message, Prompt


def show_message(message: Message) -> str:
    lines = [message.text] if message.text else []
    lines += [f"→ {call.name} {with_real_letters(call.arguments)}" for call in message.calls]
    return f"[{message.role}] " + "\n".join(lines)


def show_prompt(prompt: Prompt) -> Iterator[str]:
    """All that a model is sent."""
    for tool in prompt.tools:
        yield f"[offered tool] {dumps(tool['function'])}"
    for key, value in prompt.constraints.items():
        yield f"[{key}] {dumps(value)}"
    yield from map(show_message, prompt.messages)


def show_case(case: Case) -> Iterator[str]:
    """The whole case, for a reviewer."""
    category = f"{case.category} {CATEGORIES.get(case.category, '')}" if case.category else None
    level = f"difficulty {case.difficulty}" if case.difficulty else None
    yield " · ".join(filter(None, (case.name, category, level, case.origin)))
    if case.about:
        yield case.about
    yield "\nThe model sees"
    yield from show_prompt(Conversation(case).prompt())
    yield from (f"[user, turn {turn}] {text}" for turn, text in enumerate(case.then or (), 2))
    sections = {
        "Reactions": case.reactions,
        "Writes": [case.writes] if case.writes else None,
        "State": [case.state] if case.state else None,
        "Tables": [{name: table} for name, table in (case.tables or {}).items()],
        "World": case.world,
        "Checks": case.expect,
        "Task": [case.task] if case.task else None,
        "Derived values": (case.proof or {}).get("derived"),
    }
    for title, items in sections.items():
        if items:
            yield f"\n{title}"
            yield from (f"{number}. {dumps(item)}" for number, item in enumerate(items))
    for outcome, plays in written_plays(case).items():
        for number, steps in enumerate(plays):
            talk = perform(case, script(steps))
            result = grade(talk)
            yield f"\nproof.{outcome}[{number}] earns {result.outcome}. {result.summary}"
            yield from (f"  {show_message(m)}" for m in talk.messages[len(talk.opening) :])
