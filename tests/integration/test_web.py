"""`tales web`, in real browsers."""

import http.client
import json
import queue
import re
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest

from support import cli
from support.browsers import go_back, low_contrast, on_one_screen
from support.mcp_servers import listening, stored
from support.model_server import Answer, Failure, ModelServer
from support.needs import need_games
from support.play_page import Network, Visitor, expect
from support.processes import wait_until

pytestmark = pytest.mark.slow

MARKUP = '<img src=x onerror="document.title=1"> ${1+1} {{x}} **b**'
KEY = "sk-0123456789abcdef"
TO_THE_KITCHEN = ("n", "e", "open window", "enter window")


class Site:
    """A server, whose model answers with what a test puts in `replies`."""

    def __init__(self, logs, model):
        self.logs, self.model, self._running = logs, model, ExitStack()
        self.replies = queue.SimpleQueue()
        model.reply = lambda _: self.replies.get(timeout=120)

    def restart(self):
        self.stop()
        flags = "--llm", "tiny", "--api-base", self.model.url, "--key", KEY, "--max-retries", 2
        server = listening(*cli.command("web", "--log-dir", self.logs, *flags))
        self.url = self._running.enter_context(server).url

    def stop(self):
        self._running.close()

    def log_of(self, visitor):
        """Through the file that the server keeps for the address."""
        from tales.store import read_episode
        from tales_web._addresses import Addresses

        return read_episode(self.logs / Addresses(self.logs).read(visitor.page.url[-32:]).log)

    def commands_of(self, visitor):
        return [step.command for step in self.log_of(visitor).steps]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    need_games("zork1", "zork2", "detective")
    with ModelServer() as model:
        site = Site(tmp_path_factory.mktemp("logs"), model)
        site.restart()
        yield site
        site.stop()
    if logs := stored(site.logs):
        assert not [path for path in site.logs.rglob("*.json*") if KEY in path.read_text()]
        assert not [log.path for log in logs if log.end and log.end.resigned]
        cli.tales("verify", site.logs)
        runs = json.loads(cli.tales("report", site.logs, "--json").stdout)["runs"]
        assert sum(len(run["episodes"]) for run in runs) == len(logs)


@pytest.fixture
def visit(open_page, site):
    return lambda url=None, **how: Visitor(open_page(url or site.url, **how))


@pytest.fixture
def network(site):
    with Network(lambda: site.url) as network:
        yield network


@on_one_screen
def test_reload_back_and_a_restart_give_the_same_game(visit, site, network):
    ann = visit(network.url).starts("zork1")
    ann.plays(*TO_THE_KITCHEN)
    ann.page.reload()
    ann.has_played(*TO_THE_KITCHEN)

    ann.clicks(ann["#brand"])
    ann.sees("#earlier", "10 / 350 · 4 steps")
    go_back(ann.page)
    ann.has_played(*TO_THE_KITCHEN)

    watcher = visit(ann.page.url, beside=ann.page)
    watcher.presses("Watch an agent")
    watcher["#agent"].select_option("zero-shot")
    expect(watcher["#model"]).to_be_hidden()
    watcher["#agent"].select_option("explorer")
    watcher.sees("#agent-about", "calls the model tiny")
    watcher.clicks(watcher["#model"])
    expect(watcher["#agent-about"]).not_to_contain_text("tiny")
    asked = site.model.count
    watcher.leaves_by("Watch")
    watcher[".command"].first.wait_for()
    watcher.presses("Stop")
    watcher.sees("#status", "Stopped")

    site.restart()
    watcher.page.reload()
    watcher.sees("#status", "Stopped. The server was restarted")
    played = watcher[".command"].count()
    watcher.presses("Continue")
    watcher[".command"].nth(played).wait_for()
    watcher.presses("Stop")
    assert site.model.count == asked

    ann.plays("take bottle")
    ann.page.reload()
    ann.has_played(*TO_THE_KITCHEN, "take bottle")
    ann.sees("#standing", "10 / 350")
    ann.sees("#inventory", "bottle")
    ann.sees(".here", "Kitchen")
    assert site.commands_of(ann) == [*TO_THE_KITCHEN, "take bottle"]
    run = site.log_of(ann).header.run
    ann.leaves_by("Start again")
    ann.has_played()
    ann.plays("look")
    assert site.log_of(ann).header.run == run


