"""What an engine implements to join TALES: one `Adapter` and one `Game`.

A game's answers must depend only on its instance, its seed and its commands, because TALES replays the
commands to resume a run, verify it or recover from a crash. They must not depend on the clock, a file that
another game wrote, another game in the process, or a query between two commands.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import ClassVar, Literal

from tales.data import Dataset
from tales.errors import UsageError

__all__ = [
    "NOT_UNDERSTOOD",
    "Adapter",
    "Ending",
    "Game",
    "GameSpec",
    "Inspection",
    "Instance",
    "Instances",
    "Option",
    "OptionValue",
    "Protocol",
    "SpecialCommand",
    "Split",
    "Spoilers",
    "Turn",
]

Split = Literal["test", "valid", "train"]
"""A set of a game's instances. The benchmark plays `test`."""
Protocol = Literal["standard", "paper"]
"""The rules of play. `paper` behaves as tale-suite does, for comparing with published scores."""
OptionValue = bool | int | str
"""The value of an engine option."""

SpecialCommand = Literal["chain", "debug", "save", "restore", "undo", "restart", "hint"]
"""The kinds of command that reports count. Under `standard`, a game plays no `chain` and no `debug`."""

NOT_UNDERSTOOD = "The game did not understand that command."
"""The answer to a command that can't safely be given to the engine."""


@dataclass(frozen=True, slots=True)
class Turn:
    """A game's answer to a command, or its opening.

    Attributes:
        text: What the player reads.
        score: The score now.
        max_score: The game's maximum, which never changes. It is 0 if it is not known.
        moves: The engine's own count of moves.
        won: The game has ended in a win.
        lost: The game has ended in a loss. It is never true together with `won`.
    """

    text: str
    score: int
    max_score: int
    moves: int
    won: bool = False
    lost: bool = False

    @property
    def done(self) -> bool:
        """Whether the game has been won or lost, or has come to an `Ending`."""
        return self.won or self.lost or isinstance(self, Ending)

    @property
    def ended(self) -> bool:
        """Whether it is `done`, with neither a win nor a loss."""
        return self.done and not (self.won or self.lost)


class Ending(Turn):
    """The last turn of a game that is neither won nor lost, as when the player quits."""

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class Inspection:
    """What the engine knows of the player's situation. `None` means that it can't tell."""

    room: str | None = None
    """The title of the player's room."""
    room_id: str | None = None
    """Differs between two rooms with one title, and stays the same when a room's text changes."""
    inventory: tuple[str, ...] | None = None
    """The names of what the player carries."""
    objects_here: tuple[str, ...] | None = None
    """The names of the objects in the room."""
    objects: tuple[str, ...] | None = None
    """The names of all the game's objects."""
    inventory_text: str | None = field(default=None, repr=False, compare=False)
    """The game's own list, where `inventory` is a guess from its objects. It is empty if the game refuses."""


@dataclass(frozen=True, slots=True)
class GameSpec:
    """One game that an adapter offers."""

    name: str
    """The game's env is `tales/<name>-v0`. Use letters, digits, `_`, `-` and `.`."""
    splits: tuple[Split, ...] = ("test",)
    """With `train`, `tales/<name>_train-v0` is registered. A game for training alone has no `test`."""
    aliases: tuple[str, ...] = ()
    """Other names for it. An alias that several games share selects them all."""
    score_revision: int = 0
    """Add 1 when you change the rules or the score under `standard`, and write `Game.revert_score`."""
    title: str = ""
    """What people call it, such as `Zork I`. Without one, lists of games make a title of its name."""
    misread_before: int = 0
    """The first `score_revision` that read the score rightly. Reports mark episodes of earlier ones."""

    @property
    def main_split(self) -> Split:
        """The split that is downloaded ahead of time and checked: `test`, if it has one."""
        return "test" if "test" in self.splits else self.splits[0]


@dataclass(frozen=True, slots=True)
class Instances:
    """How many instances one split of a game has, and where they come from."""

    count: int
    source: str = "published"
    """A run records it, and gives it back to `Adapter.locate` when it is resumed or verified."""


@dataclass(frozen=True, slots=True)
class Instance:
    """One instance of a game: the one at `index` among the sorted instances of its split."""

    game: str
    split: Split = "test"
    index: int = 0
    source: str = "published"


def _true_or_false(text: str) -> bool:
    return bool(("false", "true").index(text.lower()))


def _whole_number(text: str) -> int:
    if not text.isdecimal():
        raise ValueError(text)
    return int(text)


