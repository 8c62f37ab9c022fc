"""Installed agents. A `tales.agents` entry point names an agent, and the module that registers it."""

from argparse import ArgumentParser
from importlib.metadata import entry_points
from inspect import ismethod

from tales.agent import AGENTS, Agent, Registration
from tales.errors import Unavailable, UsageError
from tales.text import did_you_mean
from tales_hosting.arguments import add_missing


def agent_names() -> list[str]:
    """List the agents that are registered or installed.

    Returns:
        Their names, sorted.
    """
    return sorted({*AGENTS, *entry_points(group="tales.agents").names})


def find_agent(name: str) -> Registration:
    """Look up an agent. One that the user has registered comes before an installed one.

    Args:
        name: One of `agent_names()`.

    Returns:
        Its class, description and flags.

    Raises:
        UsageError: There is no such agent.
        Unavailable: Its package fails to load.
    """
    if name not in AGENTS:
        _load(name)
    desc, klass, own = AGENTS[name]
    inherited = getattr(klass, "add_arguments", None)
    if not (ismethod(inherited) and inherited != own and Agent in getattr(klass, "__mro__", ())):
        return AGENTS[name]

    def add_both(parser: ArgumentParser) -> None:
        if own:
            own(parser)
        add_missing(inherited, parser)  # with no defaults, so that they change no run's id

    return Registration(desc, klass, add_both)


def _load(name: str) -> None:
    if not (names := agent_names()):
        raise UsageError("No agent is installed. Run `uv pip install ./agents`, or use --agent FILE.")
    if name not in names:
        hint = did_you_mean(name, names)
        raise UsageError(f"There is no agent {name!r}. {hint}The agents are: {', '.join(names)}.")
    entry = entry_points(group="tales.agents")[name]
    package = entry.dist.name if entry.dist else entry.module
    registered = dict(AGENTS)
    try:
        entry.load()
    except Exception as error:
        raise Unavailable(
            f"The agent {name} failed to load ({type(error).__name__}: {error}). Reinstall {package}."
        ) from error
    finally:
        AGENTS.update(registered)
    if name not in AGENTS:
        raise Unavailable(f"{entry.module} does not register the agent {name}. Upgrade {package}.")
