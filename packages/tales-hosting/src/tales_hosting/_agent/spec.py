"""Which agent plays, and with which flags. Every command builds its agents from an `AgentSpec`."""

import copy
import inspect
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

from tales._game.info import require_assists
from tales._run.identity import RunSettings, new_origin
from tales.agent import AGENTS, Agent, Registration
from tales.errors import TalesError, UsageError
from tales.text import require_known
from tales_hosting._agent.calling import build_agent, call_hook
from tales_hosting._agent.file_flags import Content, contents_of, require_same_weights
from tales_hosting._agent.finding import find_agent
from tales_hosting._agent.identity import Source, agent_params, all_params, is_installed, plugin_code
from tales_hosting._agent.journal import outside_episodes
from tales_hosting.arguments import actions_of
from tales_hosting.redaction import guessed_secrets, scrub


class Identity(NamedTuple):
    """What `AgentSpec.identify` finds out."""

    sample: Any
    """An instance that never plays, for questions about the agent."""
    settings: RunSettings
    source: Source | None
    models: Sequence[Any]
    """Each `tales_models.Model` that it built."""
    files: Mapping[str, Content]
    """What its flags name, as it was before the agent was built."""
    doubtful: Mapping[str, Any]
    """The parameters that are left out of the settings as keys, though they may be settings."""


