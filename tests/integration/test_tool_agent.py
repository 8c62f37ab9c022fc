"""The agent `tools`, against loopback model servers."""

import json
import subprocess
import zlib
from itertools import pairwise
from typing import Literal

import pytest

import tales_benchmark
from support.cli import command, episodes, tales, transcripts
from support.docs import blocks
from support.model_calls import in_turn
from support.model_server import OVERFLOW, Answer, Failure, ModelServer
from support.needs import need_games
from support.processes import wait_until
from support.stored_runs import tales_here
from tales.errors import UsageError
from tales.store import RESTARTING, RunWriter, find_runs
from tales_agents.tool_agent import ToolAgent, tool

VERIFIED = "verified against the game and the agent"


def calls(*made):
    """Each is a command to play, or a tool's name and its arguments."""
    made = [("play", {"command": each}) if isinstance(each, str) else each for each in made]
    functions = [{"name": name, "arguments": a if isinstance(a, str) else json.dumps(a)} for name, a in made]
    listed = [{"id": f"c{n}", "type": "function", "function": each} for n, each in enumerate(functions)]
    return Answer(None, "tool_calls", {"tool_calls": listed})


def note(text, **more):
    return "note", {"text": text, **more}


def is_compaction(request):
    return request.messages[-1][1].startswith("[Compaction]")


def results(request):
    """Those of the last reply."""
    roles = [role for role, _ in request.messages]
    return [text for _, text in request.messages[len(roles) - roles[::-1].index("assistant") :]]


def strict(reply):
    """It refuses a call with no result, a result with no call, and two user messages in a row."""

    def checked(request):
        waiting, last = [], None
        for message in request.body["messages"]:
            answers = [message["tool_call_id"]] if message["role"] == "tool" else []
            if waiting[:1] != answers or last == message["role"] == "user":
                return Failure(400, "The history is not in order.")
            waiting = waiting[1:] + [call["id"] for call in message.get("tool_calls", ())]
            last = message["role"]
        return Failure(400, "A call has no result.") if waiting else reply(request)

    return checked


def wanderer(request):
    """It depends on the whole request, so any gap in the agent's memory changes all that follows."""
    number = zlib.crc32(json.dumps(request.body["messages"]).encode())
    if is_compaction(request):
        return f"Summary {number}."
    moves = ["north", "south", "east", "west", "in", "down", "look", "take all", "jump"]  # no win
    first, second, third = (moves[number // 9**place % 9] for place in range(3))
    return calls(first, note(f"Seen {number}.", replace=number % 4), second, ("map", {}), third)


def play(reply, steps, flags=(), agent="tools", game="ladder", **options):
    with ModelServer(strict(reply)) as server:
        flags = {"llm": "loopback", "api_base": server.url, **dict(flags)}
        tales_benchmark.run(agent, game, agent_args=flags, nb_steps=steps, quiet=True, **options)
    logs = list(episodes(options.get("log_dir", "logs")).values())
    assert {log.status for log in logs} == {"finished"}
    return server.requests, logs[-1]


@pytest.fixture
def jericho():
    need_games("JerichoEnvZork1", "JerichoEnvDetective")


@pytest.fixture(autouse=True)
def _games(request, workdir):
    if "jericho" not in request.fixturenames:
        request.getfixturevalue("toy")


def test_calls_are_carried_out_in_order_and_none_is_played_after_a_death():
    first = calls("up", note("Don't jump."), "jump", "up", note("Really."))
    requests, log = play(in_turn(first, calls("wait")), 3)
    assert [step.command for step in log.steps] == ["up", "jump", "wait"]
    up, noted, death, skipped, noted_too = results(requests[1])
    assert (up, noted, noted_too) == (
        "Move 1: rung 1.\n\n[Score: 1]",
        "Saved as note 1.",
        "Saved as note 2.",
    )
    assert RESTARTING in death
    assert skipped.startswith("Not played: the game ended")


def test_calls_after_the_last_step_are_answered_in_the_next_attempt(capsys):
    requests, _ = play(in_turn(calls("wait", "up", note("Go up.")), calls("up")), 1, attempts=2)
    waited, skipped, noted, opening = results(requests[1])
    assert (waited, skipped) == ("Move 1: rung 0.", "Not played: there are no steps left.")
    assert noted == "Saved as note 1."
    assert opening.startswith("[That attempt is over.")
    assert "Ladder" in opening
    assert VERIFIED in tales_here(capsys, "verify", "logs").out


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("I go up.", "Call `play`"),
        (Answer(""), "Call `play`"),
        (Answer(None, "content_filter"), "Call `play`"),
        (Answer("Well,", "length"), "ran out of tokens"),
        (calls(("climb", {})), "no tool 'climb'. The tools are: play, note, map."),
        (calls(("_ask", {})), "no tool '_ask'"),
        (calls(("play", '{"command": "u')), "Invalid JSON"),
        (calls(("play", '["up"]')), "must be a JSON object"),
        (calls(("play", {"move": "up"})), "command: Field required"),
        (calls(note(" ")), "The note is empty."),
        (calls(note("Up.", replace=7)), "There is no note 7."),
        (calls(note("x" * 50_001)), "room for 50000 more characters"),
    ],
)
def test_a_faulty_reply_gets_help_and_costs_no_step(reply, answer):
    requests, log = play(in_turn(reply, calls("up")), 1)
    assert answer in requests[1].messages[-1][1]
    assert [step.command for step in log.steps] == ["up"]


