"""Time each way into a game beside the engine alone. `docs/performance.md` has the results.

    python benchmark/perf/every_door.py [--only WAY_OR_FRAMEWORK ...] [--steps SMALL LARGE]

Each row is a fresh process, which reads the CPU time of its whole tree at its first step, after SMALL more
and after LARGE. Clients and the mock model stay in this process, so they are not counted. The floor plays
the row's commands on the bare engine. It exits with 1 if a step costs over twice its floor plus 0.5 ms.
"""

import argparse
import asyncio
import http.client
import json
import os
import shlex
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, closing, contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from process_tree import cpu
from workload import command

import tales
from tales._game.session import Session

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests"))

from support.model_server import Answer, ModelServer, Request

# No other script here plays these.
GAMES = {
    "jericho": "JerichoEnvLudicorp",
    "textworld": "TWCookingLevel7",
    "twx": "TWXTextWorldCommonsense",
    "scienceworld": "ScienceWorldFindPlant",
    "alfworld": "ALFWorldPickTwoObjAndPlaceUnseen",
}
TOGETHER = 4
"""The games of a batch, and of an event loop."""
OFFLINE = {"HF_HUB_OFFLINE": "1", "PRIME_RUNS_MODE": "disabled", "LOOPBACK_API_KEY": "none"}


@dataclass
class Job:
    """What a measured process is told, and what it fills in."""

    game: str
    commands: list[str]
    sizes: list[int]
    address: str = ""
    """Of the mock model, or the port to serve on."""
    played: list[str] = field(default_factory=list)
    marks: list[float] = field(default_factory=list)
    overhead: float = 0
    """Finding a process's children is slow, and no part of the work."""

    def tick(self, played: str) -> None:
        if len(self.played) in (0, *self.sizes):
            self.mark()
        self.played.append(played)

    def mark(self) -> None:
        began = time.process_time()
        used = cpu()
        self.overhead += time.process_time() - began
        self.marks.append(used - self.overhead)


# In the measured process


def engine(job: Job) -> None:
    with Session(job.game) as session:
        session.reset()
        for each in job.commands:
            if session.play(each).done:
                session.restart()


def env(job: Job) -> None:
    import gymnasium as gym

    with gym.make(f"tales/{job.game}-v0") as game:
        game.reset()
        for each in job.commands:
            if game.step(each)[2]:
                game.reset()


def batch(job: Job) -> None:
    with tales.Batch([job.game], TOGETHER, max_steps=len(job.commands), autoreset_mode="SameStep") as games:
        games.reset(options={"instances": [0] * TOGETHER})
        for each in job.commands:
            games.step([each] * TOGETHER)
            job.tick(each)


async def rollouts(job: Job) -> None:
    async with AsyncExitStack() as stack:
        new = partial(tales.AsyncEpisode, job.game, nb_steps=len(job.commands))
        episodes = [await stack.enter_async_context(new()) for _ in range(TOGETHER)]
        for each in job.commands:
            await asyncio.gather(*(episode.step(each) for episode in episodes))
            job.tick(each)


def cli(line: str, job: Job, more: int = 0) -> None:
    from tales_benchmark.cli import main

    model = f"--llm loopback --api-base {job.address}"
    games = f"--envs {job.game} --nb-steps {len(job.commands) + more}"
    if main(shlex.split(line.format(job=job, model=model, games=games))):
        raise SystemExit(f"tales {line} failed")


def reader(line: str, job: Job) -> None:
    """It plays no step, so it reads a run of each size, after one that pays for the imports."""
    for size in (job.sizes[0], *job.sizes):
        cli(line.replace("RUN", f"../{size}/logs"), job)
        job.mark()
    job.marks[2] -= job.marks[1] - job.marks[0]
    job.played = job.commands


def openenv(job: Job) -> None:
    from tales_openenv import command as server

    server.add_arguments(parser := argparse.ArgumentParser())
    server.run(parser.parse_args(f"--game {job.game} --port {job.address} --nb-steps 1000000".split()))


def inspect(job: Job) -> None:
    import inspect_ai

    import tales_inspect

    quiet: dict[str, Any] = {"display": "none", "ctl_server": False, "log_realtime": False}
    task = tales_inspect.tales(games=job.game, nb_steps=len(job.commands))
    inspect_ai.eval(task, model="openai-api/loopback/mine", model_base_url=job.address, **quiet)


def verifiers(job: Job) -> None:
    from verifiers.v1.cli.eval.runner import run_eval
    from verifiers.v1.configs.cli.eval import EvalConfig

    tasks = {"id": "tales-verifiers", "games": [job.game], "nb_steps": len(job.commands)}
    client = {"base_url": job.address, "api_key_var": "LOOPBACK_API_KEY"}
    asyncio.run(run_eval(EvalConfig(env={"taskset": tasks}, model="m", client=client, push=False, rich=None)))


