"""The benchmark's rules, for whoever plays: an agent, a person, a tool call or a log."""

from collections.abc import Collection, Mapping
from os import PathLike
from typing import Any, Self

from tales._game.hosts import EnginePool
from tales._game.info import require_assists
from tales._game.play import ONE_LINE_ONLY, Play
from tales._game.session import Session, shown_name
from tales._game.steps import End, Opening, Step, Summary, opening_of, step_of, steps_of
from tales.adapter import Inspection, Protocol, Split
from tales.agent import Assist
from tales.session import Played, Snapshot

__all__ = ["ONE_LINE_ONLY", "Episode", "shown_name"]


class Episode:
    """One attempt at a game under the benchmark's rules.

    The player has `nb_steps` steps. A game that is lost, or won with less than the full score, starts again,
    and the episode's score is the highest that was reached. `tales.batch.store_rollouts` stores it.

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
        self.game = self.session.game
        self.shown_name = self.session.shown_name
        """The game's name as a player may see it, which under a disguise is `hidden`."""
        self.assists = tuple(assists)
        self._play = Play(self.session, self.assists, nb_steps, restart)
        try:
            self._play.reset(seed)
        except BaseException:
            self.close()
            raise
        self._opening: Opening | None = None
        self._steps: list[Step] | None = []

    @property
    def nb_steps(self) -> int | None:
        """The limit on steps, if there is one."""
        return self._play.limit

    @property
    def opening(self) -> Opening:
        """The game's first text and score, and which instance and engine are in play."""
        self._opening = self._opening or opening_of(self.session, self._play.opening)
        return self._opening

    @property
    def steps(self) -> list[Step]:
        """The steps so far."""
        if self._steps is None:  # made on demand, which keeps `restore` quick
            self._steps = steps_of(self._play.steps)
        return self._steps

    @property
    def highscore(self) -> int:
        """The highest score after any step so far, and at least 0."""
        return self._play.highscore

    @property
    def incident(self) -> str | None:
        """How the last command broke the engine, if it did."""
        return self._play.incident

    @property
    def observation(self) -> str:
        """What the player sees now. After a restart it is the ending, followed by the new opening."""
        return self.steps[-1].next_observation if self.steps else self.opening.text

    @property
    def info(self) -> dict[str, Any]:
        """The same dictionary as an env's `info`, with this episode's assists."""
        return dict(self._play.info())

    @property
    def over(self) -> bool:
        """Whether the steps are used up, or the game has ended and does not start again."""
        return self._play.over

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
            UsageError: The command is not a string.
            EngineError: The engine failed, and the game could not be rebuilt.
        """
        return self._record(self._play.step(command))

    def replay(self, stored: Step) -> Step:
        """Take a stored step again. A command that broke the engine is not sent to it again.

        Returns:
            The step as it went this time, to compare with `stored`.

        Raises:
            GameOver: The episode is over.
        """
        return self._record(
            self._play.step(stored.action, "incident" if stored.skipped == "incident" else None)
        )

    def admissible_commands(self) -> list[str]:
        """The commands that do something now. Asking counts as the assist `admissible-commands`."""
        return self._play.ask(Session.admissible_commands)

    def inspect(self) -> Inspection:
        """What the engine knows of the player's situation. Asking counts as the assist `inspect`."""
        return self._play.ask(Session.inspect)

    def facts(self) -> frozenset[str]:
        """The world's state, as `TextEnv.facts` gives it. Asking counts as the assist `simulator`."""
        return self._play.ask(Session.facts)

    def state_key(self) -> str:
        """A string that is equal for the same world by any route. Asking counts as the assist `simulator`."""
        return self._play.ask(Session.state_key)

    def plan(self) -> list[str] | None:
        """Commands that win from here, as `TextEnv.plan` gives. Asking counts as the assist `walkthrough`."""
        return self._play.ask(Session.plan)

    def snapshot(self) -> Snapshot:
        """Save the episode as it is now, for `restore`. This counts as the assist `simulator`.

        Raises:
            UsageError: A `Recorder` is storing the episode in a run without that assist.
        """
        return self._play.snapshot()

    def restore(self, snapshot: Snapshot) -> None:
        """Return to a saved moment. The steps, the steps left and the highest score become that moment's.

        Args:
            snapshot: From any env, episode or batch of the same game, protocol and engine options.

        Raises:
            UsageError: The snapshot is of other settings, or a `Recorder` is storing the episode.
        """
        self._play.restore(snapshot)
        self._opening = self._steps = None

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

    def _record(self, played: Played) -> Step:
        step = step_of(len(self._play.steps), played)
        if self._steps is not None:
            self._steps.append(step)
        return step
