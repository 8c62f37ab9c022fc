"""What each agent asks of the model, and what it makes of the answer."""

import argparse
import hashlib
import subprocess
import sys
from argparse import ArgumentParser

import pytest

from support.model_calls import in_turn, journalled
from support.model_server import OVERFLOW, Answer, ModelServer
from tales.agent import PastStep
from tales.errors import Unavailable, UsageError
from tales_agents.llm_agents import LLMWalkthroughAgent, ReactAgent, ReasoningAgent, ZeroShotAgent
from tales_hosting._agent.finding import find_agent
from tales_models import ModelFailed

NAMES = ["zero-shot", "reasoning", "react", "llm-walkthrough"]
NO_THINKING_IN_TEMPLATE = {"chat_template_kwargs": {"enable_thinking": False}}
NO_THINKING = {**NO_THINKING_IN_TEMPLATE, "reasoning_effort": "none"}
SEED = {"seed": 20241001}


def play(klass, *replies, steps=1, infos=None, **flags):
    with ModelServer(in_turn(*replies)) as server:
        agent = klass(llm="m", api_base=server.url, **flags)
        commands = [agent.act(f"Room {step}.", 0, False, infos or {}) for step in range(1, steps + 1)]
    return commands, server.requests


def from_flags(name, *args):
    registration, parser = find_agent(name), ArgumentParser()
    registration.add_arguments(parser)
    return registration.klass(**vars(parser.parse_args(args)))


@pytest.mark.parametrize(
    ("name", "own", "prompt"),
    [
        ("zero-shot", {}, "e813b73c"),
        ("reasoning", {"cot_temp": 0, "reasoning_effort": "medium"}, "e813b73c"),
        ("react", {"cot_temp": 0, "cot_max_tokens": 1024}, "46f80983"),
        ("llm-walkthrough", {"wlkthr_limit": None}, "e813b73c"),
    ],
)
def test_the_defaults_are_the_same_from_flags_and_from_python(name, own, prompt):
    params = from_flags(name).params
    assert params == find_agent(name).klass().params
    assert params.pop("system_prompt_sha256").startswith(prompt)  # a new prompt makes scores incomparable
    shared = {"act_temp": 0, "context_limit": None, "conversation": True, "option": None, "extra_body": None}
    assert params == {"llm": "gpt-4o-mini", **SEED, **shared, **own}


@pytest.mark.parametrize("name", NAMES)
def test_each_flag_is_either_a_parameter_or_operational(name):
    parser = ArgumentParser()
    find_agent(name).add_arguments(parser)
    agent = from_flags(name)
    assert set(vars(parser.parse_args([]))) - set(agent.params) == agent.operational


@pytest.mark.parametrize(
    ("name", "flag", "value"),
    [
        ("zero-shot", "--act-temp", "-1"),
        ("zero-shot", "--context-limit", "0"),
        ("react", "--cot-max-tokens", "0"),
        ("react", "--cot-temp", "nan"),
        ("reasoning", "--reasoning-effort", "hgih"),
        ("reasoning", "--reasoning-effort", "0"),
        ("llm-walkthrough", "--wlkthr-limit", "0"),
    ],
)
def test_a_bad_value_names_its_flag(name, flag, value):
    with pytest.raises(UsageError, match=flag):
        from_flags(name, flag, value)


def test_the_system_prompt_is_read_once_with_the_flags(tmp_path, capsys):
    ZeroShotAgent.add_arguments(parser := argparse.ArgumentParser())
    (path := tmp_path / "prompt.txt").write_text("First.")
    flags = vars(parser.parse_args(["--system-prompt", str(path)]))
    path.unlink()
    assert ZeroShotAgent(**flags).history.system_prompt == "First."
    with pytest.raises(SystemExit):
        parser.parse_args(["--system-prompt", str(path)])
    assert "can't be read" in capsys.readouterr().err
    with pytest.raises(UsageError, match="--system-prompt"):
        ZeroShotAgent(system_prompt=path)


def test_a_system_prompt_is_known_by_its_stripped_text(tmp_path):
    path = tmp_path / "prompt.txt"
    path.write_bytes(b"\xef\xbb\xbf Win.\r\nNow.\r\n")
    _, (request,) = play(ZeroShotAgent, "look", system_prompt=path)
    assert request.messages[0] == ("system", "Win.\nNow.")
    digest = ZeroShotAgent(system_prompt=str(path)).params["system_prompt_sha256"]
    assert digest == hashlib.sha256(b"Win.\nNow.").hexdigest()


@pytest.mark.parametrize(("protocol", "command"), [("standard", "look"), ("paper", "> `look`")])
def test_the_command_that_was_played_is_the_one_remembered(protocol, command):
    commands, requests = play(ZeroShotAgent, " > `look`\n", steps=2, protocol=protocol, act_temp=0.5)
    assert commands[0] == command
    assert requests[1].messages[2] == ("assistant", f"{command}\n")
    switches = NO_THINKING if protocol == "standard" else {}
    assert requests[1].options == {"temperature": 0.5, "max_tokens": 100, **SEED, **switches}


