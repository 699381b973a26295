"""Run folders with chosen outcomes, made by really running against a scripted endpoint."""

from collections import Counter

from support.cli import cli, write_rows

PING = {"type": "function", "function": {"name": "ping", "parameters": {"type": "object"}}}
STEPS = {
    "pass": [{"ping": {}}],
    "partial": [{"ping": {}}, {"ping": {}}],
    "fail": "I would rather not.",
    "leak": '<tool_call>\n{"name": "ping", "arguments": {}}\n</tool_call>',
}


def ping_case(name, **fields):
    expect = [{"call": "ping"}, {"call": "*", "times": [0, 1], "else": "partial"}]
    return {"name": name, "user": name, "tools": [PING], "expect": expect} | fields


def ping_suite(path, count, **fields):
    return write_rows(path, *(ping_case(f"c{number}", **fields) for number in range(count)))


def scripted_run(serve, suite, outcomes=None, *flags, model="fake", code=0):
    """The envelope. `outcomes` maps a case's user text to a key of `STEPS` or to any other
    reply, or to a tuple of those with one for each trial. Other cases pass.
    """
    asked = Counter()

    def answer(request):
        name = request["messages"][-1]["content"]
        outcome = (outcomes or {}).get(name, "pass")
        if isinstance(outcome, tuple):
            outcome = outcome[asked[name]]
            asked[name] += 1
        return STEPS.get(outcome, outcome) if isinstance(outcome, str) else outcome

    url = serve(answer, {"/v1/models": {"data": [{"id": model}]}}).url
    result = cli("--suite", suite, "--base-url", url, "--retries", 0, "--json", *flags)
    assert result.code == code, result.err
    return result.json


def failing(*numbers):
    return {f"c{number}": "fail" for number in numbers}
