"""The `info` dictionary that envs and agents get, and the assists that add to it."""

from collections.abc import Collection
from typing import Any, Literal

from tales.session import Session

Assist = Literal["admissible-commands", "inspect", "walkthrough"]


def build_info(session: Session, assists: Collection[Assist]) -> dict[str, Any]:
    turn = session.turn
    info: dict[str, Any] = {
        "score": turn.score,
        "max_score": turn.max_score,
        "moves": turn.moves,
        "won": turn.won,
        "lost": turn.lost,
        "feedback": turn.text,
        "instance": session.name,
    }
    if "admissible-commands" in assists:
        info["admissible_commands"] = session.admissible_commands()
    if "walkthrough" in assists:
        info["extra.walkthrough"] = session.walkthrough()
    if "inspect" in assists:
        info["inspection"] = session.inspect()
    return info
