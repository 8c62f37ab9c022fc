"""Whether a stored run was played by the model and the files that are here now."""

import hashlib
import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from tales._run import migrations
from tales._run.identity import RunSettings
from tales._run.runs import Run
from tales.errors import RunStopped, StoreError, UsageError
from tales_hosting._agent.spec import Identity
from tales_hosting.redaction import HIDDEN, is_secret, may_be_key, recordable

log = logging.getLogger("tales")

PATIENCE = {"unreachable": 3, "loading": 300}
"""Seconds to wait for a server that is down in either way."""
_LAST_STEP = 600
"""Seconds for which an interrupted agent may have gone on writing after its last record."""


class RunMatcher:
    """Asks the servers of an agent's models what they serve, and compares stored runs with the answer.

    Args:
        identity: From `AgentSpec.identify`.
        same_run: The user says that nothing has changed, where that can't be found out.
        dry_run: Don't wait for a server, and assume that one that is down serves what it did.
    """

    def __init__(self, identity: Identity, *, same_run: bool = False, dry_run: bool = False) -> None:
        self._identity = identity
        self._served = set() if identity.settings.origin else _ask(identity.models, wait=not dry_run)
        self._down = [each for each in self._served if each.down == "unreachable"]
        self._guessing = dry_run and any(each.down for each in self._served)
        self._trusting = same_run or self._guessing
        said = sorted({(each.name, each.weights) for each in self._served if each.weights})
        weights = {name: " + ".join(text for other, text in said if other == name) for name, _ in said}
        aliases = dict(
            sorted((each.name, each.resolved) for each in self._served if each.resolved != each.name)
        )
        self.settings = identity.settings.model_copy(update={"aliases": aliases, "weights": weights})
        """The agent's settings, with what its models' names stand for."""

    def comparable(self, run: Run) -> Run:
        """The run with our settings in place of those that only one side knows. Ask `require_sure` too."""
        ours, theirs = self.settings, run.manifest.resumed_as or run.manifest.settings
        if self._identity.source is None:
            theirs = migrations.without_class_hash(run.manifest.format, theirs)
        recorded = migrations.records_weights(run.manifest.format) and not theirs.imported
        files = {name: sha256 for name, sha256 in ours.files.items() if self._unchanged(name, run, theirs)}
        update = {
            "files": files | theirs.files,
            "aliases": theirs.aliases if recorded else ours.aliases,
            "weights": {name: theirs.weights.get(name, said) for name, said in ours.weights.items()},
            "params": ours.params if self.unrecorded(theirs) == [] else theirs.params,
        }
        views = {"settings": theirs.model_copy(update=update), "resumed_as": theirs}
        return replace(run, manifest=run.manifest.model_copy(update=views))

    def unrecorded(self, stored: RunSettings) -> list[str] | None:
        """Compare the agent's parameters with those of a run that may have recorded fewer, or more.

        Returns:
            The names of those that it did not record, or `None` if any other differs. An empty list means
            the same agent, even if the ids differ: a key that it recorded changes nothing.
        """
        here, there = dict(_leaves(self.settings.params)), dict(_leaves(recordable(stored.params)))
        unknown = []
        for path in here | there:
            ours, theirs, name = here.get(path), there.get(path), path[0]
            if ours == theirs or (ours == HIDDEN and theirs is None and stored.params.get(name) is not None):
                continue
            taken_for_a_key = theirs is None and may_be_key(name, ours) and not is_secret(name, ours)
            if ours is None or not (theirs == HIDDEN or taken_for_a_key):
                return None
            unknown.append(path[-1])
        return unknown

    def find(self, settings: RunSettings, runs: Sequence[Run]) -> Run | None:
        """Find the stored run to resume.

        Args:
            settings: Ours, with any that a parent decides.
            runs: Those in the log folder.

        Returns:
            The run, whose id may differ from that of `settings`, or `None`.

        Raises:
            UsageError: Only the user can say whether a stored run is this one.
        """
        alike = [run for run in runs if self.comparable(run).manifest.settings.id == settings.id]
        alike.sort(key=lambda run: (bool(self._doubt(run)), run.manifest.id != settings.id))
        if not alike and (taken := next((run for run in runs if run.manifest.id == settings.id), None)):
            raise UsageError(
                f"{taken.folders[0]} had another model or other files. Add --tag NAME to start a new run."
            )
        if alike and self._doubt(alike[0]) and alike[0].manifest.id != settings.id:
            alike = [run for run in alike if _was_played(run)]
            if len({run.manifest.id for run in alike}) > 1:
                if self._guessing:
                    return None
                raise UsageError(
                    f"This may be any of the runs {', '.join(run.manifest.id for run in alike)}: "
                    f"{self._doubt(alike[0])}. Use a server that does say, or start a new run with --tag."
                )
        if alike:
            self.require_sure(alike[0])
        return next(iter(alike), None)

    def require_sure(self, run: Run) -> None:
        """Raise `UsageError` if a run that has our settings may have had another model."""
        if not self._trusting and (doubt := self._doubt(run)) and _was_played(run):
            raise UsageError(
                f"{run.folders[0]} may have been played by another model: {doubt}. If nothing has changed "
                "that affects play, add --same-run to go on. Otherwise add --tag NAME to start a new run."
            )

    def require_servers(self) -> None:
        """Raise `RunStopped` if a server is down, since a new run would not know whose it is."""
        if self._down and not self._trusting:
            name, address = self._down[0].name, self._down[0].address
            raise RunStopped(
                f"{name} at {address} can't be reached. Check the address, and that the server is up."
            )

    def recorded(self, settings: RunSettings, stored: Run | None) -> dict[str, Any]:
        """The fields of the `Manifest` by which the run will be known again. `stored` is from `find`."""
        now = None
        if stored and not migrations.records_weights(stored.manifest.format):
            now = self.comparable(stored).manifest.settings
        elif stored:
            before = stored.manifest.resumed_as or settings
            now = before.model_copy(update={"weights": self.settings.weights | before.weights})
        private = tuple(sorted(self._private(settings.id)))
        return {
            "id": settings.id,
            "settings": settings,
            "resumed_as": None if now == settings else now,
            "private": private,
        }

    def _doubt(self, run: Run) -> str | None:
        manifest = run.manifest
        if manifest.settings.origin or not migrations.records_weights(manifest.format):
            return None
        for name in self.settings.weights.keys() - (manifest.resumed_as or manifest.settings).weights.keys():
            return f"its server did not say which weights {name} had"
        return next(
            (why for salted, why in self._private(manifest.id).items() if salted not in manifest.private),
            None,
        )

    def _private(self, run_id: str) -> dict[str, str]:
        """The hash of each thing that may not be stored, and what to say if a run has not seen it."""
        values = {
            ascii((each.name, each.address)): f"the server of {each.name} can't be reached"
            if each.down
            else f"{each.name} is now at another server, which does not say what weights it serves"
            for each in self._served
            if not each.weights
        }
        for each in self._served:
            if each.on_disk:  # the server may still hold the earlier ones, so only the user can tell
                values[ascii((each.name, each.on_disk))] = f"the files of {each.name}'s weights have changed"
        doubtful = [pair for each in self._served for pair in each.doubtful]
        for name, value in [*doubtful, *self._identity.doubtful.items()]:
            values[ascii((name, value))] = f"{name} has changed, and may be a key or a setting"
        # Slow and short, so that trying every address is dear and finds many that fit.
        return {
            hashlib.scrypt(value.encode(), salt=run_id.encode(), n=2048, r=8, p=1, dklen=4).hex(): why
            for value, why in values.items()
        }

    def _unchanged(self, name: str, run: Run, theirs: RunSettings) -> bool:
        """Whether files that a run has no hash of are as it left them. Its agent may have written them."""
        flag, recorded = name.removeprefix("--"), migrations.records_weights(run.manifest.format)
        if name in theirs.files or theirs.params.get(flag) != self.settings.params.get(flag):
            return False
        if theirs.imported or name not in self._identity.files:
            return theirs.imported or not recorded
        if theirs.agent != self.settings.agent or not _was_played(run):
            return False
        try:
            logs = [(past.status, past.path.stat().st_mtime) for past in run.episodes() if past.path]
        except StoreError:
            return False
        planned = sum(sum(run.manifest.repeats_of(game).values()) for game in run.manifest.planned)
        unfinished = len(logs) < planned or any(status != "finished" for status, _ in logs)
        last = max(written for _, written in logs) + _LAST_STEP * unfinished
        return self._identity.files[name].modified <= last or (unfinished and not recorded)


def _leaves(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(value, dict | list) and (value or not path):
        for name, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(each, (*path, str(name)))
    elif value != {}:
        yield path, value if isinstance(value, str | None) else repr(value)  # as 1 == 1.0 == True


def _was_played(run: Run) -> bool:
    try:
        return any(past.steps or past.calls for past in run.episodes())
    except StoreError:
        return True


def _ask(models: Sequence[Any], *, wait: bool) -> set[Any]:
    answers, began = set(), time.monotonic()
    for model in models:
        with suppress(UsageError):  # the agent's own check says so, if it uses that model
            while (
                (served := model.served()).down and wait and time.monotonic() < began + PATIENCE[served.down]
            ):
                log.info(f"Waiting for the server of {served.name}, which is {served.down}.")
                time.sleep(0.5)
            answers.add(served)
    return answers