def inside(name: str) -> None:
    job, way, play = Job(**json.loads(Path("job.json").read_text())), WAYS[name], Session.play

    def counted(session: Session, played: str) -> Any:
        turn = play(session, played)
        job.tick(played)
        return turn

    if way.games == 1:
        Session.play = counted  # type: ignore[assignment]
    way.work(job)
    Path("job.json").write_text(json.dumps(asdict(job)))


# The clients

Process = subprocess.Popen[str]
Call = Callable[[str, dict[str, Any]], Any]


def wait(process: Process, attempt: Callable[[], Any]) -> Any:
    while process.poll() is None:
        with suppress(OSError):
            if result := attempt():
                return result
        time.sleep(0.2)
    raise subprocess.SubprocessError


@contextmanager
def connect(process: Process, port: object) -> Iterator[Callable[[str, str, object], Any]]:
    def send(method: str, path: str, body: object) -> Any:
        headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        connection.request(method, path, json.dumps(body), headers)
        return json.load(connection.getresponse())

    with closing(http.client.HTTPConnection(f"127.0.0.1:{port}")) as connection:
        connection.sock = wait(process, lambda: socket.create_connection((connection.host, connection.port)))
        yield send


def rpc(method: str, **params: object) -> dict[str, object]:
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def mcp_client(job: Job, process: Process, folder: Path) -> None:
    assert process.stdin and process.stdout
    client = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "", "version": ""}}
    steps = (rpc("tools/call", name="play_action", arguments={"action": each}) for each in job.commands)
    for message in (rpc("initialize", **client), *steps):
        print(json.dumps(message), file=process.stdin, flush=True)
        process.stdout.readline()


def harness_client(job: Job, process: Process, folder: Path) -> None:
    url = urlsplit(wait(process, (folder / "url").read_text).strip())
    with connect(process, url.port) as send:
        for each in job.commands:
            send("POST", url.path, rpc("tools/call", name="play_action", arguments={"action": each}))
    (folder / "url").unlink()


def web_client(job: Job, process: Process, folder: Path) -> None:
    path = f"/api/games/{'0' * 32}"
    with connect(process, job.address) as send:
        send("PUT", path, {"game": job.game})
        for done, each in enumerate(job.commands):
            send("POST", f"{path}/steps?after={done}", {"step": done + 1, "command": each})
    process.terminate()


def openenv_client(job: Job, process: Process, folder: Path) -> None:
    from websockets.sync.client import connect as dial

    def done(kind: str, **data: str) -> Any:
        session.send(json.dumps({"type": kind, "data": data}))
        return json.loads(session.recv())["data"]["done"]

    url = f"ws://127.0.0.1:{job.address}/ws"
    with wait(process, lambda: dial(url, proxy=None, open_timeout=None)) as session:
        done("reset")
        for each in job.commands:
            if done("step", command=each):
                done("reset")
    process.terminate()


def reply(commands: list[str], request: Request) -> Answer | str:
    played = commands[(request.number - 1) % len(commands)]
    if not request.body.get("tools"):
        return played
    tool = request.body["tools"][0]["function"]
    name, schema = next(iter(tool["parameters"]["properties"].items()))
    arguments = json.dumps({name: [played] if schema.get("type") == "array" else played})
    call = {"id": f"call_{request.number}", "function": {"name": tool["name"], "arguments": arguments}}
    return Answer(None, "tool_calls", {"tool_calls": [call | {"type": "function"}]})


class Way(NamedTuple):
    work: Callable[[Job], object]
    client: Callable[[Job, Process, Path], None] | None = None
    games: int = 1
    needs: slice = slice(0)
    """The sizes at which it needs a stored run of `zero-shot`."""


def harness(job: Job) -> None:
    """The harness only hands its address to the client, and waits."""
    script = 'echo "$0" > "$1/url"; while [ -e "$1/url" ]; do sleep 1; done'
    words = shlex.join(["sh", "-c", script, "{{url}}", str(Path.cwd())])
    cli(f"run harness {{games}} --command {shlex.quote(words)}", job)


LARGE, BOTH = slice(1, 2), slice(2)
WAYS = {
    "engine": Way(engine),
    "env": Way(env),
    "batch": Way(batch, games=TOGETHER),
    "async": Way(lambda job: asyncio.run(rollouts(job)), games=TOGETHER),
    "mcp": Way(partial(cli, "mcp --game {job.game}"), mcp_client),
    "web": Way(partial(cli, "web --port {job.address}"), web_client),
    "harness": Way(harness, harness_client),
    "openenv": Way(openenv, openenv_client),
    "random": Way(partial(cli, "run random {games}")),
    **{
        name: Way(partial(cli, f"run {name} {{games}} {{model}}"))
        for name in ("zero-shot", "tools", "explorer")
    },
    "resume": Way(
        partial(
            cli, "run zero-shot {games} {model} --log-dir ../{job.sizes[1]}/logs --continue-from", more=1
        ),
        needs=LARGE,
    ),
    "verify": Way(partial(cli, "verify ../{job.sizes[1]}/logs"), needs=LARGE),
    "report": Way(partial(reader, "report RUN"), needs=BOTH),
    "page": Way(partial(reader, "report RUN --html page.html"), needs=BOTH),
    "export": Way(partial(reader, "export RUN --format chat"), needs=BOTH),
    "inspect": Way(inspect),
    "verifiers": Way(verifiers),
}
WAYS["resume"] = WAYS.pop("resume")  # last, since it adds to the stored run