def test_a_model_that_never_plays_is_stopped(capsys):
    requests, log = play(in_turn(calls("up"), calls(("map", {}))), 5)
    assert (len(requests), log.end.resigned, log.end.summary.highscore) == (31, True, 1)
    assert "never-played" in [each.kind for each in log.notes]
    assert VERIFIED in tales_here(capsys, "verify", "logs").out


@pytest.mark.parametrize("most", [1, 5])
def test_an_attempt_that_runs_out_of_calls_leaves_the_history_in_order(most, capsys):
    def reply(request):
        return "Waited." if is_compaction(request) else calls("wait", note("Hm."), "jump")

    flags = {"compact_at": 1000}
    requests, _ = play(reply, 100, flags, attempts=3, max_calls=most, assists=["admissible-commands"])
    assert len(requests) == 3 * most
    assert "Admissible commands:\ndown\nup" in requests[0].messages[1][1]
    assert VERIFIED in tales_here(capsys, "verify", "logs").out


def test_compaction_keeps_the_task_the_notes_and_the_last_steps():
    def reply(request):
        if request.number == 1:
            return calls(
                note("One."), note("Two."), note("Three."), note("", replace=1), note("2.", replace=2)
            )
        return f"Summary {request.number}." if is_compaction(request) else calls("wait", "jump", "wait")

    requests, _ = play(reply, 40, {"compact_at": 1000}, attempts=2)
    compactions = [request for request in requests if is_compaction(request)]
    assert len(compactions) > 2
    for last, request in pairwise(requests):
        assert request.body["tools"] == last.body["tools"]
        if not is_compaction(last):
            assert request.body["messages"][: len(last.messages)] == last.body["messages"]
            continue
        task, (_, text) = request.messages
        assert task == requests[0].messages[0]
        assert text.startswith("Your notes:\n2. 2.\n3. Three.\n\n")
        assert f"\nSummary {last.number}.\n" in text
        assert "\n> wait\nMove 1: rung 0.\n\n> jump\n" in text


def test_no_step_is_lost_when_the_context_overflows(capsys):
    def reply(request):
        if len(json.dumps(request.body["messages"])) > 3000:
            return OVERFLOW
        answered.append(json.dumps(request.messages))
        return "Waited." if is_compaction(request) else calls(*["wait"] * (100 if request.number == 1 else 1))

    answered = []
    _, log = play(reply, 110)
    assert len(log.steps) == 110
    assert [move for move in range(1, 110) if f"Move {move}:" not in "".join(answered)] == []
    assert VERIFIED in tales_here(capsys, "verify", "logs").out


def test_after_an_overflow_compaction_comes_in_time():
    def reply(request):
        return (
            OVERFLOW if len(request.raw) > 12_000 else "Waited." if is_compaction(request) else calls("wait")
        )

    requests, log = play(reply, 150)
    assert sum(map(is_compaction, requests)) > 2
    assert [call.reply.finish for call in log.calls].count("overflow") == 1


@pytest.mark.exhaustive
def test_a_context_too_small_for_one_step_fails_the_episode():
    with ModelServer(lambda request: OVERFLOW if len(request.raw) > 500 else "OK") as server:
        flags = "--llm", "m", "--api-base", server.url, "--envs", "ladder"
        assert "context" in tales("run", "tools", *flags, code=1).stderr
    assert not any(map(is_compaction, server.requests))


def test_a_model_that_would_rather_play_than_summarise_is_asked_without_tools():
    def reply(request):
        if "tools" not in request.body:
            return "At last."
        return calls("jump", note("Late.")) if is_compaction(request) else calls("wait")

    requests, log = play(reply, 12, {"compact_at": 1000})
    assert {step.command for step in log.steps} == {"wait"}
    assert "1. Late." in requests[-1].messages[1][1]
    assert "At last." in requests[-1].messages[1][1]


def test_it_compacts_though_the_server_counts_no_tokens():
    def reply(request):
        return (
            Answer("", usage=None)
            if is_compaction(request)
            else Answer(**vars(calls("wait")) | {"usage": None})
        )

    _, log = play(reply, 130, {"compact_at": 1000})
    assert "no-summary" in [each.kind for each in log.notes]


def test_the_map_is_read_from_the_text(jericho):
    requests, _ = play(lambda _: calls("north", ("map", {})), 2, game="JerichoEnvZork1")
    assert "West of House\n  north -> North of House" in results(requests[1])[1]


