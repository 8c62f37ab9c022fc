"""A run's identity: all that can change a result, and nothing else.

The id is a hash of `RunSettings`. Their `params` hold:

- the agent's flags and its own `params`, without its `operational` flags and without secrets;
- a hash of its code, if that is the user's: of its files, or the fingerprint of its class.

A run that nothing can identify, such as one played by hand, has a random `origin` and is never resumed.
Which games and how many repeats and attempts are played is no part of the id, so a run can be extended.
"""

import hashlib
import json
import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

from pydantic import Field, JsonValue, field_validator

from tales import registry
from tales._game.steps import Model
from tales.adapter import OptionValue, Protocol, Split
from tales.errors import UsageError
from tales.redaction import HIDDEN, guessed_secrets, recordable, was_not_recorded
from tales.suites import Suite

_SOURCE = "source_sha256"


class Source(NamedTuple):
    """The code of a user's agent. An installed agent's is empty."""

    sha256: str | None = None
    shallow_sha256: str | None = None
    """What early runs recorded for a class, which missed some of its helpers."""
    files: Sequence[Path] = ()

    @classmethod
    def of_files(cls, files: Sequence[Path]) -> Self:
        """Identify an agent by its files.

        Args:
            files: The file that registers it, then those that it imports from nearby.

        Returns:
            Their hash, which is the same whatever their line endings.

        Raises:
            OSError: A file can't be read.
        """
        # As bytes, since Python's files declare their encoding. A copy that went through Windows is the same.
        contents = (path.read_bytes().removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n") for path in files)
        return cls(hashlib.sha256(b"\0".join(contents)).hexdigest() if files else None, None, files)


class RunSettings(Model):
    """Everything that can change a result, and nothing else."""

    agent: str
    params: dict[str, JsonValue] = {}
    """The agent's. `llm` names its model, and `system_prompt_sha256` its prompt."""
    protocol: Protocol = "standard"
    assists: tuple[str, ...] = ()
    """Sorted. Over MCP, the tools on offer."""
    nb_steps: int | None = 100
    """`None` is no limit, or the suite's own limits."""
    game_seed: int | None = None
    vary_games: bool = False
    split: Split = "test"
    tag: str | None = None
    origin: str | None = None
    """Sets apart a run that no command resumes: `tale-suite` for an import, or a random value."""
    options: dict[str, dict[str, OptionValue]] = Field(default={}, exclude_if=lambda options: not options)
    """Each framework's engine options, without those at their defaults."""
    suite: Suite | None = Field(default=None, exclude_if=lambda suite: suite is None)
    """The whole suite, even if the run plays only part of it."""
    learning: bool = Field(default=False, exclude_if=lambda learning: not learning)
    """Whether one agent makes several attempts in a row, however many."""

    @field_validator("options")
    @classmethod
    def _spell_one_way(cls, options: dict[str, dict[str, OptionValue]]) -> dict[str, dict[str, OptionValue]]:
        for framework in options.keys() & registry.adapters():
            with suppress(UsageError):  # a stored run must open with any adapter; playing it raises
                options[framework] = registry.check_options(framework, options[framework])
        return {framework: values for framework, values in options.items() if values}

    @property
    def id(self) -> str:
        # Defaults are left out, so that a setting added later changes no stored run's identity.
        """The run's id: 12 hex digits of a hash of these settings."""
        suite = {"suite": self.suite.id} if self.suite else {}
        content = json.dumps(self.model_dump(mode="json", exclude_defaults=True) | suite, sort_keys=True)
        return hashlib.sha256(content.encode()).hexdigest()[:12]

    @property
    def format(self) -> int:
        """The earliest version of the run format that can hold these settings."""
        extracts = "extract" in self.params and _SOURCE not in self.params  # else `verify` would ignore it
        return 2 if self.suite or self.options or self.learning or extracts else 1

    @property
    def until_won(self) -> bool:
        """Whether a win ends an agent's attempts."""
        if not (self.learning and self.suite):
            return False
        return self.suite.measure == "won" if self.suite.until_won is None else self.suite.until_won

    @property
    def imported(self) -> bool:
        """Whether its episodes were read from another tool's logs."""
        return self.origin in ("tale-suite", "wandb")

    @property
    def label(self) -> str:
        """A short name for people, not always unique."""
        return " ".join(str(part) for part in (self.agent, self.params.get("llm"), self.tag) if part)

    @property
    def folder_name(self) -> str:
        """The name of the run's folder: its label, then its id."""
        return f"{re.sub(r'[^A-Za-z0-9.-]+', '_', self.label)[:80].strip('._-')}_{self.id}"

    def step_limit(self, game: str | None = None) -> int | None:
        """Work out how many steps an episode has.

        Args:
            game: Its game's exact name. `None` asks for the most that any game has.

        Returns:
            The limit, or `None` if there is none.
        """
        if self.nb_steps is not None or self.suite is None:
            return self.nb_steps
        games = self.suite.games
        return games[game].steps if game in games else max(each.steps for each in games.values())

    def seed_of(self, repeat: int, variant: int) -> int | None:
        """Work out the game seed of one of the run's episodes.

        Args:
            repeat: Its repeat, from 0.
            variant: Its instance, from 0.

        Returns:
            The seed, or `None` for the game's default.
        """
        offset = variant + (repeat if self.vary_games else 0)
        return (self.game_seed or 0) + offset if offset else self.game_seed

    def differences(self, other: "RunSettings") -> dict[str, tuple[JsonValue, JsonValue]]:
        """Compare with another run's settings.

        Args:
            other: Those settings.

        Returns:
            Each setting or parameter that differs, with our value and the other's.
        """
        ours, theirs = self._flat(), other._flat()
        pairs = {name: (ours.get(name), theirs.get(name)) for name in ours | theirs}
        return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}

    def unrecorded(self, stored: "RunSettings", source: Source | None) -> list[str] | None:
        """Compare the agent's parameters with those of an early run, which recorded fewer.

        Args:
            stored: That run's settings.
            source: Our agent's code.

        Returns:
            The names of ours that it did not record, or `None` if any other differs. An empty list means
            the same agent, even if the ids differ: a key that it recorded changes nothing.
        """
        here, there = dict(_leaves(self.params)), dict(_leaves(recordable(stored.params)))
        unknown = []
        for path in here | there:
            ours, theirs = here.get(path), there.get(path)
            if ours == theirs or (
                ours == HIDDEN and theirs is None and stored.params.get(path[0]) is not None
            ):
                continue
            if path == (_SOURCE,) and source and theirs == source.shallow_sha256:
                unknown.append("helpers")
            elif ours is not None and (
                theirs == HIDDEN or (theirs is None and was_not_recorded(path[0], ours))
            ):
                unknown.append(path[-1])
            else:
                return None
        return unknown

    def _flat(self) -> dict[str, JsonValue]:
        flat = self.model_dump(mode="json", exclude={"params", "suite"})
        if self.suite:
            flat["suite"] = f"{self.suite.name} ({self.suite.id})"
        return flat | {f"params.{name}" if name in flat else name: v for name, v in self.params.items()}


def new_origin() -> str:
    return secrets.token_hex(8)


def agent_params(flags: Mapping[str, Any], agent: object, source: Source | None) -> dict[str, JsonValue]:
    code = {_SOURCE: source.sha256} if source and source.sha256 else {}
    return dict(recordable(_all_params(flags, agent)) | code)


def doubtful_params(flags: Mapping[str, Any], agent: object) -> list[str]:
    """Find the parameters that are left out of a run's id as keys, though they may be settings.

    Args:
        flags: The agent's flags.
        agent: An instance of it.

    Returns:
        Their names.
    """
    return list(guessed_secrets(_all_params(flags, agent)))


def _all_params(flags: Mapping[str, Any], agent: object) -> dict[str, Any]:
    try:
        declared = getattr(agent, "params", {})
    except NotImplementedError:  # as tale-suite's base class has it
        declared = {}
    params = {name: value for name, value in flags.items() if name not in getattr(agent, "operational", ())}
    return params | dict(declared if isinstance(declared, Mapping) else {})


def _leaves(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(value, dict | list) and (value or not path):
        for name, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(each, (*path, str(name)))
    elif value != {}:
        yield path, value if isinstance(value, str | None) else repr(value)  # as 1 == 1.0 == True