@dataclass(frozen=True, slots=True)
class Option:
    """A setting of an engine that changes its games. `Option()` is a switch, which is off by default."""

    default: OptionValue = False
    values: str = "true or false"
    """The allowed values in words, for the error that a wrong one gets."""
    parse: Callable[[str], OptionValue] = _true_or_false
    """Reads a value from text, or raises `ValueError`. Two spellings of one thing must give one value."""
    hides_game: bool = False
    """It keeps the player from recognising the game. While it is set, the MCP server does not name the game,
    and games that it can't hide are refused: those of other frameworks, and users' files.
    """

    @staticmethod
    def number(values: str, *, hides_game: bool = False) -> "Option":
        """An option that is a whole number, and 0 by default. The arguments are as the attributes."""
        return Option(0, values, _whole_number, hides_game)


@dataclass(frozen=True, slots=True)
class Spoilers:
    """What a player could know of a game from outside it. Each word is a single one, in lower case."""

    names: Sequence[str] = ()
    """Names of people and places, which nobody would type before the game has shown them."""
    magic_words: Sequence[str] = ()
    """Spells and passwords, of which the same holds."""
    real_names: Sequence[str] = ()
    """In a disguise, the names that it replaces."""
    directions: Mapping[str, str] = field(default_factory=dict)
    """In a disguise, what each real direction is shown as, such as `{"north": "east", ...}`."""


class Game(ABC):
    """One open instance. Only `start` and `play` are required.

    Any exception means that the game is broken: TALES closes it and rebuilds it by replay. The
    queries leave the game as it is, and return `None` where the engine has no answer.
    """

    name: str = ""
    """The instance's name, which is the same on every machine."""
    data_sha256: str | None = None
    """The hash of the instance's game file, if it has one."""

    @abstractmethod
    def start(self, seed: int | None) -> Turn:
        """Go to the beginning, forgetting all earlier play.

        Args:
            seed: For a game that draws random numbers in play. `None` asks for the seed that the walkthrough
                needs. Other games ignore it, as it has already picked their instance.

        Returns:
            The opening.
        """

    @abstractmethod
    def play(self, command: str) -> Turn:
        """Play one command. TALES never calls this before `start`, or after the game has ended.

        Args:
            command: At most 1,000 characters, none of them a control character. It may be empty.

        Returns:
            The game's answer.

        Raises:
            EngineError: The engine has halted. TALES then rebuilds the game and tries once more.
        """

    def restart(self, seed: int | None) -> Turn:
        """Begin again within an episode, after an ending. It is `start`, but may keep the player's `save`."""
        return self.start(seed)

    def close(self) -> None:  # noqa: B027
        """Release what the game holds."""

    def walkthrough(self) -> Sequence[str] | None:
        """The commands that win from the beginning."""
        return None

    def admissible_commands(self) -> Sequence[str] | None:
        """Commands that do something now, in a fixed order."""
        return None

    def inspect(self) -> Inspection | None:
        """What the engine knows of the player's room, inventory and surroundings."""
        return None

    def facts(self) -> Collection[str] | None:
        """The world's state, also after an ending: short strings that each say one thing of one object.

        State keys are made from them, so leave out counts of moves and the random generator.
        """
        return None

    def plan(self) -> Sequence[str] | None:
        """Commands that win from here, or `None` if none do. A game with a planner needs a `walkthrough`."""
        raise UsageError("This game's engine has no planner, which plan() and plan_reward need.")

    def snapshot(self) -> object | None:
        """The whole state, as a value that can be pickled. With `None`, TALES restores by replay."""
        return None

    def restore(self, snapshot: object) -> None:
        """Return to a saved state. It is required if `snapshot` returns one.

        Args:
            snapshot: What `snapshot` returned, perhaps on another copy of this instance or in another
                process.
        """
        raise NotImplementedError

    def set_options(self, options: Mapping[str, OptionValue]) -> None:
        """Play with these engine options from now on. It is required if the adapter declares any.

        It is called before `start`, and only when an option differs from its default.

        Args:
            options: The value of each of `Adapter.engine_options`.
        """
        raise NotImplementedError

    def revert_score(self, revision: int) -> None:
        """Use earlier rules, and their score, from now on, so that stored episodes still replay.

        It is called before `start`, and only for a game whose `GameSpec.score_revision` is above 0.

        Args:
            revision: The `score_revision` that the stored episode was played with.
        """
        raise NotImplementedError


