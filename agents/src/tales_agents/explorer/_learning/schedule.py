"""How many steps an attempt has, and which attempts may put the best score at risk."""

from dataclasses import dataclass

# An agent is not told its limit on steps, so this is assumed until an attempt has run out.
_USUAL_LIMIT = 100
# After so many attempts with no better score, it explores in only one attempt of every few.
_HOPEFUL_FOR, _THEN_EVERY = 12, 3


@dataclass
class Schedule:
    attempt: int = 0
    steps: int = 0
    """How many this attempt has used."""
    limit_known: bool = False
    endings_are_final: bool = False
    """The game has ended an attempt, and did not start again."""
    endings_cost: bool = False
    """Such an ending has taken points away."""
    _limit: int = _USUAL_LIMIT
    _best_score: int | None = None
    _improved_at: int = 0
    _shortfalls: int = 0
    _careful_until: int = 0

    @property
    def steps_left(self) -> int:
        return self._limit - self.steps

    @property
    def careful(self) -> bool:
        """Whether to take no risk. Each attempt that ends short of the best makes the next pause longer."""
        return self.attempt <= self._careful_until

    @property
    def resting(self) -> bool:
        """Whether exploring has been fruitless for so long that this attempt does without."""
        return self.attempt - self._improved_at > _HOPEFUL_FOR and self.attempt % _THEN_EVERY > 0

    def next_attempt(self, score: int, best_score: int, *, ran_out: bool) -> None:
        """The last attempt has ended on `score`. With `ran_out`, it used all its steps."""
        self._limit = self.steps if ran_out else max(self._limit, self.steps)
        self.limit_known |= ran_out
        if self._best_score is None or best_score > self._best_score:
            self._improved_at, self._shortfalls = self.attempt, self._shortfalls // 2
        if self.attempt and score < best_score:
            self._careful_until = self.attempt + self._shortfalls
            self._shortfalls += 1
        self.attempt, self.steps, self._best_score = self.attempt + 1, 0, best_score
