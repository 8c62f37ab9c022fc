"""Notices when an agent looks in `info` for an assist that its run does not give."""

from collections.abc import Callable
from typing import Any

from tales._game.info import ASSIST_KEYS


def flag_for(key: object = None) -> str | None:
    """The flag that puts this key into `info`, if it is an assist's."""
    flag = next((f"--assist {assist}" for assist, its_key in ASSIST_KEYS.items() if its_key == key), None)
    return flag and flag.replace("assist admissible", "admissible")


class WatchedInfo(dict[str, Any]):
    """An agent's `info`, which tells `on_missing` of each key that is asked for in vain."""

    on_missing: Callable[[object], object] = id

    def __contains__(self, key: object) -> bool:
        if not (found := super().__contains__(key)):
            self.on_missing(key)
        return found

    def __missing__(self, key: str) -> Any:
        self.on_missing(key)
        raise KeyError(key)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)