@on_one_screen
def test_no_press_lands_on_a_control_that_has_just_moved_under_it(visit, site, network):
    ann = visit(network.url).starts("zork1")
    ann.presses("Hints")
    hints = ann["#valid button"]
    first = hints.first.inner_text()

    def new_hints():
        ann.has_played(first)
        expect(ann["#valid"]).to_have_attribute("aria-busy", "false")

    ann.taps_twice(hints.first, between=new_hints)
    with network.holding_answers("/commands"):  # those of the step before stay, and do nothing
        ann.plays("look")
        ann.clicks(hints.first)
        ann.plays("wait")
    ann.has_played(first, "look", "wait")

    ann.watches("zero-shot", steps=1)
    wait_until(lambda: site.model.in_flight, 60)
    ann.taps_twice(ann["#stop"], between=lambda: ann.sees("#status", "Stopped"))
    ann.page.keyboard.press("Enter")
    ann.sets_pace("End")  # requests keep their order
    wait_until(lambda: view_of(site, ann)["pace"] == 10, 60)
    assert view_of(site, ann)["state"] == "stopped"
    site.replies.put("look")
    wait_until(lambda: site.log_of(ann).calls, 60)

    ann.taps_twice(ann["#my-game"], between=lambda: ann.has_played(first, "look", "wait"))
    expect(ann["#watch"]).to_be_hidden()
    ann.plays("look")
    ann.has_played(first, "look", "wait", "look")


@on_one_screen
def test_an_empty_line_can_be_sent_and_the_inventory_is_the_games_own(visit):
    need_games("plundered", "hhgg")
    ann = visit().starts("plundered")
    ann.plays("")
    ann.has_played("")
    ann.clicks(ann["#brand"])
    ann.starts("hhgg").plays("")  # nothing asks for it here
    ann.presses("Hints")
    ann.sees("#inventory", "no tea")
    ann.has_played()
    ann.presses("(empty line)")
    ann.has_played("")


@on_one_screen
def test_a_restart_is_told_and_the_map_is_of_use_in_landscape(visit):
    ann = visit().starts("zork1")
    ann.plays(*TO_THE_KITCHEN, "west", "take sword", "kill me with sword")
    ann.sees(".outcome", "You lost. The game has started again, in “West of House”.")
    ann.sees(".here", "West of House")
    for width, height in ((844, 390), (640, 320)):
        ann.page.set_viewport_size({"width": width, "height": height})
        wait_until(lambda: ann.can_see(ann[".outcome"]) and ann.can_see(ann[".here rect + text"]), 60)
        assert ann["#map"].bounding_box()["height"] > 4 * ann[".here rect"].bounding_box()["height"]
        assert ann.can_see(ann["#command"])


def test_commands_are_played_whole_once_and_in_order_on_a_bad_network(visit, site, network):
    ann = visit(network.url).starts("zork1")
    with network.losing_answers():
        ann.types("open mailbox")
        ann.sees("#connection", "not answering")
        wait_until(lambda: network.lost >= 3, 60)
        ann.sees("#queue", "open mailbox")
    ann.has_played("open mailbox")
    expect(ann["#connection"]).to_be_empty()

    with network.holding_answers("/steps"):
        ann.page.keyboard.type("n\n\ne\n \nopen window\nenter window\ntake bot")
        expect(ann["#queue li"]).to_have_text(list(TO_THE_KITCHEN))
    ann.has_played("open mailbox", *TO_THE_KITCHEN)
    expect(ann["#command"]).to_have_value("take bot")
    assert site.commands_of(ann) == ["open mailbox", *TO_THE_KITCHEN]


@on_one_screen
def test_seven_tabs_work_and_none_plays_over_another(visit, site):
    ann = visit().starts("zork1")
    address = ann.page.url
    ann.watches("zero-shot", steps=1)
    ann.sees("#status", "Waiting for the model")
    watching = [ann, *(visit(ann.page.url, beside=ann.page) for _ in range(5))]
    watching[-1].sees("#status", "Waiting for the model")
    ann.sets_pace("Home")
    watching[-1].sees("#pace-shown", "0.0 s")
    seventh = visit(address, beside=ann.page)
    seventh.plays("open mailbox")
    site.replies.put("north")
    for tab in (ann, watching[-1]):
        tab.has_played("north")

    # Another device plays on, of which this tab hears only when it has sent its own command.
    seventh.page.evaluate(
        """address => {
            const request = new XMLHttpRequest();
            request.open("POST", `api/games/${address}/steps`, false);
            request.setRequestHeader("Content-Type", "application/json");
            request.send(JSON.stringify({step: 2, command: "take leaflet"}));
            document.getElementById("command").value = "south";
            document.getElementById("send").click();
        }""",
        address[-32:],
    )
    seventh.sees("#problem", "moved on in another tab. Not played: “south”")
    seventh.has_played("open mailbox", "take leaflet")


