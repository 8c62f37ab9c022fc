import signal

import pytest

SCRIPTED = '''
import os
import tales
from tales import journal
from tales.agent import Estimate, register


class Scripted(tales.Agent):
    """Pays for each command by adding a line to paid.txt."""

    replayable = True

    def __init__(self, script, seed, **flags):
        self.script, self.seed, self.seen = script.split(","), seed, []

    def reset(self, obs, info, env_name):
        self.game = env_name

    def act(self, obs, reward, done, infos):
        self.seen.append(journal.Message("user", obs))
        return journal.call(self.seen, {"seed": self.seed}, self.pay).text

    def pay(self):
        if os.environ.get("FAIL_AT") == f"{self.game} {len(self.seen)}":
            raise ValueError(f"no luck with {os.environ.get('MY_API_KEY')}")
        with open("paid.txt", "a") as file:
            print(self.game, len(self.seen), file=file)
        usage = journal.Usage(prompt=9, reply=1, cost=None if "NO_PRICE" in os.environ else 0.5)
        return journal.Reply(text=self.script[(len(self.seen) - 1) % len(self.script)], usage=usage)

    def estimate(self, steps):
        return Estimate(steps, 10 * steps, 0.5 * steps)

    @property
    def params(self):
        return {"system_prompt_sha256": os.environ.get("PROMPT", "ours")}


def add_arguments(parser):
    parser.add_argument("--script", default="up,down")
    parser.add_argument("--seed", type=int, default=10)
    parser.add_argument("--api-key")


register("scripted", "follows a script", Scripted, add_arguments)
'''


@pytest.fixture
def cli(toy, workdir, capsys, monkeypatch, request):
    """Run `tales` in this process, on the toy games, and return all that it printed.

    Starting an engine process would take most of the time, so only a test marked `slow` gets one.
    """
    from tales._game.hosts import EnginePool, LocalHost
    from tales_benchmark.cli import main

    if not request.node.get_closest_marker("slow"):
        monkeypatch.setattr(EnginePool, "host", lambda pool, framework: LocalHost())

    def run(*args, code=0):
        try:
            returned = main([str(arg) for arg in args])
        except SystemExit as exit:
            returned = exit.code
        output = "".join(capsys.readouterr())
        assert returned == code, output
        return output

    handler = signal.getsignal(signal.SIGTERM)
    yield run
    signal.signal(signal.SIGTERM, handler)


@pytest.fixture
def scripted(cli, workdir):
    """`tales run` with an agent whose every reply is paid for."""
    (workdir / "scripted.py").write_text(SCRIPTED)
    return lambda *args, **how: cli(
        "run", "--agent", "scripted.py", "scripted", "--nb-steps", 4, *args, **how
    )


@pytest.fixture
def paid(workdir):
    """The replies that were paid for since it was last asked."""

    def take():
        (file := workdir / "paid.txt").touch()
        lines = sorted(file.read_text().splitlines())
        file.unlink()
        return lines

    return take
