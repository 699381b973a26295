"""What a script may be, and what is written for it."""

import json

import gguf
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from callproof._puppet import Loop, marker, write_puppet
from callproof._puppet.markup import HERMES
from callproof._puppet.scripts import plan_scripts
from callproof.errors import InvalidInputError

FRAGMENTS = st.sampled_from([*HERMES.tags, "\n", " ", "a", "_", '"', "<", "@@it@@", "<|im_end|>"])
TEXTS = st.lists(FRAGMENTS | st.text(max_size=2), max_size=14).map("".join)


def follow(script, most=200):
    """The text that the rules give, where exactly one must fit at each step."""
    rules = [
        r for r in plan_scripts({marker("it"): script}, HERMES).rules if r.marker == marker("it")
    ]
    tokens = [HERMES.reply_start]
    for _ in range(most):
        [rule] = [r for r in rules if r.recent == tuple(tokens[::-1][: len(r.recent)])]
        if rule.next_token == HERMES.reply_end:
            break
        tokens.append(rule.next_token)
    return "".join(tokens[1:])


@settings(deadline=None)
@given(TEXTS)
def test_the_rules_spell_any_short_text(text):
    assert follow(text) == text


@pytest.mark.parametrize("loop", [Loop("a a a a", " a b"), Loop("<think>" * 30, "<think>\n")])
def test_a_loop_goes_on_when_its_start_looks_like_it(loop):
    written = follow(loop)
    assert len(written) >= 200
    assert (loop.start + loop.repeated * 200).startswith(written)


@pytest.mark.parametrize(
    ("scripts", "cause"),
    [
        ({"two words": "a"}, "'two words' cannot name a script"),
        ({"": "a"}, "'' cannot name a script"),
        ({"long": "<tool_call>" * 33}, "@@long@@ repeats a run of 32 tokens"),
        ({"idle": Loop("a", "")}, "@@idle@@ has nothing to repeat"),
        ({"half": "\ud83c"}, "@@half@@ has a surrogate"),
        ({"half": Loop("a", "\ud83c")}, "@@half@@ has a surrogate"),
        ({f"s{number}": "a" for number in range(501)}, "holds 500 scripts, not 501"),
    ],
)
def test_what_cannot_be_built_is_refused_before_anything_is_written(scripts, cause, tmp_path):
    with pytest.raises(InvalidInputError, match=cause):
        write_puppet(tmp_path / "puppet", scripts)
    assert not (tmp_path / "puppet").exists()


def test_more_tokens_than_there_are_codes_are_refused(monkeypatch):
    monkeypatch.setattr("callproof._puppet.scripts.ID_BITS", 8)
    with pytest.raises(InvalidInputError, match="tokens, and a puppet holds 256"):
        plan_scripts({"it": "a"}, HERMES)


def test_the_transformers_folder_holds_the_same_model_as_the_gguf(tmp_path):
    write_puppet(tmp_path, {"it": "<think>Zürich</think>"})
    reader = gguf.GGUFReader(tmp_path / "puppet.gguf")

    blob = (tmp_path / "puppet-hf" / "model.safetensors").read_bytes()
    start = 8 + int.from_bytes(blob[:8], "little")
    entries = [entry for entry in json.loads(blob[8:start]).values() if "shape" in entry]
    for entry, tensor in zip(entries, reader.tensors, strict=True):
        low, high = entry["data_offsets"]
        values = np.frombuffer(blob[start + low : start + high], "<f4").reshape(entry["shape"])
        assert np.array_equal(values, tensor.data)

    tokenizer = json.loads((tmp_path / "puppet-hf" / "tokenizer.json").read_text())
    ids = tokenizer["model"]["vocab"] | {t["content"]: t["id"] for t in tokenizer["added_tokens"]}
    tokens = reader.fields["tokenizer.ggml.tokens"].contents()
    assert ids == {token: place for place, token in enumerate(tokens)}
