import pytest

from support.cli import write_rows
from support.runs import STEPS, failing, ping_case, scripted_run

pytestmark = pytest.mark.real


@pytest.fixture
def pair(serve, tmp_path):
    rows = [ping_case(f"c{n}", category="AB"[n % 2]) for n in range(6)]
    suite = write_rows(tmp_path / "s.jsonl", *rows)
    outcomes = {"c1": "Needle in the reply.", "c2": "leak"}
    return [scripted_run(serve, suite, lost)["run_id"] for lost in (failing(0), outcomes)]


def listed(page):
    return page.locator(".case:visible .name").all_text_contents()


def test_the_list_is_filtered_and_a_transcript_opened_by_keyboard(open_report, pair):
    page = open_report(*pair)
    assert len(listed(page)) == 6
    page.select_option("#change", "worse")
    assert listed(page) == ["c1", "c2"]
    page.select_option("#category", "A")
    assert listed(page) == ["c2"]
    page.select_option("#category", "")
    page.keyboard.press("/")
    page.keyboard.type("NEEDLE")
    assert (listed(page), page.inner_text("#count")) == (["c1"], "1 of 6")

    at_fault = page.locator(".case:visible .at-fault")
    assert not at_fault.is_visible()
    for key in (*["Tab"] * (page.locator("#filters select").count() + 2), "Enter"):
        page.keyboard.press(key)
    assert at_fault.is_visible()
    assert at_fault.locator(".text").inner_text() == "Needle in the reply."
    assert "a call to ping" in at_fault.locator(".miss").inner_text()


def test_both_branches_are_shown_and_the_miss_is_at_its_reply(open_report, serve, tmp_path):
    case = ping_case("c0", world=[{"tool": "ping", "result": "pong"}])
    case["expect"] = [{"call": "ping"}, {"say": "pong"}]
    outcomes = {"c0": STEPS["leak"], "pong": "No idea."}
    scripted_run(serve, write_rows(tmp_path / "s.jsonl", case), outcomes)
    page = open_report("latest")
    page.click(".case > summary")
    raw, shim = page.locator(".branch").all()
    assert raw.locator(".at-fault .text").inner_text() == STEPS["leak"]
    assert shim.locator(".role").all_inner_texts() == [
        "model",
        "the call in that text",
        "tool",
        "model",
    ]
    assert shim.locator(".call").inner_text() == "ping({})"
    assert shim.locator(".at-fault .text").inner_text() == "No idea."


def test_hostile_text_stays_text_and_fits_a_phone(open_report, hostile_runs, hostile):
    page = open_report(*hostile_runs, viewport={"width": 360, "height": 700})
    page.fill("#search", '<img src="x.png"')
    assert listed(page) == ["c0", "c1"]
    for summary in page.locator("section > details > summary").all():
        summary.click()
    assert page.locator("script").count() == 1
    assert page.locator("img, i:not(.muted), a:not([href^='#'])").count() == 0
    assert page.title().startswith("plain vs </div>")
    shown = page.locator(".at-fault .text").first.inner_text()
    assert shown.startswith(hostile.partition("\x1b")[0] + r"\x1b[31m")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_dark_mode_and_a_browser_without_scripts(open_report, pair):
    shade = "+getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]"
    assert open_report(*pair, color_scheme="dark").evaluate(shade) < 50
    assert open_report(*pair, color_scheme="light").evaluate(shade) > 200
    page = open_report(*pair, java_script_enabled=False)
    page.click(".case > summary")
    assert page.locator(".at-fault").first.is_visible()
    assert not page.locator("#filters").is_visible()
