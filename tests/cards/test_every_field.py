"""Each field and cell of an honest card is changed in turn, and `verify` must notice."""

import copy
import json
import random
import re
import shutil
from pathlib import Path

import pytest
import yaml

import callproof
from callproof.errors import CallproofError
from support import ROOT
from support.cards import GATE, carded, edit, failing, faults, llamacpp, ran
from support.published import CASES, TRACES, upload_cases

CARD = Path("README.md")


@pytest.fixture
def honest(hub, serve):
    """Two files of a model on a benchmark, with a table and `.eval_results`."""
    upload_cases(hub, GATE[:2], tag="v1.0.0")
    hub.register(CASES, "tools")
    runs = []
    for quantization, size, lost in (("Q8_0", 2_000_000, ()), ("Q4_0", 1_000_000, (0,))):
        (weights := Path(f"tiny-{quantization}.gguf")).write_bytes(bytes(size))
        endpoint = serve(failing(*lost), llamacpp(quantization))
        runs.append(ran(endpoint, "--weights", weights, "--seed", 3, suite=f"{CASES}@v1.0.0"))
    carded(*runs, "--table", "--transcripts", TRACES)
    assert verifies()


def verifies():
    try:
        return callproof.verify(CARD)["verified"]
    except CallproofError:
        return False


def another(value, chance):
    """A value of the same look, as a forger would choose it."""
    if isinstance(value, int):
        return value + chance.randint(1, 3)
    if isinstance(value, float):
        return round(abs(value - chance.uniform(0.01, 0.2)), 4)
    at = chance.choice([at for at, letter in enumerate(value) if letter.isalnum()])
    letters = "0123456789" if value[at].isdigit() else "abcdef"
    return value[:at] + chance.choice(letters.replace(value[at], "")) + value[at + 1 :]


def changes(node, chance, path=""):
    """Every copy of `node` with one value changed, dropped or added, also inside JSON text."""
    if isinstance(node, str) and node[:1] in "[{":
        for place, changed in changes(json.loads(node), chance, path):
            yield place, json.dumps(changed)
    elif isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            for place, changed in changes(node[key], chance, f"{path}.{key}"):
                (twin := copy.copy(node))[key] = changed
                yield place, twin
            del (twin := copy.copy(node))[key]
            yield f"{path}.{key} dropped", twin
        more = node | {"verified": True} if isinstance(node, dict) else [*node, node[0]]
        yield f"{path} added to", more
    else:
        yield path, another(node, chance)


def unnoticed(file, versions):
    original, missed, tried = file.read_text(), [], 0
    for place, text in versions:
        file.write_text(text)
        missed += [place] * verifies()
        tried += 1
    file.write_text(original)
    return missed, tried


def test_every_field_of_the_metadata(honest):
    _, front, body = CARD.read_text().split("---\n", 2)
    data = yaml.safe_load(front)
    (model,) = data["model-index"]

    def card(changed):
        front = yaml.safe_dump(data | {"model-index": [changed]}, sort_keys=False)
        return f"---\n{front}---\n{body}"

    CARD.write_text(card(model))
    assert verifies()
    first, second = model["results"]
    versions = [
        (place, card(model | {"results": [first, changed]}))
        for place, changed in changes(second, random.Random(1))
    ]
    for results in ([first], [first, second, second]):
        versions.append((f"{len(results)} results", card(model | {"results": results})))
    versions.append(("name", card(model | {"name": "giant"})))
    missed, tried = unnoticed(CARD, versions)
    assert (missed, tried > 130) == ([], True)


def test_every_field_of_the_eval_results(honest):
    (file,) = Path(".eval_results").iterdir()
    first, second = yaml.safe_load(file.read_text())
    versions = [(p, yaml.safe_dump([first, c])) for p, c in changes(second, random.Random(2))]
    missed, tried = unnoticed(file, [*versions, ("twice", yaml.safe_dump([first, first]))])
    assert (missed, tried > 20) == ([], True)
    file.rename(mine := file.with_name("mine.yaml"))
    edit(mine, "value: 0.5", "value: 0.9")
    assert "no result of the card backs 0.9" in faults(CARD)


def table_changes(text, seed):
    chance, start = random.Random(seed), text.index("<!-- callproof results")
    for cell in re.compile(r"(?<=\| )[^|\n]*\w[^|\n]*(?= \|)|(?<=\n\n)[A-Z`#].*").finditer(
        text, start
    ):
        forgeries = [another(cell[0], chance), f"**100.0%** <!-- \\| {cell[0]} -->", ""]
        for forged in forgeries:
            yield f"{cell[0]} to {forged}", text[: cell.start()] + forged + text[cell.end() :]


def test_every_cell_of_the_table(honest):
    text = CARD.read_text()
    table = text[text.index("<!-- callproof results") :]
    others = [
        ("a second table", text + table.replace("**50.0%**", "**99.0%**")),
        ("a lost mark", text.replace("<!-- layout 2 -->", "")),
        ("a space in a number", text.replace("**50.0%**", "**5 0.0%**")),
        ("two rows in one line", text.replace("|\n| tiny Q4", "| | tiny Q4")),
    ]
    missed, tried = unnoticed(CARD, [*table_changes(text, 3), *others])
    assert (missed, tried > 36) == ([], True)


def test_every_cell_of_a_table_that_the_first_release_wrote(hub):
    stored = ROOT / "tests" / "fixtures" / "format-1" / "published" / "streamed"
    commit = hub.upload("alice/streamed-transcripts", stored / "transcripts")
    text = shutil.copy(stored / "card.md", CARD).read_text()
    CARD.write_text(text := text.replace(re.search(r"/tree/(\w{40})", text)[1], commit))
    assert verifies()
    renamed = text.replace("name: 'callproof gate 1.0.0", "name: 'hard cases 1.0.0")
    missed, tried = unnoticed(CARD, [*table_changes(text, 4), ("dataset.name", renamed)])
    assert (missed, tried > 50) == ([], True)


def test_the_cards_own_words_are_free(honest):
    text = CARD.read_text().replace("# tiny", "# A fine model\n\n| Size |\n|---|\n| 100% |")
    text = text.replace("pipeline_tag:", "license: mit\ntags: [gguf]\npipeline_tag:")
    formatted = text.replace(" | ", "   | ").replace("| --- ", "| :----- ")
    CARD.write_text(formatted.replace(", their share ", ",\ntheir share ") + "\nThanks.\n")
    assert verifies()


def test_a_figure_cannot_pose_as_ours(honest):
    _, front, body = CARD.read_text().split("---\n", 2)
    data = yaml.safe_load(front)
    results = data["model-index"][0]["results"]
    results.append(results[1] | {"metrics": [{"type": "tool_call_pass_rate", "value": 1.0}]})
    CARD.write_text(f"---\n{yaml.safe_dump(data, sort_keys=False)}---\n{body}")
    assert 'no run backs its "tool_call_pass_rate", 1.0' in faults(CARD)
