"""The recovery rules, each at its edge."""

import json
import subprocess
import sys

import pytest

from callproof.shim import recover
from callproof.shim._reasoning import split_reasoning

PROPERTIES = {
    "s": {"type": "string"},
    "n": {"type": "integer"},
    "maybe": {"anyOf": [{"type": "string"}, {"type": "null"}]},
    "choice": {"enum": ["1", "2"]},
    "place": {"$ref": "#/$defs/place"},
    "loop": {"$ref": "#/properties/loop"},
    "free": {"type": "object"},
    "tags": {"type": "array", "items": {"type": "string"}},
}
DEFINITIONS = {"place": {"type": "object", "properties": {"zip": {"type": "string"}}}}
TOOLS = [{"name": "f", "parameters": {"properties": PROPERTIES, "$defs": DEFINITIONS}}]
BARE = '{"name": "f", "arguments": {"n": 1}}'
CALL = f"<tool_call>{BARE}</tool_call>"


def hermes(value):
    return f'<tool_call>{{"name": "f", "arguments": {{"n": {value}}}}}</tool_call>'


def lfm2(arguments):
    return f"<|tool_call_start|>[f({arguments})]<|tool_call_end|>"


def glm(key, value):
    return f"<tool_call>f<arg_key>{key}</arg_key><arg_value>{value}</arg_value></tool_call>"


@pytest.mark.parametrize(
    "text",
    [
        f"A stray ` mark.\n{CALL}\nAnd `code`.",
        f"It`s next.\n{CALL} `x`",
        f"```python\nx = 1\n```\n{CALL}",
        f"```json\n{{}}```\n{CALL}",
        f"Use ``` for code.\n{CALL}",
        f"> quoted\n{CALL}",
        f"1 > 0, so {CALL}",
        f"Models open with `<think>`. {CALL}",
        f"{CALL}\nModels close with `</think>`.",
        f"I will use <tool_call> tags.</think>{CALL}",
        f"A draft: {hermes(2)}</think>{CALL}",
        f"```\nleft open</think>{CALL}",
        f"{CALL}<think>and then {hermes(2)}",
        f"<think>x</think>\n{BARE}",
        f"x</think>```json\n[{BARE}]\n```",
        '{"type": "function", "id": "a", "name": "f", "parameters": {"n": 1}}',
        '<|channel|>analysis to=functions.f<|message|>{"n": 1}',
        "<|tool_call>call:f{n:1}\n",
        '<minimax:tool_call><invoke name="f"><parameter name="n">1</parameter></invoke>',
        "```tool_code\n[f(n=1)]",
        "```tool_code\r\nprint(f(n=1))\r\n```\r\n",
        "thought\nNot call:f{n:2} but rather call:f{n:1}\n",
    ],
)
def test_one_call_is_found(text):
    assert recover(text, TOOLS).calls == [{"name": "f", "arguments": {"n": 1}}]


@pytest.mark.parametrize(
    "text",
    [
        "",
        f"> {CALL}",
        f"As in:\n  > {CALL}",
        f"``{CALL} and ` too``",
        f"`<tool_call>\n{BARE}\n</tool_call>`",
        f"~~~\n{CALL}\n~~~",
        f"````md\n```\n{CALL}\n```\n````",
        f"```\n{CALL}",
        f"For example: ```xml\n{CALL}\n```",
        "```python\nf(n=1)\n```",
        f"<think>{CALL}",
        f"{CALL}</think>No need.",
        f"[THINK]{CALL}[/THINK]",
        f"<|channel|>analysis<|message|>{CALL}<|end|>",
        f"Send {BARE}",
        f"{BARE} would do it.",
        f'{BARE}; {{"name": "g", "arguments": {{}}}}',
        '{"name": "f"}',
        '{"name": "f", "description": "x", "parameters": {}}',
        '{"name": ["f"], "arguments": {}}',
        '{"name": "g", "arguments": {',
        '{"answer": "Write <tool_call> first."}',
        "[g(n=1)]",
        "[1, 2]",
        "[TOOL_CALLS][]",
        "call:g{n:1}",
        "call:g{}call:f{n:1}",
        "Please call: 555 0100, or import functools.",
    ],
)
def test_nothing_is_found(text):
    found = recover(text, TOOLS)
    assert (found.calls, found.malformed, found.dialect, found.content) == ([], False, None, text)


