"""Our requests fit the official clients' types, and those clients can read our stand-in."""

from collections.abc import Iterator

import anthropic
import openai
import pytest
from anthropic.types.message_create_params import MessageCreateParamsBase
from openai.types.responses.response_create_params import ResponseCreateParamsBase
from pydantic import ConfigDict, TypeAdapter

import callproof
from support.cases import ping_case
from support.endpoint import completion, message_of
from support.three_apis import SIGNATURE, three_apis

IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
SCHEMA = {"name": "answer", "schema": {"type": "object"}}
REQUESTS = [
    {"tool_choice": "required", "parallel_tool_calls": False},
    {"tool_choice": "none"},
    {"tool_choice": {"type": "function", "function": {"name": "ping"}}},
    {"response_format": {"type": "json_schema", "json_schema": SCHEMA}},
]
ROWS = [
    ping_case(
        f"case{number}",
        system="Be brief.",
        messages=[{"role": "user", "content": [{"type": "text", "text": "Look."}, IMAGE]}],
        world=[{"tool": "ping", "result": "up"}],
        request=request,
    )
    for number, request in enumerate(REQUESTS)
]


def model(request):
    step = [{"ping": {"host": "a"}}, {"ping": {"host": "b"}}]
    said = {"content": "Up."} if request["messages"][-1]["role"] == "tool" else message_of(step)
    return completion(said | {"content": "Well.", "reasoning_content": "Hm."})


def read_whole(value):
    """pydantic checks an Iterable only as it is read."""
    if isinstance(value, dict):
        return {key: read_whole(item) for key, item in value.items()}
    return list(map(read_whole, value)) if isinstance(value, list | Iterator) else value


@pytest.mark.parametrize(
    ("api", "official"),
    [("messages", MessageCreateParamsBase), ("responses", ResponseCreateParamsBase)],
)
def test_requests_have_the_official_types(running, api, official):
    server = running(three_apis(model))
    callproof.evaluate(ROWS, base_url=server.url, api=api, no_think=True, backend="openai")
    adapter = TypeAdapter(list[official], config=ConfigDict(arbitrary_types_allowed=True))
    # Anthropic's client no longer has `temperature`, which other servers need for Messages.
    sent = [{k: v for k, v in r.items() if k != "temperature"} for r in server.sent]
    assert len(sent) > len(ROWS) * 2
    assert read_whole(adapter.validate_python(sent)) == sent  # an unknown key would be dropped


def test_the_official_clients_read_the_stand_ins_streams(running):
    url, said = running(three_apis(model)).url, [{"role": "user", "content": "Go."}]
    with (
        anthropic.Anthropic(base_url=url.removesuffix("/v1"), api_key="-") as client,
        client.messages.stream(model="m", max_tokens=9, messages=said) as stream,
    ):
        thought, text, *uses = stream.get_final_message().content
    assert (thought.signature, text.text) == (SIGNATURE, "Well.")
    assert [use.input for use in uses] == [{"host": "a"}, {"host": "b"}]
    with (
        openai.OpenAI(base_url=url, api_key="-") as client,
        client.responses.stream(model="m", input=[said[0] | {"type": "message"}]) as stream,
    ):
        response = stream.get_final_response()
    assert (response.output_text, response.output[-1].arguments) == ("Well.", '{"host": "b"}')
