"""Measure TALES beside tale-suite, on the same games and commands. `docs/performance.md` has the results.

    scripts/uv run --group dev benchmark/perf/against_peer.py [--quick] [--only PART ...] [--every N]

It needs the games in the cache, and Python 3.12 for the peer. It exits with 1 if a target is missed.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

from process_tree import Cost, measure
from workload import command

import tales
from tales import registry
from tales.adapter import Instance
from tales.data import find
from tales_hosting.commandline import whole_number
from tales_textworld._levels import PUBLISHED

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
sys.path.append(str(ROOT / "tests"))

from support.model_server import ModelServer  # noqa: E402

PEER = "tale-suite==1.0.0rc2"
PARTS = ("import", "instant", "slow", "warm", "scaling")
WARM = {
    "JerichoEnvZork1": 1,
    "TWCookingLevel10": 1,
    "TWXCookingWorld": 20,
    "ScienceWorldBoil": 12,
    "ALFWorldPickAndPlaceSimpleSeen": 15,
}


@dataclass
class Bench:
    folder: Path
    peer_venv: Path
    games: list[str]
    steps: int
    every: int
    missed: int = 0

    def __post_init__(self) -> None:
        self.env = os.environ | {
            "TALES_CACHE_HOME": str(self.folder / "cache"),
            "TALES_OFFLINE": "1",
            "HF_HUB_OFFLINE": "1",
            "LLM_USER_PATH": str(self.folder),
        }
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)
        _link_cache(self.folder / "cache")

    @property
    def peer(self) -> Path:
        python, uv = self.peer_venv / "bin" / "python", ROOT / "scripts" / "uv"
        if not list(self.peer_venv.glob("lib/*/site-packages/tale_suite-*")):
            subprocess.run(
                [uv, "venv", "--no-project", "--clear", "--python", "3.12", self.peer_venv], check=True
            )
            subprocess.run([uv, "pip", "install", "--python", python, PEER], check=True)
        return python

    def run(self, *command: object) -> Cost:
        return measure(command, self.env, self.folder)

    def ours(self, name: str, *flags: object, games: Sequence[str] = ()) -> Cost:
        flags += ("--log-dir", name, "--envs", *(games or self.games))
        cost = self.run(sys.executable, "-m", "tales_benchmark", "run", *flags)
        self.show(name, cost)
        return cost

    def zero_shot(self, name: str, server: ModelServer, games: Sequence[str] = ()) -> Cost:
        model = ("--llm", "loopback", "--api-base", server.url)
        return self.ours(name, "zero-shot", *model, "--nb-steps", self.steps, games=games)

    def show(self, name: str, cost: Cost) -> None:
        figures = f"{cost.wall:.1f} s wall, {cost.cpu:.1f} s CPU, {cost.memory:,.0f} MB"
        print(f"  {name}: {figures}, logs {self.logs(name):.1f} MB", flush=True)

    def logs(self, name: str) -> float:
        return sum(path.stat().st_size for path in (self.folder / name).rglob("*.json*")) / 1e6

    def check(self, what: str, value: float, *, least: float = 0, most: float = float("inf")) -> None:
        met = least <= value <= most
        self.missed += not met
        target = f"at least {least:g}" if least else f"at most {most:g}"
        print(f"{'met   ' if met else 'MISSED'} {what}: {value:,.2f} ({target})", flush=True)

    def measure_import(self) -> None:
        code = "import time; t = time.perf_counter(); import tales; print(time.perf_counter() - t)"
        ours, peer = (
            statistics.median(float(self.run(python, "-c", code).output) for _ in range(5))
            for python in (sys.executable, self.peer)
        )
        print(f"  import tales: {ours:.3f} s, and the peer {peer:.3f} s")
        self.check("import, times faster", peer / ours, least=10)

    def measure_instant(self) -> None:
        frameworks = ([game for game in each if game in self.games] for each in tales.envs_per_task.values())
        sample = [game for games in frameworks for game in games[:: self.every]]
        print(f"  both play {len(sample)} of {len(self.games)} games", flush=True)
        with _server(latency=0) as server:
            ours, calls = self.zero_shot("instant", server, sample), server.count
            model = {"model_id": "loopback", "model_name": "loopback", "api_base": server.url}
            (self.folder / "extra-openai-models.yaml").write_text(json.dumps([model]))
            peer = self.run(self.peer, HERE / "peer_loop.py", self.steps, "peer", *sample)
            (self.folder / "extra-openai-models.yaml").unlink()
        self.show("peer", peer)
        print(f"  model calls: {calls:,}, and the peer {server.count - calls:,}")
        self.check("instant model, times faster", peer.wall / ours.wall, least=45)
        if len(sample) < len(self.games):  # starting up weighs more in a sample
            with _server(latency=0) as server:
                whole = self.zero_shot("instant-all-games", server)
            scaled = peer.wall * len(self.games) / len(sample)
            print(f"  an estimate, with the peer scaled to {scaled:,.0f} s: {scaled / whole.wall:.1f} times")

    def measure_slow(self) -> None:
        with _server(latency=1) as server:
            cost = self.zero_shot("slow", server)
        print(f"  model calls: {server.count:,}, and at most {server.most_in_flight} at once")
        self.check("1 s model, times the limit", cost.wall / self.steps, most=1.1)
        self.check("its peak memory, MB", cost.memory, most=2000)
        self.check("its logs, MB", self.logs("slow"), most=10)

    def measure_warm(self) -> None:
        for game, factor in WARM.items():
            ours, peer = (
                json.loads(
                    self.run(python, HERE / "workload.py", self.steps, 3, game).output.splitlines()[-1]
                )[game]
                for python in (sys.executable, self.peer)
            )
            print(f"  {game}: {ours * 1000:,.1f} ms, and the peer {peer * 1000:,.1f} ms")
            self.check(f"warm {tales.env2task[game]} episode, times faster", peer / ours, least=factor)

    def measure_scaling(self) -> None:
        base = self.ours("random", "random", "--nb-steps", self.steps)
        longer = self.ours("steps-x10", "random", "--nb-steps", 10 * self.steps)
        repeated = self.ours("repeats-x10", "random", "--nb-steps", self.steps, "--repeats", 10)
        self.check("ten times the steps, times the time", longer.wall / base.wall, most=12)
        self.check("ten times the repeats, times the time", repeated.wall / base.wall, most=12)
        self.check("ten times the repeats, times the memory", repeated.memory / base.memory, most=1.5)


def _server(latency: float) -> ModelServer:
    """Its reply depends on the step alone, so both sides play the same commands whatever their prompts."""
    return ModelServer(
        lambda request: command(request.raw.count(b'"assistant"')), latency=latency, record=False
    )


def _link_cache(cache: Path) -> None:
    """One cache for both sides. Generated cooking games take the place of the published ones."""
    sources = {game: registry.locate(game).source for game in tales.envs}
    cache.mkdir()
    for name in ("jericho", "alfworld"):
        (cache / name).symlink_to(str(find(name)))
    for level, game in enumerate(tales.envs_per_task["textworld"], 1):
        registry.adapter_of(game).prepare(Instance(game, source=sources[game]))
        name = f"test/difficulty_level_{level}"
        folder = find(f"textworld/tw-cooking/{name}") or find(f"textworld/tw-cooking-generated/{name}")
        (target := cache / "textworld" / "tw-cooking" / name).mkdir(parents=True)
        stories = sorted(Path(str(folder)).rglob("*.z8"))
        for ending, story in zip(PUBLISHED, cycle(stories)):
            for suffix in (".z8", ".json"):
                (target / f"tw-cooking-{ending}{suffix}").symlink_to(story.with_suffix(suffix))


def main() -> int:
    parser = argparse.ArgumentParser(description="Measure TALES beside tale-suite.")
    parser.add_argument("--quick", action="store_true", help="five games of 10 steps; targets don't apply")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="measure only these parts")
    parser.add_argument(
        "--peer", type=Path, default=ROOT / ".tools" / "peer", help="the peer's venv, made if absent"
    )
    parser.add_argument(
        "--every",
        type=whole_number(1),
        default=1,
        metavar="N",
        help="compare with an instant model on every Nth game of each framework",
    )
    args = parser.parse_args()
    games, steps = (list(WARM), 10) if args.quick else (tales.envs, 100)
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), args.peer.absolute(), games, steps, args.every)
        for part in args.only:
            getattr(bench, f"measure_{part}")()
    return int(bench.missed > 0 and not args.quick)


if __name__ == "__main__":
    sys.exit(main())
