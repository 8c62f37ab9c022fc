"""tale-suite's logs, in and out."""

import hashlib
import json
import shutil
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest

import tales_benchmark
from support.cli import episodes
from support.needs import recording
from tales.agent import Thought
from tales.store import EpisodeLog, Header, Opening, RunSettings, Step, find_runs
from tales.utils import format_messages_to_markdown
from tales_benchmark._interop.tale_suite.tolerance import tolerated
from tales_hosting import replay

ZERO_SHOT = "LLMAgent_org-m_s7_cNone_t0.0_convTrue"
OPENING = "Ladder test-0, seed None."
REFUSED = "One at a time."


def played(commands, separator="\n\n-= Restarting =-\n"):
    """The rows that tale-suite's runner writes for a toy game."""
    rows, rung, moves, done = [], 0, 0, False
    seen = feedback = OPENING
    messages = [{"role": "system", "content": "Play.\n"}]
    for step, command in enumerate(commands, 1):
        messages.append({"role": "user", "content": f"{seen}\n> "})
        before, seen = seen, REFUSED
        if "\n" not in command:
            moves, rung = moves + 1, rung + {"up": 1, "down": -1}.get(command, 0)
            seen = feedback = f"Move {moves}: rung {rung}."
            done = command in ("jump", "leave")
        rows.append(
            {"Step": step, "Score": rung, "Max Score": 3, "Normalized Score": round(rung / 3, 10)}
            | {"Moves": moves, "Observation": before, "Action": command, "Feedback": feedback}
            | {"Prompt": format_messages_to_markdown(messages), "Response": f" {command}", "Thinking": "Hm."}
            | {"Token Usage": 13, "Prompt Tokens": 10, "Response Tokens": 2, "Thinking Tokens": 1}
        )
        messages.append({"role": "assistant", "content": f"{command}\n"})
        if done:
            seen, feedback, rung, moves = seen + separator + OPENING, OPENING, 0, 0
    return rows


def save(rows, summary=None, uid=ZERO_SHOT, game="ToyLadder", name=None):
    path = Path("theirs", f"tales_{uid}", game, f"{name or f'a0_sNone_steps{len(rows)}'}.jsonl")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    if summary:
        path.with_suffix(".json").write_text(json.dumps({"status": "finished"} | summary))
    return path


def rows_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("commands", "counts"),
    [
        (["up", "jump", "up", "up", "leave", "down"], {"nb_wins": 1, "nb_losts": 1, "nb_resets": 2}),
        (["up", "jump"], {"nb_wins": 0, "nb_losts": 1, "nb_resets": 1}),
        (["up", "up", "up"], {"nb_wins": 1, "nb_losts": 0, "nb_resets": 0}),
        (["a\nb", "up", "a\nb", "jump", "a\nb", "up", "a\nb"], {"nb_losts": 1, "nb_resets": 2}),
    ],
)
def test_an_honest_log_verifies_and_exports_as_it_came(cli, commands, counts):
    path = save(played(commands), counts)
    cli("import", "theirs")
    assert "1 of 1 episodes verified" in cli("verify", "logs")
    cli("export", "logs", "--format", "tale-suite", "--out", "out")
    exported = "out" / path.relative_to("theirs")
    assert rows_of(exported) == rows_of(path)
    assert json.loads(exported.with_suffix(".json").read_text()).items() >= counts.items()


def test_older_logs_have_another_separator_no_limit_and_no_summary(cli):
    save(played(["jump", "up", "down", "jump"], "\n-= Restarting =-\n"), name="a0_sNone")
    save(played(["up", "down"]), game="ToyStairs", name="a0_sNone")
    cli("import", save(played(["up"] * 3), game="ToyLift", name="a0_sNone"))
    assert "2 imported, 1 already there" in cli("import", "theirs")
    logs = episodes("logs")
    assert logs["ToyLadder.r0"].steps[0].restart == OPENING
    assert [log.status for log in logs.values()] == ["finished", "finished", "unfinished"]
    assert "3 of 3" in cli("verify", "logs")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("row", "change", "claims"),
    [
        (0, {"Observation": "Elsewhere."}, {}),
        (1, {"Observation": "Move 1: rung 2."}, {}),
        (2, {"Observation": "Move 2: rung 1.\n\n-= Restarting =-\nElsewhere."}, {}),
        (2, {"Observation": "Move 2: rung 1."}, {}),
        (0, {"Feedback": "Move 1: rung 2."}, {}),
        (3, {"Feedback": "Move 2: rung 3."}, {}),
        (0, {"Action": "down"}, {}),
        (3, {"Score": 3, "Normalized Score": 1}, {}),
        (3, {"Score": 1, "Normalized Score": 1 / 3}, {}),
        (3, {"Normalized Score": 1}, {}),
        (3, {"Max Score": 2, "Normalized Score": 1}, {}),
        (3, {"Moves": 9}, {}),
        (0, {}, {"highscore": 3}),
        (0, {}, {"norm_score": 1}),
        (0, {}, {"nb_steps": 5}),
    ],
)
def test_an_edited_log_does_not_verify(cli, row, change, claims):
    rows = played(["up", "jump", "up", "up"])
    rows[row] |= change
    cli("import", save(rows, claims))
    assert "edited" in cli("verify", "logs", code=1)


