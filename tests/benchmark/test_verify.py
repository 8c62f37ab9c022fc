import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

import tales_benchmark
from support.cli import episodes, tales
from support.model_server import OVERFLOW, Answer, Failure, ModelServer
from support.needs import ROOT, need_games, needs_our_agents
from tales._run import lines
from tales._run.lines import decode, encode
from tales.store import RunSettings


@pytest.fixture
def path(scripted):
    scripted("--envs", "ladder", "--script", "up,wait,halt,down")
    return episodes("logs")["ToyLadder.r0"].path


def edit(path, change, forge):
    """Change the lines, and as a forger would, make their checks fit."""
    lines, check, content = [json.loads(line) for line in path.read_text().splitlines()], "", b""
    change(lines)
    for fields in lines:
        line = json.dumps(fields).encode() + b"\n"
        if forge:
            line, check = encode(decode(line, path, 0), check)
        content += line
    path.write_bytes(content)


def step(lines, number):
    return next(line for line in lines if line["type"] == "step" and line["step"] == number)


@pytest.mark.slow
@pytest.mark.parametrize("forge", [False, True])
@pytest.mark.parametrize("fields", [{"text": "You win."}, {"score": 3}, {"command": "up"}, {"won": True}])
def test_an_edited_step_is_named(cli, path, fields, forge):
    assert "1 of 1 episodes verified" in cli("verify", "logs")
    edit(path, lambda lines: step(lines, 2).update(fields), forge)
    assert "the log was edited: at step 2" in cli("verify", "logs", code=1)


def test_an_edited_command_with_the_same_answer_is_named(cli, path):
    edit(path, lambda lines: step(lines, 2).update(command="rest"), forge=False)
    assert "the log was edited at step 2" in cli("verify", "logs", code=1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda lines: lines[-1]["summary"].update(norm_score=1.0), "the summary says"),
        (lambda lines: lines[0].update(game_seed=5), "another run, game, repeat or seed"),
        (lambda lines: lines[1].update(max_score=1), "max_score"),
        (lambda lines: lines.insert(-1, step(lines, 4) | {"step": 5}), "no more steps"),
        (lambda lines: lines.remove(step(lines, 2)), "out of order"),
    ],
)
def test_other_forgeries(cli, path, change, message):
    edit(path, change, forge=True)
    assert message in cli("verify", "logs", code=1)


def test_a_fatal_command_cannot_be_passed_off_as_an_incident(cli, scripted):
    scripted("--envs", "ladder", "--script", "up,halt,up,wait")
    assert "1 of 1 episodes verified" in cli("verify", "logs")
    edit(
        episodes("logs")["ToyLadder.r0"].path, lambda lines: step(lines, 2).update(command="jump"), forge=True
    )
    assert "step 2 broke the engine, and here it does not" in cli("verify", "logs", code=2)


def test_each_episode_is_read_once(cli, scripted, monkeypatch):
    scripted("--attempts", 3)
    read, real = [], lines.read
    monkeypatch.setattr(lines, "read", lambda path: read.append(path) or real(path))
    assert "9 of 9 episodes verified" in cli("verify", "logs")
    assert len(read) == len(set(read)) == 9


@pytest.mark.slow
@pytest.mark.parametrize("protocol", ["standard", "paper"])
def test_special_commands_are_counted_beside_the_score(workdir, protocol):
    pytest.importorskip("tales_jericho")
    need_games("zork1")
    commands = iter(["look. look", "save", "restore"])
    agent = SimpleNamespace(act=lambda *_: next(commands))
    tales_benchmark.run(lambda: agent, "zork1", nb_steps=3, protocol=protocol, quiet=True)
    (line,) = (line for line in tales("verify", "logs").stdout.splitlines() if "verified score" in line)
    assert ("save" in line, "restore" in line, "chain" in line) == (True, True, protocol == "paper"), line


def test_edited_settings(cli, path):
    manifest = path.parents[1] / "run.json"
    manifest.write_text(manifest.read_text().replace('"scripted"', '"genius"'))
    assert "settings were edited" in cli("verify", "logs", code=1)


def test_other_data_and_another_engine_are_not_called_edits(cli, path, toy, monkeypatch):
    monkeypatch.setenv("TOY_TEXT", " It rains.")
    metadata = toy / "toy-1.0.dist-info/METADATA"
    metadata.write_text(metadata.read_text().replace("Version: 1.0", "Version: 2.0"))
    assert "another engine version (toy 1.0; here toy 2.0)" in cli("verify", "logs", code=1)
    monkeypatch.setenv("TOY_DATA", "b" * 64)
    assert "other game data" in cli("verify", "logs", code=1)


def test_what_cannot_be_replayed_does_not_pass(cli, path, monkeypatch):
    monkeypatch.setenv("TOY_MISSING", "ToyLadder")
    assert "NOT CHECKED ToyLadder.r0" in cli("verify", "logs", code=2)


