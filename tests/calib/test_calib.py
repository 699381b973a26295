"""`callproof calib`, and the bundled text that it renders."""

import json
import re
import subprocess

import pytest

from callproof._calib import chat_template
from callproof._calib.text import in_dialect, in_template, load_samples
from callproof.errors import InvalidInputError
from callproof.shim import recover
from callproof.shim._render import DIALECTS
from support import ROOT
from support.cli import cli, write_rows

HERMES = ROOT / "eval/callproof/_demo/templates/hermes.jinja"
TOOLS = [{"type": "function", "function": {"name": "ring", "parameters": {"type": "object"}}}]
TALK = {
    "name": "bells",
    "tools": TOOLS,
    "messages": [
        {"role": "user", "content": "Sound both bells."},
        {
            "role": "assistant",
            "content": "",
            "tool_calls": [
                {"name": "ring", "arguments": {"bell": "ténor <1>", "at": 0.3}},
                {"name": "ring", "arguments": {"bell": "treble"}},
            ],
        },
        {"role": "tool", "content": "dong"},
        {"role": "tool", "content": "ding"},
        {"role": "assistant", "content": "Rung."},
    ],
}
SHOWS_CALLS = (
    "{{ bos_token }}{{ tools | length if tools }}{% for m in messages %}"
    "{% for c in m.tool_calls or [] %}"
    "[{{ c.function.name }} {{ c.function.arguments | tojson }}]{% endfor %}"
    "{% generation %}{{ m.content }}{% endgeneration %}|{% endfor %}"
)
SHOWN = (
    '1Sound both bells.|[ring {"bell": "ténor <1>", "at": 0.3}][ring {"bell": "treble"}]'
    "|dong|ding|Rung.|\n"
)


@pytest.fixture
def source(tmp_path):
    return write_rows(tmp_path / "talk.jsonl", TALK)


def rendered(source, template):
    spec = source.with_name("template.jinja")
    spec.write_text(template)
    return in_template(load_samples(str(source)), chat_template.load_template(str(spec)))


def test_the_bundled_text_is_mixed_repeatable_and_in_the_chosen_dialect(tmp_path):
    first, second = (
        cli("calib", "--out", tmp_path / name, "--dialect", "Gemma4", "--json")
        for name in ("a.txt", "b.txt")
    )
    text = (tmp_path / "a.txt").read_text("utf-8")

    assert first.json["sha256"] == second.json["sha256"]
    assert "<tool_call>" not in text
    assert all("<|tool_call>call:" in text[at : at + 20_000] for at in range(0, 140_000, 20_000))


def test_every_call_in_the_bundled_text_reads_back_and_fits_its_schema():
    import jsonschema_rs

    talks = [sample for sample in load_samples("calibration") if sample.messages]
    for talk in talks:
        schemas = {tool["function"]["name"]: tool["function"]["parameters"] for tool in talk.tools}
        written = [call for message in talk.messages for call in message.get("tool_calls", ())]
        replies = in_dialect([talk]).text.partition("\nUser: ")[2]
        found = recover(replies, talk.tools).calls
        assert [{"name": c.name, "arguments": c.arguments} for c in found] == written
        for call in written:
            jsonschema_rs.validate(schemas[call["name"]], call["arguments"])
    assert len(talks) > 50


def test_the_bundled_text_does_not_repeat_itself():
    samples = load_samples("calibration")
    texts = [s.text or " ".join(m["content"] for m in s.messages) for s in samples]
    runs = [
        run
        for words in map(str.split, texts)
        for run in {tuple(words[at : at + 8]) for at in range(len(words) - 7)}
    ]
    assert len(set(runs)) == len(runs)


@pytest.mark.parametrize("form", ["jinja", "config", "named", "folder"])
def test_a_template_is_found_where_models_keep_it(form, source, tmp_path):
    model = tmp_path / "model"
    model.mkdir()
    config = {"bos_token": {"content": "<s>"}, "chat_template": "stale"}
    if form in ("jinja", "folder"):
        (model / "chat_template.jinja").write_text(SHOWS_CALLS, "utf-16")
    else:
        named = [
            {"name": "default", "template": "plain"},
            {"name": "tool_use", "template": SHOWS_CALLS},
        ]
        config["chat_template"] = named if form == "named" else SHOWS_CALLS
    (model / "tokenizer_config.json").write_text(json.dumps(config))
    spec = model / {"jinja": "chat_template.jinja", "folder": ""}.get(form, "tokenizer_config.json")

    cli("calib", source, "--out", tmp_path / "out.txt", "--chat-template", spec)

    assert (tmp_path / "out.txt").read_text("utf-8") == ("" if form == "jinja" else "<s>") + SHOWN


def test_a_gguf_gives_its_template_and_tokens(source, tmp_path):
    import gguf

    writer = gguf.GGUFWriter(tmp_path / "tiny.gguf", "llama")
    writer.add_token_list(["a", "<start>"])
    writer.add_bos_token_id(1)
    writer.add_chat_template(SHOWS_CALLS)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()

    cli("calib", source, "--out", tmp_path / "out.txt", "--chat-template", writer.path)

    assert (tmp_path / "out.txt").read_text("utf-8") == "<start>" + SHOWN


