"""How the CPU time of a report grows with the episodes: `python benchmark/perf/report_scaling.py`.

Writes a made-up run of 122 games with 2 repeats, and one with 20, then times each report of both.
Imports are paid before the clock starts, as they would flatter the ratio.
"""

import argparse
import contextlib
import io
import random
import tempfile
import time
from pathlib import Path

from tales.registry import SUITE
from tales.store import Call, End, Header, Manifest, Opening, Reply, RunSettings, RunWriter, Step, Usage
from tales_benchmark.cli import main

GAMES = {f"{suite.prefix}{number}": name for name, suite in SUITE.items() for number in range(suite.games)}
WORDS = "you see a door lamp table key north south open closed small wooden room with the and is".split()  # noqa: SIM905
REPEATS = (2, 20)
TARGET = 12


def write_run(log_dir: Path, repeats: int, steps: int) -> Path:
    chance = random.Random(0)
    settings = RunSettings(agent="made-up")
    manifest = Manifest(id=settings.id, settings=settings, games=GAMES, repeats=repeats)

    def text(words: int) -> str:
        return " ".join(chance.choices(WORDS, k=words))

    with RunWriter(log_dir, manifest) as writer:
        for game, framework in GAMES.items():
            for repeat in range(repeats):
                records, score = [Opening(text=text(60), score=0, max_score=20, moves=0)], 0
                for step in range(1, steps + 1):
                    score += chance.random() < 0.1
                    reply = Reply(text=text(2), thinking=text(40), usage=Usage(prompt=60 * step, reply=3))
                    records.append(Call(step=step, request=[], reply=reply))
                    records.append(
                        Step(step=step, command=reply.text, text=text(40), score=score, moves=step)
                    )
                header = Header(run=settings.id, game=game, framework=framework, repeat=repeat)
                writer.episode(header, [*records, End(status="finished")])
    return log_dir


def seconds(*args: object) -> float:
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        began = time.process_time()
        if main([str(arg) for arg in args]):
            raise SystemExit(f"tales {args} failed")
        return time.process_time() - began


def measure(folder: Path, steps: int) -> bool:
    small, large = (write_run(folder / str(repeats), repeats, steps) for repeats in REPEATS)
    print(f"{'tales report':<14}" + "".join(f"{len(GAMES) * n:>7,} episodes" for n in REPEATS) + "   ratio")
    ratios = []
    for flags in ([], ["--json"], ["--html", folder / "report.html"]):
        seconds("report", small, *flags)
        few, many = (seconds("report", logs, *flags) for logs in (small, large))
        ratios.append(many / few)
        print(f"{flags[0] if flags else 'tables':<14}{few:>14.1f} s{many:>14.1f} s{many / few:>8.1f}")
    return max(ratios) <= TARGET


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=100, help="in each episode (default: 100)")
    steps = parser.parse_args().steps
    with tempfile.TemporaryDirectory() as scratch:
        raise SystemExit(0 if measure(Path(scratch), steps) else f"A ratio is above {TARGET}.")
