"""Cases with calls in their history, and variants on lines of their own."""

from pathlib import Path

import pytest

import callproof
from support.cases import ping_case
from support.cli import cli, write_rows
from support.endpoint import messages_of

ASKED = {"role": "user", "content": "Ping a, then the host that it names."}
CALL = {"id": "c1", "type": "function", "function": {"name": "ping", "arguments": '{"host": "a"}'}}
CALLED = {"role": "assistant", "content": None, "tool_calls": [CALL]}
ANSWERED = {"role": "tool", "tool_call_id": "c1", "content": "next: b"}


def after(*messages):
    row = ping_case("b", messages=list(messages), imported=True)
    del row["user"]
    return row


def test_a_case_may_begin_right_after_a_tool_result(serve):
    row, server = after(ASKED, CALLED, ANSWERED), serve(lambda _: [{"ping": {"host": "b"}}])
    envelope = callproof.evaluate([row], base_url=server.url)
    assert server.requests[0]["messages"] == row["messages"]
    assert envelope["final_score"] == 100 and callproof.verify(envelope)["verified"]
    whole = [*row["messages"], *messages_of([[{"ping": {"host": "b"}}]])]
    assert callproof.grade(row, whole).status == "pass"
    assert callproof.grade(row, row["messages"]).status == "fail"


@pytest.mark.parametrize(
    ("messages", "says"),
    [
        ([ASKED, CALLED], 'the call "c1" has no result'),
        ([ASKED, CALLED, ASKED, ANSWERED], "messages[2]: the call"),
        ([ASKED, ANSWERED], "messages[1]: tool_call_id must name a call"),
        ([ASKED, {"role": "assistant", "content": "Hm."}], 'missing field "user"'),
        ([{"role": "user"}, CALLED, ANSWERED], 'messages[0]: missing field "content"'),
    ],
)
def test_a_history_that_servers_would_refuse_is_named(messages, says):
    result = cli("check", write_rows(Path("s.jsonl"), after(*messages)))
    assert result.code == 1 and "s.jsonl:1: " in result.out + result.err
    assert says in result.out + result.err


def test_variant_lines_give_the_same_rows_as_a_table():
    family = ping_case("{{host}}") | {"name": "ping", "imported": True}
    table = [{"id": "x", "host": "one"}, {"id": "y", "host": "two"}]
    lines = write_rows(Path("lines.jsonl"), family, *({"vary": values} for values in table))
    rows = callproof.load(lines)
    assert [row["name"] for row in rows] == ["ping", "ping/y"]
    assert rows == callproof.load(write_rows(Path("table.jsonl"), family | {"vary": table}))


def test_a_variant_line_without_its_case_is_named():
    result = cli("check", write_rows(Path("s.jsonl"), {"vary": {"id": "x"}}))
    assert "s.jsonl:1: a variant must follow a case" in result.out + result.err
