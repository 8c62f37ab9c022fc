"""The report page, in real browsers."""

import re
from urllib.parse import parse_qs

import pytest
from playwright.sync_api import expect

from support.browsers import go_back, low_contrast, on_desktops, on_one_screen, on_phones
from support.stored_runs import episode, reply, write_run
from tales.store import End, Note
from tales.suites import Suite, SuiteGame
from tales_benchmark.cli import main

HOSTILE = "</script><script>window.hit=1</script><img src=x onerror=\"window.hit=1\"><!-- '{{7*7}}' &amp;"
CAREFUL = "careful some-provider/a-model-with-a-long-name-2026-01-01"
ERROR = "The server was overloaded."
LEARNED = [(10, 50, 100), (30, 100, 70)] * 3
"""The learner's score at each attempt of each repeat."""


def write_careful(logs):
    steps = [{"score": 10 * (number >= 20) + 30 * (number >= 45)} for number in range(1, 81)]
    steps[2] |= {
        "command": "go",
        "reply": reply("go", "A hidden (thought)." + "\nHm." * 9, prompt=9, cost=0.01),
    }
    steps[29] |= {"text": "A brass\nlantern lies here."}
    steps[39] |= {"text": "The Brass lantern dims."}
    steps[79] |= {"lost": True, "restart": "A fresh start."}
    episodes = [
        episode("TWXA", steps),
        episode("TWXA", [38] * 70, repeat=1),
        episode("TWXB", [5], status="unfinished"),
        episode("TWXC", [39]),
        episode("TWXC", [0] * 30, repeat=1, status="failed", error=ERROR),
    ]
    write_run(logs, episodes, agent=CAREFUL)


def write_learner(logs):
    episodes = []
    for repeat, scores in enumerate(LEARNED):
        for attempt, score in enumerate(scores):
            header, records = episode(
                "TWXA", [{"score": score, "won": score == 100}], repeat=repeat, attempt=attempt
            )
            note = End(status="finished", reflection=f"Lesson {repeat}-{attempt}. {HOSTILE}")
            episodes.append((header, [*records[:-1], note]))
    suite = Suite(name="three-tries", attempts=3, games={"TWXA": SuiteGame(instances=(0,), steps=9)})
    manifest = {"attempts": 3, "planned": {"TWXA": (6,)}}
    write_run(logs, episodes, agent="learner", learning=True, suite=suite, nb_steps=None, manifest=manifest)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    logs = tmp_path_factory.mktemp("logs")
    # The oldest of the runs with most games gives the heat map its order.
    many = [episode("TWXB", [3] * 5, max_score=1000, repeat=repeat) for repeat in range(60)]
    write_run(logs, [*many, episode("TWXC", [997], max_score=1000), episode("TWXA", [0])], agent="busy")
    write_careful(logs)
    write_learner(logs)
    step = {"command": HOSTILE, "text": HOSTILE, "restart": HOSTILE, "reply": reply(f"{HOSTILE}!", HOSTILE)}
    note = Note(step=1, kind=HOSTILE, message=HOSTILE)
    episodes = [
        episode("TWXA", [step], extra=[note]),
        episode('"><b id=x>', [], status="failed", error=HOSTILE),
    ]
    write_run(logs, episodes, agent=HOSTILE)
    write_run(logs, [], agent="waiting")
    steps = [{"command": {12: "xyzzy", 30: "plugh"}.get(number, "wait")} for number in range(1, 50)]
    write_run(
        logs, [episode("JerichoEnvAdvent", steps)], agent="knowing", options={"jericho": {"disguise": 3}}
    )
    assert main(["report", str(logs), "--published", "--html", str(logs / "report.html")]) == 0
    return (logs / "report.html").as_uri()


@pytest.fixture
def page(open_page, report):
    return open_page(report)


def cell(page, game, run):
    return page.locator(f'#heat a[title^="{game}, {run}"]')


