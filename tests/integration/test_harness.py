"""`tales run harness`, with real processes on the toy games."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openai import OpenAI

from support import model_tools
from support.cli import command, episodes, tales
from support.docs import blocks
from support.model_server import Answer, Failure, ModelServer
from support.needs import ROOT
from support.plugins import toy  # noqa: F401
from support.processes import marked, wait_until
from tales.errors import UsageError
from tales_hosting import AgentSpec
from tales_mcp._command_line import CommandLine
from tales_models import Model
from tales_models.proxy import ChatProxy

SCRIPT = ROOT / "tests" / "support" / "scripted_harness.py"
KEY = "provider-key-0123456789"
STRAY = "!import subprocess; subprocess.Popen(['sleep', '600'], start_new_session=True)"
ASK_AND_PLAY = "!while True: call('play_action', action=chat('Next?'))"

pytestmark = pytest.mark.usefixtures("toy", "workdir")


def arguments(*steps, game="{url}", before=()):
    words = shlex.join([*before, sys.executable, "-I", str(SCRIPT), game, "{prompt}", *steps])
    return ["run", "harness", "--envs", "ToyLadder", "--command", words]


def only_episode():
    (log,) = episodes("logs").values()
    return log, "".join(note.message for note in log.notes if note.kind == "harness-output")


def model(server):
    return ["--llm", "mock", "--api-base", server.url, "--key", KEY]


@pytest.mark.slow
def test_it_plays_one_game_by_the_rules_of_the_run(workdir):
    looks = "!print(prompt, tools(), call('valid_actions'), os.listdir(), url, os.environ['MY_API_KEY'])"
    guesses = "!try: post(url.rsplit('/', 2)[0] + '/mcp')\nexcept OSError as error: print(error)"
    run = arguments(looks, guesses, STRAY, "up", "jump", "up", "up", "up", game="{config}")
    tales(*run, "--nb-steps", 4, "--admissible-commands", env={"MY_API_KEY": KEY, "MARK": workdir})
    log, output = only_episode()
    assert [step.command for step in log.steps] == ["up", "jump", "up", "up"]
    assert (log.status, log.summary.highscore) == ("finished", 2)
    assert "You have 4 steps" in output and "Ladder test-0" in output and "404" in output
    assert "['play_action', 'valid_actions'] Valid actions:\n- down\n- up [] [hidden] [hidden]" in output
    assert "[Score: 2 | Moves: 2]\n\nGAME OVER" in output
    assert not marked("MARK", workdir)
    report = tales("report", "logs").stdout
    assert "harness (outside TALES)" in report and "Valid actions" not in report
    assert "outside TALES" in tales("verify", "logs").stdout


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("steps", "flags", "status", "told"),
    [
        (["up"], [], "finished", ""),
        (["!tools()"], [], "finished", ""),
        (["up", "!print('x' * 10**5); sys.exit(3)"], [], "finished", "exited with code 3"),
        (["up", "!import time; time.sleep(600)"], ["--time-limit", 8], "finished", "--time-limit of 8 s"),
        (["!tools(); sys.exit('No licence.')"], [], "failed", "No licence."),
        (["!print('Usage: agent')"], [], "failed", "Usage: agent"),
    ],
)
def test_a_harness_that_stops_early(steps, flags, status, told):
    tales(*arguments(*steps), *flags, code=int(status == "failed"))
    log, output = only_episode()
    assert (log.status, len(log.steps)) == (status, steps.count("up"))
    assert told in (log.end.error or "".join(note.message for note in log.notes))
    assert len(output) < 40_100


@pytest.mark.exhaustive
def test_an_interrupted_episode_leaves_no_process_and_starts_over(workdir):
    run = arguments(STRAY, "up", "!import time; time.sleep(int(os.environ['PAUSE']))", "up", "up")
    with subprocess.Popen(command(*run), env=os.environ | {"PAUSE": "600", "MARK": str(workdir)}) as first:
        wait_until(lambda: any('"step"' in path.read_text() for path in workdir.rglob("*.jsonl")), 60)
        first.send_signal(signal.SIGINT)
    wait_until(lambda: not marked("MARK", workdir), 20)
    tales(*run, env={"PAUSE": 0})
    assert [step.score for step in only_episode()[0].steps] == [1, 2, 3]


@pytest.mark.slow
def test_its_calls_are_stored_and_limited_and_it_has_no_key_or_path_of_ours():
    peek = f"!print([n for n, v in os.environ.items() if {KEY[9:]!r} in v or n.startswith('TALES')])"
    with ModelServer(lambda request: "wait") as server:
        flags = [*model(server), "--max-calls", 3, "--price-input", 1, "--price-output", 1]
        tales(*arguments(peek, ASK_AND_PLAY), *flags, env={"OPENAI_API_KEY": KEY, "HF_TOKEN": KEY})
    log, output = only_episode()
    assert output.startswith("[]")
    assert (log.status, [call.step for call in log.calls], len(log.steps)) == ("finished", [1, 2, 3], 3)
    assert all(call.reply.usage.cost for call in log.calls)
    assert [request.body["model"] for request in server.requests] == ["mock"] * 3


@pytest.mark.exhaustive
@pytest.mark.skipif(sys.prefix == sys.base_prefix, reason="not in a venv")
def test_no_variable_leads_to_our_venv_or_our_games(workdir):
    scripts, cache = Path(sys.executable).parent, workdir / "cache"
    env = {"PATH": f"{scripts}:/usr/bin", "TALES_CACHE_HOME": cache, "GAMES": cache / "jericho"}
    run = arguments("!print(os.environ['PATH'], os.getenv('GAMES'), sys.prefix); tools()")
    tales(*run[:-1], run[-1].replace(sys.executable, "python", 1), env=env)
    assert only_episode()[1] == f"/usr/bin None {sys.prefix}"


@pytest.mark.exhaustive
def test_the_budget_stops_it():
    with ModelServer(lambda request: "wait") as server:
        done = tales(*arguments(ASK_AND_PLAY), *model(server), "--max-tokens", 1)
    assert "A higher --max-tokens resumes" in done.stderr and server.count == 1
    assert only_episode()[0].status != "finished"


@pytest.mark.exhaustive
def test_after_the_last_step_it_gets_one_more_reply():
    with ModelServer() as server:
        tales(*arguments("up", "up", "up", "!while True: chat('And now?')"), *model(server))
    assert (server.count, only_episode()[0].status) == (1, "finished")


@pytest.mark.exhaustive
def test_a_refusal_that_ends_it_is_not_scored():
    with ModelServer(lambda request: "up" if request.number == 1 else Failure(400, "Not so.")) as server:
        tales(*arguments(ASK_AND_PLAY), *model(server), code=1)
    assert "Not so." in only_episode()[0].end.error


@pytest.mark.slow
@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("provider", ["chat", "anthropic"])
def test_the_proxy_sends_signed_thinking_back(provider, stream, monkeypatch):
    class Proxy(ChatProxy):
        def chat(self, request):
            return ours.chat(self.with_thinking(request))[0]

    with ModelServer(getattr(model_tools, provider)) as server, Proxy() as proxy:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.origin)
        flags = (
            {"llm": "mock", "api_base": server.url} if provider == "chat" else {"llm": "claude-sonnet-4.5"}
        )
        ours = Model(**flags, key=KEY, max_retries=0)
        ours.check_setup()
        client = OpenAI(base_url=proxy.url, api_key="unused", max_retries=0).chat.completions
        messages = [{"role": "user", "content": "Play."}]
        for _ in range(3):
            reply = client.create(
                model=flags["llm"], messages=messages, tools=[model_tools.PLAY], stream=stream
            )
            message = next(iter(reply)).choices[0].delta if stream else reply.choices[0].message
            calls = [call.model_dump(include={"id", "type", "function"}) for call in message.tool_calls]
            messages.append({"role": "assistant", "tool_calls": calls})
            messages += [{"role": "tool", "tool_call_id": call["id"], "content": "Done."} for call in calls]
    assert server.count == 3


@pytest.mark.slow
@pytest.mark.skipif(not any(distributions(name="openai-agents")), reason="openai-agents is not installed")
def test_the_readmes_example_plays_with_a_real_framework():
    def climb(request):
        if "GAME OVER: the" in str(request.body["messages"][-1]):
            return "I am done."
        function = {"name": "play_action", "arguments": json.dumps({"action": "up"})}
        return Answer(
            None, "tool_calls", {"tool_calls": [{"id": f"c{request.number}", "function": function}]}
        )

    shutil.copytree(ROOT / "examples", "examples")
    (words,) = re.findall(r"--command 'python (.*)'", "".join(blocks("README.md", "bash")))
    words = f"{shlex.quote(sys.executable)} {words}"
    with ModelServer(climb) as server:
        tales("run", "harness", "--envs", "ToyLadder", "--command", words, *model(server))
    log, _ = only_episode()
    assert (log.summary.highscore, [call.step for call in log.calls][:3]) == (3, [1, 2, 3])


@pytest.mark.slow
def test_in_the_manuals_sandbox_it_plays_and_sees_neither_our_files_nor_our_processes(workdir):
    (recipe,) = (shlex.split(block)[-1] for block in blocks("docs/tool-agents.md", "sh") if "bwrap" in block)
    sandbox = shlex.split(recipe.partition("--ro-bind /opt")[0])
    if not shutil.which("bwrap") or subprocess.run([*sandbox, "true"], capture_output=True).returncode:
        pytest.skip("bubblewrap is not installed, or may not make namespaces here")
    (secret := workdir / "walkthrough.txt").write_text("up")
    paths = [str(secret), f"/proc/{os.getpid()}"]
    steps = [f"!print([os.path.exists(path) for path in {paths}])", "!call('play_action', action=chat('?'))"]
    (folder := workdir / "my-agent").mkdir()
    words = [os.path.realpath(sys.executable), "-I", shutil.copy(SCRIPT, folder)]
    (run := folder / "run").write_text(f'#!/bin/sh\n{shlex.join(words)} "$1" "$3" {shlex.join(steps)}\n')
    run.chmod(0o755)
    recipe = recipe.replace("/opt/my-agent", str(folder))
    with_python = recipe.replace("--chdir", f"--ro-bind {sys.base_prefix} {sys.base_prefix} --chdir")

    with ModelServer(lambda request: "up") as server:
        flags = "run", "harness", "--envs", "ToyLadder", *model(server), "--command"
        tales(*flags, f"{run} {{url}} {{api_base}} {{prompt}}", "--log-dir", "open")
        tales(*flags, with_python)
    assert "[True, True]" in next(iter(episodes("open").values())).notes[0].message
    log, output = only_episode()
    assert output.startswith("[False, False]") and log.summary.highscore == 1


@pytest.mark.parametrize(
    ("text", "told"),
    [
        (None, "Give a --command"),
        ("agent {prompt}", "Give a --command"),
        ("agent '{url}", "quotes"),
        ("agent {url} {api_base}", "--llm"),
        ("sh -c 'agent {url} {prompt}'", "an argument of its own"),
        ("no-such-program {url}", "no program here"),
    ],
)
def test_a_wrong_command_is_refused(text, told):
    with pytest.raises(UsageError, match=told):
        CommandLine(text, proxied=False).require_program()


@given(st.text(st.characters(exclude_characters="\0")) | st.just("{url} $(id) '"))
def test_the_prompt_is_one_argument_whatever_it_holds(prompt):
    line = CommandLine("agent --mcp={url} {prompt} '{\"a\": 1}'", proxied=False)
    assert line.filled(url="u", prompt=prompt) == ["agent", "--mcp=u", prompt, '{"a": 1}']


def test_the_command_and_its_script_name_the_run_and_its_keys_are_not_stored():
    def settings(text):
        return AgentSpec.of("harness", {"command": text}).identify().settings

    Path("player.py").write_text("one")
    text = f"env MY_TOKEN=a{KEY} python player.py --api-key b{KEY} {{url}}"
    first = settings(text)
    assert first.id == settings(text).id != settings(f"{text} --fast").id
    assert KEY not in first.model_dump_json() and not first.files
    Path("player.py").write_text("two")
    assert settings(text).id != first.id