@pytest.mark.parametrize("klass", [ZeroShotAgent, ReasoningAgent])
@pytest.mark.parametrize("answer", [Answer(None), Answer(None, fields={"refusal": "No."})])
def test_an_empty_reply_or_a_refusal_costs_one_step(klass, answer):
    assert play(klass, answer, "look", steps=2)[0] == ["", "look"]


def test_a_model_that_thinks_its_tokens_away_gets_a_hint():
    with journalled() as tape:
        assert play(ZeroShotAgent, Answer("<think>So", "length"))[0] == [""]
    assert "reasoning agent" in tape.notes("no-command")[0]


def test_admissible_commands_are_shown_when_granted():
    _, requests = play(ZeroShotAgent, "a", steps=2, infos={"admissible_commands": ["a", "b"]})
    assert requests[1].messages[1:] == [
        ("user", "Room 1.\n> "),
        ("assistant", "a\n"),
        ("user", "Room 2.\n\nAdmissible commands:\na\nb\n> "),
    ]


def test_a_request_that_can_never_fit_fails_the_episode_with_the_cure():
    with pytest.raises(ModelFailed, match="longer context"):
        play(ZeroShotAgent, "look", OVERFLOW, steps=2)


def test_react_thinks_and_acts_with_settings_of_their_own():
    commands, requests = play(ReactAgent, "A plan.", "look", cot_temp=0.7, cot_max_tokens=50, act_temp=0.1)
    assert commands == ["look"]
    assert [request.options for request in requests] == [
        {"temperature": 0.7, "max_tokens": 50, **SEED},
        {"temperature": 0.1, "max_tokens": 100, **SEED, **NO_THINKING},
    ]


@pytest.mark.parametrize(
    ("args", "options"),
    [
        ([], {"reasoning_effort": "medium"}),
        (["--reasoning-effort", "HIGH"], {"reasoning_effort": "high"}),
        (["--reasoning-effort", "256"], {"max_tokens": 256}),
        (["--cot-max-tokens", "256"], {"max_tokens": 256}),
    ],
)
def test_reasoning_takes_a_level_or_a_budget(args, options):
    with ModelServer(in_turn("<think>Hm.</think>look")) as server:
        agent = from_flags("reasoning", "--llm", "m", "--api-base", server.url, *args)
        assert agent.act("Room.", 0, False, {}) == "look"
    assert [request.options for request in server.requests] == [{"temperature": 0, **SEED, **options}]


@pytest.mark.parametrize("protocol", ["standard", "paper"])
@pytest.mark.parametrize(
    "unfinished",
    [
        Answer("<think>go south?", "length"),
        Answer("<think>go south?"),
        Answer("go south?", "length"),
        Answer(None, "length", {"reasoning_content": "go south?"}),
        Answer("go so", "length", {"reasoning": "go south?"}),
    ],
)
def test_thinking_that_uses_up_its_budget_is_followed_by_one_short_call(unfinished, protocol):
    commands, requests = play(
        ReasoningAgent, unfinished, "<think></think>look", reasoning_effort=8, act_temp=0.1, protocol=protocol
    )
    assert commands == ["look"]
    assert requests[1].messages == [
        *requests[0].messages,
        ("assistant", "go south?\n"),
        ("user", "[Your time to think is up. Write one command, and nothing else.]\n> "),
    ]
    no_thinking = NO_THINKING if protocol == "standard" else NO_THINKING_IN_TEMPLATE
    assert requests[1].options == {"temperature": 0.1, "max_tokens": 100, **SEED, **no_thinking}


@pytest.mark.parametrize("text", ["<think>go south?", "go south?"])
def test_thinking_that_never_ends_is_not_played(text):
    commands, requests = play(ReasoningAgent, Answer(text, "length"))
    assert (commands, len(requests)) == ([""], 2)


def test_the_walkthrough_can_be_limited_and_must_exist():
    _, (request,) = play(LLMWalkthroughAgent, "a", infos={"extra.walkthrough": [*"abc"]}, wlkthr_limit=2)
    assert request.messages[0][1].endswith("one at each turn:\n1. a\n2. b")
    with pytest.raises(Unavailable, match="no walkthrough"):
        play(LLMWalkthroughAgent, "a", infos={"extra.walkthrough": []})


def test_restore_gives_back_the_history():
    _, requests = play(ZeroShotAgent, "look", steps=2)
    agent = ZeroShotAgent()
    agent.restore([PastStep("Room 1.", "look", "Room 2.", 0, False)])
    assert agent.history.messages("Room 2.") == requests[1].messages


def test_estimates_count_calls_and_follow_the_context_limit():
    plain, limited, react = (
        agent.estimate(100) for agent in (ZeroShotAgent(), ZeroShotAgent(context_limit=5), ReactAgent())
    )
    assert (plain.calls, limited.calls, react.calls) == (100, 100, 200)
    assert 0 < limited.cost < plain.cost / 4 < react.cost / 8


@pytest.mark.slow
def test_listing_the_agents_flags_imports_no_client():
    code = (
        "import argparse, sys, tales_agents.llm_agents as agents\n"
        "agents.ReasoningAgent.add_arguments(argparse.ArgumentParser())\n"
        "agents.ReasoningAgent().params\n"
        "print(sorted({'llm', 'openai', 'httpx2', 'genai_prices', 'tales.utils'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