@dataclass
class Bench:
    """The rows of one game."""

    root: Path
    job: Job
    model: ModelServer
    args: argparse.Namespace
    floors: dict[tuple[str, ...], Job] = field(default_factory=dict)

    def run(self, name: str, job: Job, folder: Path) -> Job:
        way, self.model.count = WAYS[name], 0
        with socket.create_server(("127.0.0.1", 0)) as free:
            job = replace(job, address=str(free.getsockname()[1]) if way.client else self.model.url)
        folder.mkdir(exist_ok=True)
        (folder / "job.json").write_text(json.dumps(asdict(job)))
        words = [getattr(self.args, name, None) or sys.executable, Path(__file__).resolve(), "--inside", name]
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with (folder / "errors").open("w") as errors:
            process = subprocess.Popen(words, cwd=folder, env=os.environ | OFFLINE, stderr=errors, **pipes)
            try:
                if way.client:
                    way.client(job, process, folder)
                process.communicate()
            finally:
                process.kill()
        done = Job(**json.loads((folder / "job.json").read_text()))
        if len(done.marks) < 3 and job.sizes[1] < len(job.commands):
            raise subprocess.SubprocessError(
                f"{len(done.played)} steps: {(folder / 'errors').read_text()[-2000:]}"
            )
        return done

    def row(self, name: str) -> tuple[str, bool]:
        small, large = sizes = self.job.sizes
        for size in sizes[WAYS[name].needs]:
            if not (folder := self.root / str(size)).exists():
                self.run("zero-shot", replace(self.job, commands=self.job.commands[: size + 1]), folder)
        done = self.run(name, self.job, self.root / (str(large) if name == "zero-shot" else name))
        if name == "resume" and self.model.count > 1:
            raise subprocess.SubprocessError("It called the model for steps that were stored.")
        if (played := tuple(done.played[: large + 1])) not in self.floors:
            self.floors[played] = self.run(
                "engine", replace(self.job, commands=list(played)), self.root / "floor"
            )
        floor, cells, met = self.floors[played], [], True
        for mark, size in ((1, small), (2, large)):
            ours, least = (1000 * (job.marks[mark] - job.marks[0]) / size for job in (done, floor))
            ours /= WAYS[name].games
            met &= ours <= 2 * least + 0.5
            cells += [f"{ours:.2f}", f"{least:.2f}", f"{ours / least:.1f}"]
        starts = [f"{job.marks[0]:.1f}" for job in (done, floor)]
        return " | ".join([*starts, *cells, "yes" if met else "**no**"]), met


def commands_of(game: str, count: int) -> list[str]:
    """Half of the walkthrough, which opens up the game but does not win it, and then the usual mix."""
    with Session(game) as session:
        session.reset()
        walkthrough = session.walkthrough()
    return [*walkthrough[: len(walkthrough) // 2], *map(command, range(count))][:count]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--only", nargs="+", default=[], choices=[*WAYS, *GAMES], metavar="NAME", help="%(choices)s"
    )
    parser.add_argument("--steps", nargs=2, type=int, default=[100, 1000], metavar=("SMALL", "LARGE"))
    for name in (apart := ("openenv", "verifiers")):
        parser.add_argument(f"--{name}", metavar="PYTHON", help="of its environment; without it, no such row")
    parser.add_argument("--inside", help=argparse.SUPPRESS)
    args, missed = parser.parse_args(), False
    if args.inside:
        inside(args.inside)
        return 0
    usual = [name for name in WAYS if name != "engine" and (name not in apart or getattr(args, name))]
    steps = "".join(f" ms a step, of {size:,} | floor | ratio |" for size in args.steps)
    print(f"| way | framework | start, s | floor |{steps} within |\n|---|---|{'--:|' * 8}---|")
    for framework in [name for name in GAMES if name in args.only] or GAMES:
        job = Job(GAMES[framework], commands_of(GAMES[framework], args.steps[1] + 1), args.steps)
        mock = ModelServer(partial(reply, job.commands), record=False)
        with tempfile.TemporaryDirectory() as scratch, mock:
            bench = Bench(Path(scratch), job, mock, args)
            for name in [name for name in WAYS if name in args.only] or usual:
                try:
                    cells, met = bench.row(name)
                except subprocess.SubprocessError as error:
                    print(error, file=sys.stderr)
                    cells, met = "failed", False
                missed |= not met
                print(f"| {name} | {framework} | {cells} |", flush=True)
    return missed


if __name__ == "__main__":
    raise SystemExit(main())