@pytest.mark.parametrize(
    ("framework", "assists", "change", "differs"),
    [
        ("textworld_express", (), {"score": 28}, None),
        ("textworld_express", (), {"score": 30}, "score"),
        ("textworld_express", (), {"score": 27}, "score"),
        ("textworld", ("admissible-commands",), {"text": "A\n\ndoor.\n", "moves": 0}, None),
        ("textworld", ("admissible-commands",), {"text": "A key."}, "text"),
        ("textworld", (), {"moves": 0}, "moves"),
        ("jericho", ("admissible-commands",), {"text": "A\n\ndoor.\n"}, "text"),
    ],
)
def test_each_framework_is_excused_only_its_own_quirks(framework, assists, change, differs):
    replayed = Step(step=1, command="look", text="A door.", score=29, moves=1)
    stored = replayed.model_copy(update=change)
    opening = Opening(text="", score=0, max_score=100, moves=0)
    log = EpisodeLog(Header(run="", game="", framework=framework), [opening, stored])
    game = SimpleNamespace(opening=opening, over=False, replay=lambda _: replayed)
    tolerate = partial(tolerated, log, RunSettings(agent="", assists=assists))
    difference = next(replay(log, game, tolerate=tolerate), None)
    assert (difference and difference.field) == differs
    assert list(replay(log, game))


LLM = {"llm": "a_s1_b", "seed": 7, "context_limit": 10, "act_temp": 0.5}
PROMPT = {"system_prompt_sha256": hashlib.sha256(b"Play.").hexdigest(), "conversation": False}


@pytest.mark.parametrize(
    ("uid", "agent", "params"),
    [
        ("LLMAgent_a_s1_b_s7_c10_t0.5_convFalse", "zero-shot", LLM | PROMPT),
        ("LLMAgent_a_s1_b_s7_c10_t0.5_convFalse_second", "zero-shot", LLM | PROMPT),
        ("LLMAgent_a_s1_b_s7_c10_t0.5_convTrueWalkthrough Agent", "llm-walkthrough", LLM),
        (
            "ReactAgent_a_s1_b_s7_c10_t0.5_cotT1.0_cotN64_convFalse",
            "react",
            LLM | PROMPT | {"cot_temp": 1.0, "cot_max_tokens": 64},
        ),
        (
            "ReasoningAgent_a_s1_b_s7_c10_convFalse_actT0.5_cotT0.0_efforthigh",
            "reasoning",
            LLM | PROMPT | {"cot_temp": 0.0, "reasoning_effort": "high"},
        ),
        ("RandomAgent_s7", "random", {"seed": 7}),
        ("WalkthroughAgent", "walkthrough", {}),
        ("HumanAgent", "human", {}),
        ("Mine_v2", "Mine_v2", {}),
    ],
)
def test_settings_are_read_from_the_path_and_written_back(cli, uid, agent, params):
    path = save(played(["up"]), uid=uid, name="a1_s3_steps1")
    cli("import", path.parent.parent)
    (run,) = find_runs(["logs"])
    settings = run.manifest.settings
    assert (settings.agent, settings.params, settings.protocol) == (agent, params, "paper")
    assert (settings.game_seed, settings.nb_steps, settings.origin) == (3, 1, "tale-suite")
    assert settings.assists == ("admissible-commands", *["walkthrough"] * ("walkthrough" in agent))
    cli("export", "logs", "--format", "tale-suite", "--out", "out")
    assert rows_of("out" / path.relative_to("theirs")) == rows_of(path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_logs_saved_on_windows_read_the_same(cli, encoding):
    path = save(played(["up", "jump"]), {"nb_resets": 1})
    cli("import", path)
    for file in (path, path.with_suffix(".json")):
        file.write_text(file.read_text() + "\n", encoding=encoding, newline="\r\n")
    before = contents("logs")
    assert "0 imported, 1 already there" in cli("import", "theirs")
    assert contents("logs") == before


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:-20], "line 2, is not as tale-suite writes it (it is not JSON"),
        (lambda text: text.split("\n")[1], "line 1, has step 2 where step 1 belongs"),
        (lambda text: text.replace('"Action"', '"Act"'), "Action: Field required"),
        (lambda text: "[1]", "line 1, is not as"),
        (lambda text: "", "is empty"),
    ],
)
def test_a_bad_file_is_named_and_the_rest_imports(cli, damage, cause):
    bad = save(played(["up", "down"]))
    save(played(["up", "down"]), game="ToyStairs")
    bad.write_text(damage(bad.read_text()))
    output = cli("import", "theirs", code=1)
    assert str(bad) in output
    assert cause in output
    assert list(episodes("logs")) == ["ToyStairs.r0"]


