"""What a run is called wherever its score is shown. Its marks are in its name, as a row is copied alone."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence

from pydantic import JsonValue

from tales.store import Manifest, Run
from tales_benchmark._report.wording import count
from tales_benchmark._results.completion import OUTSIDE_AGENTS
from tales_benchmark.results import RunResult

_MOST_SETTINGS, _LONGEST_VALUE = 4, 40
_HASHES = ("_sha256", "_content")


def labels(runs: Sequence[Run | RunResult]) -> list[str]:
    """Runs of the same name are told apart by the settings that differ, or else by their ids or folders."""
    named = _by_settings([run.manifest for run in runs])
    uses, ids = Counter(named), Counter(run.manifest.id for run in runs)
    return [
        name
        + (
            f" ({run.folders[0] if ids[run.manifest.id] > 1 else run.manifest.id[:6]})"
            if uses[name] > 1
            else ""
        )
        + _marks(
            branch=run.manifest.is_branch, **{"outside TALES": run.manifest.settings.agent in OUTSIDE_AGENTS}
        )
        for name, run in zip(named, runs, strict=True)
    ]


def labelled(results: Sequence[RunResult]) -> list[tuple[str, RunResult]]:
    """Each result with its label, and with the mark that its play has earned."""
    named = zip(labels(results), results, strict=True)
    return [(label + _marks(unfair=result.unfair), result) for label, result in named]


def suite_marks(result: RunResult) -> str:
    """What a suite's own table adds to a label."""
    return _marks(partial=result.narrowed or result.completion.gaps, altered=result.altered)


def distinct_ids(runs: Sequence[Run | RunResult]) -> list[str]:
    """The runs' ids. Those that were played with the same settings are ID, ID-2 and so on."""
    ids = [run.manifest.id for run in runs]
    return [f"{id}-{before + 1}" if (before := ids[:at].count(id)) else id for at, id in enumerate(ids)]


def _marks(**marks: object) -> str:
    return "".join(f" ({word})" for word, applies in marks.items() if applies)


def _by_settings(manifests: Sequence[Manifest]) -> list[str]:
    firsts: dict[str, Manifest] = {}
    # For each name, the settings that differ among its runs, with the first run's values.
    varied: dict[str, dict[str, JsonValue]] = defaultdict(dict)
    changes = []
    for manifest in manifests:
        name = manifest.settings.label
        found = firsts.setdefault(name, manifest).settings.differences(manifest.settings)
        found.pop("origin", None)  # a random value, as a rule
        varied[name] |= {setting: pair[0] for setting, pair in found.items()}
        changes.append({setting: pair[1] for setting, pair in found.items()})
    described = [varied[each.settings.label] | own for each, own in zip(manifests, changes, strict=True)]
    # A hash means nothing to a reader, so each is shown as a version, from the oldest.
    versions: dict[tuple[str, str], list[JsonValue]] = defaultdict(list)
    for manifest, own in sorted(zip(manifests, described, strict=True), key=lambda pair: pair[0].created):
        for name, value in own.items():
            if value and name.endswith(_HASHES):
                seen = versions[manifest.settings.label, name]
                seen += [value] * (value not in seen)
                own[name] = f"v{seen.index(value) + 1}"
    return list(map(_label, manifests, described))


def _label(manifest: Manifest, settings: dict[str, JsonValue]) -> str:
    parts, suite = [], manifest.settings.suite
    if settings.pop("options", None):  # each by its own name, as in disguise=3
        settings |= {name: value for own in manifest.settings.options.values() for name, value in own.items()}
    if settings.pop("suite", None) and suite:
        parts.append(suite.name)
    if settings.pop("learning", None):
        parts.append(count(manifest.attempts, "attempt"))
    for name, value in sorted(settings.items())[:_MOST_SETTINGS]:
        if value not in (None, [], {}):
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            text = manifest.param_labels.get(name) or text
            text = text if len(text) <= _LONGEST_VALUE else f"{text[: _LONGEST_VALUE - 3]}..."
            parts.append(f"{name.removesuffix('_sha256')}={text}")
    return manifest.settings.label + (f" ({', '.join(parts)})" if parts else "")
