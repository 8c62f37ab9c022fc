"""The `info` dictionary that envs and agents get, and the assists that add to it."""

from collections.abc import Collection
from itertools import compress
from typing import Any

from tales._game.session import Session
from tales.agent import Assist
from tales.errors import UsageError

ASSIST_KEYS: dict[Assist, str] = {
    "admissible-commands": "admissible_commands",
    "walkthrough": "extra.walkthrough",
    "inspect": "inspection",
    "simulator": "simulator",  # only a run's agent gets this key: others have `snapshot`
}


def require_assists(names: Collection[str], problem: str = "There is no assist") -> None:
    if unknown := set(names) - set(ASSIST_KEYS):
        raise UsageError(f"{problem} {min(unknown)!r}. Use: {', '.join(sorted(ASSIST_KEYS))}.")


def chosen_assists(admissible_commands: bool, walkthrough: bool, inspect: bool) -> list[Assist]:
    return list(compress(ASSIST_KEYS, (admissible_commands, walkthrough, inspect)))


def build_info(session: Session, assists: Collection[Assist]) -> dict[str, Any]:
    turn = session.turn
    info: dict[str, Any] = {
        "score": turn.score,
        "max_score": turn.max_score,
        "moves": turn.moves,
        "won": turn.won,
        "lost": turn.lost,
        "feedback": turn.text,
        "instance": session.shown(session.name),
    }
    if "admissible-commands" in assists:
        info["admissible_commands"] = session.admissible_commands()
    if "walkthrough" in assists:
        info["extra.walkthrough"] = session.walkthrough()
    if "inspect" in assists:
        info["inspection"] = session.inspect()
    return info
