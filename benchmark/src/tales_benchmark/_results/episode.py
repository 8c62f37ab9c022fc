"""What came of one episode."""

from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Literal, Self

from tales.adapter import Protocol, SpecialCommand
from tales.store import EpisodeLog, Note, Usage, episode_key
from tales_benchmark._results.diagnosis import Diagnosis, diagnose
from tales_benchmark._results.foreknowledge import Foreknowledge
from tales_benchmark._results.special_commands import special_commands


@dataclass(frozen=True)
class EpisodeResult:
    """One episode. Its score counts only if its status is `finished`."""

    env: str
    """The game's name."""
    framework: str
    repeat: int
    """Which of the run's `--repeats` it is, from 0."""
    variant: int
    """Which of the run's `--instances` it played."""
    status: Literal["finished", "failed", "unfinished"]
    steps: int
    highscore: int
    max_score: int
    norm_score: float
    """`highscore / max_score`, from 0 to 1. It is 0, and in no mean, if the game has no known maximum."""
    usage: Usage = field(repr=False)
    diagnosis: Diagnosis = field(repr=False)
    key: str = field(repr=False)
    """Its name within the run, which is also that of its file."""
    instance: str | None = field(repr=False)
    source: str | None = field(repr=False)
    """Where the game's data came from."""
    engine: str | None = field(repr=False)
    resigned: bool = field(repr=False)
    error: str | None = field(repr=False)
    notes: tuple[Note, ...] = field(repr=False)
    path: Path | None = field(repr=False)
    replies: int = field(default=0, repr=False)
    """How many model calls were answered."""
    refused: int = field(default=0, repr=False)
    """How many of the replies were refusals, or were filtered by the provider."""
    cut_off: int = field(default=0, repr=False)
    """How many of them ended at their limit on tokens."""
    score_revision: int = field(default=0, repr=False)
    won_at: int | None = field(default=None, repr=False)
    """The step at which the game was first won, if it was."""
    attempt: int = field(default=0, repr=False)
    """Which of the run's `--attempts` it is, from 0."""
    reflection: str | None = field(default=None, repr=False)
    """What the agent noted after the attempt: what `episode_over` returned, or else its model's reply."""
    score_changes: tuple[tuple[int, int], ...] = field(default=(), repr=False)
    """Each step that changed the score, with the new score."""
    foreknowledge: Foreknowledge | None = field(default=None, repr=False)
    """The steps that suggest that the agent knew the game. `None` if its adapter knows no spoilers."""
    special_commands: dict[SpecialCommand, int] | None = field(default=None, repr=False, hash=False)
    """How many steps played a chain, a debugging verb, a save and so on. `None` without its adapter."""
    opening_score: int = field(default=0, repr=False)
    """The points that the game starts with."""
    inherited: int = field(default=0, repr=False)
    """How many of its steps another agent had played when this one took over."""
    inherited_score: int = field(default=0, repr=False)
    """The high score after those."""

    @property
    def series(self) -> str:
        """Names the attempts that one agent made in a row. It is the key of the first."""
        return episode_key(self.env, self.variant, self.repeat)

    @property
    def final_score(self) -> int:
        """The score after its last step."""
        return self.score_changes[-1][1] if self.score_changes else 0

    @property
    def won(self) -> bool:
        """Whether the game was won, even with less than the full score."""
        return self.won_at is not None

    @property
    def tokens(self) -> int:
        """All the tokens that it spent."""
        return self.usage.total

    @classmethod
    def of(
        cls, log: EpisodeLog, foreknowledge: Foreknowledge | None = None, protocol: Protocol = "standard"
    ) -> Self:
        """Summarize a stored episode.

        Args:
            log: The episode.
            foreknowledge: Its signs of foreknowledge, which rest on other episodes too.
            protocol: That of its run.

        Returns:
            Its result.
        """
        endings = [call.reply.finish for call in log.calls]
        scores = pairwise([0, *(step.score for step in log.steps)])
        return cls(
            foreknowledge=foreknowledge,
            special_commands=special_commands(log, protocol),
            attempt=log.header.attempt,
            inherited=min(log.header.inherited, len(log.steps)),
            inherited_score=max([0, *(step.score for step in log.steps[: log.header.inherited])]),
            reflection=reflection_of(log),
            score_changes=tuple((step, new) for step, (old, new) in enumerate(scores, 1) if new != old),
            env=log.header.game,
            framework=log.header.framework,
            repeat=log.header.repeat,
            variant=log.header.variant,
            status=log.status,
            **log.summary.model_dump(),
            usage=log.usage,
            diagnosis=diagnose(log),
            key=log.header.key,
            instance=log.opening.instance if log.opening else None,
            source=log.opening.source if log.opening else None,
            engine=log.opening.engine if log.opening else None,
            score_revision=log.opening.score_revision if log.opening else 0,
            opening_score=log.opening.score if log.opening else 0,
            won_at=next((step.step for step in log.steps if step.won), None),
            resigned=log.end.resigned if log.end else False,
            error=log.end.error if log.end else None,
            notes=tuple(log.notes),
            path=log.path,
            replies=len(endings) - endings.count("overflow"),
            refused=endings.count("refusal"),
            cut_off=endings.count("length"),
        )


def reflection_of(log: EpisodeLog) -> str | None:
    if not log.end or log.end.status != "finished":
        return None
    asked = log.calls and log.calls[-1].step > len(log.steps) and not log.end.resigned
    return log.end.reflection or (log.calls[-1].reply.text if asked else None) or None