@pytest.mark.parametrize(
    "text",
    [
        "<tool_call>",
        f"{CALL}<tool_call>oops",
        f"<tool_call>oops</b>{CALL}",
        f"<tool_call>{BARE} and so on",
        f"<tool_call>{BARE}}}</tool_call>",
        "<tool_call>{'name': 'f'}</tool_call>",
        '<tool_call>{"name": "f", "arguments": [1]}</tool_call>',
        '<tool_call>{"name": "f", "arguments": null}</tool_call>',
        '<tool_call>{"name": "f", "arguments": "n=1"}</tool_call>',
        '<tool_call>{"arguments": {}}</tool_call>',
        '<tool_call>{"name": "f", "arguments": {"s": "cut off after </think> here',
        "<tool_call>f<arg_key>n</arg_key><arg_value>1</arg_value>",
        "<function=f><parameter=n>1</parameter>",
        "<minimax:tool_call>",
        f"<|python_tag|>{BARE}}}",
        f"<|python_tag|>{BARE}, {BARE}",
        "<|python_tag|>import os",
        f"{BARE}}}",
        BARE[:-1],
        '{"name": "f", "parameters": 5}',
        "[f(n=1]",
        "call:f{s:{}",
        "<|tool_call>call:f{n:1,}<tool_call|>",
        *map(hermes, ["NaN", "Infinity", "-Infinity", "1e999", "True", "01", '"a\nb"']),
        *map(lfm2, ["1", "n=x", "n=1+1", "n=1e999", "n=1j", "n=1, n=2", "**{}", "s=f'{x}'"]),
        *map(lfm2, ["n={1}", "s=b'x'", "s='\\x4'", "s='\\UFFFFFFFF'", "n=__import__('os')"]),
    ],
)
def test_a_malformed_attempt_yields_no_call(text):
    found = recover(text, TOOLS)
    assert (found.calls, found.malformed, found.content) == ([], True, text)
    assert found.dialect


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        ('<tool_call>{"name": "f"}</tool_call>', {}),
        (hermes('"3"'), {"n": "3"}),
        (hermes('"\\ud800\\u0000 </think> `"'), {"n": "\ud800\0 </think> `"}),
        ('{"name": "f", "arguments": {"s": "<tool_call>"}}', {"s": "<tool_call>"}),
        (lfm2("n=(1, (2,), (3), ()),"), {"n": [1, [2], 3, []]}),
        (lfm2("n=[-1_000, 0x10, .5, 1e-3, 2.]"), {"n": [-1000, 16, 0.5, 0.001, 2.0]}),
        (lfm2(r"""s='a' "b" r'\n' '''c'd''' '\d\101\N{BULLET}'"""), {"s": "ab\\nc'd\\dA•"}),
        (lfm2(r"s='\ud83c\udf0a', n={1: null}"), {"s": "🌊", "n": {"1": None}}),
        ("<|tool_call>call:f{s:3,n:so so,x:NaN}", {"s": 3, "n": "so so", "x": "NaN"}),
        (glm("s", " 3 "), {"s": " 3 "}),
        (glm("s", "null"), {"s": "null"}),
        (glm("maybe", "null"), {"maybe": None}),
        (glm("maybe", "3"), {"maybe": "3"}),
        (glm("choice", "1"), {"choice": "1"}),
        (glm("n", "three"), {"n": "three"}),
        (glm("n", "1e999"), {"n": "1e999"}),
        (glm("loop", "3"), {"loop": 3}),
        (glm("undeclared", "[True]"), {"undeclared": "[True]"}),
        ("call:f{place:{zip:00150},tags:[1,b]}", {"place": {"zip": "00150"}, "tags": ["1", "b"]}),
        ("call:f{s:a [b,n:1}", {"s": "a [b", "n": 1}),
        ("call:f{n:1,s:a,n:2}", {"n": 1, "s": "a,n:2"}),
        ("call:f{tags:[a,n:1],free:{x:1,y:b}}", {"tags": ["a", "n:1"], "free": {"x": 1, "y": "b"}}),
    ],
)
def test_values_keep_their_types(text, arguments):
    (call,) = recover(text, TOOLS).calls
    assert json.dumps(call.arguments) == json.dumps(arguments)


