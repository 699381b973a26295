"""One case of a run, for a terminal."""

from collections.abc import Iterator
from dataclasses import asdict
from textwrap import indent

from callproof._model.records import Miss
from callproof._report.purposes import purposes
from callproof._report.transcript import ShownMessage, ShownTranscript, shown_transcripts
from callproof._results.folder import Run
from callproof._text import suggestion
from callproof.errors import InvalidInputError

_BRANCHES = {
    "raw": "Raw, which is what a client gets:",
    "shim": "Shim, which is what the model wrote:",
}


class ShownCase:
    def __init__(self, run: Run, name: str) -> None:
        indexes = {case.name: index for index, case in run.cases()}
        fitting = [own for own in indexes if own.casefold() == name.casefold()]
        fitting += [own for own in indexes if own.casefold().startswith(f"{name.casefold()}/")]
        if not fitting:
            raise InvalidInputError(f'{run.id} has no case "{name}"{suggestion(name, indexes)}.')
        self.run, self.name, index = run, fitting[0], indexes[fitting[0]]
        self.about = purposes(run, {index})[index]
        self.transcripts = shown_transcripts(run, {index})[index]

    def as_json(self) -> dict[str, object]:
        talks = [{"trials": own} | asdict(talk) for talk, own in self.transcripts.items()]
        return {
            "run_id": self.run.id,
            "scenario_id": self.name,
            "about": self.about,
            "transcripts": talks,
        }

    def lines(self) -> Iterator[str]:
        yield f"{self.name}: {self.about}"
        for talk, trials in self.transcripts.items():
            if self.run.trials > 1:
                yield f"\nTrial{'s' if trials[1:] else ''} {', '.join(map(str, trials))}"
            yield from _transcript(talk)


def _transcript(talk: ShownTranscript) -> Iterator[str]:
    for branch in talk.branches:
        grade = (
            f"{(branch.side + ' grade' if branch.side else 'grade').capitalize()}: {branch.status}."
        )
        yield " ".join(filter(None, (grade, branch.fault, branch.evidence, branch.fix)))
    yield f"\n[tools] {', '.join(talk.tools) or 'none'}"
    for message in talk.opening:
        yield from _message(message)
    for branch in talk.branches:
        if branch.side:
            yield f"\n{_BRANCHES[branch.side]}"
        for message in branch.messages:
            yield from _message(message)
        yield from map(_miss, branch.misses)


def _message(message: ShownMessage) -> Iterator[str]:
    """Later lines are set in, so that no text can pass for a role or a mark."""
    parts = [f"(reasoning: {message.reasoning})"] if message.reasoning else []
    parts += filter(None, (message.text, *(f"calls {call}" for call in message.calls)))
    parts += (f"(the call in that text: {call})" for call in message.recovered)
    text = indent("\n".join(parts) or "(empty)", "    ").lstrip()
    yield f"[{message.role}{', cut off' if message.cut_off else ''}] {text}"
    if message.is_first_wrong:
        yield "  ^ It first went wrong here."
    yield from map(_miss, message.misses)


def _miss(miss: Miss) -> str:
    return f"  ! {miss}"
