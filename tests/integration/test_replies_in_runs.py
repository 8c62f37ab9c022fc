"""Longer replies, thoughts and examples, from the command line to verification, labels and exports."""

import json
import signal
from pathlib import Path

import pytest

import tales
import tales_benchmark
from support.cli import episodes
from support.model_server import Answer, Failure, ModelServer
from tales.agent import AGENTS, Thought
from tales.errors import RunStopped
from tales.store import find_runs
from tales_benchmark.cli import main

VERIFIED = "against the game and the agent"
SUBCLASS = """
from tales.agent import register
from tales_agents.llm_agents import ReasoningAgent
from tales_models import add_model_arguments

class Mine(ReasoningAgent):
    pass

register("mine", "is mine", Mine, {})
"""


@pytest.fixture
def cli(toy, workdir, capsys):
    def run(*args, code=0):
        returned = main([str(arg) for arg in args])
        out, err = capsys.readouterr()
        assert returned == code, out + err
        return out + err

    handler = signal.getsignal(signal.SIGTERM)
    yield run
    signal.signal(signal.SIGTERM, handler)
    AGENTS.pop("mine", None)


@pytest.fixture
def play(cli):
    """Runs an agent on these replies, and returns the output and the requests."""

    def run(agent, replies, *flags, steps=None, code=0):
        with ModelServer(lambda request: replies[(request.number - 1) % len(replies)]) as server:
            model = ("--llm", "m", "--api-base", server.url, "--nb-steps", steps or len(replies))
            games = () if "--envs" in flags else ("--envs", "ToyLadder")
            return cli("run", agent, *model, "--same-run", *games, *flags, code=code), server.requests

    return run


def reported(cli):
    return json.loads(cli("report", "logs", "--json"))["runs"]


def exported(cli, *flags):
    cli("export", "logs", "--format", "chat-calls", "--out", "calls.jsonl", *flags)
    return [json.loads(line) for line in Path("calls.jsonl").read_text().splitlines()]


def test_an_extracted_command_is_played_and_the_model_sees_its_own_form_again(cli, play):
    replies = ["<think>Hm.</think>Higher.\n<action>up</action>", "I give up.", "<action>up</action>"]
    _, requests = play("zero-shot", replies, "--extract", "tag")
    assert [step.command for step in episodes("logs")["ToyLadder.r0"].steps] == ["up", "", "up"]
    assert requests[1].messages[2] == ("assistant", "Higher.\n<action>up</action>\n")
    assert requests[0].options["max_tokens"] == 1024
    assert reported(cli)[0]["behaviour"]["no_command"] == 1
    assert VERIFIED in cli("verify", "logs")
    assert "with --extract, which" in cli("export", "logs", "--format", "tale-suite", "--out", "x", code=2)


def test_a_bad_form_is_refused_before_any_call(play):
    output, requests = play("react", ["up"], "--extract", "xml", code=2)
    assert "tag:NAME" in output
    assert not requests


def test_thoughts_cost_a_step_and_are_resumed_verified_and_reported(cli, play):
    replies = ["> think: jump?\nOK.\n> jump", "up\nMove 1: rung 1.", "Think: again", "up"]
    play("few-shot", [*replies[:2], Failure(402)], steps=4, code=2)
    _, requests = play("few-shot", replies[2:], steps=4)
    steps = episodes("logs")["ToyLadder.r0"].steps
    assert [(step.command, step.skipped, step.text) for step in steps] == [
        ("think: jump?", "thought", "OK."),
        ("up", None, "Move 1: rung 1."),
        ("Think: again", "thought", "OK."),
        ("up", None, "Move 2: rung 2."),
    ]
    assert len(requests) == 2
    assert requests[0].messages[2:4] == [("assistant", "think: jump?\n"), ("user", "OK.\n> ")]
    assert reported(cli)[0]["behaviour"]["thoughts"] == 2
    assert [row["outcome"] == "thought" for row in exported(cli)] == [True, False, True, False]
    verdict = cli("verify", "logs")
    assert VERIFIED in verdict
    assert "for hints" not in verdict


def test_only_an_agent_that_asks_for_it_has_thoughts(cli, play):
    play("zero-shot", ["think: up"])
    assert episodes("logs")["ToyLadder.r0"].steps[0].text == "Move 1: rung 0."
    assert VERIFIED in cli("verify", "logs")
    assert "extract" not in reported(cli)[0]["settings"]["params"]


def test_a_thought_that_was_chosen_but_not_played_is_resumed_as_one(toy, workdir):
    remembered = []

    class Thinker(tales.Agent):
        def act(self, obs, reward, done, infos):
            if obs == "OK.":
                raise RunStopped("Enough.")
            return Thought("up\nor down?"), {}

        def restore(self, steps):
            remembered.extend(type(step.command) for step in steps)

    for _ in range(2):
        with pytest.raises(RunStopped):
            tales_benchmark.run(lambda: Thinker(), "ToyLadder", tag="t", quiet=True)
        log = episodes("logs")["ToyLadder.r0"]
        assert [(step.skipped, step.moves) for step in log.steps] == [("thought", 0)]
        log.path.write_text(log.path.read_text().partition('{"type":"step"')[0])
    assert remembered == [Thought]