def test_a_version_1_run_verifies_and_reports(cli):
    assert "3 of 3 episodes verified" in cli("verify", ROOT / "tests/fixtures/format-1")
    assert json.loads(cli("report", ROOT / "tests/fixtures/format-1", "--json"))["runs"][0]["overall"] == 1


def test_a_dropped_episode_is_named(cli, scripted):
    scripted()
    episodes("logs")["ToyLift.r0"].path.unlink()
    output = cli("verify", "logs")
    assert "33.3%, on 2 games" in output and "not started, or removed: ToyLift.r0." in output
    assert "2 of 3 episodes verified" in output


def test_a_failed_episode_with_no_steps_is_not_verified(cli, scripted, monkeypatch):
    monkeypatch.setenv("FAIL_AT", "ToyLift 1")
    scripted(code=1)
    output = cli("verify", "logs")
    assert "2 of 3 episodes verified" in output and "1 episode failed, not in the score: ToyLift.r0" in output


CHECKED = "1 of 1 episodes verified against the game and the agent"


def edit_manifest(log_dir, settings=(), **fields):
    """Change run.json, and give the run and its episodes the id that fits."""
    (file,) = Path(log_dir).glob("*/run.json")
    manifest = json.loads(file.read_text()) | fields
    manifest["settings"].update(settings)
    manifest["id"] = RunSettings(**manifest["settings"]).id
    file.write_text(json.dumps(manifest))
    for episode in file.parent.glob("episodes/*"):
        edit(episode, lambda lines: lines[0].update(run=manifest["id"]), forge=True)


@pytest.fixture
def play(cli):
    """Run an agent on one game. The model's name says how it answers."""

    def reply(request):
        model, messages = request.body["model"], request.messages
        if model == "small" and len(messages) > 5:
            return OVERFLOW
        if model == "no-system" and messages[0][0] == "system":
            return Failure(400, "System role not supported")
        if model == "slow" and request.number % 3 == 0:
            return Answer("<think>Hmm", "length")
        return "jump" if model == "jump" else "down"

    def run(agent, llm=None, *flags, log_dir="logs"):
        model = ["--llm", llm, "--api-base", server.url] if llm else []
        cli("run", agent, *model, "--envs", "ladder", "--nb-steps", 4, "--log-dir", log_dir, *flags)

    Path("prompt.txt").write_text("Climb.\n\nBe brief.\n")
    with ModelServer(reply) as server:
        yield run


@pytest.mark.slow
@pytest.mark.parametrize(
    "how",
    [
        ["zero-shot", "small", "--admissible-commands"],
        ["zero-shot", "no-system", "--no-conversation", "--context-limit", 2, "-o", "seed", 7],
        ["reasoning", "slow"],
        ["react", "jump", "--protocol", "paper"],
        ["llm-walkthrough", "down", "--system-prompt", "prompt.txt"],
        ["explorer", "jump", "--system-prompt", "prompt.txt"],
    ],
)
@needs_our_agents
def test_our_agents_are_run_again_with_no_model(cli, play, how, monkeypatch):
    play(*how)
    monkeypatch.setattr(ModelServer, "answer", None)
    output = cli("verify", "logs")
    assert CHECKED in output
    assert ("system prompt of its own" in output) == ("--system-prompt" in how)


@needs_our_agents
def test_each_agent_as_the_first_release_stored_it_is_run_again(cli):
    output = cli("verify", ROOT / "tests/fixtures/first-release-agents")
    assert output.count(CHECKED) == 8


@pytest.mark.slow
@needs_our_agents
def test_steps_pasted_under_other_replies_are_a_mismatch(cli, play):
    play("walkthrough", log_dir="better")
    play("zero-shot", "down")
    better = [json.loads(line) for line in episodes("better")["ToyLadder.r0"].path.read_text().splitlines()]

    def paste(lines):
        lines[3:8:2], lines[8:] = better[2:5], better[5:]

    edit(episodes("logs")["ToyLadder.r0"].path, paste, forge=True)
    output = cli("verify", "logs", code=1)
    assert "at step 1, the log has the command 'up', and the agent gives 'down'" in output
    assert "No score is verified" in output


@needs_our_agents
def test_a_request_may_hold_only_what_the_assists_allow(cli, play):
    play("zero-shot", "down", "--admissible-commands")
    edit_manifest("logs", {"assists": []})
    assert "at step 1, the log has the request" in cli("verify", "logs", code=1)


@needs_our_agents
def test_the_system_prompt_is_the_one_that_the_settings_name(cli, play):
    play("zero-shot", "down", "--system-prompt", "prompt.txt")
    edit_manifest("logs", {"params": {"llm": "down", "seed": 20241001, "system_prompt_sha256": "0" * 64}})
    assert "at step 1, the log has the request 'Climb." in cli("verify", "logs", code=1)


