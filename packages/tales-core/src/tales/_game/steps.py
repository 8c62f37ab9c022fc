"""What an episode is made of: its opening, its steps and its end."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict

from tales._game.session import Session
from tales.adapter import Turn
from tales.agent import Thought
from tales.scoring import normalized
from tales.session import Played, Skipped
from tales.text import storable

RESTARTING = "\n\n-= Restarting =-\n"
"""Stands between a game's last words and its new opening, in an observation."""

Text = Annotated[str, BeforeValidator(lambda value: storable(value) if isinstance(value, str) else value)]
"""A string field, in which what UTF-8 can't hold is replaced."""


class Model(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Opening(Model):
    """How the game began, and the data and engine that it was played with."""

    type: Literal["opening"] = "opening"
    text: Text
    score: int
    max_score: int
    moves: int
    instance: str | None = None
    source: str | None = None
    data_sha256: str | None = None
    engine: str | None = None
    score_revision: int = 0
    """How the score was read. See `GameSpec.score_revision`."""


def opening_of(session: Session, turn: Turn) -> Opening:
    return Opening(
        text=turn.text,
        score=turn.score,
        max_score=turn.max_score,
        moves=turn.moves,
        instance=session.name,
        source=session.instance.source,
        data_sha256=session.data_sha256,
        engine=session.adapter.engine_version(),
        score_revision=session.score_revision,
    )


class Step(Model):
    """One command, and the game's answer to it."""

    type: Literal["step"] = "step"
    step: int
    """Counted from 1."""
    command: Text
    text: Text
    score: int
    moves: int
    won: bool = False
    lost: bool = False
    ended: bool = False
    """The game ended, in neither a win nor a loss."""
    skipped: Skipped | None = None
    """Why the command was not played."""
    restart: Text | None = None
    """The opening text, if the game ended and began again."""

    @property
    def done(self) -> bool:
        """Whether the game came to any kind of ending at this step."""
        return self.won or self.lost or self.ended

    @property
    def action(self) -> str:
        """`command` as the player gave it, which is a `Thought` if the step was one."""
        return Thought(self.command) if self.skipped == "thought" else self.command

    @property
    def next_observation(self) -> str:
        """What the player sees next: the answer, and the new opening if the game began again."""
        return self.text if self.restart is None else self.text + RESTARTING + self.restart


def step_of(number: int, played: Played) -> Step:
    command, turn, _, skipped, restart = played
    return Step(
        step=number,
        command=command,
        text=turn.text,
        score=turn.score,
        moves=turn.moves,
        won=turn.won,
        lost=turn.lost,
        ended=turn.ended,
        skipped=skipped,
        restart=restart,
    )


def steps_of(played: Sequence[Played]) -> list[Step]:
    return [step_of(*each) for each in enumerate(played, 1)]


class Summary(Model):
    """An episode's score: the highest that it reached, and that as a share of the game's maximum."""

    steps: int
    highscore: int
    max_score: int
    norm_score: float

    @classmethod
    def of(cls, opening: Opening | None, steps: Sequence[Step]) -> Self:
        """Score an episode.

        Args:
            opening: Its opening, or `None` if it never began.
            steps: Its steps.

        Returns:
            The summary.
        """
        highscore = max([0, *(step.score for step in steps)])
        max_score = opening.max_score if opening else 0
        return cls(
            steps=len(steps),
            highscore=highscore,
            max_score=max_score,
            norm_score=normalized(highscore, max_score),
        )


class End(Model):
    """Ends the episode, unless more lines follow: a failed one can be tried again, and a person may go on."""

    type: Literal["end"] = "end"
    status: Literal["finished", "failed"]
    summary: Summary | None = None
    resigned: bool = False
    """The player stopped with steps left."""
    error: Text | None = None
    traceback: Text | None = None
    seconds: float = 0
    reflection: Text | None = None
    """What the agent's `episode_over` returned, in a run with attempts."""