def read(page, game="TWXA", run="careful"):
    cell(page, game, run).click()
    at_step(page, 0)


def at_step(page, step):
    expect(page.locator(".row.current")).to_have_id(f"step-{step}")
    expect(page.locator(".row.current")).to_be_in_viewport()


def scroll_to(page, step):
    """Until the step is just under the toolbar."""
    distance = top(page.locator(f"#step-{step}")) - page.locator("#toolbar").bounding_box()["height"]
    page.locator("#transcript").evaluate("(_, distance) => scrollBy(0, distance)", distance)
    at_step(page, step)


def top(locator):
    return locator.evaluate("part => part.getBoundingClientRect().top")


def stays_at(locator):
    """Gives a check that the element is back at this height on the screen."""
    height = top(locator)

    def check():
        expect(locator).to_be_in_viewport()
        assert top(locator) == pytest.approx(height, abs=2)

    return check


def tap(locator):
    """Click where it is. In Firefox, Playwright's own click scrolls the page under the toolbar."""
    box = locator.bounding_box()
    locator.page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


def menu(page, name):
    if page.locator("#game").is_hidden():
        tap(page.get_by_role("button", name="Menu"))
    return page.locator(f"#{name}")


def choose(page, name, text):
    """As a mouse does, which leaves the focus in the menu."""
    option = menu(page, name).locator("option", has_text=text).first
    value = option.get_attribute("value")
    page.locator(f"#{name}").evaluate("menu => menu.focus({preventScroll: true})")
    page.locator(f"#{name}").select_option(value)


def headings(page):
    return page.locator("#transcript h2")


def search(page, query):
    page.locator("#search").fill(query)
    page.locator("#search").press("Enter")
    expect(page.locator("#results-heading")).to_contain_text(f"“{query}”")


def chart(page, name, run):
    """The lines of the run whose label holds `run`: its own, and any edges of its band."""
    lines = page.evaluate(
        "name => Chart.getChart(name).data.datasets.map(({label, place, data}) => ({label, place, data}))",
        name,
    )
    [place] = (line["place"] for line in lines if run in line["label"])
    return [line["data"] for line in lines if line["place"] == place]


@on_one_screen
def test_the_overview_and_a_run_in_progress(page):
    expect(page.locator("#leaderboard tr", has_text=CAREFUL)).to_contain_text("39.0")
    assert chart(page, "curves", "careful")[0][-1]["y"] == 39
    assert chart(page, "costs", "careful") == [[{"x": pytest.approx(0.01 / 3), "y": pytest.approx(39)}]]
    for game, figure in [("TWXA", "0"), ("TWXB", "<1"), ("TWXC", ">99")]:
        expect(cell(page, game, "busy")).to_have_text(figure)
    read(page, "TWXB")
    expect(page.locator("#transcript small")).to_contain_text("unfinished, not in the score")
    expect(page.locator("#step-2")).to_contain_text("The log stops after 1 step.")


@on_one_screen
def test_reading_by_keyboard(page):
    cell(page, "TWXA", "careful").focus()
    page.keyboard.press("ArrowUp")
    expect(cell(page, "TWXC", "careful")).to_be_focused()
    for key in ("ArrowDown", "Enter"):
        page.keyboard.press(key)
    at_step(page, 0)
    expect(page.get_by_text("A hidden (thought).")).to_be_hidden()
    for key, step in [("t", 0), ("n", 20), ("n", 45), ("p", 20), ("j", 21)]:
        page.keyboard.press(key)
        at_step(page, step)
    expect(page.get_by_text("A hidden (thought).")).to_be_visible()
    expect(page.locator("#step-45")).to_contain_text("+30, score 40")
    expect(page.locator("#step-80")).to_contain_text(re.compile("lost.*restarts.*A fresh start"))
    page.keyboard.press("Escape")
    expect(cell(page, "TWXA", "careful")).to_be_focused()
    expect(cell(page, "TWXA", "careful")).to_be_in_viewport()
    page.get_by_role("link", name="Transcripts").click()
    at_step(page, 21)


