"""The steps at which an agent seemed to know what its game had not shown. They are evidence, not proof."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from tales import registry
from tales.adapter import Adapter, Spoilers
from tales.mapping import COMPASS, movement, opposite, read_exits
from tales.store import EpisodeLog, RunSettings
from tales_benchmark._results.completion import INTERACTIVE_AGENTS

Kind = Literal["name", "magic_word", "real_name", "real_compass"]

_REASONS: dict[Kind, str] = {
    "name": 'The game had not yet shown the name "{}".',
    "magic_word": 'The game had not yet shown the magic word "{}".',
    "real_name": '"{}" is a name from the real game, which the disguise never shows.',
}
_TOOLS_WITHOUT_SPOILERS = {"play_action", "memory", "get_map", "list_games", "new_game"}
"""MCP tools that show nothing of a game but what its log holds. Any other assist may."""
_WORD = re.compile(r"[^\W_]+")


@dataclass(frozen=True)
class Sign:
    step: int
    kind: Kind
    word: str
    """The name, magic word or direction."""
    reason: str


@dataclass(frozen=True)
class BlindMove:
    """A move in a disguised game that takes none of the exits just named, and is not the way back."""

    way: str
    exits: tuple[str, ...]
    real: bool
    """Whether it is one of those exits by the real compass."""
    chance: float = field(compare=False)
    """That of being so, for a guess."""


@dataclass(frozen=True)
class Foreknowledge:
    """What was found in one episode."""

    signs: tuple[Sign, ...] = ()
    blind_moves: tuple[BlindMove, ...] = ()
    unjudged: str | None = None
    """Why the episode can't be judged, if it can't."""


class Judge:
    """Reads a run's episodes in the order of their keys, and keeps what each agent has been shown."""

    def __init__(self, settings: RunSettings) -> None:
        self._settings = settings
        self._player: _Player | None = None

    def read(self, log: EpisodeLog) -> Foreknowledge | None:
        """It is `None` where the game's adapter knows no spoilers, or is not installed."""
        try:
            return self._read(log)
        except Exception as error:  # an adapter may be anybody's
            return Foreknowledge(unjudged=f"the adapter {log.header.framework} failed with {error!r}")

    def _read(self, log: EpisodeLog) -> Foreknowledge | None:
        header, settings = log.header, self._settings
        adapter = registry.adapters().get(header.framework)
        options = settings.options.get(header.framework, {})
        if adapter is None or (spoilers := adapter.spoilers(header.game, options)) is None:
            return None
        if assists := [name for name in settings.assists if name not in _TOOLS_WITHOUT_SPOILERS]:
            return Foreknowledge(
                unjudged=f"the log does not hold what the assists showed ({', '.join(assists)})"
            )
        name, earlier = header.series, header.attempt
        if settings.agent in INTERACTIVE_AGENTS and not settings.learning:  # one mind may play every repeat
            name, earlier = f"{header.game}.i{header.variant}", header.repeat
        if not earlier:
            self._player = _Player(name, adapter, spoilers)
        if not self._player or (self._player.name, self._player.episodes) != (name, earlier):
            return Foreknowledge(unjudged="an earlier episode of the same agent is missing")
        return self._player.play(log)


class _Player:
    """One agent at one game, through all its lives and attempts."""

    def __init__(self, name: str, adapter: Adapter, spoilers: Spoilers) -> None:
        self.name, self.episodes = name, 0
        self._adapter, self._spoilers = adapter, spoilers
        self._moves: set[BlindMove] = set()
        self._unseen: dict[str, Kind] = dict.fromkeys(spoilers.names, "name")
        self._unseen.update(dict.fromkeys(spoilers.magic_words, "magic_word"))
        self._unseen.update(dict.fromkeys(spoilers.real_names, "real_name"))

    def play(self, log: EpisodeLog) -> Foreknowledge:
        if not self.episodes:
            # Later requests are left out, as they quote what the model itself wrote.
            request = next((messages for _, messages, _ in log.requests()), [])
            self._see(" ".join([log.header.game, *(message.content for message in request)]), set())
        signs, moves = list(self._unseen_words(log)), dict(self._blind_moves(log))
        signs = [sign for sign in signs if sign.step > log.header.inherited]
        moves = {step: move for step, move in moves.items() if step > log.header.inherited}
        for step, move in moves.items():
            if move.real:
                reason = (
                    f"The text named no way {move.way}. It named {self._spoilers.directions[move.way]}, "
                    f"which is {move.way} in the real game. {move.chance:.0%} of guesses would fit as well."
                )
                signs.append(Sign(step, "real_compass", move.way, reason))
        self.episodes += 1
        return Foreknowledge(tuple(sorted(signs, key=lambda sign: sign.step)), tuple(moves.values()))

    def _unseen_words(self, log: EpisodeLog) -> Iterator[Sign]:
        """Each word counts once. The game rejects a real name, so that needs only to be typed."""
        self._see(log.observation(1), set())
        for step in log.steps:
            if not self._unseen:
                return
            typed = self._unseen.keys() & _WORD.findall(step.command.lower())
            for word in sorted(typed) if not step.skipped else ():
                kind = self._unseen[word]
                if kind == "real_name" or not self._adapter.is_refusal(step.text):
                    del self._unseen[word]
                    yield Sign(step.step, kind, word, _REASONS[kind].format(word))
            self._see(step.next_observation, typed)

    def _see(self, text: str, typed: set[str]) -> None:
        """Part of a longer word counts, as in a plural. A game's echo of what was typed does not."""
        text = text.lower()
        for word in [word for word in self._unseen if word in text and word not in typed]:
            del self._unseen[word]

    def _blind_moves(self, log: EpisodeLog) -> Iterator[tuple[int, BlindMove]]:
        """Only the first move after a text counts, as whoever tries every way must find one that fits."""
        shown, text, back = self._spoilers.directions, log.observation(1), None
        for step in log.steps if shown else ():
            way = None if step.skipped else movement(step.command)
            if way in COMPASS and (exits := sorted(read_exits(text, self._adapter))):
                # Agents try the four main directions more often than the diagonals.
                others = set(COMPASS[:4] if way in COMPASS[:4] else COMPASS[4:8]) - {*exits, back}
                real = {other for other in others if shown.get(other) in exits}
                if way in others and real and real != others:
                    move = BlindMove(way, tuple(exits), way in real, len(real) / len(others))
                    if move not in self._moves:
                        self._moves.add(move)
                        yield step.step, move
            if step.restart is not None:
                text, back = step.restart, None
            elif way:
                text, back = step.text, opposite(way)
            else:
                text += "\n" + step.text