def test_a_template_that_takes_one_call_a_turn_loses_none(source):
    result = rendered(source, SHOWS_CALLS.replace("m.tool_calls or []", "(m.tool_calls or [])[:1]"))
    assert '0.3}]|dong|[ring {"bell": "treble"}]|ding|Rung.' in result.text
    assert "one after another in 1 conversation" in result.warnings[0]


def test_a_template_that_wants_arguments_as_text_gets_them(source):
    template = SHOWS_CALLS.replace("c.function.arguments | tojson", "'' + c.function.arguments")
    assert rendered(source, template).text == SHOWN


def test_what_a_template_refuses_or_ignores_is_named(source):
    system = [{"role": "system", "content": "Be brief."}, *TALK["messages"]]
    write_rows(source, TALK, TALK | {"name": "briefed", "messages": system})
    guard = "{{ raise_exception('no system role') if messages[0].role == 'system' }}"

    result = rendered(source, guard + SHOWS_CALLS.replace("tools | length if tools", "''"))

    assert result.left_out == ["briefed"]
    assert "(no system role): briefed" in result.warnings[0]
    assert "ignores `tools`" in result.warnings[1]


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("{% for m in messages %}{{ m.content }}{% endfor %}", "leaves tool calls out"),
        ("\n{% if %}", "line 2"),
        ("{{ messages.__class__.__mro__ }}", "unsafe"),
        ("{{ messages.clear() }}", "unsafe"),
        ("{% include 'other.jinja' %}", "no loader"),
        ("{% for i in range(99999) %}{{ messages }}{% endfor %}", "wrote over"),
        ("{% set wide = messages[0].content * 200000000 %}", "1 GB of memory"),
        ("{% for i in range(99999) %}{% for j in range(99999) %}{% endfor %}{% endfor %}", "ran"),
    ],
)
def test_an_unusable_template_is_refused_with_its_cause(template, cause, source, monkeypatch):
    if cause == "ran":
        monkeypatch.setattr(chat_template, "SECONDS", 1)
    with pytest.raises(InvalidInputError, match=cause):
        rendered(source, template)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--dialect", "hermez"], 'did you mean "hermes"'),
        (["--dialect", "glm", "--chat-template", HERMES], "not both"),
        (["--chat-template", "models/absent.gguf"], "no such file"),
        (["gate"], "holds cases"),
    ],
)
def test_a_refusal_leaves_the_old_file(arguments, cause, tmp_path):
    out = tmp_path / "out.txt"
    out.write_text("mine")
    assert cause in cli("calib", "--out", out, *arguments).err
    assert out.read_text() == "mine"


@pytest.mark.real
def test_there_are_100_chunks_in_every_dialect(llama, tmp_path):
    samples = load_samples("calibration")
    shortest = sorted((in_dialect(samples, name).text for name in DIALECTS), key=len)[:3]
    for text in shortest:
        (tmp_path / "text.txt").write_text(text, "utf-8")
        arguments = ["-m", llama.weights, "-f", tmp_path / "text.txt", "--no-escape", "--ids"]
        tokens = subprocess.check_output([llama.programs / "llama-tokenize", *arguments])
        assert len(json.loads(tokens)) >= 100 * 512


@pytest.mark.real
def test_llama_imatrix_and_llama_quantize_accept_it(llama, tmp_path):
    def run(program, *arguments):
        command = [llama.programs / program, *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    cli("calib", "--out", tmp_path / "calib.txt", "--chat-template", HERMES)
    reading = ["-f", "calib.txt", "-c", 512, "-b", 512, "--chunks", 2, "--parse-special"]
    run("llama-imatrix", "-m", llama.weights, *reading, "--no-ppl", "-t", 1, "-o", "im.gguf")
    weighted = ["--allow-requantize", "--imatrix", "im.gguf"]
    log = run("llama-quantize", *weighted, llama.weights, "q4.gguf", "Q4_0", 1)

    assert re.search(r"loaded 210 importance matrix entries .* 2 chunks", log)
    assert (tmp_path / "q4.gguf").stat().st_size < 0.7 * llama.weights.stat().st_size


def test_source_built_folder_and_hub_give_the_same_text(hub, tmp_path):
    assert cli("build", "calibration", "--out", "built").code == 0
    hub.upload("alice/calibration", tmp_path / "built", tag="v1.0.0")
    hub.become(None)

    for source in ("calibration", "built", "alice/calibration@v1.0.0"):
        assert cli("calib", source, "--out", "out.txt").code == 0
        assert (tmp_path / "out.txt").read_bytes() == (
            tmp_path / "built/tool_calib.txt"
        ).read_bytes()
        (tmp_path / "out.txt").unlink()


def test_a_model_repo_gives_its_template_and_no_weights(hub, source, tmp_path):
    files = {
        "chat_template.jinja": SHOWS_CALLS,
        "tokenizer_config.json": '{"bos_token": "<s>"}',
        "model.safetensors": "heavy",
    }
    hub.upload("alice/model", files, repo_type="model")
    hub.log.clear()

    done = cli("calib", source, "--out", "out.txt", "--chat-template", "alice/model", "--json")

    assert (done.code, done.events) == (0, [])
    assert (tmp_path / "out.txt").read_text("utf-8") == "<s>" + SHOWN
    assert not any("safetensors" in request["path"] for request in hub.log)