def test_each_game_gets_its_own_examples_and_verifies_without_the_files(cli, play):
    Path("shots").mkdir()
    texts = {"toy_ladder": "Climb.\n\n\n> up", "lad": "Never.", "default": "Other.", "key": "Unused."}
    for name, text in texts.items():
        Path(f"shots/{name}.txt").write_text(text)
    Path("prompt.txt").write_text("One.\n\nTwo.")
    flags = "--examples", "shots", "--system-prompt", "prompt.txt", "--envs", "ToyLadder", "ToyLift"
    _, requests = play("few-shot", ["up"], *flags)
    assert {r.messages[0][1] for r in requests} == {
        "One.\n\nTwo.\n\nClimb.\n\n\n> up",
        "One.\n\nTwo.\n\nOther.",
    }
    Path("shots/key.txt").write_text("Changed.")
    play("few-shot", ["up"], *flags)
    Path("shots").rename("gone")
    assert cli("verify", "logs").count(VERIFIED) == 2


@pytest.mark.parametrize(
    ("names", "problem"),
    [(["ladder"], "no file for ToyLift"), (["toy", "lift"], "both lift.txt and toy.txt")],
)
def test_examples_that_do_not_fit_are_refused_before_any_call(play, names, problem):
    for name in names:
        Path(f"{name}.txt").write_text("> up")
    output, requests = play("few-shot", ["up"], "--examples", ".", "--envs", "ToyLadder", "ToyLift", code=2)
    assert problem in output
    assert not requests


@pytest.mark.parametrize("own", ["None", "add_model_arguments", "Mine.add_arguments"])
def test_a_subclass_takes_all_the_flags_of_its_class(play, own):
    Path("mine.py").write_text(SUBCLASS.format(own))
    Path("prompt.txt").write_text("Mine.")
    _, requests = play("mine", ["up"], "--agent", "mine.py", "--system-prompt", "prompt.txt", "--cot-temp", 1)
    assert requests[0].messages[0] == ("system", "Mine.")
    assert requests[0].options["temperature"] == 1


@pytest.mark.parametrize(
    ("reply", "warning"), [("So.\nup", "No command could be read in 5 of 5"), ("Sure!", "rejected 10 of 10")]
)
def test_useless_replies_are_warned_of_at_once(cli, play, monkeypatch, reply, warning):
    monkeypatch.setattr(type(tales.registry.adapter_of("ToyLadder")), "is_refusal", lambda *_: True)
    output, _ = play("zero-shot", [reply], steps=12)
    (line,) = [line for line in output.splitlines() if "One reply was" in line]
    assert all(part in line for part in (warning, "--extract", repr(reply)))
    assert "12 of 12" in cli("report", "logs")


def test_labels_say_what_differs_and_a_files_name_changes_no_id(cli, play):
    for name in ("terse.txt", "copy.txt"):
        Path(name).write_text("Be terse.")
        play("zero-shot", ["up"], "--system-prompt", name)
    play("zero-shot", ["up"], "--act-temp", 0.7)
    play("react", ["up"])
    expected = {
        "zero-shot m (act_temp=0.0, system_prompt=terse.txt)",
        "zero-shot m (act_temp=0.7, system_prompt=default)",
        "react m",
    }
    assert len(find_runs(["logs"])) == 3
    assert {run["label"] for run in reported(cli)} == expected
    cli("export", "logs", "--format", "csv", "--out", "tables")
    assert all(label in Path("tables/episodes.csv").read_text() for label in expected)


def test_exported_calls_are_what_the_server_got(cli, play, monkeypatch):
    refuses = lambda _, text: text.startswith("Move 2")  # noqa: E731
    monkeypatch.setattr(type(tales.registry.adapter_of("ToyLadder")), "is_refusal", refuses)
    replies = ["A plan.", Answer("**up**", fields={"reasoning": "Hm."}), "B.", "a\nb", "C.", "fly"]
    _, requests = play("react", replies, "--admissible-commands", steps=3)
    # Two of them happen to count alike, so the client asks for one token to see if the server cuts prompts.
    requests = [request for request in requests if request.body["max_tokens"] > 1]
    rows = exported(cli)
    assert [row["messages"][:-1] for row in rows] == [request.body["messages"] for request in requests]
    assert rows[1]["messages"][-1] == {"role": "assistant", "content": "**up**"}
    facts = {"thinking": "Hm.", "env": "ToyLadder", "instance": "test-0", "score": 1, "norm_score": 1 / 3}
    assert rows[1].items() >= facts.items()
    assert [row["outcome"] for row in rows[1::2]] == ["accepted", "no-command", "rejected"]
    assert exported(cli, "--drop", "rejected", "--drop", "no-command") == rows[:2]
    assert exported(cli, "--at-steps", 2) == rows[:4]