def test_a_path_with_no_log_is_refused(cli):
    assert "does not exist" in cli("import", "nowhere", code=2)
    assert "holds no log" in cli("import", ".", code=2)
    assert "no known game" in cli("import", save(played(["up"]), game="Downloads"), code=2)
    assert not Path("logs").exists()


def test_failed_episodes_stay_in_their_run_and_out_of_the_score(cli):
    save([], {"status": "failed"}, name="a0_sNone_steps3")
    save(played(["up"]), {"status": "killed"}, game="ToyLift", name="a0_sNone_steps3")
    save(played(["up"] * 3), game="ToyStairs")
    cli("import", "theirs")
    assert [log.status for log in episodes("logs").values()] == ["failed", "unfinished", "finished"]


def test_nothing_is_overwritten(cli):
    cli("import", save(played(["up"])))
    before = contents("logs")
    assert "stays as it is" in cli("import", save(played(["down"])), code=2)
    assert contents("logs") == before
    before = contents("theirs")
    assert "stays as it is" in cli("export", "logs", "--format", "tale-suite", "--out", "theirs", code=2)
    assert contents("theirs") == before


def test_our_own_runs_export_apart_and_import_again(cli, scripted):
    for script in ("up,jump", "down"):
        scripted("--envs", "ladder", "--script", script, "--repeats", 2, "--protocol", "paper")
    cli("export", "logs", "--format", "tale-suite", "--out", "out")
    assert len(list(Path("out").glob("tales_scripted_s1[01]*/ToyLadder/a0_sNone_steps4.jsonl"))) == 4
    cli("import", "out", "--log-dir", "again")
    assert cli("verify", "again").count("1 of 1") == 4


def test_the_samples_make_a_round_trip_with_no_engine(cli):
    samples = shutil.copytree(recording("tale-suite-logs"), Path("samples"))
    cli("import", samples)
    cli("export", "logs", "--format", "tale-suite", "--out", "out")
    for game in ("JerichoEnvDetective", "TWXSorting"):
        (theirs,), (ours,) = (folder.glob(f"*/{game}/*.jsonl") for folder in (samples, Path("out")))
        assert [list(row.items()) for row in rows_of(ours)] == [list(row.items()) for row in rows_of(theirs)]
    assert ours.relative_to("out") == theirs.relative_to(samples)
    ours, theirs = (json.loads(path.with_suffix(".json").read_text()) for path in (ours, theirs))
    assert ours == theirs | {"wandb_run_id": None}


def test_thoughts_are_still_thoughts_after_an_export_and_an_import(cli, workdir):
    class Thinker:
        def __init__(self):
            self.commands = iter([Thought("up"), "up", Thought("jump\nor not"), "up"])

        def act(self, obs, reward, done, infos):
            return next(self.commands)

    tales_benchmark.run(Thinker, "ladder", nb_steps=4, protocol="paper", quiet=True, tag="t")
    cli("export", "logs", "--format", "tale-suite", "--out", "theirs")
    cli("import", "theirs", "--log-dir", "back")
    assert "The verified score is 66.7%" in cli("verify", "back")
    assert episodes("back")["ToyLadder.r0"].steps == episodes("logs")["ToyLadder.r0"].steps
