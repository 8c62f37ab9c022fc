"""The LLM agents in whole runs, on real games."""

import pytest

import tales_benchmark
from support.cli import episodes, tales, transcripts
from support.model_server import DROP, OVERFLOW, Answer, Failure, ModelServer, default_reply, every
from support.needs import need_games
from tales import Episode
from tales.errors import RunStopped
from tales.rollout import History, parse_command
from tales.store import Call
from tales_agents.llm_agents import ReactAgent, ZeroShotAgent
from tales_models import _retries

AGENTS = ["zero-shot", "reasoning", "react", "llm-walkthrough"]
GAME = "JerichoEnvDetective"
GAMES = [GAME, "JerichoEnvZork1", "JerichoEnvZork2", "JerichoEnvZork3", "JerichoEnvEnchanter"]
SCRIPT = ["north", "west", "north", "look", "inventory", "wait", "read paper"]
"""The third command is fatal."""
CUT = "[Earlier steps have been cut.]\n\n"
THINK = "[Think it over: where do you stand, and what is the best next move?]\n"
ACT = "[Now write that move as one command, and nothing else.]\n> "


@pytest.fixture(autouse=True)
def games(monkeypatch):
    need_games(*GAMES)
    monkeypatch.setattr(_retries, "FIRST_WAIT", 0.005)


def run(agent, server, folder, games=GAME, *, flags=None, **options):
    args = {"llm": "m", "api_base": server.url, **(flags or {})}
    return tales_benchmark.run(agent, games, agent_args=args, log_dir=folder, quiet=True, **options)


class Scripted:
    """Answers with the script, overflows once at step 5, and has no credit left once at step 6."""

    def __init__(self):
        self.commands, self.trouble = list(SCRIPT), {5: OVERFLOW, 6: Failure(402)}

    def __call__(self, request):
        if request.messages[-1][1].endswith(THINK):
            return "A plan."
        step = len(SCRIPT) - len(self.commands) + 1
        return self.trouble.pop(step, None) or Answer(
            f"> {self.commands.pop(0)}", fields={"reasoning": "Hm."}
        )


def system_prompt(agent):
    if agent != "llm-walkthrough":
        return (ReactAgent if agent == "react" else ZeroShotAgent).default_system_prompt
    with Episode(GAME, assists=["walkthrough"]) as episode:
        lines = [f"{n}. {command}" for n, command in enumerate(episode.info["extra.walkthrough"], 1)]
    intro = "These commands solve the game. Give them in this order, one at each turn:"
    return "\n".join([ZeroShotAgent.default_system_prompt, "", intro, *lines])


@pytest.mark.slow
@pytest.mark.parametrize("conversation", [True, False])
@pytest.mark.parametrize("agent", AGENTS)
def test_exact_messages_across_a_restart_a_cut_context_and_a_resume(agent, conversation, tmp_path):
    flags = {"conversation": conversation, "context_limit": 4}
    with ModelServer(Scripted()) as server:
        with pytest.raises(RunStopped, match="quota"):
            run(agent, server, tmp_path, flags=flags, nb_steps=7)
        run(agent, server, tmp_path, flags=flags, nb_steps=7)
    (log,) = episodes(tmp_path).values()
    assert [step.command for step in log.steps] == SCRIPT
    assert log.observation(4) == f"{log.steps[2].text}\n\n-= Restarting =-\n{log.opening.text}"
    system = system_prompt(agent)

    def request(first, step, thinking=False):
        texts = [t for n in range(first, step) for t in (f"{log.observation(n)}\n> ", f"{SCRIPT[n - 1]}\n")]
        if agent == "react":
            texts += [f"{log.observation(step)}\n\n{THINK}", *([] if thinking else ["A plan.\n", ACT])]
        else:
            texts.append(f"{log.observation(step)}\n> ")
        texts[0] = texts[0] if first == 1 else f"{log.opening.text}\n\n{CUT}{texts[0]}"
        texts = texts if conversation else ["".join(texts)]
        return [("system", system), *((("user", "assistant")[n % 2], text) for n, text in enumerate(texts))]

    expected = []
    # For each step, the first step that each try at its command still shows.
    for step, tries in enumerate([[1], [1], [1], [1], [1, 2], [2, 2], [3]], 1):
        expected += [request(tries[0], step, thinking=True)] * (agent == "react")
        expected += [request(first, step) for first in tries]
    assert [sent.messages for sent in server.requests] == expected

    expected.remove(request(2, 6))  # the one that was not answered
    assert [messages for _, messages, _ in log.requests()] == expected
    assert [note.kind for note in log.notes] == ["context-cut"]
    assert (log.calls[-1].reply.text, log.calls[-1].reply.thinking) == ("> read paper", "Hm.")


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["zero-shot", "react"])
def test_with_every_fourth_request_failing_transcripts_equal_those_of_a_clean_run(agent, tmp_path):
    failing = every(4, Failure(429), Failure(500), Failure(503), DROP)
    with ModelServer() as clean, ModelServer(fail=failing) as flaky:
        run(agent, clean, tmp_path / "clean", GAMES, nb_steps=12)
        run(agent, flaky, tmp_path / "flaky", GAMES, nb_steps=12)
    assert {status for status, _, _ in transcripts(tmp_path / "flaky").values()} == {"finished"}
    assert transcripts(tmp_path / "flaky") == transcripts(tmp_path / "clean")
    # Requests for one token only ask whether the server cuts prompts, and are not tried again.
    calls, tries = ([each for each in one.requests if each.body["max_tokens"] > 1] for one in (clean, flaky))
    assert sum(each.number % 4 > 0 for each in tries) == len(calls)


