"""Every check over every API, one request at a time, so that a crash has one culprit."""

from collections.abc import Sequence
from contextlib import AsyncExitStack, aclosing
from dataclasses import dataclass, field, replace

from callproof import errors
from callproof._cases.puppetry import puppetry
from callproof._data.select import select
from callproof._doctor.checks import GREETING_CUE, markup_greeting, open_checks
from callproof._doctor.examine import Outcome, Result, examine, modes_of, obstacle
from callproof._doctor.patient import Patient, Response
from callproof._events import Silence, announce, listener, listening
from callproof._model.case import Case
from callproof._model.messages import Message, Prompt, Refusal
from callproof._model.options import Options
from callproof._model.settings import ServerInfo
from callproof._play.target import Target, find_target
from callproof._puppet.markup import Markup
from callproof._text import count
from callproof._wire.names import model_label

_GREETING = Prompt([Message("user", f"Say hello. {GREETING_CUE}")], max_tokens=32)
_NO_SUCH_ROUTE = (404, 405, 501)


@dataclass
class Visit:
    checks: list[Case]
    apis: Sequence[str]
    model: str
    server: ServerInfo
    markup: Markup | None = None  # the puppet's, if it is the model
    results: list[Result] = field(default_factory=list)


async def visit_server(options: Options, apis: Sequence[str], may_crash: bool) -> Visit:
    every_check = open_checks(options.suite)
    checks = list(select(every_check, replace(options, variants="all")))
    if len(options.base_url) > 1:
        raise errors.InvalidInputError("doctor examines one server. Give one --base-url.")
    targets = await _targets(options, apis)
    visit = Visit(checks, apis, model_label(targets[0].model), targets[0].server)
    async with AsyncExitStack() as stack:
        patients = [
            await stack.enter_async_context(aclosing(Patient(api, target, options)))
            for api, target in zip(apis, targets, strict=True)
        ]
        greetings = {patient.api: await patient.ask(_GREETING) for patient in patients}
        visit.markup = markup_greeting(_first_answer(greetings), every_check)
        for patient in patients if visit.markup else ():
            patient.stop_retrying()
        closed = {api: why for api, got in greetings.items() if (why := _closed(api, got))}
        await _run_checks(visit, patients, closed, may_crash)
    return visit


async def _targets(options: Options, apis: Sequence[str]) -> list[Target]:
    """Each API has its own way to send the key."""
    first = await find_target(replace(options, api=apis[0]))
    with listening(Silence()):
        same = (replace(options, api=api, model=first.model) for api in apis[1:])
        return [first, *[await find_target(own) for own in same]]


def _first_answer(greetings: dict[str, Response]) -> str:
    errors_met = []
    for api, response in greetings.items():
        if not isinstance(response.arrived, Refusal):
            return response.arrived.text
        errors_met.append(f"Over {api}: {response.arrived.message}")
    message = "\n".join(["The server does not answer a plain greeting.", *errors_met])
    raise errors.EndpointError(errors.HTTP_ERROR, message)


def _closed(api: str, greeting: Response) -> Outcome | None:
    """What stands for every check over an API that did not answer."""
    if not isinstance(greeting.arrived, Refusal):
        return None
    if greeting.status in _NO_SUCH_ROUTE:
        return Outcome("unsupported", f"The server has no {api} API.")
    return Outcome("untested", f"A plain greeting fails: {greeting.arrived.message}")


async def _run_checks(
    visit: Visit, patients: list[Patient], closed: dict[str, Outcome], may_crash: bool
) -> None:
    announce(f"Running {count(len(visit.checks), 'check')} over {', '.join(visit.apis)}.")
    for done, case in enumerate(visit.checks, 1):
        for patient, stream in ((p, stream) for p in patients for stream in modes_of(case)):
            if skip := closed.get(patient.api) or _skipped(case, visit, patient, may_crash):
                visit.results.append(skip.of(case, patient, stream))
                continue
            result = await examine(case, patient, stream, visit.markup)
            if result.status == "broken" and not await patient.is_alive():
                result = replace(result, summary="The server stopped answering: it has crashed.")
                gone = Outcome("untested", f"The server crashed on {case.name}.")
                closed = dict.fromkeys(visit.apis, gone) | closed
            visit.results.append(result)
        listener().progress(done / len(visit.checks))


def _skipped(case: Case, visit: Visit, patient: Patient, may_crash: bool) -> Outcome | None:
    reason = obstacle(case, visit.markup, patient.context)
    if not reason and puppetry(case).get("may_crash") and not may_crash:
        reason = "It can crash a server, so it runs only with --may-crash."
    return Outcome("untested", reason) if reason else None