def test_scrolling_moves_the_step_from_which_all_else_starts(page, open_page):
    read(page)
    scroll_to(page, 33)
    expect(page.locator("#step-33")).to_be_focused()
    page.wait_for_function("() => location.hash.endsWith('step=33')")
    at_step(open_page(page.evaluate("location.href"), beside=page), 33)
    page.bring_to_front()
    unmoved = stays_at(page.locator("#step-33"))
    page.keyboard.press("t")
    expect(page.get_by_text("A hidden (thought).")).to_be_visible()
    unmoved()
    page.keyboard.type("/brass lantern\n")
    at_step(page, 40)
    scroll_to(page, 25)
    tap(page.get_by_label("Next score change"))
    at_step(page, 45)
    scroll_to(page, 50)
    choose(page, "right-run", "careful")
    expect(headings(page)).to_have_count(2)
    at_step(page, 50)


def test_back_and_a_reload_return_to_the_same_place(page):
    page.locator("#learning summary").click()
    page.locator("#curve-part").select_option("jericho")
    cell(page, "TWXA", "careful").scroll_into_view_if_needed()
    cell_unmoved = stays_at(cell(page, "TWXA", "careful"))
    read(page)
    page.keyboard.press("t")
    scroll_to(page, 33)
    page.evaluate("scrollBy(0, 9)")
    page.wait_for_function("() => history.state?.scroll === scrollY")
    step_unmoved = stays_at(page.locator("#step-33"))
    page.reload()
    at_step(page, 33)
    step_unmoved()
    choose(page, "game", "TWXC")
    expect(page.locator("#transcript small")).to_contain_text("TWXC")
    go_back(page)
    at_step(page, 33)
    step_unmoved()
    go_back(page)
    expect(cell(page, "TWXA", "careful")).to_be_focused()
    cell_unmoved()
    expect(page.locator("#curve-part")).to_have_value("jericho")


@on_desktops
def test_the_keys_work_after_a_choice_in_a_menu(page):
    read(page)
    choose(page, "right-run", "careful")
    expect(headings(page)).to_have_count(2)
    expect(page.locator("#step-0")).to_be_focused()
    page.keyboard.press("n")
    at_step(page, 1)
    # Someone who chooses by the arrow keys stays in the menu, until a key of the reader's is pressed.
    page.locator("#right-run").evaluate("menu => menu.focus({preventScroll: true})")
    page.keyboard.press("ArrowUp")
    expect(headings(page).last).to_contain_text("learner")
    expect(page.locator("#right-run")).to_be_focused()
    page.keyboard.press("n")
    at_step(page, 20)
    expect(page.locator("#right-run :checked")).to_contain_text("learner")
    expect(page.locator("#step-20")).to_be_focused()


@on_desktops
def test_the_menus_show_the_whole_of_the_repeat_and_the_score(page):
    read(page)
    choose(page, "right-run", "learner")
    expect(page.locator("#left :checked")).to_have_text("repeat 0 (40/100)")
    expect(page.locator("#right :checked")).to_have_text("repeat 0, attempt 1 (10/100)")
    spare = """menu => {
        const pen = document.createElement("canvas").getContext("2d");
        pen.font = getComputedStyle(menu).font;
        return menu.clientWidth - pen.measureText(menu.selectedOptions[0].text).width;
    }"""
    for side in ("#left", "#right"):
        expect(page.locator(side)).to_be_in_viewport(ratio=1)
        assert page.locator(side).evaluate(spare) > 30  # for the padding and the arrow


