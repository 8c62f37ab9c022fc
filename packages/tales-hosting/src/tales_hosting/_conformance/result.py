"""How a check can end."""

import traceback
from collections.abc import Callable

from tales.conformance import Result


class Failed(Exception):
    """The adapter broke a rule."""


class Skipped(Exception):
    """The check is of something optional, which the adapter does not offer."""


def require(condition: object, cause: str) -> None:
    if not condition:
        raise Failed(cause)


def attempt(game: str, name: str, check: Callable[[], object]) -> Result:
    try:
        check()
    except Skipped as reason:
        return Result(game, name, "skipped", str(reason))
    except Failed as cause:
        return Result(game, name, "failed", str(cause))
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        message = ", ".join([f"{type(error).__name__}: {error}", *getattr(error, "__notes__", ())])
        return Result(game, name, "failed", f"{message} ({place.filename}:{place.lineno})")
    return Result(game, name, "passed")
