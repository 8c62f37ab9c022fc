"""Builds and calls agents in all the ways that users write them."""

import asyncio
import dis
import inspect
import threading
from collections.abc import Awaitable, Callable, Mapping
from functools import cache, cached_property, partial
from itertools import takewhile
from numbers import Real
from types import CodeType, FunctionType, MethodType
from typing import Any

from tales._run.records import Message, Reply, Usage
from tales.agent import Agent, Thought
from tales.errors import RunStopped
from tales.text import storable

NO_WAY_BACK = "The agent is not replayable, and has no restore(steps) method of its own."
_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


class MemoryLost(RunStopped):
    """The agent can't get back what it knew where its log ends. It has to start again, with a new log."""


def build_agent(klass: Callable[..., Any], flags: Mapping[str, Any]) -> Any:
    """Build an agent with those of the flags that it takes."""
    parameters = inspect.signature(klass).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        flags = {name: value for name, value in flags.items() if name in parameters}
    agent = klass(**flags)
    if not hasattr(agent, "new") and hasattr(agent, "__dict__"):
        vars(agent)["new"] = partial(klass, **flags)
    return agent


def is_replayable(agent: object) -> bool:
    for owner in type(agent).__mro__:
        if "replayable" in vars(owner):
            return bool(getattr(agent, "replayable", False))
        if "act" in vars(owner):  # it may spend money in ways that its base class knew nothing of
            break
    return False


def can_resume(agent: object) -> bool:
    """Tell whether an agent has a way to get its memory back.

    Args:
        agent: An instance of it.

    Returns:
        Whether it is `replayable` or has `restore`. An inherited `restore` does not count if subclasses
        add both an `act` and a state of their own, of which it knows nothing.
    """
    return is_replayable(agent) or has_restore(agent)


def has_restore(agent: object) -> bool:
    heirs = list(takewhile(lambda owner: "restore" not in vars(owner), type(agent).__mro__))
    added = {name: value for heir in heirs for name, value in vars(heir).items()}
    data = (name for name, value in added.items() if not (name.startswith("__") or hasattr(value, "__get__")))
    has_state = "__init__" in added or "reset" in added or not all(hasattr(Agent, name) for name in data)
    has_state |= any(_keeps_state(value) for heir in heirs for value in vars(heir).values())
    is_outgrown = "act" in added and has_state and object not in heirs
    return hasattr(agent, "restore") and not is_outgrown


def _keeps_state(member: object) -> bool:
    """Whether a method assigns to an attribute or a global, as one that makes its state on first use does."""
    if isinstance(member, cached_property):
        return True
    body = inspect.unwrap(member) if callable(member) else getattr(member, "fget", member)
    return isinstance(body, FunctionType | MethodType | CodeType) and any(
        each.opname in ("STORE_ATTR", "STORE_GLOBAL")
        or each.argval in ("setattr", "vars", "__dict__")
        or _keeps_state(each.argval)
        for each in dis.get_instructions(body)
    )


def call_hook(agent: object, name: str, *args: object) -> object:
    """Call an optional method, with as many of the arguments as it takes."""
    if method := getattr(agent, name, None):
        kinds = [parameter.kind for parameter in inspect.signature(method).parameters.values()]
        count = (
            len(args) if inspect.Parameter.VAR_POSITIONAL in kinds else sum(k in _POSITIONAL for k in kinds)
        )
        return _finish(method(*args[:count]))
    return None


def call_act(agent: Any, *args: object) -> tuple[str, Mapping[str, Any]]:
    """The agent's command, and the statistics that it gave with it."""
    answer = _finish(agent.act(*args))
    command, stats = answer if isinstance(answer, tuple | list) and len(answer) == 2 else (answer, None)
    if not isinstance(command, str):
        raise TypeError(f"act() returned {answer!r:.200}. Return a string, or (string, stats).")
    kind = Thought if isinstance(command, Thought) else str
    return kind(storable(str(command))), stats if isinstance(stats, Mapping) else {}


def reported_call(stats: Mapping[str, Any]) -> tuple[list[Message], Reply] | None:
    """The model call that tale-suite's `stats` describe, if they describe one."""

    def count(name: str) -> int:
        value = stats.get(name)
        return int(float(value)) if isinstance(value, Real) and float(value) > 0 else 0

    def text(name: str) -> str | None:
        return None if stats.get(name) is None else str(stats[name])

    usage = Usage.reported(*(count(f"nb_tokens{kind}") for kind in ("", "_prompt", "_response", "_thinking")))
    if not (usage.total or text("prompt") or text("response")):
        return None
    messages = [Message("user", content)] if (content := text("prompt")) else []
    return messages, Reply(text=text("response") or "", thinking=text("thinking"), usage=usage)


def _finish(result: Any) -> Any:
    if not inspect.isawaitable(result):
        return result

    async def wait(awaitable: Awaitable[Any]) -> tuple[Any, BaseException | None]:
        try:
            return await awaitable, None
        except (SystemExit, KeyboardInterrupt) as error:  # they would end the loop that all agents share
            return None, error

    with _loop_lock:
        loop = _event_loop()
    value, error = asyncio.run_coroutine_threadsafe(wait(result), loop).result()
    if error:
        raise error
    return value


_loop_lock = threading.Lock()


@cache
def _event_loop() -> asyncio.AbstractEventLoop:
    """One loop for all async agents, since they often share a client or a semaphore."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="tales-agents", daemon=True).start()
    return loop
