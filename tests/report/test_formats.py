from pathlib import Path
from xml.etree import ElementTree

from markdown_it import MarkdownIt

import callproof
from support.cli import cli
from support.endpoint import Raw
from support.runs import failing, ping_suite, scripted_run

SVG = "{http://www.w3.org/2000/svg}"
EVERY_FORMAT = ("--html", "r.html", "--markdown", "r.md", "--svg", "r.svg", "--junit", "r.xml")


def test_markup_and_escapes_stay_text_in_every_format(hostile_runs):
    for runs in (hostile_runs, hostile_runs[1:], [*hostile_runs, hostile_runs[1]]):
        assert cli("report", *runs, *EVERY_FORMAT).code == 0
        texts = [Path(name).read_text("utf-8") for name in EVERY_FORMAT[1::2]]
        texts += [cli("compare", *hostile_runs).out, cli("history").out]
        for text in texts:
            assert not set(text) & set("\x1b\x07\x00\u202e")

        blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(texts[1])
        inline = [child for block in blocks for child in block.children or ()]
        assert {token.type for token in inline} <= {"text", "strong_open", "strong_close"}
        assert "html_block" not in {block.type for block in blocks}
        assert any("<script>document.title='run'</script>" in token.content for token in inline)

        drawn = {element.tag.removeprefix(SVG) for element in ElementTree.parse("r.svg").iter()}
        assert drawn == {"svg", "title", "desc", "style", "rect", "text", "g", "line", "circle"}
        assert "<script>" in ElementTree.parse("r.xml").find(".//failure").get("message")


def test_junit_has_a_test_for_each_trial_with_its_cause(serve, tmp_path):
    outcomes = {
        "c0": ("pass", "partial"),
        "c1": "leak",
        "c2": (Raw({"error": "busy"}, 503), "pass"),
    }
    scripted_run(serve, ping_suite(tmp_path / "s.jsonl", 4), outcomes, "--trials", 2, code=2)
    root = ElementTree.fromstring(cli("report", "latest", "--junit", "-").out)
    assert [root.get(name) for name in ("tests", "failures", "errors")] == ["8", "3", "1"]
    failed = root.find(".//testcase[@name='c1 (trial 0)']/failure")
    assert failed.get("message").startswith("markup left unparsed: Expected a call to ping")
    shim = ElementTree.fromstring(cli("report", "latest", "--junit", "-", "--shim").out)
    assert [failure.get("type") for failure in shim.iter("failure")] == ["partial"]

    cli("report", "latest", *EVERY_FORMAT)
    for name in ("r.html", "r.md", "r.svg"):
        assert "incomplete" in Path(name).read_text("utf-8").lower()


def test_the_chart_draws_what_the_envelope_says(serve, tmp_path):
    head = scripted_run(serve, ping_suite(tmp_path / "s.jsonl", 8), failing(0) | {"c1": "leak"})
    chart = ElementTree.fromstring(cli("report", "latest", "--svg", "-").out)
    for row, side in zip(chart.iter(f"{SVG}g"), ("raw", "shim"), strict=True):
        *grid, bar = ([float(line.get(x)) for x in ("x1", "x2")] for line in row.iter(f"{SVG}line"))
        places = [float(row.find(f"{SVG}circle").get("cx")), *bar]
        rates = [(x - grid[0][0]) / (grid[4][0] - grid[0][0]) for x in places]
        wanted = [head["pass_rate"][side], *head["pass_rate_interval"][side]]
        assert all(abs(got - rate) < 0.001 for got, rate in zip(rates, wanted, strict=True))


def test_long_lists_are_cut_openly_and_keep_what_matters(serve, tmp_path):
    suite = ping_suite(tmp_path / "s.jsonl", 40)
    old = scripted_run(serve, suite, failing(0), model="old")
    scripted_run(serve, suite, failing(0, *range(10, 40)), model="new")
    result = cli("report", old["run_id"], "latest", *EVERY_FORMAT, "--max-cases", 31, "--json")
    assert result.json["comparison"]["verdict"] == "worse"
    page, words = (Path(name).read_text("utf-8") for name in ("r.html", "r.md"))
    assert "holds 31 of 40 cases" in page
    assert (">c39<" in page, ">c0<" in page, ">c1<" in page) == (True, True, False)
    assert "**new is worse than old.**" in words
    assert "… and 5 more" in words
    assert old["config"]["base_url"] not in page + words


def test_runs_of_different_cases_are_shown_without_a_verdict(serve, tmp_path):
    ids = [scripted_run(serve, ping_suite(tmp_path / "s.jsonl", n))["run_id"] for n in (2, 3)]
    result = cli("report", *ids, "--json")
    assert result.json["comparison"] is None
    assert "not comparable" in Path(result.json["files"]["html"]).read_text("utf-8")
    assert "not comparable" in cli("report", *ids, "--svg", "-").out
    assert callproof.report(*ids, overlap=True)["comparison"]["cases"] == 2


def test_files_that_would_lose_something_are_refused(tmp_path):
    ping_suite(tmp_path / "s.jsonl", 1)
    for flags, cause in (
        (["--html", "."], "is a folder"),
        (["--html", "s.jsonl"], "would replace your file"),
        (["--html", "a", "--svg", "./a"], "a file of its own"),
        (["--markdown", "-", "--json"], "both write to stdout"),
    ):
        result = cli("report", "latest", *flags)
        assert (result.code, cause in result.err) == (1, True)