@on_one_screen
def test_search_leads_to_the_step(page):
    page.keyboard.press("/")
    page.keyboard.type("brass lantern\n")
    expect(page.locator("#results-heading")).to_contain_text("2 steps in 1 episode")
    page.locator(".hit").first.click()
    at_step(page, 30)
    for key, step in [("Enter", 40), ("Enter", 30), ("Shift+Enter", 40)]:
        page.locator("#find").press(key)
        at_step(page, step)
    page.locator("#find").fill("(thought")
    page.locator("#find").press("Enter")
    at_step(page, 3)
    expect(page.locator("#step-3 mark")).to_be_visible()
    search(page, "overloaded")
    page.locator(".hit").click()
    expect(page.locator("#step-31 mark")).to_be_in_viewport()


def test_search_reaches_every_episode_and_back_returns_to_the_hit(page):
    search(page, "creaks")
    expect(page.locator("#results-heading")).to_contain_text("in 86 episodes")
    first = page.locator("#hits h3").all_inner_texts()
    assert all(any(run in title for title in first[:3]) for run in ("learner", "careful", "busy"))
    page.get_by_role("link", name="Next page").click()
    expect(page.locator("#pages")).to_contain_text("Page 2 of 2")
    assert len({*first, *page.locator("#hits h3").all_inner_texts()}) == 86
    more = page.locator("#hits li", has_text="repeat 55").get_by_role("link", name="2 more steps")
    more.scroll_into_view_if_needed()
    unmoved = stays_at(more)
    more.click()
    at_step(page, 4)
    go_back(page)
    expect(more).to_be_focused()
    unmoved()
    page.locator("#filters a", has_text="learner").click()
    expect(page.locator("#hits h3")).to_contain_text(
        [f"learner, repeat {repeat}, attempt {attempt}" for repeat in range(6) for attempt in (1, 2, 3)]
    )


@on_one_screen
def test_failed_episodes_are_marked_listed_and_end_with_their_error(page):
    expect(page.locator("#marks .failed + a, #marks .unfinished")).to_have_count(2)
    marked = cell(page, "TWXC", "careful")
    expect(marked).to_have_class("failed")
    expect(marked).to_have_attribute("title", re.compile("39.0%, 1 of 2 episodes failed"))
    marked.click()
    at_step(page, 31)
    expect(headings(page)).to_contain_text("repeat 1")
    expect(page.locator("#step-31")).to_contain_text(re.compile(f"failed after 30 steps.*{ERROR}"))
    go_back(page)
    page.get_by_label("List the 1 failed episode of careful").click()
    expect(page.locator(".hit pre")).to_have_text([ERROR])
    page.locator("#filters a", has_text="All runs").click()
    expect(page.locator(".hit pre")).to_have_text([ERROR, HOSTILE])


@on_one_screen
def test_attempts_have_a_curve_and_notes_and_are_told_from_repeats(page):
    for name, means in [("curve", [20, 75, 85]), ("solved", [0, 50, 100])]:
        line, low, high = (
            [point["y"] for point in data] for data in chart(page, f"by-attempt-{name}", "learner")
        )
        assert line == pytest.approx(means)
        assert low[1] < line[1] < high[1]
    expect(page.locator("#learning tbody tr").first.locator("td")).to_have_text(
        [re.compile(f"^{figure}") for figure in ("3$", r"60\.0.* to ", "20.0", "85.0", r"\+65.0", "100.0")]
    )
    words = "60.0%, the mean over 6 repeats and 3 attempts, from 20.0% at the first attempt to 85.0%"
    expect(cell(page, "TWXA", "learner")).to_have_attribute("title", re.compile(words))
    read(page, run="learner")
    choose(page, "left", "repeat 1, attempt 1 (30/100)")
    expect(page.locator("#step-2 .reflection")).to_contain_text(f"after attempt 1Lesson 1-0. {HOSTILE}")
    page.get_by_role("link", name="Go on to attempt 2").click()
    expect(headings(page)).to_contain_text("learner, repeat 1, attempt 2")
    expect(page.locator(".reflection pre")).to_contain_text(["Lesson 1-0", "Lesson 1-1"])
    assert parse_qs(page.evaluate("location.hash"))["episode"] == ["TWXA.r1.a1"]
    search(page, "lesson 0-2")
    expect(page.locator("#hits h3")).to_contain_text("repeat 0, attempt 3")


