"""Branches and where play went wrong, in the terminal and on the page, with real engines."""

import json
import shlex
import subprocess
from contextlib import chdir

import pytest
from playwright.sync_api import expect

import tales
import tales_benchmark
from support.browsers import on_one_screen
from support.needs import need_games
from support.stored_runs import tales_here
from tales.errors import Unavailable
from tales.store import find_runs
from tales_benchmark.cli import main

pytestmark = pytest.mark.slow

HOUSE, KITCHEN = "ALFWorldPickAndPlaceSimpleUnseen", "TWCookingLevel1"
FOLDER = "-it's $(touch made) `x`"


class Scripted:
    def __init__(self, script):
        self.script = iter(script)

    def act(self, obs, reward, done, infos):
        return next(self.script, "look")


@pytest.fixture(scope="module")
def plans():
    need_games(HOUSE, KITCHEN)

    def plan(game):
        with tales.Episode(game) as episode:
            return episode.plan()

    return {game: plan(game) for game in (HOUSE, KITCHEN)}


@pytest.fixture(scope="module")
def home(tmp_path_factory, plans):
    home = tmp_path_factory.mktemp("home")
    take = next(step for step, command in enumerate(plans[KITCHEN], 1) if command.startswith("take"))
    food = plans[KITCHEN][take - 1].removeprefix("take ").partition(" from ")[0]
    scripts = {HOUSE: ["look", *plans[HOUSE][:2]], KITCHEN: [*plans[KITCHEN][:take], f"eat {food}"]}
    how = {"log_dir": home / FOLDER, "nb_steps": 12, "quiet": True}
    for game, script in scripts.items():
        tales_benchmark.run(Scripted, game, agent_args={"script": script}, tag=game, **how)
    parent = next(run for run in find_runs([home / FOLDER]) if HOUSE in run.manifest.games)
    rest = {"script": plans[HOUSE][2:]}
    tales_benchmark.run(
        Scripted, agent_args=rest, continue_from=parent.folders[0], at_step=3, tag="new", **how
    )
    with chdir(home):
        assert main(["report", f"./{FOLDER}", "--html", "report.html"]) == 0
    return home


def test_why_gives_partial_credit_beside_the_score(home, plans, capsys):
    runs = json.loads(tales_here(capsys, "report", home, "--why", "--json").out)["runs"]
    house, kitchen = (
        next(run for run in runs if run["settings"]["tag"] == game) for game in (HOUSE, KITCHEN)
    )
    whole = len(plans[HOUSE])
    assert house["overall"] == 0
    assert house["nearness"][f"{HOUSE}.r0"] == {
        "start": whole,
        "nearest": whole - 2,
        "nearest_step": 3,
        "unwinnable_at": [],
        "inherited_progress": 0,
        "progress": pytest.approx(2 / whole),
    }
    (branch,) = (run["nearness"][f"{HOUSE}.r0"] for run in runs if run["branch"])
    assert (branch["progress"], branch["inherited_progress"]) == (1, pytest.approx(2 / whole))
    (log,) = find_runs(kitchen["folders"])[0].episodes()
    eaten = next(step.step for step in log.steps if step.command.startswith("eat"))
    assert kitchen["nearness"][f"{KITCHEN}.r0"]["unwinnable_at"] == [eaten]
    assert (
        f"made unwinnable at step {eaten}." in tales_here(capsys, "report", *kitchen["folders"], "--why").out
    )


def test_without_the_games_it_says_so_and_gives_no_figure(home, capsys, monkeypatch):
    def missing(*_):
        raise Unavailable("Its files are not cached.")

    monkeypatch.setattr("tales_benchmark._report.nearness.open_episode", missing)
    said = tales_here(capsys, "report", home, "--why").out
    assert "No plans for 1 episode, which can't be replayed here. The game is not installed" in said
    assert "Progress" not in said


def open_transcript(open_page, home, game, tag):
    page = open_page((home / "report.html").as_uri())
    page.locator(f'#heat a[title^="{game}, Scripted {tag}"]').click()
    return page


@on_one_screen
def test_the_transcript_marks_where_it_went_wrong(open_page, home):
    page = open_transcript(open_page, home, KITCHEN, KITCHEN)
    page.locator(".sign", has_text="Made unwinnable").locator("a").click()
    expect(page.locator(".row.current .command")).to_contain_text("eat")
    expect(page.locator(".row.current .unwinnable")).to_be_visible()
    expect(page.locator(".unwinnable")).to_have_count(1)
    expect(page.locator("#nearness table")).to_have_count(3)


def tap(button):
    """`click` may first scroll a sticky toolbar, which changes the step."""
    box = button.bounding_box()
    button.page.mouse.click(box["x"] + 9, box["y"] + 9)


@on_one_screen
def test_a_branch_opens_beside_its_parent_and_a_step_offers_its_command(open_page, home, screen):
    page = open_transcript(open_page, home, HOUSE, "new")
    page.get_by_text("Beside its parent").click()
    expect(page.locator("#step-3.current .side")).to_have_count(2)
    expect(page.locator("#step-4 .side").last).to_contain_text("The branch takes over here")
    expect(page.locator(".tag", has_text="inherited")).to_have_count(3)
    if screen.size == "phone":
        tap(page.locator("#show-menus"))
    tap(page.get_by_role("button", name="Branch"))
    expect(page.locator(".shell")).to_have_count(4)
    assert page.evaluate("document.querySelector('#branch-body').scrollWidth <= innerWidth")
    command = page.locator(".shell").first.inner_text()
    shown = subprocess.run(
        ["sh", "-c", f"printf '%s\\n' {command}"], cwd=home, capture_output=True, text=True
    )
    words = shown.stdout.splitlines()
    assert words == shlex.split(command)
    assert words[:4] + words[5:] == ["tales", "run", "AGENT", "--continue-from", "--at-step", "3"]
    assert (home / words[4]).is_file()
    assert not (home / "made").exists()
