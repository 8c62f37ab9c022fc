"""A run's identity: all that can change a result, and nothing else.

The id is a hash of `RunSettings`. Their `params` hold:

- the agent's flags and its own `params`, without its `operational` flags and without secrets;
- a hash of its files, if its code is the user's.

`files`, `aliases` and `weights` say what the names among those stood for.

A run that nothing can identify, such as one played by hand, has a random `origin` and is never resumed.
Which games and how many repeats and attempts are played is no part of the id, so a run can be extended.
"""

import hashlib
import json
import re
import secrets
from contextlib import suppress

from pydantic import Field, JsonValue, field_validator

from tales import registry
from tales._game.steps import Model
from tales.adapter import OptionValue, Protocol, Split
from tales.errors import UsageError
from tales.suites import Suite

SOURCE = "source_sha256"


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
    max_calls: int | None = Field(default=None, exclude_if=lambda most: most is None)
    """The model calls after which an episode ends."""
    branch_of: str | None = Field(default=None, exclude_if=lambda parent: parent is None)
    """The id of the run that the agent took over from, or `ID/KEY` for one of its episodes."""
    at_step: int | None = Field(default=None, exclude_if=lambda step: step is None)
    """The step after which it took over."""
    files: dict[str, str] = Field(default={}, exclude_if=lambda files: not files)
    """For each flag that names files, a hash of their content. It takes the flag's place in the id."""
    aliases: dict[str, str] = Field(default={}, exclude_if=lambda aliases: not aliases)
    """For each model's name that is an alias, the model that it named."""
    weights: dict[str, str] = Field(default={}, exclude_if=lambda weights: not weights)
    """For each model's name, the weights that its server said it had, if it did."""

    @field_validator("options")
    @classmethod
    def _spell_one_way(cls, options: dict[str, dict[str, OptionValue]]) -> dict[str, dict[str, OptionValue]]:
        for framework in options.keys() & registry.adapters():
            with suppress(UsageError):  # a stored run must open with any adapter; playing it raises
                options[framework] = registry.check_options(framework, options[framework])
        return {framework: values for framework, values in options.items() if values}

    @property
    def id(self) -> str:
        """The run's id: 12 hex digits of a hash of these settings."""
        # Defaults are left out, so that a setting added later changes no stored run's identity.
        suite = {"suite": self.suite.id} if self.suite else {}
        fields = self.model_dump(mode="json", exclude_defaults=True, exclude={"params": set(self.files)})
        content = json.dumps(fields | suite, sort_keys=True)
        return hashlib.sha256(content.encode()).hexdigest()[:12]

    @property
    def until_won(self) -> bool:
        """Whether a win ends an agent's attempts."""
        if not (self.learning and self.suite):
            return False
        return self.suite.measure == "won" if self.suite.until_won is None else self.suite.until_won

    @property
    def taken_over(self) -> tuple[str, str]:
        """`branch_of` as a run's id and an episode's key. Either may be empty."""
        run, _, key = (self.branch_of or "").partition("/")
        return run, key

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
        moved = dict(self.files.items() & other.files.items())
        return {name: pair for name, pair in pairs.items() if pair[0] != pair[1] and name not in moved}

    def _flat(self) -> dict[str, JsonValue]:
        flat = self.model_dump(mode="json", exclude={"params", "suite", "files", "aliases", "weights"})
        flat |= {f"{flag}_content": sha256 for flag, sha256 in self.files.items()}
        for name, models in (("aliases", self.aliases), ("weights", self.weights)):
            flat |= {f"model_{name}": ", ".join(models.values())} if models else {}
        if self.suite:
            flat["suite"] = f"{self.suite.name} ({self.suite.id})"
        return flat | {f"params.{name}" if name in flat else name: v for name, v in self.params.items()}


def new_origin() -> str:
    return secrets.token_hex(8)