class Adapter(ABC):
    """One framework's games. Publish the class under the `tales.adapters` entry point.

    The entry point's name is the framework's name. `import tales` imports the adapter's module, so
    import the engine inside `open` and `open_file`, which alone run in an engine process.
    """

    games: ClassVar[Sequence[GameSpec]]
    """The games that it offers."""
    engine: ClassVar[str]
    """The name of the engine's Python distribution, whose version each episode records."""
    aliases: ClassVar[tuple[str, ...]] = ()
    """Other names for the framework."""
    on_request: ClassVar[bool] = False
    """Its games are played only when named. They are not in `tales.envs`, or in a run with no `--envs`.
    Their envs are `tales-<framework>/<name>-v0`.
    """
    datasets: ClassVar[Sequence[Dataset]] = ()
    """What it downloads, for `tales data`."""
    suites: ClassVar[Sequence[Path]] = ()
    """The TOML files of its suites, each named as its suite is. They give their games' exact names."""
    engine_options: ClassVar[Mapping[str, Option]] = {}
    """The options that users may set, by name. Runs record them, and games get them in `set_options`."""
    file_kind: ClassVar[str] = ""
    """The users' files that it can open, in words, such as `a Z-machine story file`. See `game_files`."""
    file_revision: ClassVar[int] = 0
    """The `GameSpec.score_revision` of users' files."""
    thread_safe: ClassVar[bool] = False
    """Whether different games may be played from different threads of one process at once."""
    load_seconds: ClassVar[float] = 0.0
    """About how long a game takes to open. A run starts the slowest first."""
    has_planner: ClassVar[bool] = False
    """Whether any of its games has `Game.plan`. Reports then replay them, to show where play went wrong."""

    games_per_process: ClassVar[int] = 4
    """Past this many open games a run starts another engine process, up to one for each core.
    Raise it if a process is costly to start."""

    room_phrase: ClassVar[str | None] = None
    """For maps: a regular expression, in multi-line mode, for the phrase in which a game names the
    player's room. The first group that matches is the room's name, which no other room may have. Without a
    match, a map looks for a title on a line of its own.
    """
    banner: ClassVar[str | None] = None
    """For maps: a regular expression for a line of the game's title banner, so that a map does not take
    the game's title for a room's.
    """

    def engine_version(self) -> str:
        """The engine's name and installed version, which each episode records."""
        return f"{self.engine} {version(self.engine)}"

    def check(self) -> None:  # noqa: B027
        """Check that the engine can run on this machine, without downloading anything.

        Raises:
            Unavailable: It can't. Say what to install in the message, which `tales doctor` shows.
        """

    def locate(self, game: str, split: Split, source: str | None) -> Instances:
        """Find a game's instances, and download them if they are not cached.

        Args:
            game: The name of one of `games`.
            split: One of that game's splits.
            source: The source that a stored run used, or `None` for the best one available.

        Returns:
            How many instances there are, and their source. The default is one published instance.

        Raises:
            Unavailable: The instances are not on this machine, and can't be downloaded.
        """
        return Instances(count=1)

    def prepare(self, instance: Instance) -> None:  # noqa: B027
        """Do slow one-time work, such as generating the instance, with no time limit.

        It is called before each `open`, perhaps from several threads and processes at once.
        """

    def is_refusal(self, text: str) -> bool | None:
        """Whether an answer says that the command was not understood, or named something that is not there.

        The default, `None`, means that the adapter can't tell, and reports show the share as unknown.
        """
        return None

    def special_commands(self, game: str, command: str) -> Collection[SpecialCommand]:
        """The kinds that a stored command is of, for reports. It must be quick, and need no file or engine.

        Args:
            game: The name in a stored run, which may be none of `games`.
            command: What the player typed.
        """
        return ()

    def read_exits(self, text: str) -> list[str]:
        """The commands for the exits that a text lists. With none, a map looks for compass words."""
        return []

    def spoilers(self, game: str, options: Mapping[str, OptionValue]) -> Spoilers | None:
        """Say what would show that a player knew a game beforehand, so that reports can look for it in logs.

        It is called for each stored episode, so it must be quick, and need no game file or engine. If it
        raises, a report says that it could not judge the episode.

        Args:
            game: The name in a stored run, which may be none of `games`.
            options: That run's engine options, without those at their defaults.

        Returns:
            The spoilers. The default, `None`, means that the adapter knows of none to look for.
        """
        return None

    def game_files(self, path: Path) -> Mapping[str, Path]:
        """Say whether a user's file is of `file_kind`, without loading the engine or running the file.

        Args:
            path: A file that was given in place of a game's name.

        Returns:
            All the files that make up the game, this one first, or nothing if it is of another kind. TALES
            hashes them and copies them into one folder, each under its key, such as `story.z5`. Those
            copies must be recognised too.

        Raises:
            UsageError: It is of this kind, but can't be played.
        """
        return {}

    def open_file(self, path: Path, protocol: Protocol) -> Game:
        """Load a user's game, as `open` loads an instance. It is required with `file_kind`.

        Args:
            path: The copy of the first of `game_files`.
            protocol: As for `open`.

        Returns:
            The game. Its `max_score` is 0 if the maximum is not known.

        Raises:
            UsageError: It can't be played.
        """
        raise NotImplementedError

    @abstractmethod
    def open(self, instance: Instance, protocol: Protocol) -> Game:
        """Load an instance. Many games may be open at once in one process.

        Args:
            instance: The game, split and index to load.
            protocol: An adapter that has nothing to do differently under `paper` ignores it.

        Returns:
            The game, on which TALES calls `start` next.
        """