@pytest.mark.parametrize(
    "value", ["[" * 100_000 + "]" * 100_000, "[" * 65 + "]" * 65, "9" * 100_000], ids=len
)
def test_values_past_the_limits_are_never_built(value):
    for text in (hermes(value), lfm2(f"n={value}"), f"[f(n={value})]"):
        assert recover(text, TOOLS).malformed
    for text in (glm("n", value), f"<|tool_call>call:f{{n:{value}}}", f"call:f{{n:{value}}}"):
        found = recover(text, TOOLS)
        assert found.malformed or found.calls[0].arguments == {"n": value}


def test_a_reply_with_too_many_values_is_refused_whole():
    assert recover(CALL + lfm2(f"n=[{'1,' * 100_000}]"), TOOLS).malformed


def test_content_is_the_text_without_the_calls():
    found = recover(f"<think>Hm.</think>First.\n{CALL}Then.\n{CALL}\n")
    assert found.content == "<think>Hm.</think>First.\nThen."
    assert [(call.name, call.arguments) for call in found.calls] == [("f", {"n": 1})] * 2


@pytest.mark.parametrize(
    "tools", [[{"type": "function", "function": {"name": "f"}}], [None, {"function": 1}, *TOOLS]]
)
def test_tools_come_wrapped_or_bare_and_odd_ones_are_passed_over(tools):
    assert recover(BARE, tools).calls
    assert recover(glm("n", "1"), tools).calls[0].arguments == {"n": 1}


@pytest.mark.parametrize("key", ["parameters", "input_schema", "inputSchema"])
def test_a_schema_is_found_under_each_of_its_usual_keys(key):
    tools = [{"name": "f", key: {"properties": PROPERTIES}}]
    assert recover(glm("s", "1"), tools).calls[0].arguments == {"s": "1"}


@pytest.mark.parametrize(
    ("text", "reasoning", "rest"),
    [
        (" Plain. \n", "", " Plain. \n"),
        ("Write `<think>` first.", "", "Write `<think>` first."),
        (hermes('"</think>"'), "", hermes('"</think>"')),
        ("<think>\nA\n</think>\n\nB", "A", "B"),
        ("<think>\n\n</think>\n\nB", "", "B"),
        ("A\n</think>\nB", "A", "B"),
        ("B <think>A", "A", "B"),
        ("[THINK]A[/THINK]B[THINK]C[/THINK]D", "A\nC", "BD"),
        (f"<|channel>thought\nA<channel|>{CALL}", "A", CALL),
        (
            "<|channel|>analysis<|message|>A<|end|>"
            "<|start|>assistant<|channel|>final<|message|>B<|return|>",
            "A",
            "B",
        ),
    ],
)
def test_reasoning_is_split_from_the_answer(text, reasoning, rest):
    assert split_reasoning(text) == (reasoning, rest)


def test_the_shim_imports_only_the_standard_library():
    program = (
        "import sys; before = set(sys.modules); import callproof.shim;"
        f"assert callproof.shim.recover({CALL!r}).calls; print(*set(sys.modules) - before)"
    )
    imported = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    others = {name for name in imported if name.split(".")[0] not in sys.stdlib_module_names}
    assert {name for name in others if not name.startswith("callproof.shim")} == {"callproof"}
