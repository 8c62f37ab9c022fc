"""The report page, in real browsers."""

import re

import pytest
from playwright.sync_api import expect

from support.browsers import on_desktops, on_phones
from support.stored_runs import episode, reply, write_run
from tales.store import Note
from tales_benchmark.cli import main

HOSTILE = "</script><script>window.hit=1</script><img src=x onerror=\"window.hit=1\"><!-- '{{7*7}}' &amp;"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    logs = tmp_path_factory.mktemp("logs")
    steps = [{"score": 10 * (number >= 20) + 30 * (number >= 45)} for number in range(1, 61)]
    steps[2] |= {"command": "go", "reply": reply("go", "A hidden (thought).", prompt=9, cost=0.01)}
    steps[29] |= {"text": "A brass\nlantern lies here."}
    steps[39] |= {"text": "The Brass lantern dims."}
    steps[59] |= {"lost": True, "restart": "A fresh start."}
    episodes = [
        episode("TWXA", steps),
        episode("TWXA", [38], repeat=1),
        episode("TWXB", [5], status="unfinished"),
    ]
    write_run(logs, episodes, agent="careful")
    step = {"command": HOSTILE, "text": HOSTILE, "restart": HOSTILE, "reply": reply(f"{HOSTILE}!", HOSTILE)}
    note = Note(step=1, kind=HOSTILE, message=HOSTILE)
    episodes = [
        episode("TWXA", [step], extra=[note]),
        episode('"><b id=x>', [], status="failed", error=HOSTILE),
    ]
    write_run(logs, episodes, agent=HOSTILE)
    write_run(logs, [], agent="waiting")
    assert main(["report", str(logs), "--published", "--html", str(logs / "report.html")]) == 0
    return (logs / "report.html").as_uri()


@pytest.fixture
def page(open_page, report):
    return open_page(report)


def at_step(page, step):
    expect(page.locator(".row.current")).to_have_id(f"step-{step}")
    expect(page.locator(".row.current")).to_be_in_viewport()


def test_the_overview_and_a_run_in_progress(page):
    expect(page.locator("#leaderboard tbody tr").first).to_contain_text(
        re.compile(r"careful.*39\.0.* to ", re.S)
    )
    assert page.evaluate("Chart.getChart('curves').data.datasets[0].data.at(-1).y") == 39
    assert page.evaluate("Chart.getChart('costs').data.datasets[0].data[0]") == {"x": 0.005, "y": 39}
    page.get_by_label("TWXB, careful: unfinished").click()
    expect(page.locator("#transcript")).to_contain_text("unfinished, not in the score")


def test_reading_by_keyboard_and_following_a_link(page):
    page.get_by_label("TWXA, careful").focus()
    for key in ("ArrowDown", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    at_step(page, 0)
    expect(page.get_by_text("A hidden (thought).")).to_be_hidden()
    for key, step in [("t", 0), ("n", 20), ("n", 45), ("p", 20), ("j", 21)]:
        page.keyboard.press(key)
        at_step(page, step)
    expect(page.get_by_text("A hidden (thought).")).to_be_visible()
    expect(page.locator("#step-45")).to_contain_text("+30, score 40")
    expect(page.locator("#step-60")).to_contain_text(re.compile("lost.*restarts.*A fresh start"))
    link = page.locator("#step-33 .number").evaluate("link => link.href")
    page.goto("about:blank")
    page.goto(link)
    at_step(page, 33)
    page.keyboard.press("Escape")
    expect(page.get_by_label("TWXA, careful")).to_be_focused()


def test_search_leads_to_the_step(page):
    page.keyboard.press("/")
    page.keyboard.type("brass lantern\n")
    expect(page.locator("#results-heading")).to_contain_text("2 steps in 1 episode")
    page.locator("#hits a").first.click()
    at_step(page, 30)
    page.locator("#find").press("Enter")
    at_step(page, 40)
    page.locator("#find").fill("(thought")
    page.locator("#find").press("Enter")
    at_step(page, 3)
    expect(page.locator("#step-3 mark")).to_be_visible()


@on_desktops
def test_side_by_side_hostile_text_stays_text(page):
    page.get_by_label("TWXA, careful").click()
    page.locator("#right").select_option(index=3)
    ours, theirs = (page.locator("#step-1 .side").nth(side) for side in (0, 1))
    expect(theirs.locator("pre")).to_have_text([HOSTILE, f"{HOSTILE}!", *[HOSTILE] * 4])
    assert ours.bounding_box()["x"] < theirs.bounding_box()["x"]
    page.locator("#search").fill("<img src=x")
    page.locator("#search").press("Enter")
    expect(page.locator("#hits mark")).to_have_text("<img src=x")
    expect(page.locator("#leaderboard")).to_contain_text(HOSTILE)
    assert page.evaluate("[window.hit, document.querySelector('img, #x')]") == [None, None]


@on_phones
def test_a_narrow_dark_screen(open_page, report):
    page = open_page(report, scheme="dark")
    assert (
        max(page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/g).map(Number)")) < 50
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.get_by_label("TWXA, careful").click()
    page.locator("#right").select_option(index=3)
    expect(page.locator(".paired")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
