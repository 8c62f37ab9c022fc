"""The benchmark's rules, for whoever plays: an agent, a person, a tool call or a log."""

from collections.abc import Collection, Mapping
from os import PathLike
from typing import Any, Self

from tales._game.hosts import EnginePool
from tales._game.info import build_info, require_assists
from tales._game.session import Incident, Session
from tales._game.steps import End, Opening, Skipped, Step, Summary, opening_of
from tales.adapter import NOT_UNDERSTOOD, Protocol, Split
from tales.agent import Assist, Thought
from tales.errors import GameOver
from tales.text import storable

__all__ = ["ONE_LINE_ONLY", "Episode"]

ONE_LINE_ONLY = "That was several lines, so nothing was played. Give one command at a time."
"""The answer to a command of several lines."""
_ANSWERS = {"multiline": ONE_LINE_ONLY, "incident": NOT_UNDERSTOOD, "thought": "OK."}


class Episode:
    """One attempt at a game under the benchmark's rules.

    The player has `nb_steps` steps. A game that is lost, or won with less than the full score, starts again,
    and the episode's score is the highest that was reached.

    Example:
        with tales.Episode("TWXCoinCollector", nb_steps=5) as episode:
            while not episode.over:
                episode.step("look around")
            print(episode.summary.norm_score)

    Args:
        game: The game's name, an alias, or the path of its file.
        seed: Picks the instance, and seeds a game that draws random numbers. `None` is the first instance,
            with the seed that its walkthrough needs.
        nb_steps: The limit on steps, or `None` for no limit.
        protocol: `standard`, or `paper` to behave as tale-suite does.
        assists: What to add to `info`: any of `admissible-commands`, `inspect` and `walkthrough`.
        split: Which instances to choose from: `test`, `valid` or `train`.
        source: To replay a stored episode, the source of games that its opening records.
        engines: A pool of engine processes to run the game in. By default it runs in this process.
        score_revision: To replay a stored episode, the revision that its opening records.
        options: The engine's options, such as `{"simplifications": "easy"}`.
        restart: With `False`, the episode ends when the game does, even at a loss.

    Raises:
        UsageError: The game, split, protocol, an assist or an option does not exist, or the seed is negative.
        Unavailable: The game's package, its files or Java is missing.
        EngineError: The engine can't start.
    """

    def __init__(
        self,
        game: str | PathLike[str],
        *,
        seed: int | None = None,
        nb_steps: int | None = 100,
        protocol: Protocol = "standard",
        assists: Collection[Assist] = (),
        split: Split = "test",
        source: str | None = None,
        engines: EnginePool | None = None,
        score_revision: int | None = None,
        options: Mapping[str, object] | None = None,
        restart: bool = True,
    ) -> None:
        require_assists(assists)
        self.session = Session(
            game,
            split=split,
            protocol=protocol,
            source=source,
            engines=engines,
            score_revision=score_revision,
            options=options,
        )
        try:
            turn = self.session.reset(seed)
        except BaseException:
            self.close()
            raise
        self.game = self.session.game
        self.shown_name = "hidden" if self.session.disguised else self.game
        """The game's name as a player may see it, which under a disguise is `hidden`."""
        self.nb_steps, self._restart = nb_steps, restart
        self.assists = tuple(assists)
        self.opening: Opening = opening_of(self.session, turn)
        """The game's first text and score, and which instance and engine are in play."""
        self.steps: list[Step] = []
        """The steps so far."""
        self.highscore = 0
        """The highest score after any step so far, and at least 0."""
        self.incident: str | None = None
        """How the last command broke the engine, if it did."""
        self._info: dict[str, Any] | None = None

    @property
    def observation(self) -> str:
        """What the player sees now. After a restart it is the ending, followed by the new opening."""
        return self.steps[-1].next_observation if self.steps else self.opening.text

    @property
    def info(self) -> dict[str, Any]:
        """The same dictionary as an env's `info`, with this episode's assists."""
        if self._info is None:
            self._info = build_info(self.session, self.assists)
        return dict(self._info)

    @property
    def over(self) -> bool:
        """Whether the steps are used up, or the game has ended and does not start again."""
        return self.session.turn.done or (self.nb_steps is not None and len(self.steps) >= self.nb_steps)

    @property
    def summary(self) -> Summary:
        """The number of steps and the score so far."""
        return Summary.of(self.opening, self.steps)

    def step(self, command: str) -> Step:
        """Play one command, and restart the game if it ends without a full win.

        Args:
            command: One line. A command of several lines, or one that breaks the engine, is not played but
                still uses up a step. So does a `tales.agent.Thought`, which is answered `OK.`

        Returns:
            The step, with the game's answer as `text` and the score after it.

        Raises:
            GameOver: The episode is over.
            EngineError: The engine failed, and the game could not be rebuilt.
        """
        self._require_open()
        if isinstance(command, Thought):
            return self._record(storable(str(command)), skipped="thought")
        command = storable(command)
        if "\n" in command.strip():
            return self._record(command, skipped="multiline")
        try:
            self.session.play(command.strip() if "\n" in command else command)
        except Incident as incident:
            step = self._record(command, skipped="incident")
            self.incident = str(incident)
            return step
        return self._record(command)

    def replay(self, stored: Step) -> Step:
        """Take a stored step again. A command that broke the engine is not sent to it again.

        Returns:
            The step as it went this time, to compare with `stored`.

        Raises:
            GameOver: The episode is over.
        """
        if stored.skipped == "incident":
            self._require_open()
            return self._record(stored.command, skipped="incident")
        return self.step(stored.action)

    def finish(self, seconds: float = 0) -> End:
        """Return the record that ends the episode's log. With steps left, the player counts as resigned.

        Args:
            seconds: How long the episode took.
        """
        resigned = not self.over and self.nb_steps is not None
        return End(status="finished", summary=self.summary, resigned=resigned, seconds=round(seconds, 2))

    def close(self) -> None:
        """Release the game. Leaving a `with` block does this too."""
        self.session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _require_open(self) -> None:
        if self.over:
            raise GameOver("The episode is over. Start a new one.")

    def _record(self, command: str, skipped: Skipped | None = None) -> Step:
        turn = self.session.turn
        self.highscore = max(self.highscore, turn.score)
        restarts = self._restart and turn.done and not (turn.won and self.highscore >= turn.max_score)
        step = Step(
            step=len(self.steps) + 1,
            command=command,
            text=_ANSWERS[skipped] if skipped else turn.text,
            score=turn.score,
            moves=turn.moves,
            won=turn.won,
            lost=turn.lost,
            skipped=skipped,
            restart=self.session.restart().text if restarts else None,
        )
        self.steps.append(step)
        self.incident = self._info = None
        return step
