import asyncio
import threading
from pathlib import Path

import pytest

import tales
import tales_benchmark
from support.cli import episodes
from support.plugins import write_package
from tales.errors import UsageError
from tales.store import find_runs


def write(name, body, file=None, flags="None"):
    source = f"import asyncio, sys\nfrom tales.agent import register\nclass A:\n    {body}\n"
    Path(file or f"{name}.py").write_text(f"{source}register({name!r}, 'a test', A, {flags})\n")


@pytest.mark.parametrize(
    "body",
    [
        "def act(self, obs, reward, done, infos): return 'up'",
        "def act(self, obs, reward, done, infos): return 'up', {'prompt': None, 'nb_tokens': 0}",
        "async def act(self, *args): return await asyncio.sleep(0, 'up')",
    ],
)
def test_a_class_with_only_act_plays(cli, body):
    write("mine", body)
    assert "100.0" in cli("run", "--agent", "mine.py", "mine")


@pytest.mark.parametrize(
    ("body", "error"),
    [
        ("def act(self, *args): return None", "TypeError: act() returned None"),
        (
            "def act(self, *args): args[3]['extra.walkthrough']",
            "KeyError: 'extra.walkthrough'. If the agent needs",
        ),
        ("def act(self, *args): sys.exit(3)", "SystemExit: 3"),
        ("async def act(self, *args): sys.exit(4)", "SystemExit: 4"),
    ],
)
def test_an_agents_fault_fails_its_episode(cli, body, error):
    write("mine", body)
    cli("run", "--agent", "mine.py", "mine", "--envs", "ladder", code=1)
    assert episodes("logs")["ToyLadder.r0"].end.error.startswith(error)


def test_an_agents_flag_may_have_the_name_of_one_of_ours(cli):
    body = """def __init__(self, **flags): self.flags = flags
    def act(self, *_): return '{max_tokens} {nb_steps}'.format(**self.flags), {'nb_tokens': 9}"""
    write("mine", body, flags="lambda parser: parser.add_argument('--max-tokens', type=int)")
    cli("run", "--agent", "mine.py", "mine", "--max-tokens", 1, "--nb-steps", 2, "--envs", "ladder")
    assert [step.command for step in episodes("logs")["ToyLadder.r0"].steps] == ["1 2"] * 2


@pytest.mark.parametrize("files", [["agents/*.py"], ["agents"], ["agents/first.py", "agents/random.py"]])
def test_agent_takes_globs_and_a_file_may_have_a_librarys_name(cli, files):
    Path("agents").mkdir()
    write("first", "def act(self, *_): return 'down'", "agents/first.py")
    write("second", "def act(self, *_): import random; return random.choice(['up'])", "agents/random.py")
    assert "100.0" in cli("run", "--agent", *files, "second", "--envs", "ladder")


@pytest.mark.slow
def test_a_module_beside_the_agent_is_part_of_its_identity(toy, workdir):
    from support.cli import tales as run

    write("mine", "def act(self, *_): from wording import COMMAND; return COMMAND")
    for command in ("up", "down"):
        Path("wording.py").write_text(f"COMMAND = {command!r}")
        run("run", "--agent", "mine.py", "mine", "--envs", "ladder", "--nb-steps", 1)
    assert len(find_runs(["logs"])) == 2


def test_a_published_agent_comes_through_its_entry_point(cli, toy):
    write("published", "def act(self, *_): return 'up'")
    write_package(toy, "shelf", "tales.agents", {"published": "shelf"}, Path("published.py"))
    assert "100.0" in cli("run", "--agent", "agents/llm.py", "published", "--envs", "ladder")


@pytest.mark.parametrize(
    ("body", "args", "message"),
    [
        ("pass", "--agent nothing.py mine", "no such Python file"),
        ("1 / 0", "--agent mine.py mine", "mine.py, line 4, failed to load (ZeroDivisionError"),
        ("pass", "--agent mine.py mien --llm x", "Did you mean mine?"),
        ("pass", "--agent mine.py mine ladder", "put games after --envs"),
        ("pass", "--agent mine.py", "Name an agent"),
        ("pass", "--agent mine.py mine", "has no act("),
        ("def __init__(self, **flags): flags['llm']", "--agent mine.py mine", "can't be set up (KeyError"),
        ("assists = ('hints')\n    act = print", "--agent mine.py mine", "asks for the assist 'hints'"),
        ("params = property(lambda _: 1 / 0)\n    act = print", "--agent mine.py mine", "ZeroDivisionError"),
        ("def act(self, *_): pass", "--agent mine.py mine --max-cost 1", "prices are unknown"),
    ],
)
def test_an_agent_that_cannot_play_stops_the_run_first(cli, body, args, message):
    write("mine", body)
    assert message in cli("run", *args.split(), code=2)
    assert not Path("logs").exists()


class Climber(tales.Agent):
    def __init__(self, command="up", **_):
        self.command = command

    def act(self, obs, reward, done, infos):
        return self.command


@pytest.mark.parametrize("agent", [Climber, Climber(), lambda: Climber()])
def test_the_function_works_inside_an_event_loop(toy, workdir, agent):
    async def cell():
        return tales_benchmark.run(agent, ["ladder", "ToyLift"], quiet=True)

    result = asyncio.run(cell())
    assert (result.overall, [episode.env for episode in result.episodes]) == (1, ["ToyLadder", "ToyLift"])


def test_the_function_never_mistakes_one_agent_for_another(toy, workdir):
    def score(agent, **how):
        return tales_benchmark.run(agent, "ladder", nb_steps=3, quiet=True, **how).overall

    assert [score(Climber("up")), score(Climber("down"))] == [1, 0]
    assert [score(Climber), score(Climber, agent_args={"command": "down"}), score(Climber)] == [1, 0, 1]
    assert len(find_runs(["logs"])) == 5
    with pytest.raises(UsageError, match="Did you mean repeats"):
        score(Climber, repeat=2)


def test_a_blocking_agent_does_not_stall_the_others(toy, workdir):
    everyone = threading.Barrier(3, timeout=60)

    class Waiter:
        def act(self, *_):
            everyone.wait()
            return "up"

    assert tales_benchmark.run(Waiter, quiet=True).overall == 1


def test_an_agent_may_set_its_params_and_fail_after_the_end(toy, workdir):
    class Sloppy(Climber):
        def __init__(self, **_):
            self.command, self.params = "up", {"mood": "good"}

        def episode_over(self, obs, info):
            raise ValueError

    assert tales_benchmark.run(Sloppy, "ladder", quiet=True).overall == 1
    assert find_runs(["logs"])[0].manifest.settings.params["mood"] == "good"
    assert episodes("logs")["ToyLadder.r0"].notes[0].kind == "episode-over"
