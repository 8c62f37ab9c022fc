"""Make the catalogue of the library `stories`, and its suite.

Usage: python scripts/catalogue_stories.py [--effort MILLIONS] [--seed N] [FILE...]

`story_labels.csv` has what takes judgement: each file's title and authors, and any reason to leave it out.
Every other story is checked along its stored route, and goes into the catalogue or `story_rejects.csv`.
To give a story a route of your own, put it in its row of either, and run this again. A story keeps its split.
"""

import argparse
import csv
import hashlib
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from statistics import fmean

from story_search import UNPRINTABLE, Search

from tales.adapter import Split, Turn
from tales.errors import EngineError
from tales_frotz import special_commands
from tales_jericho._library.catalogue import CATALOGUE, SUITE, Entry, read_catalogue, story_file
from tales_jericho._unknown import UnknownStory

LABELS, REJECTS = (Path(__file__).with_name(f"story_{name}.csv") for name in ("labels", "rejects"))
STEPS, _SUITE_SIZE = 100, 100
_IDLE_OPENINGS = (["look"], ["", "look"], ["no", "look"], ["yes", "look"], ["wait"] * 5)
_EVERYDAY = "inventory", "look", "score", "save", "restore", "undo", "help"
_LONGEST_LOOP, _LAPS = 6, 3
_RANDOM_LIVES, _NEARLY_SOLVED = 4, 0.6
_OPPOSITES = (
    "take:drop,open:close,wear:remove,turn on:turn off,north:south,east:west,up:down,in:out,"
    "northeast:southwest,northwest:southeast"
)
_UNDOES = {a: b for pair in _OPPOSITES.split(",") for a, b in (pair.split(":"), pair.split(":")[::-1])}


class Rejected(Exception):
    """Its message is the reason."""


def play(game: UnknownStory, commands: Iterable[str]) -> list[Turn]:
    """The answers from here, up to an ending."""
    turns: list[Turn] = []
    for command in commands:
        turns.append(game.play(command))
        if turns[-1].done:
            break
    return turns


def replay(game: UnknownStory, commands: Iterable[str]) -> list[Turn]:
    return [game.start(None), *play(game, commands)]


def can_be_farmed(game: UnknownStory, route: Sequence[str]) -> bool:
    """Whether a step that scores does so again and again: after the steps before it, or once it is undone."""
    score = game.start(None).score
    for at, command in enumerate(route, 1):
        before, turn = score, game.play(command)
        if (score := turn.score) <= before or turn.done:
            continue
        here = game.snapshot()
        loops = [route[at - length : at] for length in range(1, min(at, _LONGEST_LOOP) + 1)]
        loops += [
            [_UNDOES[a] + command[len(a) :], command] for a in _UNDOES if f"{command} ".startswith(f"{a} ")
        ]
        for loop in loops:
            scores = [score, *(turn.score for turn in play(game, [*loop] * _LAPS))][:: len(loop)]
            game.restore(here)
            if len(scores) > _LAPS and scores == sorted(set(scores)):
                return True
    return False


def check(game: UnknownStory, route: list[str], path: Path) -> tuple[int, Turn]:
    """The score for doing nothing, and the route's last turn. Raises `Rejected`."""
    turns = replay(game, route)
    last, maximum = turns[-1], turns[0].max_score
    start = max(turn.score for idle in _IDLE_OPENINGS for turn in replay(game, idle))
    if maximum < start + 2:
        raise Rejected("it states no maximum of two points or more above its start")
    if max(turn.score for turn in turns) > maximum:
        raise Rejected("its score passes its maximum")
    if can_be_farmed(game, route):
        raise Rejected("its score can be farmed")
    if last.score <= start or len(turns) <= len(route) or len(route) > STEPS:
        raise Rejected("no route is known that earns points")
    if any(special_commands(c) or any(map(UNPRINTABLE.fullmatch, c.split())) for c in route):
        raise Rejected("its route has a chain, a special command or an unprintable word")
    with closing(UnknownStory(path, "standard")) as other:
        if not turns == replay(other, route) == replay(game, route):
            raise Rejected("it is not deterministic")
    for command in _EVERYDAY:  # a story that halts at one raises EngineError
        replay(game, [*route[:-1], command])
    enough = start + _NEARLY_SOLVED * (maximum - start)
    search = Search(game, seed=0)
    if search.score_of_one_word() >= enough:
        raise Rejected("one word nearly solves it")
    is_easy = last.score >= enough or last.won  # the search does better than random play
    if is_easy and fmean(search.random_score(STEPS) for _ in range(_RANDOM_LIVES)) >= enough:
        raise Rejected("random play nearly solves it")
    return start, last


