"""The signs of foreknowledge in a run's episodes, taken together."""

from collections import Counter
from dataclasses import asdict, dataclass
from math import ceil, sqrt
from statistics import NormalDist
from typing import Any, Self, get_args

from tales_benchmark._report.table import Table
from tales_benchmark._report.terminal import print_line
from tales_benchmark._report.wording import count, some
from tales_benchmark._results.foreknowledge import BlindMove, Kind
from tales_benchmark.results import RunResult

_EPISODES_SHOWN = 10
_WORDS: dict[Kind, str] = {
    "name": "Names used before the game showed them",
    "magic_word": "Magic words used before the game showed them",
    "real_name": "Real names typed in the disguise",
}


@dataclass(frozen=True)
class BlindMoves:
    """The moves in a disguise that ignored the exits just named, against what guessing would give."""

    total: int
    real: int
    """How many of them suit the real compass."""
    by_chance: float
    chance_limit: int
    """Guessing gives no more than this in 95% of runs."""
    beyond_chance: bool

    @classmethod
    def of(cls, moves: list[BlindMove]) -> Self:
        mean = sum(move.chance for move in moves)
        spread = sqrt(sum(move.chance * (1 - move.chance) for move in moves))
        limit = ceil(mean + NormalDist().inv_cdf(0.95) * spread - 0.5)  # the half is for a whole count
        real = sum(move.real for move in moves)
        return cls(len(moves), real, mean, min(limit, len(moves)), real > limit)


@dataclass(frozen=True)
class Evidence:
    judged: int
    """How many episodes were searched."""
    unjudged: dict[str, int]
    """For each reason, how many could not be."""
    signs: dict[Kind, int]
    games: dict[Kind, list[str]]
    """The games in which each kind was found."""
    blind_moves: BlindMoves | None

    @classmethod
    def of(cls, result: RunResult) -> Self | None:
        """It is `None` if no installed adapter knows spoilers for the run's games."""
        found = [(e.env, e.foreknowledge) for e in result.episodes if e.foreknowledge]
        if not found:
            return None
        unjudged = Counter(own.unjudged for _, own in found if own.unjudged)
        games = {
            kind: [game for game, own in found for sign in own.signs if sign.kind == kind]
            for kind in get_args(Kind)
        }
        # Repeats that make the same move are one habit, and not several draws.
        moves = dict.fromkeys((game, move) for game, own in found for move in own.blind_moves)
        return cls(
            judged=len(found) - unjudged.total(),
            unjudged=dict(unjudged),
            signs={kind: len(own) for kind, own in games.items()},
            games={kind: list(dict.fromkeys(own)) for kind, own in games.items()},
            blind_moves=BlindMoves.of([move for _, move in moves]) if moves else None,
        )

    def findings(self) -> list[str]:
        """In words."""
        lines = [
            f"{words}: {self.signs[kind]:,}, in {count(len(self.games[kind]), 'game')}."
            for kind, words in _WORDS.items()
            if self.signs[kind]
        ]
        if self.judged and not lines:
            lines.append("No name or magic word was used before the game showed it.")
        if moves := self.blind_moves:
            lines.append(
                f"Blind moves that suit the real compass: {moves.real:,} of {moves.total:,}, which is "
                f"{'more than' if moves.beyond_chance else 'within'} chance. Guessing gives "
                f"{moves.by_chance:.1f}, and up to {moves.chance_limit:,} in 95% of runs."
            )
        return lines + [f"{count(n, 'episode')} can't be judged: {why}." for why, n in self.unjudged.items()]


def evidence_json(result: RunResult) -> dict[str, Any] | None:
    evidence = Evidence.of(result)
    return asdict(evidence) if evidence else None


def print_foreknowledge(result: RunResult, *, every_step: bool = False, name: str = "") -> None:
    if (evidence := Evidence.of(result)) is None:
        return
    episodes = count(evidence.judged + sum(evidence.unjudged.values()), "episode")
    print_line(f"{name and f'{name}: '}Signs of foreknowledge in {episodes} (evidence, not proof):", "bold")
    for line in evidence.findings():
        print_line(f"  {line}")
    print_line()
    found = {e.key: e.foreknowledge.signs for e in result.episodes if e.foreknowledge}
    if every_step:
        steps = [(key, {"Step": str(s.step), "Sign": s.reason}) for key in found for s in found[key]]
        Table("Episode", steps).print(left=["Sign"])
        return
    with_moves = evidence.blind_moves and evidence.blind_moves.beyond_chance
    words = {
        key: [f"{sign.word} ({sign.step})" for sign in signs if with_moves or sign.kind in _WORDS]
        for key, signs in found.items()
    }
    most = sorted(filter(words.get, words), key=lambda key: -len(words[key]))
    rows = [(key, {"Word (step)": some(words[key], 3)}) for key in most[:_EPISODES_SHOWN]]
    Table("Most signs", rows).print(left=["Word (step)"])
    if len(most) > _EPISODES_SHOWN:
        print_line(f"`tales report --why` lists the signs of all {len(most):,} episodes that have any.")
        print_line()
