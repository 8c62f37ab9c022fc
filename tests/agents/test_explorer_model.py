import json
import logging

import pytest

from support.model_server import OVERFLOW, ModelServer
from tales.adapter import Inspection
from tales.errors import UsageError
from tales_agents.explorer import ExplorerAgent, View

DEN = View(
    "Den\nA door is north.",
    valid=("go north", "take ruby"),
    inspection=Inspection("Den", "1", ("key",), ("ruby",), ("secret sword",)),
)


def reply(action=None, tool="play_action", directions=()):
    fields = {"thought": "Onward.", "status": "success", "directions": directions}
    return json.dumps({**fields, "tool": tool, "arguments": {"action": action} if action else {}})


@pytest.fixture
def server():
    with ModelServer(lambda request: server.replies.pop(0)) as server:
        yield server


def begin(server, *replies, view=DEN):
    server.replies = list(replies)
    return ExplorerAgent(llm="local", api_base=server.url).begin(view)


def test_the_prompt_holds_the_situation_and_the_last_five_actions(server):
    explorer = begin(server, reply("sing"))
    for number in range(6):
        explorer.observe(f"say {number}", View(f"Echo {number}.", 0, 0, DEN.valid, DEN.inspection))
    explorer.observe("north", View("Stuck.", 0, 0, DEN.valid, DEN.inspection))
    assert explorer.decide() == "sing"
    prompt = server.requests[0].messages[-1][1]
    sections = dict(section.split(":\n", 1) for section in prompt.split("\n\n"))
    assert {name: sections[name] for name in ("Observation", "Room", "Inventory", "Objects here")} == {
        "Observation": "Stuck.",
        "Room": "Den",
        "Inventory": "key",
        "Objects here": "ruby",
    }
    assert (sections["Valid actions"], sections["Failed here"]) == ("go north, take ruby", "north")
    assert [line[0] for line in sections["Last actions"].split("\n")] == list("34567")
    assert "say 0" in sections["Tried here"]
    assert "blocked: go north" in sections["Map"]
    assert "secret" not in prompt


@pytest.mark.parametrize(
    "bad", ["", "No idea!", reply("x", tool="cheat"), reply("restart"), reply("dig"), OVERFLOW]
)
def test_falls_back_on_a_missing_invalid_or_repeated_reply(server, bad):
    explorer = begin(server, bad)
    explorer.observe("dig", DEN)
    assert explorer.decide() == "take ruby"


@pytest.mark.parametrize(("asked", "played"), [("N", "go north"), ("inspect ruby", "examine ruby")])
def test_spells_a_command_as_the_game_does(server, asked, played):
    assert begin(server, reply(asked)).decide() == played


def test_takes_a_system_prompt_from_a_file(server, tmp_path):
    (tmp_path / "prompt.txt").write_text("Be bold.\n")
    server.replies = [reply("sing")]
    agent = ExplorerAgent(llm="local", api_base=server.url, system_prompt=tmp_path / "prompt.txt")
    assert agent.begin(DEN).decide() == "sing"
    assert server.requests[0].messages[0][1] == "Be bold."
    assert agent.params != ExplorerAgent(llm="local", api_base=server.url).params


def test_a_free_tool_is_answered_within_the_step(server):
    explorer = begin(server, reply(tool="get_map", directions=["climb shelf"]), reply("sing"))
    assert explorer.decide() == "sing"
    assert "untried: go north, climb shelf" in server.requests[1].messages[-1][1]


def test_a_model_that_only_asks_is_cut_short(server):
    assert begin(server, *[reply(tool="memory")] * 9).decide() == "take ruby"
    assert server.count == 3


def test_the_model_proposes_actions_once_for_a_room_where_none_are_granted(server):
    explorer = begin(server, '["open hatch", "enter pod"]', "?", reply("sing"), view=View("Bay\nIt hums."))
    assert explorer.decide() == "open hatch"
    explorer.observe("open hatch", View("It opens."))
    assert explorer.decide() == "sing"
    assert "open hatch, enter pod" in server.requests[2].messages[-1][1]


def test_prose_in_place_of_proposals_leaves_the_text_to_go_by(server):
    explorer = begin(server, "You see a bay, a hum, a coin.", "?", view=View("Bay\nThere is a coin here."))
    assert explorer.decide() == "take coin"


def test_logs_the_raw_and_the_parsed_reply(server, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("tales"), "propagate", True)
    caplog.set_level(logging.INFO, "tales.explorer")
    explorer = begin(server, "ACTION: take ruby")
    explorer.observe(explorer.decide(), View("Taken.", 5, 1))
    for part in (
        "raw reply: 'ACTION: take ruby'",
        "{'action': 'take ruby'}",
        "[Den] take ruby (score +5, moves +1)",
    ):
        assert part in caplog.text


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ({"api_base": "http://127.0.0.1:1"}, "--llm"),
        ({"system_prompt": "prompt.txt"}, "--llm"),
        ({"without": ["luck"]}, "luck"),
        ({"reply_tokens": 0}, "--reply-tokens"),
    ],
)
def test_bad_flags(flags, complaint):
    with pytest.raises(UsageError, match=complaint):
        ExplorerAgent(**flags)
