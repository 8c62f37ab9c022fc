"""Names for runs that are shown together."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence

from pydantic import JsonValue

from tales.store import Manifest

_MOST_SETTINGS, _LONGEST_VALUE = 4, 40


def labels(manifests: Sequence[Manifest]) -> list[str]:
    """Runs of the same name are told apart by the settings that differ, and failing that by their ids."""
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
    named = [
        _label(manifest, varied[manifest.settings.label] | own)
        for manifest, own in zip(manifests, changes, strict=True)
    ]
    uses = Counter(named)
    return [
        name + (f" ({manifest.id[:6]})" if uses[name] > 1 else "")
        for name, manifest in zip(named, manifests, strict=True)
    ]


def _label(manifest: Manifest, settings: dict[str, JsonValue]) -> str:
    parts = []
    if settings.pop("options", None):  # each by its own name, as in disguise=3
        settings |= {name: value for own in manifest.settings.options.values() for name, value in own.items()}
    for name, value in sorted(settings.items())[:_MOST_SETTINGS]:
        if value not in (None, [], {}):
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            text = manifest.param_labels.get(name) or (text[:6] if name.endswith("_sha256") else text)
            text = text if len(text) <= _LONGEST_VALUE else f"{text[: _LONGEST_VALUE - 3]}..."
            parts.append(f"{name.removesuffix('_sha256')}={text}")
    return manifest.settings.label + (f" ({', '.join(parts)})" if parts else "")
