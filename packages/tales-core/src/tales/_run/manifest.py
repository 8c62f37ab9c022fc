"""`run.json`: a run's settings, and what it set out to play."""

from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from pydantic import Field, ValidationError, field_validator, model_validator

from tales._game.steps import Model
from tales._run import lines, migrations
from tales._run.identity import RunSettings
from tales._run.records import FORMAT
from tales._version import __version__
from tales.errors import StoreError, UsageError
from tales.limits import COUNTS, TEXT_BYTES, require_within
from tales.text import first_problem

MANIFEST = "run.json"
"""The name of the file that holds a run's `Manifest`."""

_Planned = tuple[int, ...] | dict[int, int]


class Manifest(Model):
    """A run's `run.json`: its settings, and what it was asked to play."""

    format: int = FORMAT
    id: str
    settings: RunSettings
    created: datetime = Field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))
    tales_version: str = __version__
    games: dict[str, str] = {}
    """Every game that the run was asked to play, with its framework."""
    repeats: int = 1
    instances: int = 1
    """Like `repeats`, the most that any game was asked for."""
    attempts: int = Field(default=1, ge=1, exclude_if=lambda attempts: attempts == 1)
    """The most that were asked for. It holds for every game, instance and repeat."""
    planned: Mapping[str, _Planned] = Field(default={}, exclude_if=lambda planned: not planned)
    """For each game, the repeats asked of each of its instances. Read it with `repeats_of`."""
    unavailable: dict[str, str] = {}
    """The games that could not be had, with the reason."""
    sources: dict[str, str] = {}
    """Where each game's data came from. The run keeps to it."""
    parents: tuple[str, ...] = ()
    """The runs that it continues."""
    branched_from: tuple[str, ...] = Field(default=(), exclude_if=lambda runs: not runs)
    """Those of them whose steps were played under other settings. See `is_branch`."""
    inherited_assists: tuple[str, ...] = Field(default=(), exclude_if=lambda assists: not assists)
    """In a branch, those of the agents that played before it."""
    resumed_as: RunSettings | None = Field(default=None, exclude_if=lambda settings: settings is None)
    """The settings that it was last resumed with, if they say more of its model than `settings` do."""
    private: tuple[str, ...] = Field(default=(), exclude_if=lambda hashes: not hashes)
    """Salted hashes of what it was played with and may not store, such as a server's address."""
    warnings: tuple[str, ...] = ()
    param_labels: dict[str, str] = Field(default={}, exclude_if=lambda labels: not labels)
    """What reports show for a parameter, such as a file's name for its hash. It is no part of the id."""

    @field_validator("planned")
    @classmethod
    def _spell_one_way(cls, planned: dict[str, _Planned]) -> dict[str, _Planned]:
        return {game: _spelled(own) if isinstance(own, dict) else own for game, own in planned.items()}

    @model_validator(mode="after")
    def _attempts_need_learning(self) -> Self:
        if self.attempts > 1 and not self.settings.learning:
            raise ValueError("it has attempts, and its settings do not")
        return self

    @property
    def is_branch(self) -> bool:
        """Whether it holds steps played under other settings, and so a score that is partly theirs.

        A run that only has another limit on steps than its parent, or attempts, is no branch.
        """
        return bool(self.branched_from or self.settings.at_step)

    def repeats_of(self, game: str) -> dict[int, int]:
        """Look up what is planned of a game.

        Args:
            game: Its exact name.

        Returns:
            The repeats asked of each instance, by its place. It is empty if that was not recorded.
        """
        own = self.planned.get(game, ())
        return own if isinstance(own, dict) else {place: n for place, n in enumerate(own) if n}

    def merged(self, other: "Manifest") -> "Manifest":
        """Combine two manifests of one run, as when it is extended or has shards.

        Args:
            other: The other.

        Returns:
            A manifest that asks for all that either does.
        """
        sources = other.sources | self.sources
        unavailable = self.unavailable | other.unavailable
        return self.model_copy(
            update={
                "format": max(self.format, other.format),
                "games": self.games | other.games,
                "repeats": max(self.repeats, other.repeats),
                "instances": max(self.instances, other.instances),
                "attempts": max(self.attempts, other.attempts),
                "planned": self._planned_with(other),
                "unavailable": {game: why for game, why in unavailable.items() if game not in sources},
                "sources": sources,
                "parents": tuple(dict.fromkeys(self.parents + other.parents)),
                "branched_from": tuple(dict.fromkeys(self.branched_from + other.branched_from)),
                "inherited_assists": tuple(sorted({*self.inherited_assists, *other.inherited_assists})),
                "resumed_as": other.resumed_as or self.resumed_as,
                "private": tuple(dict.fromkeys(self.private + other.private)),
                "warnings": tuple(dict.fromkeys(self.warnings + other.warnings)),
                "param_labels": other.param_labels | self.param_labels,
            }
        )

    def require_within_limits(self, asker: str) -> None:
        """Check the number of its episodes against `tales.limits`.

        A huge `nb_steps` or `instances` passes: it may be meant as "all".

        Args:
            asker: What to call the run in the message.

        Raises:
            UsageError: It asks for too many episodes.
        """
        planned = sum(abs(repeats) for game in self.planned for repeats in self.repeats_of(game).values())
        unplanned = abs(self.repeats) * len(self.games.keys() - self.planned.keys())
        require_within("episodes", max(planned + unplanned, self.repeats, 1) * self.attempts, asker)

    def _planned_with(self, other: "Manifest") -> dict[str, _Planned]:
        planned = {}
        for game in {**self.planned, **other.planned}:
            # What one side asked for without recording it stays unknown, unless the other asks for as much.
            if all(
                game in one.planned
                or game not in one.games
                or (one.repeats <= two.repeats and one.instances <= two.instances)
                for one, two in ((self, other), (other, self))
            ):
                both = [*self.repeats_of(game).items(), *other.repeats_of(game).items()]
                planned[game] = _spelled(dict(sorted(both)))  # the higher count comes last
        return planned


def _spelled(repeats: Mapping[int, int]) -> _Planned:
    """By place where a list would be too long: a suite may name any instance of a large split."""
    size = max(repeats, default=-1) + 1
    return dict(repeats) if size > COUNTS["instances"] else tuple(repeats.get(i, 0) for i in range(size))


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return parse_manifest(file.read(TEXT_BYTES + 1).encode(), path)
    except FileNotFoundError:
        raise StoreError(
            f"{path} is missing. Restore it from a copy, or give the run's command again to write it anew."
        ) from None
    except OSError as error:
        raise StoreError(f"Can't read {path}: {error.strerror}.") from error


def parse_manifest(content: bytes, path: Path) -> Manifest:
    if len(content) > TEXT_BYTES:
        raise StoreError(f"{path} is larger than the limit of {TEXT_BYTES >> 20} MiB.")
    lines.require_known_format(content, path)
    try:
        manifest = Manifest.model_validate_json(content)
        manifest.require_within_limits(str(path))
    except UsageError as error:
        raise StoreError(str(error)) from None
    except ValidationError as error:
        raise StoreError(
            f"{path} is damaged, or is not a TALES run's ({first_problem(error)}). "
            "Restore it from a copy, or move the folder away."
        ) from None
    branched_from = manifest.branched_from or migrations.branched_from(manifest.warnings)
    return manifest.model_copy(update={"branched_from": branched_from})