@on_one_screen
def test_a_model_that_hangs_or_fails_is_shown_and_stop_is_at_once(visit, site):
    ann, asked = visit().starts("zork1"), site.model.count
    ann.watches("zero-shot", steps=2)
    ann.sees("#status", "Waiting for the model")
    wait_until(lambda: site.model.count > asked, 60)
    ann.sets_pace("Home")
    ann.presses("Stop")
    ann.sees("#status", "Stopped")
    site.replies.put(Answer("open mailbox", fields={"reasoning_content": MARKUP}))
    wait_until(lambda: site.log_of(ann).calls, 60)
    assert (site.log_of(ann).status, site.log_of(ann).steps) == ("unfinished", [])

    ann.presses("Continue")
    ann.has_played("open mailbox")
    expect(ann[".thought"]).to_have_text(MARKUP)
    site.replies.put(failure := Failure(500, f"Down for {KEY} {MARKUP}"))
    ann.sees("#status", re.compile(r"Waiting for the model… Try 1 of 3 failed.*Down for.*<img"))
    assert KEY not in ann.page.content()
    for _ in range(3):  # two more tries, and the request that tests the model
        site.replies.put(failure)
    ann.sees("#status", "gave no reply in 3 tries")
    advised = set(re.findall(r"--[a-z-]+", ann["#status"].inner_text()))
    assert advised == {"--request-timeout", "--max-retries"}
    assert KEY not in ann.page.content()
    assert ann["main img"].count() == 0

    ann.presses("Continue")
    site.replies.put("take leaflet")
    ann.sees("#status", "used all its steps")
    assert len(site.log_of(ann).calls) == 2


def test_the_pace_changes_the_view_stays_and_my_game_is_kept(visit, site):
    ann = visit().starts("zork1")
    ann.plays("open mailbox")
    ann.watches("zero-shot", steps=30)
    ann.sets_pace("Home")

    def pace():
        return view_of(site, ann)["pace"]

    def agent_plays(count):
        played = ann[".command"].count()
        for _ in range(count):
            site.replies.put("look")
        expect(ann[".command"]).to_have_count(played + count)

    wait_until(lambda: pace() == 0, 60)
    agent_plays(12)
    assert ann.can_see(ann[".command"].last)
    ann["#transcript"].evaluate("transcript => transcript.scrollTop = 100")
    agent_plays(3)
    assert ann["#transcript"].evaluate("transcript => transcript.scrollTop") == pytest.approx(100, abs=1)
    ann.presses("↓ Latest")
    agent_plays(3)
    assert ann.can_see(ann[".command"].last)

    wait_until(lambda: site.model.in_flight, 60)
    ann.sets_pace("End")
    wait_until(lambda: pace() == 10, 60)
    ann.presses("Stop")
    ann.sees("#status", "Stopped")
    site.replies.put("look")
    wait_until(lambda: len(site.log_of(ann).calls) == 19, 60)

    ann.clicks(ann.page.get_by_role("link", name="Back to your game"))
    ann.has_played("open mailbox")
    ann.plays("take leaflet")
    ann.sees("#inventory", "leaflet")


def test_a_loss_and_its_cause_are_in_view(visit):
    from tales import Episode

    need_games("TWCookingLevel1")
    with Episode("TWCookingLevel1") as episode:  # the ingredient depends on where the game came from
        way = episode.session.walkthrough()
    last = max(place for place, command in enumerate(way) if command.startswith("take "))
    ann = visit().starts("Cooking, level 1")
    ann.plays(*way[: last + 1], f"eat {way[last].removeprefix('take ').partition(' from ')[0]}")
    ann.sees(".outcome", "You lost.")
    for shown in (".outcome", ".step:last-child .command", ".step:last-child > .said >> nth=0", "#score"):
        assert ann.can_see(ann[shown]), shown
    expect(ann[".step:last-child > .said"].first).to_contain_text("You eat")


