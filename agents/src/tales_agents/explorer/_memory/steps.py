"""What one step showed, and what it did."""

from dataclasses import dataclass

from tales.adapter import Inspection


@dataclass(frozen=True)
class View:
    """What the game shows at its opening, or after a command."""

    text: str
    """The game's answer, or its opening text."""
    score: int = 0
    """The score so far."""
    moves: int = 0
    """The game's own count of moves."""
    valid: tuple[str, ...] | None = None
    """The admissible commands, if they are granted."""
    inspection: Inspection | None = None
    """The engine's room, inventory and objects, if they are granted."""
    restart: str | None = None
    """The opening text, if the command ended the game. All but `text` is then of the restarted game."""
    over: bool = False
    """The command ended the game, which does not start again."""
    max_score: int = 0
    """The game's full score, or 0 if that is not known."""


@dataclass(frozen=True)
class StepRecord:
    """One command and its effect, as `Memory.learn` returns it. As a string it is one line of a log."""

    step: int
    """Counted from 1, across restarts."""
    room: str
    """Where the command was given."""
    command: str
    before: str
    """The game's text before the command."""
    after: str
    """The game's answer."""
    score_change: int
    moves_change: int
    failed: bool
    """The game refused it, it went nowhere, or the text was unchanged."""
    stalled: bool
    """For eight steps there have been no points, no new room and no new text."""
    fatal: bool
    """It ended the game, or restarted it."""

    def __str__(self) -> str:
        marks = [name for name in ("failed", "stalled", "fatal") if getattr(self, name)]
        changes = ", ".join([f"score {self.score_change:+}", f"moves {self.moves_change:+}", *marks])
        return f"{self.step}. [{self.room}] {self.command} ({changes})"
