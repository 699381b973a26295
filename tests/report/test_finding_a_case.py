"""Links, filters and marks in Chromium, on real runs and on every kind of page."""

import json

import pytest

import callproof
from support import shared
from support.cli import write_rows
from support.endpoint import Raw
from support.runs import STEPS, failing, ping_case, ping_suite, scripted_run

pytestmark = pytest.mark.real
PHONE = {"viewport": {"width": 390, "height": 800}}
WIDTHS = pytest.mark.parametrize("screen", [{}, PHONE], ids=["wide", "phone"])


def real(*names):
    return [shared(f"data/runs/{name}") for name in names]


def listed(page):
    return page.locator(".case:visible .name").all_text_contents()


def opened(page):
    page.wait_for_selector(".case[open] .body")
    return page.locator(".case[open]")


def is_on_screen(page, element):
    return -1 <= element.bounding_box()["y"] < page.viewport_size["height"]


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


@pytest.mark.official
@WIDTHS
def test_a_link_opens_its_case_at_the_first_wrong_reply(open_report, screen):
    page = open_report(*real("scenarios-Q8_0"), at="#case=TC-44", **screen)
    case = opened(page)
    assert case.locator(".name").inner_text() == "TC-44" and is_on_screen(page, case)
    assert "three turns" in case.locator(".about").inner_text()
    assert case.locator(".why").inner_text() == "wrong argument (model)"
    assert "The model's fault: wrong argument." in case.locator(".grade").inner_text()
    assert "Joon Baek" in case.locator(".at-fault .call").inner_text()
    assert case.locator(".at-fault dd").all_inner_texts() == [
        'a call to book_room whose check_out is "2027-04-30"',
        'one whose check_out is "2027-05-01"',
    ]
    assert fits(page)
    assert "Of the other 91 points, the model lost 90" in page.inner_text("#verdict")
    assert '"$' not in "".join(page.locator("noscript").all_text_contents()).replace("&#34;", '"')


@pytest.mark.official
@WIDTHS
def test_filters_are_kept_in_the_address_and_can_be_cleared(open_report, screen):
    page = open_report(*real("scenarios-Q8_0"), **screen)
    page.select_option("#side", "server")
    [lost_by_server] = listed(page)
    assert page.url.endswith("#side=server")
    page.reload()
    assert listed(page) == [lost_by_server] and page.input_value("#side") == "server"
    page.click(".case:visible > summary")
    assert "The server's fault" in opened(page).locator(".grade").first.inner_text()
    assert page.url.endswith(f"#side=server&case={lost_by_server}")

    page.click("#verdict a:text-is('TC-04')")  # which the filter had hidden
    assert is_on_screen(page, page.wait_for_selector(".case[open][data-name=TC-04]"))
    page.click("#causes a:text-is('needless call')")
    page.wait_for_selector("#clear:enabled")
    assert len(listed(page)) == 5 and "TC-22" in listed(page)
    page.click("#clear")
    assert len(listed(page)) == 80 and "=" not in page.url.partition("#")[2]


@pytest.mark.official
@WIDTHS
def test_each_of_several_runs_is_shown_against_the_first(open_report, screen):
    runs = real("short-Q8_0", "short-Q4_K_M-imatrix", "short-Q4_K_M", "short-Q2_K")
    page = open_report(*runs, at="#change=worse", **screen)
    assert listed(page) == ["TC-01", "TC-03", "TC-05"]
    assert page.locator("[data-name=TC-01] .cell .worse").count() == 2
    verdict = page.inner_text("#verdict")
    assert verdict.count("The score goes from 20 to") == 3 and verdict.count("earlier release") == 1
    assert fits(page)


@WIDTHS
def test_every_kind_of_page_leads_with_its_answer(open_report, serve, tmp_path, screen):
    suite, down = ping_suite(tmp_path / "s.jsonl", 8), Raw({"error": "busy"}, 503)
    unsafe = ping_case("c0", expect=[{"never": "ping", "else": "unsafe"}])
    flips = {"c1": ("pass", "fail") * 10}

    def run(outcomes, *flags, cases=suite, **named):
        return scripted_run(serve, cases, outcomes, *flags, **named)["run_id"]

    old, new = run({}, model="old"), run(failing(1), model="new")
    cards = [f"{name}.md" for name in (old, new)]
    for name, card in zip((old, new), cards, strict=True):
        callproof.card(name, readme=card)
    pages = {
        "These cases cannot tell new from old.": [old, new],
        "a run is incomplete": [old, run({"c1": down}, code=2)],
        "1 case had an unsafe outcome": [run({}, cases=write_rows(tmp_path / "u.jsonl", unsafe))],
        "It passes 150 of 160 trials.": [run(flips, "--trials", 20)],
        "No result is shown to be better than": cards,
    }
    for answer, names in pages.items():
        page = open_report(*names, **screen)
        assert is_on_screen(page, page.locator("section").first.get_by_text(answer).first)
        if link := page.query_selector("section a[href^='#case=']"):
            link.click()
            assert opened(page).locator(".at-fault").count() == 1
        assert fits(page), answer


def test_any_name_can_be_linked_and_a_wrong_one_is_told(open_report, serve, tmp_path):
    name = 'a+b & "c"/ü #1=%'
    scripted_run(serve, write_rows(tmp_path / "s.jsonl", ping_case(name)), {name: "fail"})
    page = open_report("latest", at="#case=nothing&cause=none")
    assert page.inner_text("#count") == "No case here is named nothing." and not listed(page)
    page.click("#verdict a")
    assert opened(page).locator(".name").inner_text() == name


def test_the_inside_of_a_case_blames_the_server_as_its_row_does(open_report, serve, tmp_path):
    escaped = [{"ping": json.dumps({"host": "لندن"})}]
    case = ping_case("c1", expect=[{"call": "ping", "args": {"host": "Oslo"}}])
    suite = write_rows(tmp_path / "s.jsonl", ping_case("c0"), case)
    scripted_run(serve, suite, {"c0": STEPS["leak"], "c1": escaped})
    page = open_report("latest", at="#case=c0")
    assert opened(page).locator(".why").inner_text() == "markup left unparsed (server)"
    raw, shim = opened(page).locator(".grade").all_inner_texts()
    assert "The server's fault: markup left unparsed." in raw and "The text holds" in raw
    assert shim.startswith("shim pass")
    page.click("[data-name=c1] > summary")
    assert page.inner_text("[data-name=c1] .call") == 'ping({"host": "لندن"})'