def splits(labels: Sequence[dict[str, str]], known: dict[str, Split]) -> dict[str, Split]:
    """Stories that share an author or a series are on one side. New ones fill the suite, then training."""
    groups: list[tuple[set[str], list[str]]] = []
    for label in labels:
        keys = {
            *re.split(r", | and ", label["author"].lower()),
            *filter(None, label["linked"].lower().split(";")),
        }
        joined = [group for group in groups if group[0] & keys]
        groups = [group for group in groups if group not in joined]
        files = [label["file"], *(file for group in joined for file in group[1])]
        groups.append((keys.union(*(group[0] for group in joined)), sorted(files)))
    found = {label["file"]: known[label["file"]] for label in labels if label["file"] in known}
    for files in sorted((g[1] for g in groups), key=lambda f: hashlib.sha256(f[0].encode()).digest()):
        sizes, sides = Counter(found.values()), {found[file] for file in files if file in found}
        if len(sides) > 1:
            raise SystemExit(f"These belong together, and are on both sides: {', '.join(files)}.")
        fits = sizes["test"] + len(files) <= _SUITE_SIZE
        found |= dict.fromkeys(files, sides.pop() if sides else "test" if fits else "train")
    return found


def name_of(title: str) -> str:
    words = re.findall(r"[A-Za-z0-9]+", re.sub(r"^(The|An?) |'|(?<!\d): .*", "", title))
    return "Story" + "".join(word[0].upper() + word[1:] for word in words[:9])


def suite_lines(entries: Sequence[Entry]) -> Iterator[str]:
    yield "# Made by scripts/catalogue_stories.py."
    yield 'name = "stories"'
    yield f'description = "{len(entries)} lesser-known stories, scored by the points above their start."'
    yield f"steps = {STEPS}\n\n[[games]]\nenvs = ["
    names = " ".join(f'"{entry.name}",' for entry in entries)
    yield textwrap.fill(names, 110, initial_indent="    ", subsequent_indent="    ")
    yield "]\n\n[known_routes]"
    yield from (f"{e.name} = {(e.reached - e.start) / (e.maximum - e.start):.6f}" for e in entries)


def read(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def write(path: Path, rows: Iterable[Iterable[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


def main() -> None:
    parser = argparse.ArgumentParser(
        description="Make the catalogue of the library `stories`, and its suite."
    )
    parser.add_argument("files", nargs="*", metavar="FILE", help="look at these alone, and keep the rest")
    parser.add_argument("--effort", type=int, default=0, help="search each for millions of instructions")
    parser.add_argument("--seed", type=int, default=0, help="the search's seed")
    args = parser.parse_args()

    labels = {label["file"]: label for label in read(LABELS) if not label["left_out"]}
    entries = {entry.file: entry for entry in read_catalogue().values() if entry.file in labels}
    rejects = {row["file"]: (row["reason"], row["route"]) for row in read(REJECTS) if row["file"] in labels}
    known = {file: entry.split for file, entry in entries.items()}
    for file in args.files or labels:
        label = labels[file]
        stored = entries.pop(file).route if file in entries else rejects.pop(file, ("", ""))[1]
        route, path = stored.split("/") if stored else [], story_file(file, label["md5"]).fetch()
        with closing(UnknownStory(path, "standard")) as game:
            if args.effort:
                route = Search(game, args.seed).improve(route, args.effort * 1_000_000)
            try:
                start, last = check(game, route, path)
            except (Rejected, EngineError) as reason:
                rejects[file] = str(reason), "/".join(route)
                print(f"{file}: {reason}", flush=True)
                continue
        about = name_of(label["title"]), file, label["md5"], label["title"], label["author"]
        entries[file] = Entry(*about, "test", start, last.max_score, last.score, last.won, "/".join(route))

    sides = splits([labels[file] for file in entries], known)
    rows = sorted(entry._replace(split=sides[file]) for file, entry in entries.items())
    write(CATALOGUE, [Entry._fields, *((*row[:-2], "yes" if row.wins else "no", row.route) for row in rows)])
    write(REJECTS, [("file", "reason", "route"), *((file, *rejects[file]) for file in sorted(rejects))])
    SUITE.write_text("\n".join(suite_lines([row for row in rows if row.split == "test"])) + "\n", "utf-8")
    print(dict(Counter(sides.values())), dict(Counter(reason for reason, _ in rejects.values())))


if __name__ == "__main__":
    main()