@on_one_screen
def test_games_are_found_by_title_or_id_and_mine_are_listed_to_me_alone(visit, site):
    ann = visit()
    jericho = ann["#catalogue section"].filter(has=ann.page.get_by_role("heading", name="Jericho"))
    expect(jericho.get_by_role("button")).to_have_count(54)
    for nothing in ("qqqq", "???"):
        ann["#search"].fill(nothing)
        ann.presses("Watch an agent")
        ann.sees("#problem", f"No game matches “{nothing}”")
    ann["#search"].fill("zork")
    ann.presses("New game")
    ann.sees("#problem", "6 games match")  # four of Jericho's, and two stories
    ann["#search"].fill("Zork I")
    ann["#seed"].fill("x")
    ann.presses("New game")
    ann.sees("#problem", "whole number")
    ann["#seed"].fill("")
    ann.starts("Zork I").plays(MARKUP)
    expect(ann["#title"]).to_have_text("Zork I")
    ann.has_played(MARKUP)
    assert (ann["main img"].count(), ann.page.title()) == (0, "Zork I · TALES")

    ann.clicks(ann["#brand"])
    ann["#search"].fill("tales/JerichoEnvDetective-v0")
    ann.leaves_by("New game")
    expect(ann["#title"]).to_have_text("Detective")
    ann.plays("north")
    ann.clicks(ann["#brand"])
    expect(ann["#earlier b"]).to_have_text(["Detective", "Zork I"])
    ann["#earlier li button"].first.press("Enter")
    expect(ann["#earlier-heading"]).to_be_focused()
    ann.clicks(ann["#earlier a"].last)
    ann.has_played(MARKUP)

    bob = visit()
    bob["#catalogue"].wait_for()
    expect(bob["#earlier"]).to_be_hidden()
    bob.page.goto(f"{site.url}/?play={'0' * 32}")
    bob.sees("#missing", "no game at this address")


def test_the_keyboard_is_enough_and_the_score_and_the_answer_stay_in_view(visit):
    ann = visit()
    keys = ann.page.keyboard
    expect(ann["#search"]).to_be_focused()
    keys.type("zork1\n")
    expect(ann["#command"]).to_be_focused()
    keys.type("n\ne\nopen window\nenter window\n")
    ann.has_played(*TO_THE_KITCHEN)
    keys.press("ArrowUp")
    keys.press("ArrowUp")
    expect(ann["#command"]).to_have_value("open window")
    for key in ("Tab", "Tab", "Enter"):
        keys.press(key)
    ann["#valid button"].get_by_text("take bottle", exact=True).press("Enter")
    ann.sees("#valid", "drop bottle")
    expect(ann["#valid"]).to_be_focused()

    ann.opens_map()
    for shown in ("#score", "#command", ".step:last-child .said", ".here rect + text"):
        wait_until(lambda shown=shown: ann.can_see(ann[shown]), 60)
    assert ann.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    kitchen, outside = (ann[".room rect"].nth(n).bounding_box() for n in (3, 2))
    expect(ann[".room title"].nth(2)).to_contain_text("Behind House")
    assert (kitchen["x"] < outside["x"], kitchen["y"]) == (True, outside["y"])

    ann["#watch-this"].press("Enter")
    expect(ann["#watch-heading"]).to_be_focused()
    keys.press("Tab")
    expect(ann["#agent"]).to_be_focused()
    keys.press("Escape")
    expect(ann["#watch-this"]).to_be_focused()


@on_one_screen
def test_the_map_shows_scienceworlds_exits_and_the_hints_reach_every_command(visit, site):
    need_games("ScienceWorldBoil")
    ann = visit().starts("Boil")
    ann.opens_map()
    expect(ann[".room.unseen text"]).to_have_text(["kitchen"])
    ann.plays("open door to kitchen", "go to kitchen", "go to hallway", "look around")
    assert sorted(ann[".room.unseen text"].all_text_contents()) == ["hallway", "outside"]
    assert (ann["#map .passage"].count(), ann["#map .untried"].count()) == (1, 2)

    ann.presses("Hints")
    expect(ann["#valid"]).to_have_attribute("aria-busy", "false")
    valid = json.loads(ask(site, "GET", f"/api/games/{ann.page.url[-32:]}/commands")[1])["commands"]
    reached = ann["#valid"].evaluate(
        """list => {
            const reach = () => [...list.children].flatMap((button) => {
                if (!button.textContent.endsWith(" …")) return button.className ? [] : [button.textContent];
                button.click();
                const found = reach();
                list.firstChild.click();
                return found;
            });
            return reach();
        }"""
    )
    assert len(valid) > 300
    assert set(reached) == set(valid)
    ann.presses("focus …")
    ann.presses("focus on stove")
    expect(ann[".command kbd"].nth(4)).to_have_text("focus on stove")