@on_one_screen
def test_a_disguise_is_labelled_and_signs_of_foreknowledge_lead_to_their_steps(page):
    expect(page.locator("#leaderboard th:has(.tag)")).to_contain_text("knowing in disguise")
    expect(page.locator("#foreknowledge")).to_contain_text(re.compile("not proof.*Magic words.*: 2,", re.S))
    page.get_by_role("link", name="List the steps").click()
    expect(page.locator(".hit span")).to_have_text(["step 12", "step 30"])
    page.locator(".hit").first.click()
    at_step(page, 12)
    expect(page.locator("#step-12 .sign")).to_contain_text(re.compile('May be foreknowledge.*"xyzzy"'))
    expect(page.locator(".row").first).to_contain_text(re.compile("disguise 3.*not proof.*steps 12, 30"))
    page.keyboard.press("f")
    at_step(page, 30)


@on_desktops
def test_side_by_side_hostile_text_stays_text(page):
    read(page)
    choose(page, "right-run", "window.hit")
    ours, theirs = (page.locator("#step-1 .side").nth(side) for side in (0, 1))
    expect(theirs.locator("pre")).to_have_text([HOSTILE, f"{HOSTILE}!", *[HOSTILE] * 4])
    assert ours.bounding_box()["x"] < theirs.bounding_box()["x"]
    search(page, "<img src=x")
    expect(page.locator("#hits mark").first).to_have_text("<img src=x")
    expect(page.locator("#leaderboard")).to_contain_text(HOSTILE)
    assert page.evaluate("[window.hit, document.querySelector('img, #x')]") == [None, None]


@on_phones
def test_a_phone_hides_no_column_tells_the_sides_apart_and_keeps_find_in_view(page):
    def fits():
        return page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    page.locator("#learning summary").click()
    beyond = "cells => cells.filter(cell => cell.getBoundingClientRect().right > innerWidth).length"
    assert page.locator(".figures td").evaluate_all(beyond) == 0
    cost = page.locator("#leaderboard tr", has_text=CAREFUL).locator("td").last
    expect(cost).to_have_attribute("data-heading", "Cost")
    assert cost.evaluate("cell => getComputedStyle(cell, '::before').content") != "none"
    expect(page.get_by_text("Scroll a table sideways")).to_be_visible()
    assert fits()
    read(page)
    scroll_to(page, 40)
    expect(page.locator("#find")).to_be_in_viewport(ratio=1)
    choose(page, "right-run", "careful")
    for side in (0, 1):
        expect(page.locator("#step-40 .side").nth(side).get_by_text(f"repeat {side}")).to_be_visible()
    assert fits()
    search(page, "script")
    assert fits()


@on_one_screen
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_enough_contrast(open_page, report, scheme):
    page = open_page(report, scheme=scheme)
    paper = page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/g).map(Number)")
    assert (max(paper) < 50) == (scheme == "dark")
    # Every shade of the heat map, and every run's colour on the current step.
    page.evaluate(
        """() => {
        for (let percent = 0; percent <= 100; percent++) {
            const shade = element("a", {className: percent >= 60 ? "deep" : ""}, `${percent}`);
            shade.style.setProperty("--score", percent / 100);
            byId("heat").append(shade);
        }
    }"""
    )
    assert low_contrast(page) == []
    read(page)
    page.evaluate(
        """() => {
        for (let place = 0; place < 8; place++) {
            const run = {place, colour: `--run${place}`};
            const tags = ["", "good", "bad", "warn"].map((kind) => tag(`tag ${kind}`, kind));
            const command = coloured(marked(`run ${place}`, /(run)/, "command"), run);
            document.querySelector(".current .side").append(badge(run), command, ...tags);
        }
    }"""
    )
    assert low_contrast(page) == []
    search(page, "lesson")
    assert low_contrast(page) == []
