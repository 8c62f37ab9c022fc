"""The installed agents that can be watched. Each has the server's model flags, and its own defaults."""

import argparse
import logging
import re
from collections.abc import Collection, Mapping
from typing import Any, NoReturn

from tales.agent import Registration
from tales.episode import shown_name
from tales.errors import TalesError, UsageError
from tales.store import RunSettings
from tales_hosting import AgentSpec, agent_names, find_agent
from tales_hosting.arguments import actions_of, added_by
from tales_hosting.redaction import scrub
from tales_models import add_model_arguments

log = logging.getLogger("tales.web")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"The agent {self.prog} can't be watched ({message}). Use `tales run` for it.")


def add_model_flags(parser: argparse.ArgumentParser) -> list[str]:
    """Add them with no defaults, since each agent has its own, and give their names."""
    names = added_by(add_model_arguments, parser)
    for action in actions_of(parser):
        if action.dest in names:
            action.default = None
            action.help = re.sub(r"%\(default\)s", "the agent's", action.help or "")
    return names


class WatchableAgents:
    def __init__(self, names: Collection[str] | None, model_flags: Mapping[str, object]) -> None:
        """`None` stands for all that can be watched. A model flag goes to the agents that have that flag."""
        self._model_flags = {flag: value for flag, value in model_flags.items() if value is not None}
        self._agents: dict[str, tuple[Registration, AgentSpec]] = {}
        self._without_model: dict[str, AgentSpec] = {}
        for name in agent_names() if names is None else names:
            try:
                registration = find_agent(name)
                self._agents[name] = registration, self._spec(name, registration)
                if (
                    "llm" in self._model_flags
                    and (bare := AgentSpec.of(name, {})).flags.get("llm", "") is None
                ):
                    self._without_model[name] = bare
            except TalesError as error:
                if names is not None:
                    raise
                log.log(logging.DEBUG if isinstance(error, UsageError) else logging.WARNING, "%s", error)

    def describe(self) -> list[dict[str, object]]:
        return [
            {
                "name": name,
                "description": registration.desc,
                "model": spec.flags.get("llm"),
                "modelIsOptional": name in self._without_model,
            }
            for name, (registration, spec) in self._agents.items()
        ]

    def prepare(
        self, name: str, game: str, run: Mapping[str, Any], model: bool
    ) -> tuple[AgentSpec, RunSettings]:
        """An agent that is ready to play, and the settings of its run. `run` has those not its own."""
        if name not in self._agents:
            raise UsageError(f"This server offers no agent {name!r}. Its --agents flag says which it offers.")
        _, spec = self._agents[name]
        spec = spec if model else self._without_model.get(name, spec)
        try:
            sample, settings = spec.prepare(**run)
            spec.check_setup(sample, [shown_name(game, settings.options)])
        except TalesError as error:
            raise UsageError(scrub(str(error), spec.flags)) from error
        return spec, settings

    def _spec(self, name: str, registration: Registration) -> AgentSpec:
        if getattr(registration.klass, "interactive", False):
            raise UsageError(f"The agent {name} plays at the terminal. Leave it out of --agents.")
        parser = _Parser(name)
        own = added_by(registration.add_arguments, parser)
        parser.parse_args([])
        return AgentSpec.of(name, {flag: value for flag, value in self._model_flags.items() if flag in own})