@dataclass(frozen=True)
class AgentSpec:
    """All that is needed to build an agent for each episode, and to tell its run from any other."""

    name: str
    klass: Callable[..., Any]
    flags: Mapping[str, Any] = field(default_factory=dict)
    """The agent's own."""
    run_flags: Mapping[str, Any] = field(default_factory=dict)
    """Those of the run that tale-suite passes to agents as well, beyond those that `build` adds."""
    source: Source | None = field(default_factory=Source)
    """Its code, if it is the user's. `None` if nothing can say what it is, as for a class or a function."""

    @classmethod
    def of(cls, agent: Any, flags: Mapping[str, Any]) -> Self:
        """Describe an agent.

        Args:
            agent: A name, a class, a function that builds an agent, or an instance to copy for each
                episode.
            flags: Its arguments. A registered agent gets the defaults of the rest.

        Returns:
            The spec. Nothing is built yet.

        Raises:
            UsageError: The name or a flag is unknown, or this is no agent.
        """
        name = (
            agent if isinstance(agent, str) else next((n for n in AGENTS if AGENTS[n].klass is agent), None)
        )
        if name is not None:
            registration = find_agent(name)
            agent, flags = registration.klass, _with_defaults(name, registration, flags)
        elif hasattr(agent, "act") and not inspect.isclass(agent):
            if flags:
                raise UsageError(
                    "agent_args can't be given to an agent that is already built. Give its class."
                )
            return cls(type(agent).__name__, lambda: _copy(agent), source=None)
        elif not callable(agent):
            raise UsageError(f"{agent!r} is not an agent. Give a name, a class, or an object with act().")
        # Nothing can say what an object holds, or which weights a class in a notebook will find.
        known = is_installed(agent) and not any(" at 0x" in str(value) for value in flags.values())
        source = Source() if known else None
        return cls(name or getattr(agent, "__name__", "agent"), agent, flags, source=source)

    def seed(self, repeat: int) -> int | None:
        """Work out the agent's seed in one repeat.

        Args:
            repeat: From 0.

        Returns:
            Its `seed` flag plus `repeat`, or `None` if it has no such flag.
        """
        seed = self.flags.get("seed")
        return seed + repeat if isinstance(seed, int) else None

    def build(self, settings: RunSettings, seed: int | None = None, game: str | None = None) -> Any:
        """Build the agent for one episode.

        Args:
            settings: The run's.
            seed: Replaces its `seed` flag.
            game: The episode's game, as a suite may give each game its own limit on steps.

        Returns:
            A new instance.

        Raises:
            RunStopped: The weights that a flag names have changed since the run began.
            Exception: Whatever its constructor raises.
        """
        require_same_weights(self.flags, settings.files)
        general = settings.model_dump(include={"game_seed", "protocol"})
        general["nb_steps"] = settings.step_limit(game)
        general["admissible_commands"] = "admissible-commands" in settings.assists
        own = {**self.flags, **({} if seed is None else {"seed": seed})}
        return build_agent(self.klass, {**general, **self.run_flags, **own})

    def prepare(self, **run: Any) -> tuple[Any, RunSettings]:
        """Build the agent once, to work out the settings of its run.

        Args:
            **run: The fields of `RunSettings` that are not the agent's, such as `nb_steps`.

        Returns:
            An instance that never plays, for questions about the agent, and the settings.

        Raises:
            UsageError: The agent can't be built, or has no `act` method.
        """
        return self._prepare(run)[:2]

    def identify(self, **run: Any) -> Identity:
        """Do as `prepare`, for a run that may be resumed: also hash the files that the flags name.

        Args:
            **run: As for `prepare`.

        Returns:
            The settings, and what else is needed to tell whether a stored run is this one.

        Raises:
            UsageError: The agent can't be built, or a file can't be read.
        """
        operational = getattr(self.klass, "operational", ())
        declared = operational if isinstance(operational, Collection) else ()
        flags = {name: value for name, value in self.flags.items() if name not in declared}
        files = contents_of(flags) if self.source or run.get("tag") else {}
        sample, settings, models = self._prepare(run)
        params = all_params(self.flags, sample)
        # The flag's value is needed beside its files if the agent makes something else of it.
        kept = {name: str(params[name]) == str(flags[name]) for name in files if name in params}
        files = {name if kept[name] else f"--{name}": files[name] for name in sorted(kept)}
        hashes = {name: content.sha256 for name, content in files.items()}
        hashes |= {"agent's package": code} if (code := plugin_code(self.klass)) else {}
        settings = settings.model_copy(update={"files": hashes})
        return Identity(sample, settings, self.source, models, files, dict(guessed_secrets(params)))

    def _prepare(self, run: Mapping[str, Any]) -> tuple[Any, RunSettings, Sequence[Any]]:
        settings = RunSettings(agent=self.name, **run)
        with self._setting_up() as models:
            sample = self.build(settings)
            params = agent_params(self.flags, sample, self.source)
        if getattr(type(sample), "act", Agent.act) is Agent.act and "act" not in getattr(
            sample, "__dict__", ()
        ):
            raise UsageError(f"The agent {self.name} has no act(obs, reward, done, infos) method. Add one.")
        needed = getattr(sample, "assists", ())
        needed = {needed} if isinstance(needed, str) else set(needed)
        require_assists(needed, f"The agent {self.name} asks for the assist")
        resumable = not getattr(sample, "interactive", False) and (self.source or settings.tag)
        assists, origin = tuple(sorted({*settings.assists, *needed})), None if resumable else new_origin()
        most = settings.max_calls or (type(sample).max_calls if isinstance(sample, Agent) else None)
        own = {"params": params, "assists": assists, "origin": origin, "max_calls": most}
        return sample, settings.model_copy(update=own), models

    def check_setup(self, sample: Any, games: Sequence[str] = ()) -> None:
        """Let the agent check its key and its files.

        Args:
            sample: The instance from `prepare`.
            games: Those that it will play, if they are known.

        Raises:
            UsageError: Something that it needs is missing.
        """
        with self._setting_up():
            call_hook(sample, "check_setup")
            call_hook(sample, "check_games", games)

    @contextmanager
    def _setting_up(self) -> Iterator[Sequence[Any]]:
        try:
            with outside_episodes() as models:
                yield models
        except TalesError:
            raise
        except Exception as error:
            cause = scrub(f"{type(error).__name__}: {error}", self.flags)
            raise UsageError(
                f"The agent {self.name} can't be set up ({cause}). --debug shows the traceback."
            ) from error


def _with_defaults(name: str, registration: Registration, flags: Mapping[str, Any]) -> dict[str, Any]:
    parser = ArgumentParser(add_help=False)
    if registration.add_arguments:
        registration.add_arguments(parser)
    actions = {action.dest: action for action in reversed(actions_of(parser))}
    require_known(flags, actions, f"a flag of {name}")
    defaults = {dest: action.default for dest, action in actions.items() if action.default is not SUPPRESS}
    return {dest: _as_typed(value, actions[dest].type) for dest, value in (defaults | dict(flags)).items()}


def _as_typed(value: Any, convert: Any) -> Any:
    """As the command line would have it, so that both ways name the same run."""
    if callable(convert) and (isinstance(value, str | Path) or (convert is float and value is not None)):
        try:
            return convert(str(value))
        except (ArgumentTypeError, ValueError) as error:
            raise UsageError(f"agent_args has the bad value {value!r}: {error}") from None
    return value


def _copy(agent: object) -> object:
    try:
        return copy.deepcopy(agent)
    except Exception as error:
        raise UsageError(
            f"Each episode needs an agent of its own, and this one can't be copied ({error}). "
            "Give its class and agent_args, or a function that builds it."
        ) from error
