"""A quick search for points in a story, for `catalogue_stories.py`. A few seconds find the easy ones.

It walks from room to room, tries verbs on what is in view, and keeps each command that does something new.
"""

import heapq
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from tales_frotz import FrotzGame, Image, Outcome, is_refusal, special_commands
from tales_jericho._reader import Reader
from tales_jericho._zcode import Story

MOVES = [
    "north",
    "south",
    "east",
    "west",
    "up",
    "down",
    "northeast",
    "southwest",
    "northwest",
    "southeast",
    "in",
    "out",
]
_ALONE = ["wait", "stand", "yes", "no", "1", "2", "3", "listen", "sleep", "wake up", "jump", "look"]
_USUAL = [
    "take",
    "open",
    "search",
    "examine",
    "read",
    "talk to",
    "push",
    "pull",
    "wear",
    "enter",
    "turn on",
    "look under",
    "eat",
]
_RARER = [
    "climb",
    "turn",
    "drink",
    "attack",
    "close",
    "remove",
    "turn off",
    "look behind",
    "sit on",
    "drop",
    "touch",
    "move",
]
_PAIRS = [
    "give {} to {}",
    "put {} in {}",
    "put {} on {}",
    "show {} to {}",
    "unlock {1} with {0}",
    "throw {} at {}",
    "attack {1} with {0}",
    "cut {1} with {0}",
    "tie {} to {}",
    "ask {1} about {0}",
    "use {} on {}",
]
_NOT_THINGS = {
    *MOVES,
    *[
        "the",
        "you",
        "your",
        "and",
        "all",
        "but",
        "for",
        "with",
        "from",
        "that",
        "this",
        "them",
        "her",
        "him",
        "are",
        "one",
    ],
}
UNPRINTABLE = re.compile(
    r"fuck\w*|shit\w*|damn\w*|sod|piss\w*|pee|poop?|crap\w*|fart|rape|bugger|sex\w*|wank|masturb\w*|bitch|"
    r"ass|arse\w*|cunt|dick|cock|penis|tits?|bastard|urinate|defecate|shag|hump|fondle|grope|molest|strip|"
    r"undress|seduce|torture|suicide"
)
_NOT_VERBS = [
    "help",
    "about",
    "info",
    "credits",
    "again",
    "oops",
    "quit",
    "menu",
    "then",
    "bother",
    "curses",
    "drat",
    "darn",
]
_NOUN, _VERB, _OUT_OF_WORLD = 0x80, 0x01, 0x02
_TRIES_A_VISIT, _LONGEST_LIFE = 45, 160
_STEP_COST, _LIMIT, _AFTER_A_GAIN = 4000, 3_000_000, 20_000_000  # in instructions


