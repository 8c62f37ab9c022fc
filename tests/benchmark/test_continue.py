import json

import pytest

from support.cli import episodes, transcripts
from support.model_server import ModelServer
from tales.store import find_runs


def folder(steps):
    return next(run.folders[0] for run in find_runs(["logs"]) if run.manifest.settings.nb_steps == steps)


@pytest.mark.slow
@pytest.mark.parametrize("naming", ["auto", "folder", "id", "log folder"])
def test_extending_pays_only_for_the_new_steps(scripted, cli, paid, naming):
    scripted("--nb-steps", 2)
    scripted()
    paid()
    parent = find_runs([folder(4)])[0].manifest.id
    name = {"auto": [], "folder": [folder(4)], "id": [parent], "log folder": ["logs"]}[naming]
    scripted("--nb-steps", 6, "--continue-from", *name)
    assert paid() == [f"{game} {step}" for game in ("ToyLadder", "ToyLift", "ToyStairs") for step in (5, 6)]
    assert find_runs([folder(6)])[0].manifest.parents == (parent,)
    assert not find_runs([folder(6)])[0].manifest.is_branch
    assert "Nothing is left" in scripted("--nb-steps", 6, "--continue-from", *name)
    cli("verify", "logs")

    scripted("--nb-steps", 6, "--log-dir", "clean")
    assert transcripts(folder(6)) == transcripts("clean")
    extended, clean = episodes(folder(6))["ToyLift.r0"], episodes("clean")["ToyLift.r0"]
    assert (extended.usage, extended.header.parent) == (clean.usage, parent)
    assert [sent[1:] for sent in extended.requests()] == [sent[1:] for sent in clean.requests()]


@pytest.mark.parametrize(("script", "steps", "kept"), [("up,down", 2, 2), ("up", 9, 3)])
def test_cutting_or_a_won_game_pays_nothing(scripted, paid, script, steps, kept):
    scripted("--script", script)
    paid()
    scripted("--script", script, "--nb-steps", steps, "--continue-from")
    assert paid() == []
    logs = episodes(folder(steps)).values()
    assert {(log.status, len(log.steps), log.usage.total) for log in logs} == {("finished", kept, kept * 10)}


def test_other_parameters_are_refused_or_shown_as_the_nearest_miss(scripted, paid):
    scripted("--envs", "ladder")
    paid()
    assert "seed is 10 there and 3 here" in scripted("--seed", 3, "--continue-from", folder(4), code=2)
    assert "no such run" in scripted("--continue-from", "nowhere/else", code=2)
    output = scripted("--envs", "ladder", "--seed", 3, "--continue-from")
    assert "starts from scratch" in output and "seed is 10 there and 3 here" in output
    assert len(paid()) == 4


def test_the_protocol_is_inherited_and_another_prompt_makes_a_branch(scripted, paid, monkeypatch):
    scripted("--envs", "ladder", "--protocol", "paper")
    paid()
    monkeypatch.setenv("PROMPT", "theirs")
    assert "another system prompt" in scripted("--nb-steps", 5, "--continue-from", folder(4))
    manifest = find_runs([folder(5)])[0].manifest
    assert (manifest.settings.protocol, len(manifest.warnings), paid()) == ("paper", 1, ["ToyLadder 5"])
    assert manifest.is_branch and not find_runs([folder(4)])[0].manifest.is_branch
    scripted("--nb-steps", 6, "--continue-from", folder(5))
    assert find_runs([folder(6)])[0].manifest.is_branch

    file = folder(5) / "run.json"  # as format 2 had it
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format": 2, "branched_from": []}))
    assert find_runs([file])[0].manifest.branched_from == manifest.parents


def test_another_limit_alone_makes_no_branch(scripted):
    scripted("--envs", "ladder")
    for steps in (2, 5):
        scripted("--envs", "ladder", "--nb-steps", steps, "--continue-from")
    manifests = [run.manifest for run in find_runs(["logs"]) if run.manifest.parents]
    assert [manifest.is_branch for manifest in manifests] == [False, False]


@pytest.mark.parametrize("ended", [True, False])
def test_a_parents_reflection_is_no_call_of_the_next_step(cli, ended):
    pytest.importorskip("tales_agents")
    with ModelServer(lambda request: "jump") as server:
        play = "run", "reflexion", "--llm", "m", "--api-base", server.url, "--envs", "ladder", "--attempts", 2
        cli(*play, "--nb-steps", 4, "--log-dir", "clean")
        cli(*play, "--nb-steps", 2)
        if not ended:
            path = episodes(folder(2))["ToyLadder.r0"].path
            path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))
        cli(*play, "--nb-steps", 4, "--continue-from")
    continued, clean = (episodes(each)["ToyLadder.r0"] for each in (folder(4), "clean"))
    assert continued.header.parent
    assert [sent[1] for sent in continued.requests()] == [sent[1] for sent in clean.requests()]


def test_an_observation_that_differs_makes_a_branch(scripted, cli, monkeypatch):
    scripted("--envs", "ladder")
    monkeypatch.setenv("TOY_TEXT", " It rains.")
    assert "differs from its parent" in scripted("--nb-steps", 5, "--continue-from", folder(4))
    assert find_runs([folder(5)])[0].manifest.is_branch
    cli("verify", folder(5))


def test_other_steps_suggest_continuing(scripted):
    scripted("--envs", "ladder")
    assert "Add --continue-from" in scripted("--envs", "ladder", "--nb-steps", 5)


@pytest.mark.slow
def test_the_flag_can_be_added_late_and_left_out_later(scripted, paid):
    scripted()
    scripted("--nb-steps", 6, "--max-tokens", 20, "--concurrency", 1)
    paid()
    scripted("--nb-steps", 6, "--continue-from", "--envs", "ladder")
    assert paid() == ["ToyLadder 5", "ToyLadder 6"]
    scripted("--nb-steps", 6)
    assert len(paid()) == 4