@on_one_screen
@pytest.mark.parametrize("scheme", [pytest.param("light", marks=pytest.mark.exhaustive), "dark"])
def test_all_text_has_enough_contrast(visit, site, network, scheme):
    ann = visit(network.url, scheme=scheme).starts("zork1")
    dark = ann.page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0] < 128")
    assert dark == (scheme == "dark")
    ann.plays(*TO_THE_KITCHEN, "up", "down", "west", "take sword", "kill me with sword")
    ann.opens_map()
    ann.presses("Hints")
    ann["#valid button"].first.wait_for()
    assert all(ann[part].count() for part in (".gain", ".unlit", ".here"))
    with network.losing_answers():
        ann.types("look")
        ann.sees("#connection", "not answering")
        assert low_contrast(ann.page) == []
    expect(ann["#queue li"]).to_have_count(0)

    site.replies.put(Answer("look", fields={"reasoning_content": "Hm."}))
    ann.presses("Watch an agent")
    assert low_contrast(ann.page) == []
    ann.presses("Cancel")
    ann.watches("zero-shot", steps=1)
    ann.sees("#status", "used all its steps")
    assert low_contrast(ann.page) == []

    ann.clicks(ann["#brand"])
    ann.presses("New game")
    ann.sees("#problem", "title")
    assert low_contrast(ann.page) == []
    ann["#problem"].evaluate("message => message.style.opacity = 0.3")  # the check can fail
    assert len(low_contrast(ann.page)) == 1


@on_one_screen
def test_the_page_of_a_disguised_game_does_not_name_it(open_page, tmp_path):
    need_games("zork1")
    flags = "--game", "zork1", "--disguise", 3, "--log-dir", tmp_path, "--nb-steps", 2
    with listening(*cli.command("web", *flags)) as server:
        ann = Visitor(open_page(server.url))
        ann.plays("look")
        ann.has_played("look")
        assert "zork" not in (ann.page.content() + ann.page.url).lower()
        assert b"zork" not in ask(server, "GET", f"/api/games/{ann.page.url[-32:]}")[1].lower()
        assert "West of House" not in ann.page.content()
        ann.presses("Watch an agent")
        expect(ann["#steps"]).to_have_value("2")
        ann["#agent"].select_option("walkthrough")
        ann.leaves_by("Watch")
        ann.sees("#status", "used all its steps")
        assert "zork" not in ann["body"].inner_text().lower()
        ann.clicks(ann["#brand"])
        expect(ann["#earlier b"]).to_have_text(["A game in disguise"] * 2)
        expect(ann["#catalogue h2"]).to_have_text(["Jericho 54 games"])
    cli.tales("verify", tmp_path)


def ask(site, method, path, body=None, **headers):
    connection = http.client.HTTPConnection(urlsplit(site.url).netloc, timeout=60)
    connection.request(method, path, body, {"Content-Type": "application/json"} | headers)
    with connection.getresponse() as response:
        return response.status, response.read(), response.headers


def view_of(site, visitor):
    return json.loads(ask(site, "GET", f"/api/games/{visitor.page.url[-32:]}")[1])


def test_it_answers_only_under_its_own_names(site):
    assert site.url.startswith("http://127.0.0.1:")
    for path in ("/", "/api/offer"):
        senders = [{}, {"Host": "other.test"}, {"Origin": "http://other.test"}]
        assert [ask(site, "GET", path, **sender)[0] for sender in senders] == [200, 421, 403]
    policy = ask(site, "GET", "/")[2]["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy


def test_bad_requests_are_refused_and_play_nothing(site):
    game = f"/api/games/{'c' * 32}"
    assert ask(site, "PUT", game, '{"game": "zork1"}')[0] == 200
    bodies = ["", "[]", '{"step": 0, "command": "n"}', '{"step": 1}', b"\xff"]
    assert [ask(site, "POST", f"{game}/steps", body)[0] for body in bodies] == [400] * len(bodies)
    as_a_form = {"Content-Type": "text/plain"}
    assert ask(site, "POST", f"{game}/steps", '{"step": 1, "command": "n"}', **as_a_form)[0] == 400
    assert ask(site, "POST", f"{game}/steps", **{"Content-Length": str(4 * 2**20 + 1)})[0] == 413
    paths = ["/api/games", "/api/games/short", f"{game}?after=-1", "/../command.py"]
    assert [ask(site, "GET", path)[0] for path in paths] == [404, 400, 400, 404]
    assert json.loads(ask(site, "GET", game)[1])["count"] == 0
