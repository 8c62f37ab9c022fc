"""Installed agents. A `tales.agents` entry point names an agent, and the module that registers it."""

from importlib.metadata import entry_points

from tales.agent import AGENTS, Registration
from tales.errors import Unavailable


def agent_names() -> list[str]:
    return sorted({*AGENTS, *entry_points(group="tales.agents").names})


def load_agent(name: str) -> Registration:
    """One of `agent_names()`. An agent that the user has registered comes before an installed one."""
    if name not in AGENTS:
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
    return AGENTS[name]