@needs_our_agents
def test_a_call_that_the_agent_does_not_make_is_a_mismatch(cli, play):
    play("zero-shot", "down")
    edit(episodes("logs")["ToyLadder.r0"].path, lambda lines: lines.insert(2, lines[2]), forge=True)
    assert "a model call that the agent does not make" in cli("verify", "logs", code=1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "fields", "code", "message"),
    [
        ({"agent": "zero-shot"}, {}, 1, "the agent calls its model, and the log has no such call"),
        ({"agent": "zero-shot", "tag": "x"}, {}, 1, "no such call"),
        ({"agent": "zero-shot", "params": {"act_temp": "hot"}}, {}, 1, "the agent fails"),
        ({"agent": "random"}, {}, 1, "the log has the command 'up'"),
        ({"agent": "random", "tag": "x"}, {}, 1, "the log has the command 'up'"),
        ({"agent": "random", "params": {"seed": None}}, {}, 2, "had no seed"),
        ({"agent": "zero-shot"}, {"tales_version": "0.0.1"}, 1, "no such call"),
        ({"agent": "zero-shot", "origin": "wandb"}, {}, 0, "imported from wandb"),
        ({"agent": "zero-shot", "params": {"source_sha256": "0"}}, {}, 0, "a user's own code"),
        ({"agent": "mcp"}, {}, 0, "a person or an MCP client"),
        ({"agent": "mine"}, {}, 0, "not one of TALES's own agents"),
    ],
)
@needs_our_agents
def test_a_relabelled_run_never_reads_as_a_checked_one(cli, play, settings, fields, code, message):
    play("walkthrough")
    edit_manifest("logs", {"assists": [], **settings}, **fields)
    output = cli("verify", "logs", code=code)
    assert message in output and "and the agent." not in output
    assert code or ("AGENT NOT CHECKED" in output and "against the game alone" in output)


CLAIMS = {
    "another build of zero-shot": lambda lines: lines[0].update(agent_build="0" * 16),
    "which build of zero-shot": lambda lines: lines[0].pop("agent_build"),
    "it continues the run": lambda lines: lines[0].update(parent="0" * 12),
    "another engine version": lambda lines: lines[1].update(engine="toy 0.1"),
}


@pytest.mark.parametrize("claim", CLAIMS)
@needs_our_agents
def test_a_claim_that_cannot_be_checked_makes_no_mismatch_and_no_pass(cli, play, claim):
    play("zero-shot", "down")
    edit(path := episodes("logs")["ToyLadder.r0"].path, CLAIMS[claim], forge=True)
    assert CHECKED in cli("verify", "logs")  # the agent that is here does the same
    edit(path, lambda lines: lines[2]["reply"].update(text="up"), forge=True)
    output = cli("verify", "logs", code=2)
    assert claim in output and "No score is verified" in output and "MISMATCH" not in output


@pytest.mark.slow
@needs_our_agents
def test_a_continued_run_is_checked_unless_its_parent_had_another_prompt(cli, play):
    play("zero-shot", "down")
    play("zero-shot", "down", "--nb-steps", 5, "--continue-from")
    assert cli("verify", "logs").count(CHECKED) == 2
    play("zero-shot", "down", "--nb-steps", 6, "--continue-from", "--system-prompt", "prompt.txt")
    output = cli("verify", "logs")
    assert "but it continues the run" in output
    assert sum("branch" in line for line in output.splitlines() if "verified score" in line) == 1


@needs_our_agents
def test_a_resumed_episode_is_checked(cli, play):
    play("react", "down", "--max-tokens", 300)
    assert episodes("logs")["ToyLadder.r0"].status == "unfinished"
    play("react", "down")
    assert CHECKED in cli("verify", "logs")


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ({}, "it holds ToyLadder.r1"),
        ({"repeat": 0}, "its agent seed is 20241002, and the settings give 20241001"),
        ({"repeat": 0, "agent_seed": None}, "no agent seed"),
        ({"repeat": 0, "agent_seed": 20241001}, "the log has the model seed 20241002"),
    ],
)
@needs_our_agents
def test_one_repeat_copied_over_another_is_a_mismatch(cli, play, header, message):
    play("zero-shot", "down", "--repeats", 2)
    first, second = (log.path for log in episodes("logs").values())
    shutil.copy(second, first)
    edit(first, lambda lines: lines[0].update(header), forge=True)
    output = cli("verify", "logs", code=1)
    assert message in output and "1 of 2 episodes verified" in output


@needs_our_agents
def test_keeping_only_the_best_repeat_shows(cli, play):
    play("random", None, "--repeats", 3)
    logs = episodes("logs")
    logs["ToyLadder.r0"].path.unlink()
    logs["ToyLadder.r1"].path.unlink()
    edit_manifest("logs", repeats=1)
    assert "incomplete: 1 of 3 episodes finished" in cli("verify", "logs")
    edit_manifest("logs", planned={})
    output = cli("verify", "logs", code=1)
    assert "does not ask for ToyLadder.r2" in output and "No score is verified" in output
