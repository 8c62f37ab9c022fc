"""The LLM agents with `--attempts`, against a loopback model server."""

import json
import random
import subprocess
import zlib
from dataclasses import replace

import pytest

import tales_benchmark
from support.cli import command, episodes, transcripts
from support.model_server import Answer, ModelServer
from support.processes import wait_until
from support.stored_runs import tales_here
from tales.store import RESTARTING, RunWriter, find_runs
from tales_agents.llm_agents import ZeroShotAgent
from tales_agents.llm_agents._reflexion import NOTES


def reply(request):
    """It depends on the whole request, so any gap in the memory changes all that follows."""
    number = zlib.crc32(ascii(request.messages).encode())
    if "This attempt is over" in request.messages[-1][1]:
        return f"Note {number}."
    return ("down", "wait", "look", "jump")[number % 4]  # no win, after which there would be no reflection


def play(agent, server, attempts, flags=(), **options):
    flags = {"llm": "loopback", "api_base": server.url, **dict(flags)}
    options = {"nb_steps": 2, "attempts": attempts, "quiet": True, **options}
    return tales_benchmark.run(agent, "ladder", agent_args=flags, **options)


def calls(folder):
    return {
        key: [(call.step, list(messages), options, call.reply) for call, messages, options in log.requests()]
        for key, log in episodes(folder).items()
    }


def test_reflexion_starts_afresh_with_its_last_three_reflections(toy, workdir, capsys):
    with ModelServer(reply) as server:
        play("reflexion", server, 3)
        result = play("reflexion", server, 5)
    assert server.count == 15
    notes = [f"After attempt {each.attempt + 1}: {each.reflection}" for each in result.episodes]
    (_, system), opening = server.requests[12].messages
    assert system.endswith("\n\n".join([NOTES, *notes[1:4]]))
    assert opening == server.requests[0].messages[1]
    assert "of 3. You will play the same game again" in server.requests[14].messages[-1][1]
    assert (
        "5 of 5 episodes verified against the game and the agent" in tales_here(capsys, "verify", "logs").out
    )


def test_reflexion_reflects_only_when_it_can_use_it(toy, workdir):
    with ModelServer(lambda request: "up") as server:
        play("reflexion", server, None)
        assert server.count == 2
        assert play("reflexion", server, 2, nb_steps=3).learning.curve == [1, 1]
        assert server.count == 2 + 6


def test_an_empty_reflection_is_noted(toy, workdir):
    with ModelServer(lambda request: Answer("", "length") if request.number == 3 else "wait") as server:
        first, _ = play("reflexion", server, 2).episodes
    assert "no-reflection" in [note.kind for note in first.notes]
    assert server.requests[3].messages == server.requests[0].messages


def test_verify_finds_a_reflection_that_the_agent_did_not_write(toy, workdir, capsys):
    with ModelServer(reply) as server:
        play("reflexion", server, 2)
    (run,) = find_runs(["logs"])
    with RunWriter(workdir / "forged", run.manifest) as writer:
        for log in run.episodes():
            writer.episode(
                log.header, [*log.records[:-1], log.end.model_copy(update={"reflection": "Wise."})]
            )
    assert "the log has the reflection 'Wise.'" in tales_here(capsys, "verify", "forged", code=1).out


def test_zero_shot_keeps_its_history_and_sees_how_an_attempt_ended(toy, workdir):
    with ModelServer(lambda request: "wait") as server:
        play("zero-shot", server, 2)
    *earlier, (_, last) = server.requests[2].messages
    assert earlier[:-1] == server.requests[1].messages
    assert last.startswith(f"Move 2: rung 0.{RESTARTING}Ladder")


class Own(ZeroShotAgent):
    def act(self, *args):  # so it is not replayable
        return super().act(*args)


def test_restore_brings_back_the_replies_as_they_were_written(toy, workdir):
    with ModelServer(lambda request: "I climb. <action>up</action>") as server:
        play(Own, server, 2, {"extract": "tag"}, log_dir="clean")
        play(Own, server, 1, {"extract": "tag"}, tag="t")
        play(Own, server, 2, {"extract": "tag"}, tag="t")
    assert (server.count, calls("logs")) == (8, calls("clean"))


@pytest.mark.parametrize(("agent", "most"), [("reflexion", 15), ("zero-shot", 10)])
def test_a_dry_run_counts_the_calls_of_all_attempts(toy, workdir, capsys, agent, most):
    args = "run", agent, "--envs", "ladder", "--nb-steps", 2, "--attempts", 5, "--dry-run"
    assert f"At most {most} model calls" in tales_here(capsys, *args).out


@pytest.mark.slow
def test_a_crash_after_any_line_ends_with_the_same_logs(toy, workdir):
    with ModelServer(reply) as server:
        play("reflexion", server, 2, nb_steps=1, log_dir="clean")
        (run,) = find_runs(["clean"])
        logs, sent = list(run.episodes()), [request.raw for request in server.requests]
        for log in logs:
            for kept in range(len(log.records)):
                folder, before = workdir / f"{log.header.key}-{kept}", server.count
                cut = [*logs[: log.header.attempt], replace(log, records=log.records[:kept])]
                with RunWriter(folder, run.manifest) as writer:
                    for each in cut:
                        writer.episode(each.header, each.records)
                play("reflexion", server, 2, nb_steps=1, log_dir=folder)
                stored = sum(len(each.calls) for each in cut)
                assert [request.raw for request in server.requests[before:]] == sent[stored:]
                assert (transcripts(folder), calls(folder)) == (transcripts("clean"), calls("clean"))


@pytest.mark.slow
@pytest.mark.parametrize(("attempts", "least"), [(2, 1), pytest.param(40, 30, marks=pytest.mark.exhaustive)])
def test_sigkill_at_random_moments_ends_with_the_same_transcripts_and_calls(toy, workdir, attempts, least):
    chance, kills, repeats = random.Random(0), 0, 2
    with ModelServer(reply) as server:
        clean = play("reflexion", server, attempts, nb_steps=4, repeats=repeats, log_dir="clean")
    expected = [request.raw for request in server.requests]
    with ModelServer(reply, latency=0.01) as server:
        args = "run", "reflexion", "--llm", "loopback", "--api-base", server.url, "--envs", "ladder"
        args += "--nb-steps", 4, "--repeats", repeats, "--attempts", attempts
        while True:
            moment = server.count + chance.randint(6, 14)
            with subprocess.Popen(
                command(*args), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            ) as run:
                wait_until(lambda: server.count >= moment or run.poll() is not None, 120)  # noqa: B023
                run.kill()
            if run.returncode >= 0:
                break
            kills += 1
    print(json.dumps({"kills": kills, "calls": len(expected), "repeated": server.count - len(expected)}))
    assert (run.returncode, kills >= least) == (0, True)
    assert (transcripts("logs"), calls("logs")) == (transcripts("clean"), calls("clean"))
    logs = episodes("logs").values()
    assert [(log.end.reflection, log.notes) for log in logs] == [(e.reflection, []) for e in clean.episodes]
    assert {request.raw for request in server.requests} == set(expected)
    assert server.count <= len(expected) + kills * repeats
