"""One game in play: the rules of a step, the score, the assists and snapshots.

An env, an episode and each place of a batch are views of a `Play`, and the servers play episodes.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from math import inf
from numbers import Real
from typing import Any, TypeVar

from tales._game.engine_process import Call
from tales._game.info import build_info
from tales._game.session import Incident, Session, clean_command
from tales.adapter import NOT_UNDERSTOOD, Turn
from tales.agent import Assist, Thought
from tales.errors import GameOver, UsageError
from tales.session import History, Played, Skipped, Snapshot
from tales.text import storable

ONE_LINE_ONLY = "That was several lines, so nothing was played. Give one command at a time."
"""The answer to a command of several lines."""
SIMULATOR = "simulator"
"""The assist of a player that has used snapshots, or seen the engine's whole state."""
QUERIES: dict[Callable[[Session], Any], str] = {
    Session.admissible_commands: "admissible-commands",
    Session.inspect: "inspect",
    Session.facts: SIMULATOR,
    Session.state_key: SIMULATOR,
    Session.plan: "walkthrough",
}
"""The methods of a session that a player may ask, and the assist that each counts as."""

_ANSWERS = {"multiline": ONE_LINE_ONLY, "incident": NOT_UNDERSTOOD, "thought": "OK."}

T = TypeVar("T")


def not_text(command: object) -> UsageError:
    return UsageError(f"The command is {command!r:.60}. Give it as a string.")


def checked_plan_reward(value: float) -> float:
    if not (isinstance(value, Real) and 0 <= float(value) < inf):
        raise UsageError(f"plan_reward is {value!r}. Use a number, 0 or more.")
    return float(value)


def _line_of(command: str) -> str | None:
    """What the game gets of a command, if anything."""
    line = command.strip() if "\n" in command else command
    return None if "\n" in line or isinstance(command, Thought) else storable(line)


class Play:
    """With `restarts`, a game that ends short of a full win begins again. `limit` counts steps."""

    def __init__(
        self, session: Session, assists: Collection[Assist], limit: int | None = None, restarts: bool = False
    ) -> None:
        self.session, self.assists, self.limit, self.restarts = session, assists, limit, restarts
        self.steps: list[Played] = []
        self._opening: Turn | None = None
        self.over, self.highscore = False, 0
        self.answer = ""
        """What the player was last told."""
        self.incident: str | None = None
        self.used: set[str] = set(assists)
        """The assists so far. They outlast `reset` and `restore`, as does what the player learnt by them."""
        self.recorded = False
        """Its steps are being written to a run, whose settings hold `used` and can't change."""
        self._info: dict[str, Any] | None = None
        self._distance: int | None = None

    @property
    def opening(self) -> Turn:
        return self._opening or self.session.turn  # which says that the game has not been started

    def info(self) -> dict[str, Any]:
        """The same dictionary until the game moves on: copy it before you change it."""
        if self._info is None:
            self._info = build_info(self.session, self.assists)
        return self._info

    def reset(self, seed: int | None) -> None:
        self._opening, self.steps = self.session.reset(seed), []
        self._moved(self.opening)

    def step(self, command: str, skipped: Skipped | None = None) -> Played:
        """Use up a step. With `skipped`, the command is kept from the game for that reason."""
        if not isinstance(command, str):
            raise not_text(command)
        if self.over:
            raise GameOver("The game has ended. Call reset() on an env, or start a new episode.")
        incident = None
        if skipped or (line := _line_of(command)) is None:
            skipped = skipped or ("thought" if isinstance(command, Thought) else "multiline")
        else:
            try:
                self.session.play(line)
            except Incident as error:
                skipped, incident = "incident", str(error)
        turn = now = self.session.turn
        highscore, restart = max(self.highscore, turn.score), None
        if skipped:
            turn = replace(turn, text=_ANSWERS[skipped])
        elif self.restarts and _ends_short(turn, highscore):
            restart = (now := self.session.restart()).text
        self.steps.append(played := Played(str(command), turn, highscore, skipped, restart))
        self._moved(now, incident)
        return played

    def next_calls(self, command: str) -> list[Call]:
        """For `Host.call_ahead`: what `step` asks of the engine."""
        return [] if (line := _line_of(command)) is None else [("play", (clean_command(line),))]

    def ask(self, query: Callable[[Session], T]) -> T:
        """Answer one of `QUERIES`."""
        answer = query(self.session)
        self._use(QUERIES[query])
        return answer

    def potential(self, plan_reward: float) -> float:
        """Its rise is the shaped reward. It depends on the plan's length alone, so loops pay 0.

        No state is further than one that can't be won, so losing never pays either.
        """
        if not plan_reward:
            return 0
        if self._distance is None:
            plan, furthest = self.ask(Session.plan), 2 * len(self.session.walkthrough())
            self._distance = furthest if plan is None else min(len(plan), furthest)
        return -plan_reward * self._distance

    def snapshot(self) -> Snapshot:
        snapshot = self.session.snapshot()
        self._use(SIMULATOR)
        return replace(snapshot, history=History(self.opening, tuple(self.steps), frozenset(self.used)))

    def check(self, snapshot: Snapshot) -> None:
        """Refuse a snapshot that play under these rules could not have led to."""
        self.session.check(snapshot)
        if self.recorded:
            raise UsageError("This episode is being stored step by step. Restore the snapshot in another.")
        steps: Sequence[Played] = snapshot.history.steps if snapshot.history else ()
        if self.limit is not None and (count := len(steps or snapshot.commands)) > self.limit:
            raise UsageError(f"The snapshot is of step {count}, and the limit here is {self.limit} steps.")
        ended = _ends_short(snapshot.turn, steps[-1].highscore if steps else snapshot.turn.score)
        if ended if self.restarts else None in snapshot.commands:
            raise UsageError(
                "The snapshot is from after an ending, under another rule on restarts. "
                f"Restore it in an Episode with restart={not self.restarts}."
            )

    def restore(self, snapshot: Snapshot) -> None:
        """The steps become the snapshot's, so they are always one route from the opening, which replays."""
        self.check(snapshot)
        history = snapshot.history or self._replay(snapshot)
        turn = self.session.restore(snapshot)
        self._opening, self.steps = history.opening, list(history.steps)
        self.used |= {SIMULATOR, *history.assists}
        self._moved(turn)

    def _replay(self, snapshot: Snapshot) -> History:
        opening = self.session.restore(replace(snapshot, commands=(), native=None))
        steps, highscore = [], 0
        for command in snapshot.commands:
            turn = self.session.play(command or "")
            steps.append(Played(command or "", turn, highscore := max(highscore, turn.score)))
        return History(opening, tuple(steps), frozenset())

    def _use(self, assist: str) -> None:
        if self.recorded and assist not in self.used:
            raise UsageError(
                f"This episode is being stored without the assist {assist}. Add it to the run's."
            )
        self.used.add(assist)

    def _moved(self, turn: Turn, incident: str | None = None) -> None:
        steps = self.steps
        self.over = turn.done or (self.limit is not None and len(steps) >= self.limit)
        self.answer, self.highscore = (steps[-1].turn.text, steps[-1].highscore) if steps else (turn.text, 0)
        self.incident, self._info, self._distance = incident, None, None


def _ends_short(turn: Turn, highscore: int) -> bool:
    return turn.done and not (turn.won and highscore >= turn.max_score)