@pytest.mark.exhaustive
def test_it_resumes_in_the_middle_of_a_reply_or_a_compaction(workdir):
    requests, whole = play(wanderer, 14, {"compact_at": 1000}, log_dir="clean")
    assert any(map(is_compaction, requests))
    (run,) = find_runs(["clean"])
    for cut in range(1, len(whole.records), 2):
        with RunWriter(workdir / f"{cut}", run.manifest) as writer:
            writer.episode(whole.header, whole.records[:cut])
        again, log = play(wanderer, 14, {"compact_at": 1000}, log_dir=f"{cut}", same_run=True)
        stored = sum(record.type == "call" for record in whole.records[:cut])
        assert [each.raw for each in again] == [each.raw for each in requests[stored:]]
        assert log.steps == whole.steps


@pytest.mark.slow
def test_a_long_run_is_killed_resumed_and_verified(jericho):
    games = "JerichoEnvZork1", "JerichoEnvDetective"
    with ModelServer(strict(wanderer)) as server:
        flags = "--llm", "m", "--api-base", server.url, "--compact-at", 3000
        args = "run", "tools", *flags, "--envs", *games, "--nb-steps", 60
        tales(*args, "--log-dir", "clean")
        whole, server.latency = len(server.requests), 0.02
        with subprocess.Popen(command(*args), stdout=subprocess.DEVNULL) as process:
            wait_until(lambda: server.count > whole * 1.5)
            process.kill()
        stored = sum(len(log.calls) for log in episodes("logs").values())
        wait_until(lambda: not server.in_flight)
        before = len(server.requests)
        tales(*args)
    assert 0 < len(server.requests) - before == whole - stored
    assert transcripts("logs") == transcripts("clean")
    assert f"2 of 2 episodes {VERIFIED}" in tales("verify", "logs").stdout


def test_verify_finds_a_command_that_the_model_did_not_give(workdir, capsys):
    _, log = play(lambda _: calls("wait", "wait"), 2)
    (run,) = find_runs(["logs"])
    forged = log.steps[1].model_copy(update={"command": "look"})
    with RunWriter(workdir / "forged", run.manifest) as writer:
        writer.episode(log.header, [forged if each == log.steps[1] else each for each in log.records])
    assert "'look'" in tales_here(capsys, "verify", "forged", code=1).out


@pytest.mark.slow
def test_the_estimate_grows_in_line_with_the_steps(capsys):
    short, long = (ToolAgent().estimate(steps) for steps in (500, 5000))
    assert 500 < short.calls < 520
    assert long.tokens == pytest.approx(10 * short.tokens, rel=0.1)
    assert "About 101 model calls" in tales_here(capsys, "run", "tools", "--envs", "ladder", "--dry-run").out


def test_the_estimate_prices_the_history_as_cached():
    prices = {"llm": "gpt-5", "price_input": 1, "price_output": 0}
    cheap, dear = (ToolAgent(**prices, price_cached=price).estimate(500).cost for price in (0.1, 1))
    assert 0.1 * dear < cheap < 0.2 * dear


def test_the_export_of_plain_turns_leaves_out_the_prompt_about_tools(capsys):
    play(lambda request: calls("wait"), 2)
    exported = json.loads(tales_here(capsys, "export", "logs", "--format", "chat").out)
    assert [message["role"] for message in exported["messages"]] == ["user", "assistant"] * 2


@pytest.mark.slow
def test_the_manuals_subclass_adds_a_tool(jericho, workdir):
    (workdir / "navigator.py").write_text(*blocks("docs/tool-agents.md", "python"))
    routes = (("route", {"room": room}) for room in ("North of House", "Moon"))
    with ModelServer(in_turn(calls("north", "west", *routes), calls("look"))) as server:
        flags = "--llm", "m", "--api-base", server.url, "--envs", "JerichoEnvZork1", "--nb-steps", 3
        tales("run", "--agent", "navigator.py", "navigator", *flags)
    assert results(server.requests[1])[2:] == ['["north"]', "Error: No way to Moon is known."]


def test_a_tool_is_described_by_its_types_and_its_docstring():
    class Own(ToolAgent):
        map = None

        @tool
        async def count(self, json: list[int], copy: Literal["a", "b"] = "a") -> dict:
            """Add up.

            Args:
                json: The numbers.
            """
            return {copy: sum(json)}

    requests, _ = play(in_turn(calls(("count", {"json": [1, 2]})), calls("up")), 1, agent=Own)
    offered = [each["function"] for each in requests[0].body["tools"]]
    assert [each["name"] for each in offered] == ["play", "note", "count"]
    assert offered[2]["description"] == "Add up."
    assert offered[2]["parameters"] == {
        "type": "object",
        "properties": {
            "json": {"type": "array", "items": {"type": "integer"}, "description": "The numbers."},
            "copy": {"type": "string", "enum": ["a", "b"], "default": "a"},
        },
        "required": ["json"],
    }
    assert results(requests[1]) == ['{"a":3}']


def test_a_tool_needs_types_and_a_docstring():
    def untyped(self, room):
        """Go there."""

    for method, problem in ((untyped, "a type"), (lambda self: "", "a docstring")):
        with pytest.raises(UsageError, match=problem):
            type("Own", (ToolAgent,), {"go": tool(method)})()