@pytest.mark.slow
def test_after_a_401_only_the_requests_in_flight_are_sent_and_the_run_resumes(tmp_path):
    with ModelServer(fail=lambda request: request.number > 10 and Failure(401), latency=0.02) as server:
        with pytest.raises(RunStopped, match="did not accept the key"):
            run("zero-shot", server, tmp_path / "run", GAMES, nb_steps=8, concurrency=3)
        assert 10 < server.count <= 10 + 3
        assert "failed" not in {log.status for log in episodes(tmp_path / "run").values()}

        server.fail, server.count, server.latency = None, 0, 0
        run("zero-shot", server, tmp_path / "run", GAMES, nb_steps=8)
        assert server.count == 8 * len(GAMES) - 10
        run("zero-shot", server, tmp_path / "clean", GAMES, nb_steps=8)
    assert transcripts(tmp_path / "run") == transcripts(tmp_path / "clean")


def test_a_rejected_request_fails_only_its_own_episode(tmp_path):
    with Episode(GAME) as episode:
        opening = episode.observation
    with ModelServer(
        fail=lambda request: opening in request.messages[-1][1] and Failure(400, "No.")
    ) as server:
        run("zero-shot", server, tmp_path, GAMES[:2], nb_steps=3)
    logs = list(episodes(tmp_path).values())
    assert [log.status for log in logs] == ["failed", "finished"]
    assert "rejected a request. It said: Error code: 400 - No." in logs[0].end.error


def test_an_episode_that_could_not_fit_goes_on_once_the_context_is_longer(tmp_path):
    with ModelServer(fail=lambda request: request.number > 2 and OVERFLOW) as server:
        run("zero-shot", server, tmp_path, nb_steps=4)
        (log,) = episodes(tmp_path).values()
        assert "longer context" in log.end.error
        server.fail = None
        run("zero-shot", server, tmp_path, nb_steps=4, force_failed=True)
    (log,) = episodes(tmp_path).values()
    assert (log.status, len(log.steps)) == ("finished", 4)


def test_repeats_send_their_own_seeds(tmp_path):
    with ModelServer() as server:
        run("zero-shot", server, tmp_path, nb_steps=1, repeats=2)
    assert sorted(request.body["seed"] for request in server.requests) == [20241001, 20241002]


def test_the_public_builder_and_parser_make_the_benchmarks_messages(tmp_path):
    with ModelServer(lambda request: f"`{default_reply(request)}`") as server:
        run("zero-shot", server, tmp_path, nb_steps=6)
    history = History()
    with Episode(GAME) as episode:
        for request in server.requests:
            assert history.messages(episode.observation) == request.messages
            command = parse_command(server.reply(request))
            history.add(episode.observation, command)
            episode.step(command)


@pytest.mark.parametrize("agent", ["zero-shot", "reasoning", "react"])
def test_a_log_that_lacks_calls_can_be_continued(agent, tmp_path):
    """An imported log may have only the outcome of a step."""
    with ModelServer() as server:
        run(agent, server, tmp_path / "clean", nb_steps=5)
        whole = server.requests[-1].messages
        run(agent, server, tmp_path / "run", nb_steps=3)
        (log,) = episodes(tmp_path / "run").values()
        lines = log.path.read_text().splitlines(keepends=True)
        kept = [
            line
            for line, record in zip(lines, [log.header, *log.records], strict=True)
            if not isinstance(record, Call)
        ]
        log.path.write_text("".join(kept))
        server.count = 0
        run(agent, server, tmp_path / "run", nb_steps=5, continue_from=True)
    assert server.count == (4 if agent == "react" else 2)
    assert server.requests[-1].messages == whole


@pytest.mark.slow
def test_the_command_stores_and_shows_no_secret(tmp_path):
    secrets = ["the-password", "the-query-key", "the-own-key", "the-body-key", "the-option-key"]
    replies = iter(["look", Failure(500, str(secrets)), Failure(400, str(secrets))])
    with ModelServer(lambda request: next(replies)) as server:
        address = server.url.replace("//", "//me:the-password@") + "?key=the-query-key"
        done = tales(
            *("run", "zero-shot", "--envs", GAME, "--log-dir", tmp_path, "--llm", "m", "-vv"),
            *("--api-base", address, "--key", "the-own-key", "--extra-body", '{"api_key": "the-body-key"}'),
            *("-o", "access_token", "the-option-key"),
            code=1,
        )
    stored = "".join(path.read_text() for path in tmp_path.rglob("*") if path.is_file())
    assert "rejected a request" in stored
    assert [secret for secret in secrets if secret in stored + done.stdout + done.stderr] == []
