"""The report page with many runs, some of them incomplete, in real browsers."""

import re

import pytest
from playwright.sync_api import expect

from support.browsers import on_desktops, on_one_screen
from support.stored_runs import episode, reply, tales_here, write_run
from tales.suites import Suite, SuiteGame
from tales_benchmark.cli import main

ZORK, ADVENT = "JerichoEnvZork1", "JerichoEnvAdvent"
RUNS = 17


def suite_run(logs, name, episodes, planned, **rules):
    suite = Suite(name=name, games=dict.fromkeys(planned, SuiteGame(instances=(0,), steps=9)), **rules)
    manifest = {"planned": planned, "attempts": suite.attempts or 1, "repeats": max(planned.values())[0]}
    manifest["games"] = dict.fromkeys(planned, "jericho")
    learning = bool(suite.attempts)
    return write_run(
        logs, episodes, agent="player", suite=suite, nb_steps=None, learning=learning, manifest=manifest
    )


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    logs = tmp_path_factory.mktemp("logs")
    for score, options in [(40, {}), (10, {"jericho": {"disguise": 3}})]:
        played = [episode(ZORK, [score + repeat], repeat=repeat) for repeat in range(5)]
        write_run(logs / ("disguised" if options else "plain"), played, agent="recalling", options=options)
    suite_run(logs, "final", [episode(ZORK, [40, 30], max_score=350)], {ZORK: (1,)}, measure="final")
    suite_run(logs, "wins", [episode(ZORK, [40])], {ZORK: (1,)}, measure="won")
    attempts = [episode(ZORK, [5], attempt=attempt) for attempt in range(2)]
    suite_run(logs, "tries", attempts, {ZORK: (2,)}, attempts=2)
    planned = {ZORK: (2,), ADVENT: (1,), "JerichoEnvNever": (1,)}
    gaps = suite_run(logs, "gaps", [episode(ZORK, [7]), episode(ADVENT, [7])], planned, milestones=[3, 9])
    (gaps.folders[0] / "episodes" / f"{ADVENT}.r0.jsonl").write_text("damaged\n")
    header, (opening, *rest) = episode(ADVENT, [36] * 80)
    write_run(logs, [(header, [opening.model_copy(update={"score": 36}), *rest])], agent="starter")
    for number in range(RUNS - 7):
        steps = [0] * number + [{"score": 5 * number, "reply": reply(prompt=9, cost=number / 10)}] * 30
        write_run(logs, [episode(ZORK, steps)], agent="own", params={"source_sha256": f"{number}abcdef"})
    assert main(["report", str(logs), "--published", "--html", str(logs / "report.html")]) == 2
    return logs


@pytest.fixture
def page(open_page, logs):
    return open_page((logs / "report.html").as_uri())


def cell(page, game, run):
    return page.locator(f'#heat a[title^="{game}, {run}"]')


@on_one_screen
def test_the_overview_has_the_recall_gap_and_marks_what_is_incomplete(page, logs, capsys):
    printed = tales_here(capsys, "compare", logs / "plain", logs / "disguised").out
    lines = [line for line in printed.splitlines() if line.startswith(("Recall gap: +30.0", "The 95%"))]
    assert len(lines) == 2
    expect(page.locator("#recall p")).to_contain_text(lines)
    expect(page.locator("#recall tr").last).to_have_text(re.compile(r"Overall42.012.0\+30.0.* to "))

    for game, figure, mark, words in [
        (ZORK, "7", "missing", "7.0%, 1 of 2 episodes not started"),
        (ADVENT, "?", "unreadable", "no score, 1 of 1 episode unreadable"),
        ("JerichoEnvNever", "-", "missing", "no score, 1 of 1 episode not started"),
    ]:
        marked = cell(page, game, "player (gaps)")
        assert (marked.inner_text(), marked.get_attribute("class")) == (figure, mark)
        assert marked.get_attribute("title").endswith(words)
    expect(page.locator("#marks span")).to_contain_text(["damaged", "missing"])
    expect(page.locator(".caveats[open]")).to_contain_text("1 game not started: JerichoEnvNever.")

    number = page.locator("#leaderboard tr", has_text="player (gaps)").locator(".badge").inner_text()
    suite = page.get_by_role("region", name="gaps")
    expect(suite.locator("tbody th")).to_contain_text([f"{number} player (partial)", "Walkthroughs"])
    expect(suite.locator("p").last).to_contain_text("incomplete: 1 of 4 episodes finished")
    expect(page.locator("#learning tbody th").first).to_contain_text("incomplete: 2 of 4 episodes")
    expect(page.locator("#published h3:has-text('(final)') + p")).to_contain_text("11.4% by the paper's")


@on_desktops
def test_many_runs_fit_in_a_legend_and_leave_the_plot_its_height(page):
    entries = page.locator("#curves-legend button")
    expect(entries).to_have_count(RUNS)
    assert page.evaluate("Chart.getChart('curves').chartArea.height") > 180
    names = "\n".join(entries.all_inner_texts())
    assert "player (tries, 2 attempts)" in names
    assert len(set(re.findall(r"own \(source=v\d+\)", names))) == RUNS - 7
    looks = "Chart.getChart('curves').data.datasets.map((line) => `${line.borderColor} ${line.borderDash}`)"
    assert len(set(page.evaluate(looks))) == RUNS
    entries.last.click()
    assert page.evaluate("Chart.getChart('curves').getVisibleDatasetCount()") == RUNS - 1


@on_one_screen
def test_a_transcript_says_how_it_is_scored_and_whose_it_is(page):
    for run, figure, words in [
        ("player (wins)", "0", "0.0%, as the suite counts wins"),
        ("recalling:", "42", "40.0% · the game's mean: 42.0%"),
        ("player (final)", "9", "8.6%, as the suite counts the final score · 30/350 points · 40 at its high"),
    ]:
        page.get_by_role("link", name="Overview").first.click()
        expect(cell(page, ZORK, run)).to_have_text(figure)
        cell(page, ZORK, run).click()
        expect(page.locator("#transcript small")).to_contain_text(words)

    expect(page.locator("#game option")).to_have_text([ZORK, f"{ADVENT} (another run)"])
    page.locator("#game").select_option(ADVENT, force=True)
    expect(page.locator("#notice")).to_contain_text(f"has no episode of {ADVENT}, so this is run")
    expect(page.locator("#step-0 .tag")).to_have_text("starts with 36 points")
    assert page.evaluate("reading.left.run.curves[''].slice(0, 2)") == [36, 36]


@on_desktops
def test_turning_a_phone_keeps_the_step_and_leaves_room_to_read(page):
    cell(page, ADVENT, "starter").click()
    expect(page.locator("#step-0")).to_be_focused()
    page.evaluate("goToStep(40)")
    for width, height in [(360, 700), (1280, 800), (800, 360), (360, 700), (740, 360)]:
        page.set_viewport_size({"width": width, "height": height})
        page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
        expect(page.locator(".row.current")).to_have_id("step-40")
        expect(page.locator(".row.current")).to_be_in_viewport()
        assert page.locator("#toolbar").bounding_box()["height"] < height / 6
