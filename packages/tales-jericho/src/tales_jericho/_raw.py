"""Admissible commands, and the true score, for code that holds a `jericho.FrotzEnv` of its own."""

import os
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

if TYPE_CHECKING:
    from tales_jericho._game import JerichoGame

_copies: "WeakKeyDictionary[Any, tuple[bytes, JerichoGame]]" = WeakKeyDictionary()
_lock = Lock()


def score(env: Any) -> int:
    """The score of a `jericho.FrotzEnv`. Unlike the env's own `get_score`, it is right below zero too."""
    from tales_frotz import read_score

    return read_score(env.frotz_lib)


def admissible_commands(env: Any) -> list[str]:
    """Search for commands that do something now, as `FrotzEnv.get_valid_actions` does.

    It needs no spaCy and can't hang. It runs on a second interpreter, which lives as long as `env`.

    Args:
        env: A `jericho.FrotzEnv`, which is only read.

    Returns:
        One command for each different effect that was found, or none if the game has ended.

    Raises:
        UsageError: Jericho does not know the env's story file.
    """
    from tales_jericho._game import JerichoGame

    if env.game_over() or env.victory():
        return []
    with _lock:
        if env not in _copies or _copies[env][0] != env.story_file:
            # A raw interpreter does not leave menus by itself, as under the paper protocol.
            _copies[env] = env.story_file, JerichoGame(Path(os.fsdecode(env.story_file)), "paper")
        game = _copies[env][1]
        game.start(None)
        *state, text = env.get_state()
        game.machine.set_state(state)
        game.machine.lib.set_narrative_text(text)
        return game.admissible_commands()