class Search:
    """Its effort is counted in the story's instructions, so that it finds the same on every machine."""

    def __init__(self, game: FrotzGame, seed: int) -> None:
        game.start(None)
        assert isinstance(game.machine, Reader)
        self._machine, self._story = game.machine, Story(game.machine.story)
        self._opening, self._first_score = self._machine.image(), self._machine.score or 0
        self._rng, self._spent = random.Random(seed), 0
        self._verbs = [
            word
            for word, flags in self._story.dictionary.items()
            if flags & (_VERB | _OUT_OF_WORLD) == _VERB and self._is_fit(word) and word not in _NOT_VERBS
        ]
        self._looks: dict[tuple[int, str], str] = {}
        self._failures = Counter[tuple[int, str]]()
        self._exits: dict[int, dict[str, int]] = defaultdict(dict)

    def improve(self, route: Sequence[str], effort: int) -> list[str]:
        """The best route that is found, which may be the one given."""
        scores = self._scores(self._opening, route)
        self._best = max([self._first_score, *scores]), list(route[: len(scores)])
        known, start = self._best[0], self._best[1]
        while self._spent < effort and self._best[0] < self._machine.max_score:
            self._live(start, effort)
            best = self._best[1]
            if self._best[0] > known:  # it is proof that is wanted, so the rest of the effort is saved
                effort = min(effort, self._spent + _AFTER_A_GAIN)
            start = best[: self._rng.choice((0, len(best), self._rng.randint(0, len(best))))]
        return self._shortened(*self._best) if self._best[0] > known else list(route)

    def random_score(self, steps: int) -> int:
        """The best score in one life of commands that are drawn as the search draws them, and all kept."""
        self._machine.load(self._opening)
        best = self._first_score
        for _ in range(steps):
            options = dict(self._options(self._machine.image(), self._machine.text))
            if self._run(self._rng.choices(list(options), list(options.values()))[0]):
                best = max(best, self._machine.score or 0)
            if self._machine.ended:
                break
        return best

    def score_of_one_word(self) -> int:
        """The best score for any verb alone, at the opening. An author may have left one in for testing."""
        verbs = (word for word, flags in self._story.dictionary.items() if flags & _VERB and word.isalpha())
        return max((score for verb in verbs for score in self._scores(self._opening, [verb])), default=0)

    def _live(self, start: list[str], effort: int) -> None:
        machine, route = self._machine, start[:]
        score = [self._first_score, *self._scores(self._opening, route)][-1]
        if machine.ended:
            route = route[:-1]
            score = [self._first_score, *self._scores(self._opening, route)][-1]
        here, text, visits, done = machine.image(), machine.text, Counter[int](), set[tuple[int, str]]()
        seen, answers = self._facts(), set[str]()
        while self._spent < effort and len(route) < len(start) + _LONGEST_LIFE:
            machine.load(here)
            room, length = self._room(), len(route)
            visits[room] += 1
            commands, text = self._choose(here, text, done), ""
            for command in [*commands, None]:
                if is_move := command is None:
                    exits = self._exits[room]
                    if len(route) > length + 2 and self._rng.random() < 0.5:
                        break
                    ways = [*exits, "wait"] if len(exits) < 2 and self._rng.random() < 0.3 else list(exits)
                    command = min(
                        ways or [self._rng.choice(_ALONE)],
                        key=lambda way: visits[exits.get(way, 0)] + 2 * self._rng.random(),
                    )
                machine.load(here)
                if not self._run(command):
                    done.add((room, command))
                    if is_move:
                        return
                    continue
                now, answer = machine.score, machine.text
                now = score if now is None else now
                if now > self._best[0]:
                    self._best = now, [*route, command]
                if machine.ended:
                    self._failures[room, command] += 1
                    if is_move:
                        return
                    continue
                moved = self._room() != room
                if moved:
                    self._exits[room][command] = self._room()
                is_new = not (moved or is_refusal(answer)) and (
                    not self._facts() <= seen or (len(answer) > 90 and answer[:40] not in answers)
                )
                gives_up = command.startswith(("drop", "put", "throw", "close", "remove", "turn off", "eat"))
                if (
                    is_move
                    or now > score
                    or (is_new and now == score and self._rng.random() > 0.1 + 0.8 * gives_up)
                ):
                    route.append(command)
                    here, score, text = machine.image(), now, f"{text} {answer}"
                    seen |= self._facts()
                    answers.add(answer[:40])
                    done.add((room, command))
                    if moved:
                        break
                elif not is_new:
                    self._failures[room, command] += 1

    def _choose(self, here: Image, text: str, done: set[tuple[int, str]]) -> list[str]:
        room, failures, chance = self._room(), self._failures, self._rng.random
        weights = {
            command: weight * 0.1 ** failures.get((room, command), (room, command) in done) * (0.3 + chance())
            for command, weight in self._options(here, text)
        }
        return heapq.nlargest(_TRIES_A_VISIT, weights, key=weights.__getitem__)

    def _options(self, here: Image, text: str) -> Iterator[tuple[str, float]]:
        """Commands, each with a weight. The machine stays at `here`."""
        if self._machine.waits_for_key:
            yield from ((key, 1) for key in ("", *"ynq123"))
            return
        rng, held = self._rng, self._things(here, self._answer(here, "inventory"), "")
        things = self._things(here, self._answer(here, "look"), text)
        things += [thing for thing in held if thing not in things]
        yield from ((move, 3) for move in MOVES)
        yield from ((command, 1) for command in _ALONE)
        yield from ((verb, 0.15) for verb in rng.sample(self._verbs, min(len(self._verbs), 15)))
        for thing in things:
            yield from ((f"{verb} {thing}", 0.6) for verb in _USUAL)
            yield from ((f"{verb} {thing}", 0.2) for verb in _RARER)
            yield from (
                (f"{verb} {thing}", 0.1) for verb in rng.sample(self._verbs, min(len(self._verbs), 6))
            )
            yield f"take {thing}", 0.05 if thing in held else 3
        for first, second in product(held, things):
            if first != second:
                yield from ((pair.format(first, second), 0.2) for pair in rng.sample(_PAIRS, 3))

    def _things(self, here: Image, text: str, news: str) -> list[str]:
        """One word for each thing that can be examined."""
        room, things = self._room(), {}
        for word in dict.fromkeys(re.findall(r"[a-z]+", f"{news} {text}".lower())):
            if word not in _NOT_THINGS and (self._story.flags(word) or 0) & _NOUN and self._is_fit(word):
                look = self._looks.get((room, word))
                if look is None or (not look and self._rng.random() < (0.7 if word in news else 0.1)):
                    answer = self._answer(here, f"examine {word}")
                    is_absent = is_refusal(answer) or "do you mean" in answer
                    look = self._looks[room, word] = "" if is_absent else answer[:50]
                if look:
                    things[look] = word
        return list(things.values())

    def _shortened(self, score: int, route: list[str]) -> list[str]:
        size = len(route)
        while size > 1:
            size, at, here = (size + 1) // 2, 0, self._opening
            while at < len(route):
                scores = self._scores(here, rest := route[at + size :])
                if score in scores:
                    route = route[:at] + rest[: scores.index(score) + 1]
                else:
                    self._scores(here, route[at : at + size])
                    at, here = at + size, self._machine.image()
        return route

    def _scores(self, here: Image, route: Sequence[str]) -> list[int]:
        self._machine.load(here)
        scores: list[int] = []
        for command in route:
            if self._machine.ended or not self._run(command):
                break
            score = self._machine.score
            scores.append([self._first_score, *scores][-1] if score is None else score)
        return scores

    def _answer(self, here: Image, command: str) -> str:
        answer = self._machine.text if self._run(command) else ""
        self._machine.load(here)
        return answer

    def _run(self, command: str) -> bool:
        """As a step plays it: a command of several letters first leaves a menu."""
        machine, before = self._machine, self._machine.image()
        for _ in range(20 * (len(command) > 1)):
            if not machine.waits_for_key or machine.run("q", _LIMIT) is not Outcome.OK:
                break
            self._spent += _STEP_COST + machine.instructions
        is_fine = machine.run(command, _LIMIT) is Outcome.OK
        self._spent += _STEP_COST + machine.instructions
        if not is_fine:
            machine.load(before)
        return is_fine

    def _room(self) -> int:
        return self._story.first_global(self._machine.memory)

    def _facts(self) -> set[int]:
        """Each object's attributes and parent."""
        story = self._story
        entries = story.entries(self._machine.memory[story.table])
        rows = entries[:, :8].copy().view(np.uint64)[:, 0]
        return set((rows * np.uint64(65537) + np.arange(len(rows), dtype=np.uint64)).tolist())

    def _is_fit(self, word: str) -> bool:
        return (
            len(word) > 2 and word.isalpha() and not (UNPRINTABLE.fullmatch(word) or special_commands(word))
        )
