"""The score that we report is the one that the game tells."""

import json
import pickle
import re
from dataclasses import replace

import gymnasium as gym
import pytest

from support.needs import need_games
from support.stored_runs import tales_here
from tales import Episode, registry
from tales._game.session import Session
from tales.store import Header, Manifest, RunSettings, RunWriter, find_runs

MURDAC = "JerichoEnvMurdac"
TOLD = re.compile(r"(?:scored?|have|has|potential|earned|achieved)\b[a-z :]{0,25}?\s-?(\d+)", re.IGNORECASE)
TELL_NO_NUMBER = {"905", "Huntdark", "Moonlit", "Partyfoul", "Weapon"}


@pytest.fixture(autouse=True, scope="module")
def games():
    need_games("jericho")


@pytest.mark.slow
def test_every_game_agrees_with_its_score_command():
    differences, silent = [], set()
    for game in registry.select(["jericho"]):
        with Session(game) as session:
            session.reset()
            machine, checked = session.handle.machine, 0
            for step, command in enumerate(session.walkthrough(), 1):
                if (turn := session.play(command)).done:
                    break
                if machine.waits_for_key:
                    continue
                before = machine.image()
                machine.run("score")
                if "RETURN" in machine.text:  # The Hitchhiker's Guide pauses first
                    machine.run("")
                if told := TOLD.search(machine.text):
                    checked += 1
                    differences += [(game, step)] * (int(told[1]) != turn.score)
                machine.load(before)
        silent |= set() if checked else {game.removeprefix("JerichoEnv")}
    # Zork I gives the points for one room as the next command begins, be that `score`.
    assert (differences, silent) == ([("JerichoEnvZork1", 340)], TELL_NO_NUMBER)


@pytest.mark.parametrize(("protocol", "first", "last"), [("standard", 10, 250), ("paper", 0, 249)])
def test_murdac_is_read_by_protocol(protocol, first, last):
    with Episode(MURDAC, nb_steps=None, protocol=protocol) as episode:
        steps = [episode.step(command) for command in episode.session.walkthrough()]
        assert (episode.opening.score, steps[-1].score, steps[-1].won) == (first, last, True)


def test_murdacs_score_stands_while_it_asks_a_question():
    with Episode(MURDAC) as episode:
        steps = [episode.step(command) for command in [*episode.session.walkthrough()[:9], "quit", "y"]]
    assert [(step.score, step.lost) for step in steps[-3:]] == [(20, False), (20, False), (20, True)]


def test_a_snapshot_keeps_the_old_reading_until_the_next_reset():
    with Session(MURDAC, protocol="paper") as session:
        session.reset()
        for command in session.walkthrough()[:60]:
            session.play(command)
        old = replace(session.snapshot(), protocol="standard")
    with gym.make(f"tales/{MURDAC}-v0") as env:
        env.reset()
        text, info = env.unwrapped.restore(pickle.loads(pickle.dumps(old)))
        assert (text, old.turn.score, info["score"], env.step("look")[1]) == (old.turn.text, 43, 43, 0)
        env.reset()
        assert [env.step(command)[4]["score"] for command in old.commands][-1] == 44


def store(folder, played_as, **opening):
    """The first half of a walkthrough run of 60 steps."""
    settings = RunSettings(agent="walkthrough", assists=("walkthrough",), nb_steps=60)
    with Episode(MURDAC, score_revision=played_as) as episode:
        steps = [episode.step(command) for command in episode.session.walkthrough()[:30]]
    manifest = Manifest(id=settings.id, settings=settings, games={MURDAC: "jericho"})
    with RunWriter(folder, manifest, None) as writer:
        header = Header(run=settings.id, game=MURDAC, framework="jericho")
        writer.episode(header, [episode.opening.model_copy(update=opening), *steps])


@pytest.mark.parametrize(
    ("revision", "highscore", "old"), [(0, 43, [f"{MURDAC}.r0"]), (1, 44, []), (2, 44, [])]
)
def test_an_episode_resumes_and_verifies_as_it_was_read(tmp_path, capsys, revision, highscore, old):
    store(tmp_path, revision)
    ran = tales_here(capsys, "run", "walkthrough", "--envs", MURDAC, "--nb-steps", 60, "--log-dir", tmp_path)
    (run,) = find_runs([tmp_path])
    assert run.episode(f"{MURDAC}.r0").summary.highscore == highscore
    verified = tales_here(capsys, "verify", tmp_path)
    assert ["misread" in printed.out for printed in (ran, verified)] == [bool(old)] * 2
    assert json.loads(tales_here(capsys, "report", tmp_path, "--json").out)["runs"][0]["old_scores"] == old


@pytest.mark.parametrize(("played_as", "claimed"), [(0, 1), (1, 0), (2, 0), (2, 3), (1, -1)])
def test_a_log_cannot_claim_another_reading(tmp_path, capsys, played_as, claimed):
    store(tmp_path, played_as, score_revision=claimed)
    assert "MISMATCH" in tales_here(capsys, "verify", tmp_path, code=1).out
